// Package rest is the client of Iceberg's REST catalog protocol. It passes a table's metadata on unread, but for its location.
package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
)

type client struct {
	server *server
	name   catalog.Name
	place  catalog.Place
	// last is the latest reply to Load that had an ETag.
	last atomic.Pointer[tagged]
}

type tagged struct {
	etag     string
	metadata json.RawMessage
}

// New returns one table of a REST catalog. It sends no request.
func New(c catalog.Config) (catalog.Iceberg, error) {
	place, err := catalog.NewPlace(c)
	if err != nil {
		return nil, err
	}
	s, err := servers.Get(c, func() (*server, error) { return newServer(c) })
	if err != nil {
		return nil, err
	}
	return &client{server: s, name: c.Name, place: place}, nil
}

func (c *client) namespace() []string { return c.name[:len(c.name)-1] }
func (c *client) table() string       { return c.name[len(c.name)-1] }

// do sends a request whose URL is relative to the table's.
func (c *client) do(ctx context.Context, r call.Request) (call.Reply, error) {
	s, err := c.server.settings(ctx)
	if err != nil {
		return call.Reply{}, err
	}
	r.URL = s.namespace(c.namespace()) + "/tables/" + call.Escape(c.table()) + r.URL
	reply, err := c.server.client.Do(ctx, r)
	if absent(err) {
		return reply, catalog.Missing(c.name)
	}
	return reply, err
}

var (
	// The specification's names are NoSuchTableException and NoSuchNamespaceException, but servers have their own.
	absentCode    = regexp.MustCompile(`(?i)no_?such_?(iceberg)?(table|namespace)|(table|namespace|entity)_?not_?found`)
	absentMessage = regexp.MustCompile(`(?i)^(the specified )?(table|namespace|schema) (does not exist|not found)`)
)

// absent reports whether the catalog itself said that the table or its namespace is missing.
// Other 404s are for a wrong URL, a wrong warehouse, or a metadata file that has been lost.
func absent(err error) bool {
	e := call.Answer(err)
	return e.Status == http.StatusNotFound && e.Code != "" && (absentCode.MatchString(e.Code) || absentMessage.MatchString(e.Message))
}

const allSnapshots = "?snapshots=all"

// Load asks for no credentials, which a server would have to mint each time.
func (c *client) Load(ctx context.Context) (json.RawMessage, error) {
	var loaded struct{ Metadata json.RawMessage }
	request := call.Request{What: "load " + c.name.String(), Method: http.MethodGet, URL: allSnapshots, Out: &loaded, Denied: "Ask for the right to read the table"}
	last := c.last.Load()
	if last != nil {
		request.Header = http.Header{"If-None-Match": {last.etag}}
	}
	reply, err := c.do(ctx, request)
	switch {
	case err != nil:
		return nil, err
	case reply.NotModified:
		return last.metadata, nil
	case len(loaded.Metadata) == 0 || loaded.Metadata[0] != '{':
		return nil, c.server.client.Stranger(fmt.Errorf("the catalog's reply for %s has no metadata", c.name))
	case reply.ETag != "":
		c.last.Store(&tagged{reply.ETag, loaded.Metadata})
	default:
		c.last.Store(nil)
	}
	return loaded.Metadata, nil
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

type commitRequest struct {
	Identifier   identifier      `json:"identifier"`
	Requirements json.RawMessage `json:"requirements"`
	Updates      json.RawMessage `json:"updates"`
}

func (c *client) Commit(ctx context.Context, requirements, updates json.RawMessage) error {
	_, err := c.do(ctx, call.Request{
		What: "commit to " + c.name.String(), Method: http.MethodPost, Once: true, Denied: "Ask for the right to write to the table",
		In: commitRequest{identifier{c.namespace(), c.table()}, requirements, updates},
	})
	switch {
	case call.Answer(err).Status == http.StatusConflict:
		return conflict{err}
	case errors.Is(err, fs.ErrNotExist):
		return refusal.Errorf("could not commit, because %w any more: it was dropped or renamed", err)
	}
	return err
}

// conflict is fs.ErrExist in the server's words.
type conflict struct{ error }

func (conflict) Unwrap() error { return fs.ErrExist }

func (c *client) MaintainsTables() bool {
	params := c.server.address.Params
	return c.server.service == "s3tables" || strings.Contains(params.Get("warehouse")+params.Get("prefix"), "s3tablescatalog")
}
