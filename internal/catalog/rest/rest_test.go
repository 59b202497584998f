package rest_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/rest"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/testkit/standin"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t *testing.T, url, name string) (c catalog.Config) {
	t.Helper()
	var err error
	c.Address, err = catalog.ParseAddress(url)
	check(t, err)
	c.Name, err = c.Address.ParseName(name)
	check(t, err)
	return c
}

func open(t *testing.T, c catalog.Config) catalog.Iceberg {
	t.Helper()
	table, err := rest.New(c)
	check(t, err)
	return table
}

// fake answers /v1/config with the given JSON, and leaves the rest to a handler.
type fake struct {
	// url has a path of its own, since a process remembers each catalog, and ports are used again.
	url  string
	mu   sync.Mutex
	seen []string
}

func newFake(t *testing.T, settings string, handler http.HandlerFunc) *fake {
	f, path := &fake{}, "/"+uuid.NewString()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.seen = append(f.seen, r.Method+" "+strings.TrimPrefix(r.RequestURI, path))
		if r.URL.Path == path+"/v1/config" {
			_, _ = io.WriteString(w, strings.ReplaceAll(settings, "$HOST", r.Host))
		} else {
			handler(w, r)
		}
	}))
	t.Cleanup(server.Close)
	f.url = "iceberg+" + server.URL + path
	return f
}

func (f *fake) requests() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.seen)
}

func (f *fake) expect(t *testing.T, want ...string) {
	t.Helper()
	if got := f.requests(); !slices.Equal(got, want) {
		t.Errorf("the requests were\n%q, and not\n%q", got, want)
	}
}

