package unity_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/catalog/unity"
	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func config(t *testing.T, url, name, location string) catalog.Config {
	t.Helper()
	address, err := catalog.ParseAddress("unity+" + url)
	check(t, err)
	return catalog.Config{Address: address, Name: catalog.Name{"unity", "default", name}, Location: location, Token: standin.UnityToken}
}

func open(t *testing.T, c catalog.Config) catalog.Delta {
	t.Helper()
	d, err := unity.New(c)
	check(t, err)
	return d
}

func locate(t *testing.T, d catalog.Delta) (stores.Location, storage.Store) {
	t.Helper()
	l, err := d.Locate(t.Context())
	check(t, err)
	store, err := cloud.OpenStore(t.Context(), l)
	check(t, err)
	return l, store
}

func metadata(t *testing.T, ddl string, partitionBy ...string) table.Metadata {
	t.Helper()
	columns, err := schema.ParseDDL(ddl)
	check(t, err)
	return table.Metadata{ID: "id", Schema: columns.JSON(), PartitionBy: partitionBy}
}

// sdk runs Python in which call(api, method, ...) uses Unity Catalog's own client.
func sdk[R any](t *testing.T, u *standin.Unity, code string, arg string) (result R) {
	t.Helper()
	oracle.Python(t, standin.UnitySDK+"arg = args[2]\n"+code, []string{u.URL, standin.UnityToken, arg}, &result)
	return result
}

func listed(t *testing.T, u *standin.Unity, name string) string {
	t.Helper()
	return sdk[string](t, u, `result = "; ".join(
    " ".join(str(part) for part in (c.name, c.type_name.value, c.type_text, c.partition_index, c.comment) if part is not None)
    for c in call(uc.TablesApi, "get_table", "unity.default." + arg).columns)`, name)
}

// record returns a URL of the catalog, and a func that checks the requests since its last call.
func record(t *testing.T, u *standin.Unity) (string, func(want ...string)) {
	var mu sync.Mutex
	var seen []string
	url := standin.Proxy(t, u.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		mu.Lock()
		seen = append(seen, r.Method+" "+strings.Split(r.URL.Path, "/")[4])
		mu.Unlock()
		server.ServeHTTP(w, r)
	})
	return url, func(want ...string) {
		t.Helper()
		mu.Lock()
		defer mu.Unlock()
		if !slices.Equal(seen, want) {
			t.Errorf("sent %q, want %q", seen, want)
		}
		seen = nil
	}
}

