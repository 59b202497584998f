package call

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/storage"
)

const token = "hush/hush+1"

func serve(t *testing.T, handler http.HandlerFunc) (_ *Client, _ Request, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return New(server.URL, fixedToken(func() string { return token })), Request{What: "ask", Method: http.MethodPost, URL: server.URL, Denied: "Ask for more"}, calls
}

func TestAnswers(t *testing.T) {
	for name, c := range map[string]struct {
		status, calls int
		body, says    string
		refused, once bool
	}{
		"down":              {status: 503, calls: attempts, says: "503 Service Unavailable"},
		"down for a commit": {status: 503, calls: 1, once: true},
		"busy":              {status: 429, calls: attempts},
		"throttled by Glue": {status: 400, calls: attempts, body: `{"__type":"com.amazon#ThrottlingException","Message":"Rate exceeded"}`, says: "ThrottlingException: Rate exceeded"},
		"not implemented":   {status: 501, calls: 1, refused: true},
		"bad token":         {status: 401, calls: 1, refused: true, says: "Check SILT_CATALOG_TOKEN"},
		"denied":            {status: 403, calls: 1, refused: true, body: `{"error_code":"PERMISSION_DENIED","message":"No."}`, says: "PERMISSION_DENIED: No. Ask for more"},
		"wrong URL":         {status: 404, calls: 1, refused: true, body: `{"error":"Not Found"}`, says: "Check the URL"},
		"redirect":          {status: 307, calls: 1, refused: true, says: "follows no redirect"},
		"sign-in page":      {status: 200, calls: 1, refused: true, body: "<html>", says: "not the protocol's JSON"},
		"echo": {status: 400, calls: 1, refused: true, says: "bad [hidden] [hidden] [31m at https://[hidden]@h?sig=[hidden]", body: fmt.Sprintf(
			`{"error":{"type":"Bad","message":"bad\n%s %s \u001b[31m at https://u:hush@h?sig=hush&x s3.session-token: \"hush\" eyJhush.hush.hush %s"}}`,
			token, url.QueryEscape(token), strings.Repeat("é", 9000))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, request, calls := serve(t, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			})
			request.Once = c.once
			_, err := client.Do(t.Context(), request)
			if err == nil || refusal.Is(err) != c.refused || int(calls.Load()) != c.calls || !strings.Contains(err.Error(), c.says) {
				t.Fatalf("after %d calls, refusal %t: %v", calls.Load(), refusal.Is(err), err)
			}
			if errors.Is(err, fs.ErrPermission) != (c.status == 403) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, storage.ErrNoAnswer) {
				t.Errorf("the wrong kind of error: %v", err)
			}
			if text := err.Error(); strings.Contains(text, "hush") || len(text) > 700 {
				t.Errorf("a secret, or too much: %s", text)
			}
		})
	}
}

func TestSilence(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	cut := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		once    bool
		calls   int32
	}{"hangs": {hang, false, 2}, "hangs on a commit": {hang, true, 1}, "is cut": {cut, false, attempts}, "is cut on a commit": {cut, true, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, request, calls := serve(t, c.handler)
			client.timeout, request.Once = time.Second, c.once
			_, err := client.Do(t.Context(), request)
			if !errors.Is(err, storage.ErrNoAnswer) || refusal.Is(err) || errors.Is(err, io.ErrUnexpectedEOF) || calls.Load() != c.calls {
				t.Errorf("after %d calls: %v", calls.Load(), err)
			}
		})
	}
	client, request, _ := serve(t, hang)
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := client.Do(ctx, request); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("past the caller's deadline: %v", err)
	}
}

func TestAProxysNotFoundIsAnOutageOnceTheCatalogHasAnswered(t *testing.T) {
	var statuses atomic.Int32
	client, request, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader([]int{502, 204, 404}[statuses.Add(1)-1]) })
	if _, err := client.Do(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Do(t.Context(), request); err == nil || refusal.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestAnUntrustedCertificateIsRefused(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the token was sent") }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := New(server.URL, fixedToken(func() string { return token })).Do(t.Context(), Request{Method: http.MethodGet, URL: server.URL})
	if !refusal.Is(err) || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("got %v", err)
	}
}

func TestOAuth(t *testing.T) {
	for name, c := range map[string]struct {
		basicOnly   bool
		credential  string
		tokenStatus int
		// accepted is the token that the catalog takes.
		accepted, says string
		refused        bool
	}{
		"in the form":            {credential: "id:hush:1\n", accepted: "token1"},
		"in a header":            {credential: "id:hush:1", accepted: "token1", basicOnly: true},
		"again after a 419":      {credential: "id:hush:1", accepted: "token2"},
		"but only once":          {credential: "id:hush:1", accepted: "token3", refused: true, says: "Check SILT_CATALOG_CREDENTIAL"},
		"wrong secret":           {credential: "id:hush2", refused: true, says: "invalid_client: not [hidden]"},
		"no such OAuth server":   {credential: "id:hush:1", tokenStatus: 404, refused: true, says: "the OAuth server at"},
		"an OAuth server's woes": {credential: "id:hush:1", tokenStatus: 500, says: "could not get a token"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var issued atomic.Int32
			_, tokens, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
				id, secret, _ := r.BasicAuth()
				if secret, _ = url.QueryUnescape(secret); !c.basicOnly && id == "" {
					id, secret = r.PostFormValue("client_id"), r.PostFormValue("client_secret")
				}
				switch {
				case c.tokenStatus != 0:
					w.WriteHeader(c.tokenStatus)
				case id != "id" || secret != "hush:1" || r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") != "mine":
					w.WriteHeader(http.StatusUnauthorized)
					_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"not %s"}`, secret)
				default:
					_, _ = fmt.Fprintf(w, `{"access_token":"token%d","token_type":"bearer","expires_in":"3600"}`, issued.Add(1))
				}
			})
			client, request, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer "+c.accepted {
					w.WriteHeader(419)
				}
			})
			var err error
			address := catalog.Address{Params: url.Values{"oauth2-server-uri": {tokens.URL}, "scope": {"mine"}}}
			if client.auth, err = Bearer(catalog.Config{Address: address, Credential: c.credential}, "", ""); err != nil {
				t.Fatal(err)
			}
			_, err = client.Do(t.Context(), request)
			if text := fmt.Sprint(err); (err == nil) != (c.says == "") || !strings.Contains(text, c.says) || refusal.Is(err) != c.refused || strings.Contains(text, "hush") {
				t.Errorf("got %v", err)
			}
			if c.tokenStatus != 0 && Answer(err).Status != 0 {
				t.Errorf("the OAuth server's answer passes for the catalog's: %v", err)
			}
		})
	}
}

func TestBearerRefusesWhatIsUnsafeOrUnclear(t *testing.T) {
	at := func(uri string) catalog.Address {
		return catalog.Address{Params: url.Values{"oauth2-server-uri": {uri}}}
	}
	for says, c := range map[string]catalog.Config{
		"unset one":       {Token: "hush", Credential: "a:hush"},
		"the token alone": {Token: "Bearer hush"},
		"https://":        {Credential: "a:hush", Address: at("http://login.invalid/token")},
		"no password":     {Credential: "a:hush", Address: at("https://a:hush@login.invalid/token")},
	} {
		if _, err := Bearer(c, "", ""); !refusal.Is(err) || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: %v", says, err)
		}
	}
}
