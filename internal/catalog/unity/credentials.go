package unity

import (
	"context"
	"net/http"
	"time"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

// lender gets the first loan at once, so that a missing grant is refused before any work is done.
func (c *client) lender(ctx context.Context, found *entry, l stores.Location) (*stores.Lender, error) {
	renew := func(ctx context.Context) (stores.Loan, error) {
		// The table may have been registered since, by any process, and Unity then lends for its path no more.
		found, err := c.get(ctx)
		if err == nil && found != nil {
			err = c.place.Same(found.Location, l)
		}
		if err != nil {
			return stores.Loan{}, err
		}
		return c.borrow(ctx, found, l)
	}
	loan, err := c.borrow(ctx, found, l)
	if found == nil && refusal.Is(err) { // Another worker may have registered it this very moment.
		loan, err = renew(ctx)
	}
	if err != nil {
		return nil, err
	}
	lender := stores.NewLender(renew)
	lender.Hold(loan)
	return lender, nil
}

type loanRequest struct {
	TableID   string `json:"table_id,omitempty"`
	URL       string `json:"url,omitempty"`
	Operation string `json:"operation"`
}

type loanReply struct {
	AWS struct {
		AccessKey    string `json:"access_key_id"`
		SecretKey    string `json:"secret_access_key"`
		SessionToken string `json:"session_token"`
	} `json:"aws_temp_credentials"`
	Azure struct {
		SAS string `json:"sas_token"`
	} `json:"azure_user_delegation_sas"`
	Google struct {
		Token string `json:"oauth_token"`
	} `json:"gcp_oauth_token"`
	Expires int64 `json:"expiration_time"`
}

func (c *client) borrow(ctx context.Context, found *entry, l stores.Location) (stores.Loan, error) {
	var reply loanReply
	request := call.Request{
		What: "get credentials for " + catalog.Spell(l), Method: http.MethodPost, URL: c.root + "/temporary-path-credentials",
		In: loanRequest{URL: spell(l), Operation: "PATH_CREATE_TABLE"}, Out: &reply,
		Denied: "Ask for CREATE EXTERNAL TABLE on an external location that holds it, and on Databricks for EXTERNAL USE LOCATION. " + catalog.OwnCredentials,
	}
	if found != nil {
		request.URL, request.In = c.root+"/temporary-table-credentials", loanRequest{TableID: found.ID, Operation: "READ_WRITE"}
		request.Denied = "Ask for SELECT and MODIFY on the table, and on Databricks for EXTERNAL USE SCHEMA. " + catalog.OwnCredentials
	}
	_, err := c.server.Do(ctx, request)
	// Reports only read. A load then fails at its first write, with advice about the catalog's grants.
	if found != nil && call.Answer(err).Status == http.StatusForbidden {
		request.In = loanRequest{TableID: found.ID, Operation: "READ"}
		_, err = c.server.Do(ctx, request)
	}
	loan := stores.Loan{AccessKey: reply.AWS.AccessKey, SecretKey: reply.AWS.SecretKey, SessionToken: reply.AWS.SessionToken, SAS: reply.Azure.SAS, Token: reply.Google.Token}
	if reply.Expires > 0 {
		loan.Expires = time.UnixMilli(reply.Expires)
	}
	switch {
	case call.Answer(err).Status == http.StatusBadRequest || absent(err):
		return stores.Loan{}, refusal.Errorf("%w. Give the catalog a storage credential for that location. %s", err, catalog.OwnCredentials)
	case err == nil && !loan.Opens(l.Scheme):
		return stores.Loan{}, refusal.Errorf("Unity Catalog handed out no credentials that Silt can use for %s. %s", catalog.Spell(l), catalog.OwnCredentials)
	}
	return loan, err
}
