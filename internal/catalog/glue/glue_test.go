package glue

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/internal/testkit/tools"
	"github.com/silt/silt/schema"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, url, name, location string) catalog.Delta {
	t.Helper()
	address, err := catalog.ParseAddress(url)
	check(t, err)
	d, err := New(t.Context(), catalog.Config{Address: address, Name: strings.Split(name, "."), Location: location})
	check(t, err)
	return d
}

func metadata(t *testing.T, ddl string, partitionBy ...string) table.Metadata {
	t.Helper()
	columns, err := schema.ParseDDL(ddl)
	check(t, err)
	return table.Metadata{ID: "id", Schema: columns.JSON(), PartitionBy: partitionBy}
}

// site is moto behind a proxy that notes each request, and can answer in its place.
type site struct {
	url      string
	mu       sync.Mutex
	requests [][2]string
	// instead has the error code with which to answer an action once.
	instead map[string]string
}

func newSite(t *testing.T, moto *standin.Moto) *site {
	s := &site{instead: map[string]string{}}
	s.url = "glue://?endpoint=" + standin.Proxy(t, moto.URL, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")
		s.mu.Lock()
		s.requests = append(s.requests, [2]string{action, string(body)})
		code := s.instead[action]
		delete(s.instead, action)
		if s.mu.Unlock(); code == "" {
			server.ServeHTTP(w, r)
		} else {
			http.Error(w, `{"__type":"`+code+`"}`, http.StatusBadRequest)
		}
	})
	return s
}

func (s *site) fail(action, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.instead[action] = code
}

// sent checks the actions since its last call, and returns each with its body.
func (s *site) sent(t *testing.T, want ...string) [][2]string {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	got := s.requests
	if s.requests = nil; !slices.EqualFunc(got, want, func(r [2]string, action string) bool { return r[0] == action }) {
		t.Fatalf("sent %q, want %q", got, want)
	}
	return got
}

// validate has botocore's model of Glue check requests, since moto takes nearly anything.
const validate = `
import json, sys
from botocore import session, validate
glue = session.get_session().get_service_model("glue")
for action, body in json.loads(sys.argv[1]):
    validate.validate_parameters(json.loads(body), glue.operation_model(action).input_shape)`

