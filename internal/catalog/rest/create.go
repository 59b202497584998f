package rest

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
)

// createRequest spells out what the specification lets a client leave out, as the usual clients do.
type createRequest struct {
	Name          string            `json:"name"`
	Location      string            `json:"location,omitempty"`
	Schema        json.RawMessage   `json:"schema"`
	PartitionSpec json.RawMessage   `json:"partition-spec"`
	WriteOrder    json.RawMessage   `json:"write-order"`
	StageCreate   bool              `json:"stage-create"`
	Properties    map[string]string `json:"properties,omitempty"`
}

// Create may repeat its request. If the first one landed, the error is fs.ErrExist, as if another writer had been faster.
func (c *client) Create(ctx context.Context, schema json.RawMessage, properties map[string]string) error {
	s, err := c.server.settings(ctx)
	if err != nil {
		return err
	}
	body := createRequest{
		Name: c.table(), Schema: schema, Properties: properties,
		PartitionSpec: json.RawMessage(`{"spec-id":0,"fields":[]}`), WriteOrder: json.RawMessage(`{"order-id":0,"fields":[]}`),
	}
	if l, given := c.place.Typed(); given {
		body.Location = catalog.Spell(l)
	}
	request := call.Request{
		What: "create " + c.name.String(), Method: http.MethodPost, URL: s.namespace(c.namespace()) + "/tables", In: body,
		Denied: "Ask for the right to create tables in the namespace and at that location, or have the table created for you",
	}
	if _, err = c.server.client.Do(ctx, request); absent(err) {
		if err := c.createNamespace(ctx, s, c.namespace()); err != nil {
			return err
		}
		_, err = c.server.client.Do(ctx, request)
	}
	switch e := call.Answer(err); {
	case e.Status == http.StatusConflict:
		return conflict{err}
	case e.Status == http.StatusBadRequest && body.Location == "" && strings.Contains(strings.ToLower(e.Message), "location"):
		return refusal.Errorf("%w. Give --table-location", err)
	}
	return err
}

type namespaceRequest struct {
	Namespace  []string `json:"namespace"`
	Properties struct{} `json:"properties"`
}

func (c *client) createNamespace(ctx context.Context, s *settings, levels []string) error {
	request := call.Request{
		What: "create the namespace " + catalog.Name(levels).String(), Method: http.MethodPost, URL: s.root + "/namespaces", In: namespaceRequest{Namespace: levels},
		Denied: "Check its spelling, or have it created for you",
	}
	_, err := c.server.client.Do(ctx, request)
	if absent(err) && len(levels) > 1 {
		if err := c.createNamespace(ctx, s, levels[:len(levels)-1]); err != nil {
			return err
		}
		_, err = c.server.client.Do(ctx, request)
	}
	if call.Answer(err).Status == http.StatusConflict {
		return nil
	}
	return err
}
