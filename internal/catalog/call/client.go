// Package call sends requests to a catalog. Time-outs, retries, authentication and the reading of errors are here, once for every kind.
package call

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/storage"
)

const (
	// Five attempts ride out about two seconds. A longer outage is the caller's to wait for.
	attempts     = 5
	firstBackoff = 200 * time.Millisecond
	// longestWait caps a server's Retry-After.
	longestWait = 5 * time.Second
	// attemptTimeout bounds each attempt. A request that runs out of time is tried only once more.
	attemptTimeout = 30 * time.Second
	largestReply   = 256 << 20
)

// Unlike a store's objects, a catalog's replies are worth compressing.
var transport = sync.OnceValue(func() *http.Transport {
	t := remote.Transport().Clone()
	t.DisableCompression = false
	return t
})

// Auth proves who is calling.
type Auth interface {
	// Sign adds the proof to a request. It returns the secrets that it used, to be kept out of errors.
	Sign(r *http.Request, body []byte) (secrets []string, err error)
	// Renew reports whether a request that Sign signed was turned away for a proof that can be renewed, and sees to that.
	Renew(r *http.Request, e *Error) bool
	// Advice says what to check when the proof is not accepted.
	Advice() string
}

// Client calls one catalog. It is safe for concurrent use.
type Client struct {
	// server is how errors name the other end.
	server  string
	auth    Auth
	http    *http.Client
	timeout time.Duration
	// reached is set once the catalog has answered, which shows that the URL is right.
	reached atomic.Bool
}

// New returns a client for the catalog at an endpoint, which holds no secret.
func New(endpoint string, auth Auth) *Client { return newClient("the catalog at "+endpoint, auth) }

func newClient(server string, auth Auth) *Client {
	return &Client{server: server, auth: auth, timeout: attemptTimeout, http: &http.Client{
		Transport:     transport(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Request is one call.
type Request struct {
	// What finishes the sentence "could not ...", as in "load the table a.b".
	What        string
	Method, URL string
	Header      http.Header
	// In is sent as JSON, or as a form if it is url.Values. The reply is read into Out. Either may be nil.
	In, Out any
	// Once is for a request that must not be repeated if its fate is unknown.
	Once bool
	// Denied says what to do about a 403.
	Denied string
}

// Reply is what a caller may need beside the body.
type Reply struct {
	ETag        string
	NotModified bool
}

// Do sends a request. If the server turns it down, the error wraps an *Error.
func (c *Client) Do(ctx context.Context, r Request) (Reply, error) {
	reply, err := c.retry(ctx, r)
	if err != nil {
		return Reply{}, fmt.Errorf("could not %s: %w", r.What, err)
	}
	return reply, nil
}

func (c *Client) retry(ctx context.Context, r Request) (Reply, error) {
	renewed, timeouts := false, 0
	for attempt := 1; ; attempt++ {
		reply, err := c.attempt(ctx, r)
		wait := firstBackoff << (attempt - 1)
		wait = wait/2 + rand.N(wait/2)
		// These are bare only if they are this server's own. One from Sign has had its attempts.
		switch e := err.(type) { //nolint:errorlint // See above.
		case *Error:
			if c.auth.Renew(e.request, e) && !renewed {
				renewed = true
				continue
			} else if !e.passing() || r.Once || attempt >= attempts {
				return Reply{}, c.explain(e, r)
			}
			wait = max(wait, min(e.retryAfter, longestWait))
		case *silence:
			if e.hung {
				timeouts++
			}
			if r.Once || attempt >= attempts || timeouts == 2 {
				// The cause goes as text: a cut connection's io.ErrUnexpectedEOF must not read as a cut file.
				return Reply{}, fmt.Errorf("%w from %s: %s", storage.ErrNoAnswer, c.server, e.cause)
			}
		default:
			return reply, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return Reply{}, ctx.Err()
		}
	}
}

// silence is an attempt that got no whole reply.
type silence struct {
	cause string
	hung  bool
}

func (s *silence) Error() string { return s.cause }

func (c *Client) attempt(ctx context.Context, r Request) (Reply, error) {
	request, body, err := r.build(ctx)
	if err != nil {
		return Reply{}, err
	}
	secrets, err := c.auth.Sign(request, body)
	if err != nil {
		return Reply{}, err
	}
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	response, err := c.http.Do(request.WithContext(limited))
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, largestReply+1))
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return c.read(r, response, body, secrets)
	case ctx.Err() != nil:
		return Reply{}, ctx.Err()
	case limited.Err() != nil:
		return Reply{}, &silence{fmt.Sprintf("it did not reply within %v", c.timeout), true}
	case untrusted:
		return Reply{}, refusal.Errorf("%s: %w. Check the URL, or name your own authority's certificate in SSL_CERT_FILE", c.server, remote.WithoutURL(err))
	}
	return Reply{}, &silence{cause: tidy(remote.WithoutURL(err).Error(), secrets)}
}

func (r Request) build(ctx context.Context) (_ *http.Request, body []byte, err error) {
	header := http.Header{"Accept": {"application/json"}, "User-Agent": {"silt"}, "Cache-Control": {"no-cache"}}
	if form, ok := r.In.(url.Values); ok {
		body = []byte(form.Encode())
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	} else if r.In != nil {
		if body, err = json.Marshal(r.In); err != nil {
			return nil, nil, err
		}
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(body))
	if err != nil {
		return nil, nil, refusal.Of(err)
	}
	maps.Copy(header, r.Header)
	request.Header = header
	return request, body, nil
}

func (c *Client) read(r Request, response *http.Response, body []byte, secrets []string) (Reply, error) {
	switch status := response.StatusCode; {
	case status == http.StatusNotModified && r.Header.Get("If-None-Match") != "":
		return Reply{NotModified: true}, nil
	case status >= http.StatusMultipleChoices:
		return Reply{}, readError(c.server, response, body, secrets)
	case len(body) > largestReply:
		return Reply{}, refusal.Errorf("%s sent more than %d MiB: expire the table's old snapshots with another engine", c.server, largestReply>>20)
	// A proxy's sign-in page comes with a 200, and must not pass for a commit's success.
	case len(body) > 0 && r.Out == nil && !json.Valid(body), r.Out != nil && json.Unmarshal(body, r.Out) != nil:
		return Reply{}, c.Stranger(fmt.Errorf("%s sent a reply that is not the protocol's JSON", c.server))
	}
	c.reached.Store(true)
	return Reply{ETag: response.Header.Get("Etag")}, nil
}

// Stranger is for a reply that no catalog would give. At first that means a wrong URL, which is a
// refusal. Once the catalog has answered it means a proxy that has lost its way, which is an outage.
func (c *Client) Stranger(err error) error {
	if c.reached.Load() {
		return fmt.Errorf("%w. It has answered before, so check any proxy in front of it", err)
	}
	return refusal.Errorf("%w. Check the URL in --catalog, and its parameters", err)
}

// Escape spells a name as one step of a URL's path. It leaves no "+", which Java servers read as a space.
func Escape(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }
