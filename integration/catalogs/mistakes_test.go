package catalogs

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// unasked returns HOST:PORT of a server that no request may reach.
func unasked(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the catalog was asked for %s", r.URL) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestMistakesAreRefusedWithAdvice(t *testing.T) {
	t.Parallel()
	s, host := icebergByPath(t), unasked(t)
	s.arrive(0, 1)
	s.silt("load", s.first()...)
	s.run("load", "in", "lake/delta").Expect(t, 0)
	// 0.0.0.0 is no loopback address, and yet would lead only to the test's own server.
	spell := strings.NewReplacer("REST", "iceberg+http://"+host, "UNITY", "unity+http://"+host, "GLUE", "glue://?endpoint=http://"+host,
		"ELSEWHERE", strings.Replace(host, "127.0.0.1", "0.0.0.0", 1))
	for args, want := range map[string]string{
		"lake/t --catalog REST":                                              "give the path as --table-location",
		"orders --catalog REST":                                              "give namespace.table",
		"a.b --catalog UNITY":                                                "give catalog.schema.table",
		"a.b.c --catalog GLUE":                                               "give database.table",
		"a.b --catalog iceberg+http://ELSEWHERE":                             "use iceberg+https",
		"a.b --catalog REST?warehose=w":                                      `error: --catalog has the unknown parameter "warehose"`,
		"a.b --catalog REST --table-format delta":                            "use glue:// or unity+https://HOST",
		"a.b --catalog GLUE --table-format iceberg":                          "give its REST endpoint",
		"a.{t} --catalog REST --path-pattern {t}/**":                         "needs --checkpoint-location or --table-location",
		"lake/new --table-location lake/other":                               "give the location as TABLE",
		"lake/t --table-format delta":                                        "is an Iceberg table, and that can't change",
		"lake/delta --table-format iceberg":                                  "is a Delta table, and that can't change",
		"lake/new --partition-by day(_ingested_at)":                          "only an Iceberg table has",
		"lake/t --bad-records-path lake/t/bad":                               "give a folder outside",
		"lake/new --table-format iceberg --checkpoint-location lake/new/own": "give a folder outside",
	} {
		s.expectNoWrite(func() {
			s.expectIn(s.run(strings.Fields("load in "+spell.Replace(args))...).Expect(t, 2).Stderr, want)
		})
	}
}

func TestANameWithNoCatalogGetsAWarning(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.arrive(0, 1)
	for _, c := range []struct {
		table string
		warns bool
	}{{"a.b.c", true}, {"a.b.c", false}, {"./d.e.f", false}} {
		if said := s.run("load", "in", c.table).Expect(t, 0).Stderr; strings.Contains(said, "looks like a table's name") != c.warns {
			t.Errorf("%+v: %s", c, said)
		}
	}
}

// The site checks all that is printed.
func TestASecretInTheCatalogsURLIsNeverPrinted(t *testing.T) {
	t.Parallel()
	s, host := newSite(t), unasked(t)
	s.arrive(0, 1)
	for _, url := range []string{"me:*@HOST", "HOST?token=*", "HOST?api_key=*", "HOST?*", "HOST#*", "HOST?oauth2-server-uri=http://me:*@HOST"} {
		url = "iceberg+http://" + strings.NewReplacer("HOST", host, "*", mistaken).Replace(url)
		s.put("p.yaml", "pipelines: {a: {source: in, table: a.b, catalog: '"+url+"'}}")
		for _, args := range []string{
			"load in a.b --catalog URL", "plan in --catalog URL", "status a.b --json --catalog URL", "run p.yaml --check", "status --pipelines p.yaml",
			"load in a.{t} --path-pattern {t}.json --checkpoint-location lake --catalog URL",
		} {
			s.expectIn(s.run(strings.Fields(strings.Replace(args, "URL", url, 1))...).Expect(t, 2).Stderr, "--catalog")
		}
	}
}

func TestEntriesThatClashAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.env = []string{"A=iceberg+http://" + unasked(t), "B=iceberg+http://" + unasked(t)}
	for _, c := range []struct{ defaults, table, want string }{
		{"catalog-token: " + mistaken, "n.t", "one secret to two catalogs"},
		{"table-location: lake", "n.t", "two tables in one folder"},
		{"table-location: lake, checkpoint-location: state, path-pattern: '{t}/**'", "n.{t}", "two tables in one folder"},
	} {
		s.put("p.yaml", strings.ReplaceAll("defaults: {"+c.defaults+`}
pipelines:
  a: {source: in, table: 'TABLE', catalog: '${A}'}
  b: {source: in, table: 'TABLE', catalog: '${B}'}`, "TABLE", c.table))
		s.expectIn(s.run("run", "p.yaml").Expect(t, 2).Stderr, c.want)
	}
}