func answer(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func failure(kind, message string) string {
	return fmt.Sprintf(`{"error":{"type":%q,"message":%q}}`, kind, message)
}

var (
	loaded = answer(200, `{"metadata":{"location":"s3://b/t"}}`)
	none   = json.RawMessage("[]")
)

func TestURLs(t *testing.T) {
	for _, c := range []struct{ params, settings, name, config, table string }{
		{"", `{}`, "a.b.t", "/v1/config", "/v1/namespaces/a%1Fb/tables/t"},
		{"?warehouse=arn:x/y", `{"defaults":{"prefix":"arn%3Ax%2Fy|z"}}`, "a b+.t?%", "/v1/config?warehouse=arn%3Ax%2Fy", "/v1/arn%3Ax%2Fy%7Cz/namespaces/a%20b%2B/tables/t%3F%25"},
		{"?prefix=mine", `{"defaults":{"prefix":"theirs"},"overrides":{"namespace-separator":"%2E"}}`, "a.b.t", "/v1/config", "/v1/mine/namespaces/a%2Eb/tables/t"},
		{"?prefix=mine", `{"overrides":{"prefix":"catalogs/1"}}`, "a.t", "/v1/config", "/v1/catalogs/1/namespaces/a/tables/t"},
		{"", `{"overrides":{"uri":"http://$HOST/moved/"}}`, "a.t", "/v1/config", "/moved/v1/namespaces/a/tables/t"},
	} {
		f := newFake(t, c.settings, loaded)
		table := open(t, config(t, f.url+c.params, c.name))
		f.expect(t)
		_, err := table.Load(t.Context())
		check(t, err)
		f.expect(t, "GET "+c.config, "GET "+c.table+"?snapshots=all")
	}
}

func TestTablesShareTheConfigurationAndATokenThatStaysWithItsCatalog(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request went to %s", r.URL) }))
	defer elsewhere.Close()
	accepted, issued := "Bearer 1", 0
	f := newFake(t, fmt.Sprintf(`{"overrides":{"uri":%q,"oauth2-server-uri":%[1]q}}`, elsewhere.URL), func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/v1/oauth/tokens") && r.PostFormValue("scope") == "catalog" {
			issued++
			_, _ = fmt.Fprintf(w, `{"access_token":"%d","expires_in":3600}`, issued)
		} else if r.Header.Get("Authorization") != accepted {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			loaded(w, r)
		}
	})
	loadAll := func() {
		var all sync.WaitGroup
		for i := range 500 {
			c := config(t, f.url, fmt.Sprint("a.t", i))
			c.Credential = "id:secret"
			table := open(t, c)
			all.Go(func() {
				if _, err := table.Load(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
	}
	loadAll()
	f.mu.Lock()
	accepted = "Bearer 2"
	f.mu.Unlock()
	loadAll()
	shared := slices.DeleteFunc(f.requests(), func(r string) bool { return strings.Contains(r, "/tables/") })
	if !slices.Equal(shared, []string{"POST /v1/oauth/tokens", "GET /v1/config", "POST /v1/oauth/tokens"}) {
		t.Errorf("500 tables sent %q", shared)
	}
}

func TestOnlyTheCatalogsWordMakesATableMissing(t *testing.T) {
	for body, missing := range map[string]bool{
		failure("NoSuchTableException", ""):                          true,
		failure("NoSuchNamespaceException", ""):                      true,
		failure("no_such_table", ""):                                 true,
		failure("BaseException", "Table not found: a.t"):             true,
		failure("NotFoundException", "Location does not exist: s3:"): false,
		failure("NoSuchWarehouseException", ""):                      false,
		`{"message":"table not found"}`:                              false,
		"<html>":                                                     false,
		"":                                                           false,
	} {
		table := open(t, config(t, newFake(t, `{}`, answer(404, body)).url, "a.t"))
		_, loadErr := table.Load(t.Context())
		_, locateErr := table.Locate(t.Context())
		if loadErr == nil || locateErr == nil || errors.Is(loadErr, fs.ErrNotExist) != missing || errors.Is(locateErr, fs.ErrNotExist) != missing {
			t.Errorf("%s: %v, and %v", body, loadErr, locateErr)
		}
	}
}

func TestLoadUsesETagsAndAsksForNoCredentials(t *testing.T) {
	loads, sent := 0, 0
	f := newFake(t, `{}`, func(w http.ResponseWriter, r *http.Request) {
		version := loads / 2
		if loads++; r.Header.Get("X-Iceberg-Access-Delegation") != "" {
			t.Error("Load asked for credentials")
		}
		if w.Header().Set("Etag", fmt.Sprintf(`W/"%d"`, version)); r.Header.Get("If-None-Match") == w.Header().Get("Etag") {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent++
		_, _ = fmt.Fprintf(w, `{"metadata":{"v":%d}}`, version)
	})
	table := open(t, config(t, f.url, "a.t"))
	for i := range 4 {
		if metadata, err := table.Load(t.Context()); err != nil || string(metadata) != fmt.Sprintf(`{"v":%d}`, i/2) {
			t.Errorf("load %d: %s, %v", i, metadata, err)
		}
	}
	if len(f.requests()) != 5 || sent != 2 {
		t.Errorf("the metadata was sent %d times, for %q", sent, f.requests())
	}
}

func TestCommitIsSentOnce(t *testing.T) {
	for status, refused := range map[int]bool{400: true, 401: true, 403: true, 404: true, 422: true, 408: false, 409: false, 429: false, 500: false, 502: false, 503: false, 504: false} {
		f := newFake(t, `{}`, answer(status, failure("NoSuchTableException", "why")))
		err := open(t, config(t, f.url, "a.t")).Commit(t.Context(), none, none)
		if err == nil || refusal.Is(err) != refused || errors.Is(err, fs.ErrExist) != (status == 409) || errors.Is(err, fs.ErrPermission) != (status == 403) {
			t.Errorf("%d: %v", status, err)
		}
		f.expect(t, "GET /v1/config", "POST /v1/namespaces/a/tables/t")
	}
}

func TestCreateMakesEachMissingNamespace(t *testing.T) {
	var namespaces []string
	var created []byte
	f := newFake(t, `{}`, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var asked struct{ Namespace []string }
		switch _ = json.Unmarshal(body, &asked); {
		case asked.Namespace == nil && len(namespaces) == 2:
			created = body
		case len(asked.Namespace) == len(namespaces)+1:
			namespaces = asked.Namespace
			w.WriteHeader(http.StatusConflict) // Another writer was faster.
		default:
			answer(404, failure("NoSuchNamespaceException", ""))(w, r)
		}
	})
	c := config(t, f.url, "a.b.t")
	c.Location = "s3a://b/t/?region=r"
	check(t, open(t, c).Create(t.Context(), json.RawMessage(`{}`), map[string]string{"format-version": "2"}))
	for _, want := range []string{`"location":"s3://b/t",`, `"stage-create":false`, `"properties":{"format-version":"2"}`} {
		if len(f.requests()) != 6 || !strings.Contains(string(created), want) {
			t.Errorf("no %s in %s, after %q", want, created, f.requests())
		}
	}
}

func TestHandedOutCredentials(t *testing.T) {
	for name, c := range map[string]struct{ params, typed, reply, location, loan string }{
		"none": {reply: `"s3://b/t"},"config":{"s3.remote-signing-enabled":"true"}`, location: "s3://b/t?region=far"},
		"config": {
			reply:    `"s3://b/t"},"config":{"s3.access-key-id":"k","s3.secret-access-key":"s","s3.endpoint":"https://e.invalid","s3.path-style-access":"true","s3.region":"r"}`,
			location: "s3://b/t?endpoint=https%3A%2F%2Fe.invalid&region=r&use_path_style=true", loan: "ks",
		},
		"the longest prefix, whole": {
			reply: `"s3a://b/t"},"config":{"s3.access-key-id":"no","s3.secret-access-key":"no","s3.session-token":"no"},"storage-credentials":[
				{"prefix":"s3","config":{"s3.access-key-id":"no","s3.secret-access-key":"no"}},
				{"prefix":"s3://b/t/","config":{"s3.access-key-id":"k","s3.secret-access-key":"s","s3.session-token-expires-at-ms":"4102444800000"}},
				{"prefix":"s3://b/table","config":{"s3.access-key-id":"no","s3.secret-access-key":"no"}}]`,
			location: "s3://b/t?region=far", loan: "ks until 2100",
		},
		"the user's parameters win": {
			typed: "s3://b/t?endpoint=http://mine.invalid&region=r", reply: `"s3://b/t"},"config":{"s3.endpoint":"https://e.invalid","s3.path-style-access":"false"}`,
			location: "s3://b/t?endpoint=http%3A%2F%2Fmine.invalid&region=r",
		},
		"not wanted": {params: "?access-delegation=none", reply: `"s3://b/t"},"config":{"s3.access-key-id":"k","s3.secret-access-key":"s"}`, location: "s3://b/t?region=far"},
		"azure": {
			reply: `"abfss://c@a.dfs.core.windows.net/t"},"config":{"adls.sas-token.other":"no","adls.sas-token.a.dfs.core.windows.net":"sig=1",
				"adls.sas-token-expires-at-ms.a.dfs.core.windows.net":"4102444800000"}`,
			location: "abfss://c@a.dfs.core.windows.net/t", loan: "sig=1 until 2100",
		},
		"gcs":                        {reply: `"gs://b/t"},"config":{"gcs.oauth2.token":"g","gcs.oauth2.token-expires-at":"4102444800000"}`, location: "gs://b/t", loan: "g until 2100"},
		"a host for our own token":   {reply: `"gs://b/t"},"config":{"gcs.service.host":"https://e.invalid"}`, location: "gs://b/t"},
		"another cloud's, for files": {reply: `"file:/no/such"},"config":{"s3.access-key-id":"k","s3.secret-access-key":"s"}`, location: "file:///no/such"},
	} {
		f := newFake(t, `{"defaults":{"client.region":"far"}}`, func(w http.ResponseWriter, r *http.Request) {
			if asks := r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials"; asks != (c.params == "") {
				t.Errorf("%s: asked for credentials: %t", name, asks)
			}
			_, _ = io.WriteString(w, `{"metadata":{"location":`+c.reply+`}`)
		})
		settings := config(t, f.url+c.params, "a.t")
		settings.Location = c.typed
		l, err := open(t, settings).Locate(t.Context())
		check(t, err)
		var got string
		if l.Lender != nil {
			loan, err := l.Lender.Borrow(t.Context())
			check(t, err)
			if got = loan.AccessKey + loan.SecretKey + loan.SessionToken + loan.SAS + loan.Token; !loan.Expires.IsZero() {
				got += fmt.Sprint(" until ", loan.Expires.UTC().Year())
			}
		}
		if l.String() != c.location || got != c.loan || len(f.requests()) != 2 {
			t.Errorf("%s: %s with %q, after %q", name, l, got, f.requests())
		}
	}
}

func TestCredentialsAreRenewed(t *testing.T) {
	const table = "GET /v1/namespaces/a/tables/t"
	for settings, renewal := range map[string]string{
		`{}`: "?snapshots=all", `{"endpoints":["GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"]}`: "/credentials",
	} {
		end := time.Now()
		f := newFake(t, settings, func(w http.ResponseWriter, _ *http.Request) {
			_, _ = fmt.Fprintf(w, `{"metadata":{"location":"gs://b/t"},"storage-credentials":[{"prefix":"gs://b/t","config":{"gcs.oauth2.token":"g","gcs.oauth2.token-expires-at":"%d"}}]}`, end.UnixMilli())
			end = end.Add(time.Hour)
		})
		l, err := open(t, config(t, f.url, "a.t")).Locate(t.Context())
		check(t, err)
		if loan, err := l.Lender.Borrow(t.Context()); err != nil || time.Until(loan.Expires) < time.Minute {
			t.Errorf("a loan until %v: %v", loan.Expires, err)
		}
		f.expect(t, "GET /v1/config", table+"?snapshots=all", table+renewal)
	}
}

func dummyAWS(t *testing.T) {
	for _, variable := range standin.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestParametersAndAWSHosts(t *testing.T) {
	dummyAWS(t)
	// New sends no request, so none of these hosts is reached.
	for url, want := range map[string]string{
		"https://s3tables.eu-west-1.amazonaws.com/iceberg":                           "true",
		"https://glue.eu-west-1.amazonaws.com/iceberg?warehouse=1:s3tablescatalog/b": "true",
		"https://glue.eu-west-1.amazonaws.com/iceberg?region=eu-west-1":              "false",
		"https://s3tables.eu-west-1.amazonaws.com.invalid":                           "false",
		"https://glue.eu-west-1.amazonaws.com/iceberg?scope=a":                       `unknown parameter "scope"`,
		"https://c.invalid?region=eu-west-1":                                         `unknown parameter "region"`,
		"https://c.invalid?warehose=a":                                               `unknown parameter "warehose"`,
		"https://c.invalid?warehouse=a&warehouse=b":                                  `"warehouse" twice`,
		"https://c.invalid?sigv4=yes":                                                "true or false",
		"https://c.invalid?access-delegation=remote-signing":                         "vended-credentials or none",
	} {
		table, err := rest.New(config(t, "iceberg+"+url, "a.t"))
		if err == nil && fmt.Sprint(table.MaintainsTables()) != want || err != nil && (!refusal.Is(err) || len(want) <= len("false") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: want %s, got %v", url, want, err)
		}
	}
}
