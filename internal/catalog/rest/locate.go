package rest

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/call"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
)

// access is the part of a reply that says how to reach a table's files.
type access struct {
	Metadata    struct{ Location string }
	Config      map[string]string
	Credentials []struct {
		Prefix string
		Config map[string]string
	} `json:"storage-credentials"`
}

func (c *client) access(ctx context.Context, path string) (a access, err error) {
	request := call.Request{What: "load " + c.name.String(), Method: http.MethodGet, URL: path, Out: &a, Denied: "Ask for the right to read the table"}
	if c.server.delegates {
		request.Header = http.Header{"X-Iceberg-Access-Delegation": {"vended-credentials"}}
		request.Denied += " and its data. " + catalog.OwnCredentials
	}
	if _, err = c.do(ctx, request); c.server.delegates && call.Answer(err).Status == http.StatusBadRequest {
		err = refusal.Errorf("%w. %s", err, catalog.OwnCredentials)
	}
	return a, err
}

func (c *client) Locate(ctx context.Context) (stores.Location, error) {
	s, err := c.server.settings(ctx)
	if err != nil {
		return stores.Location{}, err
	}
	a, err := c.access(ctx, allSnapshots)
	if err != nil {
		return stores.Location{}, err
	}
	listed := a.Metadata.Location
	l, err := c.place.Listed(listed)
	if err != nil {
		return stores.Location{}, err
	}
	properties := merged(s.properties, a.properties(listed, l))
	if loan := readLoan(properties, l); c.server.delegates && loan.Opens(l.Scheme) {
		l.Lender = stores.NewLender(func(ctx context.Context) (stores.Loan, error) { return c.renew(ctx, s, listed, l) })
		l.Lender.Hold(loan)
	}
	addParams(l, properties)
	return call.SameIdentity(l, c.server.identity), nil
}

func (c *client) renew(ctx context.Context, s *settings, listed string, l stores.Location) (stores.Loan, error) {
	if s.servesCredentials {
		a, err := c.access(ctx, "/credentials")
		if loan := readLoan(a.properties(listed, l), l); err != nil || loan.Opens(l.Scheme) {
			return loan, err
		}
	}
	a, err := c.access(ctx, allSnapshots)
	loan := readLoan(merged(s.properties, a.properties(listed, l)), l)
	if err == nil && !loan.Opens(l.Scheme) {
		err = refusal.Errorf("the catalog no longer hands out credentials for %s: check what it grants you. %s", c.name, catalog.OwnCredentials)
	}
	return loan, err
}

// properties are the table's config, under the storage credentials with the longest prefix of its location.
func (a access) properties(listed string, l stores.Location) map[string]string {
	var best map[string]string
	longest := -1
	for _, offer := range a.Credentials {
		covers := strings.HasPrefix(listed+"/", offer.Prefix) || strings.HasPrefix(l.URL(), offer.Prefix)
		if covers && len(offer.Prefix) > longest {
			best, longest = offer.Config, len(offer.Prefix)
		}
	}
	return merged(a.Config, best)
}

// merged lays one set of properties over another. Credentials are replaced whole, since one's key is no good with another's session token.
func merged(under, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, under)
	for key := range over {
		for _, lead := range [][2]string{{"s3.access-key-id", "s3.session-token"}, {"adls.sas-token", "adls.sas-token"}, {"gcs.oauth2.token", "gcs.oauth2.token"}} {
			if strings.HasPrefix(key, lead[0]) {
				maps.DeleteFunc(all, func(key, _ string) bool { return strings.HasPrefix(key, lead[1]) || key == anyExpiry })
			}
		}
	}
	maps.Copy(all, over)
	return all
}

// anyExpiry is the key of some servers for the end of any cloud's credentials.
const anyExpiry = "expiration-time"

func readLoan(p map[string]string, l stores.Location) (loan stores.Loan) {
	var expiry string
	switch l.Scheme {
	case stores.S3:
		loan = stores.Loan{AccessKey: p["s3.access-key-id"], SecretKey: p["s3.secret-access-key"], SessionToken: p["s3.session-token"]}
		expiry = p["s3.session-token-expires-at-ms"]
	case stores.GCS:
		loan.Token, expiry = p["gcs.oauth2.token"], p["gcs.oauth2.token-expires-at"]
	case stores.Azure:
		// Servers name the account by its host, by itself, or not at all.
		for _, account := range []string{"." + l.Account + ".dfs." + l.Domain, "." + l.Account + ".blob." + l.Domain, "." + l.Account, ""} {
			loan.SAS, expiry = cmp.Or(loan.SAS, p["adls.sas-token"+account]), cmp.Or(expiry, p["adls.sas-token-expires-at-ms"+account])
		}
	case stores.File:
	}
	if ms, err := strconv.ParseInt(cmp.Or(expiry, p[anyExpiry]), 10, 64); err == nil && ms > 0 {
		loan.Expires = time.UnixMilli(ms)
	}
	return loan
}

// addParams gives a location the catalog's settings for its store, where the user gave none.
func addParams(l stores.Location, p map[string]string) {
	params := map[string]string{}
	switch {
	case l.Scheme == stores.S3:
		params["region"] = cmp.Or(p["s3.region"], p["client.region"])
		if !l.Params.Has("endpoint") {
			params["endpoint"], params["use_path_style"] = p["s3.endpoint"], p["s3.path-style-access"]
		}
		if kind := p["s3.sse.type"]; kind == "s3" {
			params["ssetype"] = "AES256"
		} else if kind == "kms" {
			params["ssetype"], params["kmskeyid"] = "aws:kms", p["s3.sse.key"]
		}
	// The environment's token is good for more than this table, so it goes to no host that a catalog names.
	case l.Scheme == stores.GCS && l.Lender != nil:
		params["endpoint"] = p["gcs.service.host"]
	}
	for name, value := range params {
		if value != "" && !l.Params.Has(name) {
			l.Params.Set(name, value)
		}
	}
}