func TestGlue(t *testing.T) {
	moto := standin.Start(t, standin.StartMoto)
	moto.Glue(t, "CreateDatabase", `{"DatabaseInput":{"Name":"db","LocationUri":"s3a://lake/db/"}}`, nil)
	moto.Glue(t, "CreateDatabase", `{"DatabaseInput":{"Name":"bare"}}`, nil)
	get := func(t *testing.T, name string) (e entry, columns string) {
		var out struct{ Table entry }
		moto.Glue(t, "GetTable", `{"DatabaseName":"db","Name":"`+name+`"}`, &out)
		for _, c := range slices.Concat(out.Table.StorageDescriptor.Columns, []column{{Name: "by"}}, out.Table.PartitionKeys) {
			columns += strings.TrimSpace(fmt.Sprint(c.Name, " ", c.Type, " ", c.Comment, " ", string(c.Parameters))) + "; "
		}
		return out.Table, columns
	}
	put := func(t *testing.T, input string) {
		moto.Glue(t, "CreateTable", `{"DatabaseName":"db","TableInput":`+input+`}`, nil)
	}

	t.Run("registers and follows the schema", func(t *testing.T) {
		s := newSite(t, moto)
		d := open(t, s.url+"&region=us-east-1", "db.orders", "")
		check(t, d.Register(t.Context(), table.Metadata{}))
		s.sent(t)
		if l, err := d.Locate(t.Context()); err != nil || l.String() != "s3://lake/db/orders?region=us-east-1" {
			t.Fatalf("%s, %v", l, err)
		}
		first := metadata(t, "ID BIGINT, day DATE, at TIMESTAMP_NTZ, who STRUCT<age: TINYINT, tags: ARRAY<STRING>>", "day")
		check(t, errors.Join(d.Register(t.Context(), first), d.Register(t.Context(), first)))
		requests := s.sent(t, "GetTable", "GetDatabase", "GetTable", "CreateTable")
		e, columns := get(t, "orders")
		if columns != "id bigint; at timestamp; who struct<age:tinyint,tags:array<string>>; by; day date; " || e.Parameters[providerKey] != "delta" ||
			e.TableType != "EXTERNAL_TABLE" || e.StorageDescriptor.Location != "s3://lake/db/orders" || e.StorageDescriptor.SerdeInfo.Parameters["path"] != "s3://lake/db/orders" {
			t.Errorf("%s in %+v", columns, e)
		}

		restarted := open(t, s.url, "db.orders", "")
		check(t, restarted.Register(t.Context(), first))
		s.sent(t, "GetTable", "GetTable")
		s.fail("UpdateTable", "ConcurrentModificationException")
		check(t, restarted.Register(t.Context(), metadata(t, "id BIGINT, day DATE, price DECIMAL(12,2)", "day")))
		requests = append(requests, s.sent(t, "GetTable", "UpdateTable", "GetTable", "UpdateTable")...)
		if _, columns := get(t, "orders"); columns != "id bigint; price decimal(12,2); by; day date; " || !strings.Contains(requests[7][1], `"VersionId":"1","SkipArchive":true`) {
			t.Errorf("%s after %s", columns, requests[7])
		}
		all, err := json.Marshal(requests)
		check(t, err)
		harness.Exec(t, "", harness.Env(t.TempDir()), tools.Path(".tools", "env", "bin", "python"), "-c", validate, string(all))
	})

	t.Run("keeps what others set", func(t *testing.T) {
		put(t, `{"Name":"sparks","Description":"Ours","Owner":"ann","Retention":3,"Parameters":{"spark.sql.sources.provider":"DELTA","team":"x"},
			"StorageDescriptor":{"Location":"s3://lake/db/sparks-__PLACEHOLDER__","Parameters":{"k":"v"},"SerdeInfo":{"Parameters":{"path":"s3://lake/real"}},
			"Columns":[{"Name":"id","Type":"int","Comment":"The key","Parameters":{"pii":"no"}}]}}`)
		d := open(t, moto.Catalog(), "db.sparks", "s3://lake/real/?endpoint=http://127.0.0.1:1")
		if l, err := d.Locate(t.Context()); err != nil || l.Path != "real" || !l.Params.Has("endpoint") {
			t.Fatalf("%s, %v", l, err)
		}
		check(t, d.Register(t.Context(), metadata(t, "id BIGINT, more STRING")))
		e, columns := get(t, "sparks")
		kept := fmt.Sprintf("%s %s %s %s %s", e.Description, e.Owner, e.Retention, e.Parameters["team"], e.StorageDescriptor.Parameters)
		if columns != `id bigint The key {"pii": "no"}; more string; by; ` || kept != `"Ours" "ann" 3 x {"k": "v"}` {
			t.Errorf("%s with %s", columns, kept)
		}
	})

	t.Run("workers race", func(t *testing.T) {
		var all sync.WaitGroup
		for range 8 {
			d, m := open(t, moto.Catalog(), "db.raced", ""), metadata(t, "id INT")
			all.Go(func() {
				if err := d.Register(t.Context(), m); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if _, columns := get(t, "raced"); columns != "id int; by; " {
			t.Error(columns)
		}
	})

	t.Run("refusals", func(t *testing.T) {
		put(t, `{"Name":"view","TableType":"VIRTUAL_VIEW"}`)
		put(t, `{"Name":"ice","Parameters":{"table_type":"ICEBERG"}}`)
		put(t, `{"Name":"csv","Parameters":{"classification":"csv"}}`)
		put(t, `{"Name":"athenas","Parameters":{"table_type":"DELTA"},"StorageDescriptor":{"Location":"s3://lake/theirs"}}`)
		for name, says := range map[string]string{
			"db.view": "db.view is a view", "db.ice": "db.ice is an Iceberg table", "db.csv": `its format is "csv"`,
			"db.athenas": "at s3://lake/theirs, but --table-location is s3://lake/mine", "nodb.t": "has no database nodb",
		} {
			if _, err := open(t, moto.Catalog(), name, "s3://lake/mine").Locate(t.Context()); !refusal.Is(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), says) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if _, err := open(t, moto.Catalog(), "bare.t", "").Locate(t.Context()); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "--table-location") {
			t.Errorf("with no place: %v", err)
		}

		s := newSite(t, moto)
		d := open(t, s.url, "db.late", "")
		s.fail("GetTable", "AccessDeniedException")
		if _, err := d.Locate(t.Context()); !refusal.Is(err) || !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "Allow glue:GetTable") {
			t.Errorf("denied: %v", err)
		}
		_, err := d.Locate(t.Context())
		check(t, err)
		put(t, `{"Name":"late","Parameters":{"table_type":"delta"},"StorageDescriptor":{"Location":"s3://lake/theirs"}}`)
		if err := d.Register(t.Context(), metadata(t, "id INT")); !refusal.Is(err) || !strings.Contains(err.Error(), "but the rows go to s3://lake/db/late") {
			t.Errorf("another's table took the name: %v", err)
		}
	})
}

// No request is sent to these.
func TestEndpoints(t *testing.T) {
	for _, name := range []string{"AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_GLUE"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
	expect := func(params, want string) {
		address, err := catalog.ParseAddress("glue://?" + params)
		check(t, err)
		if a, err := newAPI(t.Context(), address); err == nil && a.endpoint != want || err != nil && (!refusal.Is(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %+v, %v", params, a, err)
		}
	}
	expect("region=eu-west-1", "https://glue.eu-west-1.amazonaws.com")
	expect("region=cn-north-1", "https://glue.cn-north-1.amazonaws.com.cn")
	expect("region=us-east-1&fips=true&dualstack=true", "https://glue-fips.us-east-1.api.aws")
	expect("", "add the parameter region")
	expect("regoin=a", `unknown parameter "regoin"`)
	expect("region=a&endpoint=host", "must be https://HOST")
	t.Setenv("AWS_ENDPOINT_URL", "http://all.invalid")
	expect("region=a", "http://all.invalid")
	t.Setenv("AWS_ENDPOINT_URL_GLUE", "http://glue.invalid/")
	expect("region=a", "http://glue.invalid")
}