func TestUnity(t *testing.T) {
	minio := standin.Start(t, standin.StartMinIO)
	u := standin.Start(t, func(ctx context.Context) (*standin.Unity, error) { return standin.StartUnityOn(ctx, minio) })
	b := standin.NewBucket(t, minio)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")

	t.Run("DuckDB reads a loaded table by its name", func(t *testing.T) {
		in, dir := t.TempDir(), filepath.Join(t.TempDir(), "a table")
		url, sent := record(t, u)
		d := open(t, config(t, url, "loaded", dir))
		_, store := locate(t, d)
		sent("GET tables", "GET schemas")
		for i, row := range []string{`{"id":1,"who":{"tags":["a"]}}`, `{"id":2,"late":"x"}`} {
			check(t, os.WriteFile(filepath.Join(in, fmt.Sprint(i, ".json")), []byte(row), 0o644))
			harness.Load(t, in, dir, "--infer-column-types")
			loaded, err := tabletest.Open(table.Config{Data: store})
			check(t, err)
			head, err := loaded.Head(t.Context())
			check(t, err)
			check(t, d.Register(t.Context(), head.Metadata))
		}
		got := sdk[string](t, u, `
db = duck_with("httpfs", "delta", "unity_catalog")
db.execute(f"CREATE SECRET (TYPE unity_catalog, TOKEN '{token}', ENDPOINT '{url}'); ATTACH 'unity' AS unity (TYPE unity_catalog, DEFAULT_SCHEMA 'default')")
result = str(db.sql("SELECT id, who.tags[1], late FROM unity.default.loaded ORDER BY id").fetchall())`, "")
		if got != "[(1, 'a', None), (2, None, 'x')]" {
			t.Error(got)
		}
		if l, _ := locate(t, open(t, config(t, u.URL, "loaded", ""))); l.URL() != store.URL("") || l.Lender != nil {
			t.Errorf("found by its name at %s", l)
		}
	})

	t.Run("lends for the path and then for the table", func(t *testing.T) {
		url, sent := record(t, u)
		d := open(t, config(t, url, "lent", b.At("lent")))
		l, store := locate(t, d)
		sent("GET tables", "GET schemas", "POST temporary-path-credentials")
		m := metadata(t, "id BIGINT, day DATE", "day")
		made, err := tabletest.Open(table.Config{Data: store})
		check(t, err)
		_, err = tabletest.Commit(t.Context(), made, table.Append{Schema: tabletest.Schema(m.Schema, "day")})
		check(t, errors.Join(err, d.Register(t.Context(), m)))
		sent("GET tables", "POST tables")
		l.Lender.Reject("")
		check(t, store.Create(t.Context(), "renewed", nil))
		sent("GET tables", "POST temporary-table-credentials")

		got := sdk[string](t, u, `
info = call(uc.TablesApi, "get_table", "unity.default.lent")
keys = call(uc.TemporaryCredentialsApi, "generate_temporary_table_credentials", uc.GenerateTemporaryTableCredential(table_id=info.table_id, operation="READ")).aws_temp_credentials
storage = {"aws_" + name: value for name, value in keys.to_dict().items()} | {"aws_endpoint_url": arg, "aws_allow_http": "true", "aws_region": "us-east-1"}
result = str([field.name for field in delta({"url": info.storage_location, "version": None, "storage": storage}).schema().fields])`, minio.URL)
		if got != "['id', 'day']" {
			t.Errorf("delta-rs found %s", got)
		}

		c := config(t, url+"/api/2.1/unity-catalog", "lent", b.At("lent"))
		c.Token = standin.UnityReaderToken
		_, store = locate(t, open(t, c))
		_, err = store.Stat(t.Context(), "renewed")
		if check(t, err); !errors.Is(store.Create(t.Context(), "more", nil), fs.ErrPermission) {
			t.Error("a reader could write")
		}
		if l, _ := locate(t, open(t, config(t, u.URL+"?access-delegation=none", "lent", ""))); l.Lender != nil {
			t.Error("credentials that were not wanted")
		}
	})

	t.Run("follows the schema", func(t *testing.T) {
		url, sent := record(t, u)
		dir := t.TempDir()
		sdk[any](t, u, `call(uc.TablesApi, "create_table", uc.CreateTable(
    catalog_name="unity", schema_name="default", name="grows", table_type="EXTERNAL", data_source_format="DELTA", storage_location="file://" + arg,
    columns=[uc.ColumnInfo(name="id", comment="The key", type_json='{"name":"id","type":"integer","nullable":true,"metadata":{}}')]))`, dir)
		m := metadata(t, "id BIGINT NOT NULL, day DATE, price DECIMAL(12,2), v VARIANT, deep MAP<STRING,ARRAY<STRUCT<at: TIMESTAMP_NTZ>>>", "day")
		const want = "id LONG bigint The key; day DATE date 0; price DECIMAL decimal(12,2); v VARIANT variant; deep MAP map<string,array<struct<at:timestamp_ntz>>>"
		d := open(t, config(t, url, "grows", ""))
		check(t, errors.Join(d.Register(t.Context(), m), d.Register(t.Context(), m)))
		sent("GET tables", "GET tables", "POST delta")
		check(t, open(t, config(t, url, "grows", "")).Register(t.Context(), m))
		sent("GET tables", "GET tables")

		var all sync.WaitGroup
		for range 8 {
			d := open(t, config(t, u.URL, "raced", b.At("raced")))
			all.Go(func() {
				if err := d.Register(t.Context(), m); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if grown, made := listed(t, u, "grows"), listed(t, u, "raced"); grown != want || made != strings.Replace(want, " The key", "", 1) {
			t.Errorf("updated to %s\nand made as %s", grown, made)
		}

		older := standin.Proxy(t, u.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			r.URL.Path = strings.Replace(r.URL.Path, "/delta/", "/none/", 1)
			server.ServeHTTP(w, r)
		})
		if err := open(t, config(t, older, "grows", "")).Register(t.Context(), metadata(t, "other INT")); err != nil || listed(t, u, "grows") != want {
			t.Errorf("with no Delta API: %v", err)
		}
	})

	t.Run("OAuth", func(t *testing.T) {
		url := standin.Proxy(t, u.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Path == "/oidc/v1/token" && r.PostFormValue("scope") == "all-apis" && r.PostFormValue("client_secret") == "secret" {
				_, _ = io.WriteString(w, `{"access_token":"`+standin.UnityToken+`"}`)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		c := config(t, url, "new", b.At("new"))
		c.Token, c.Credential = "", "id:secret"
		if l, _ := locate(t, open(t, c)); l.Lender == nil {
			t.Error("no credentials")
		}
	})

	t.Run("refusals", func(t *testing.T) {
		sdk[any](t, u, `
for name, kind, form in (("managed", "MANAGED", "DELTA"), ("view", "VIEW", None), ("csv", "EXTERNAL", "CSV"), ("theirs", "EXTERNAL", "DELTA")):
    call(uc.TablesApi, "create_table", uc.CreateTable(
        catalog_name="unity", schema_name="default", name=name, table_type=kind, data_source_format=form, storage_location="s3://other/" + name, columns=[]))`, "")
		for says, change := range map[string]func(*catalog.Config){
			"managed is a managed table in Unity Catalog. Silt writes to external": func(c *catalog.Config) { c.Name[2] = "managed" },
			"view is a view":           func(c *catalog.Config) { c.Name[2] = "view" },
			"csv has the format CSV":   func(c *catalog.Config) { c.Name[2] = "csv" },
			"but --table-location is":  func(c *catalog.Config) { c.Name[2] = "theirs" },
			"no schema unity.typo":     func(c *catalog.Config) { c.Name[1] = "typo" },
			"give --table-location":    func(c *catalog.Config) { c.Location = "" },
			"access-delegation=none":   func(c *catalog.Config) { c.Location = "gs://b/t" },
			"Check SILT_CATALOG_TOKEN": func(c *catalog.Config) { c.Token = "wrong" },
			"Set SILT_CATALOG_TOKEN":   func(c *catalog.Config) { c.Token = "" },
			"CREATE EXTERNAL TABLE":    func(c *catalog.Config) { c.Token = standin.UnityReaderToken },
			"Check the URL":            func(c *catalog.Config) { c.Address.Endpoint += "/wrong" },
		} {
			c := config(t, u.URL, "new", b.At("new"))
			change(&c)
			if _, err := open(t, c).Locate(t.Context()); !refusal.Is(err) || !strings.Contains(err.Error(), says) || errors.Is(err, fs.ErrNotExist) != (c.Location == "") {
				t.Errorf("want %q, got %v", says, err)
			}
		}
	})
}
