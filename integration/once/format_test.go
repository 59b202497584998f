package once

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/standin"
)

var addFormat = flag.String("add-format", "", "save a table in today's formats as testdata/`NAME`")

// TestStoredFormatsStayReadable carries on with tables that earlier releases wrote. Never change one: add another.
func TestStoredFormatsStayReadable(t *testing.T) {
	// On S3 a file's URL and version are the same on every machine.
	const source = "s3://landing/orders"
	minio := standin.Start(t, standin.StartMinIO)
	bucket, err := minio.CreateBucket(t.Context(), "landing")
	if err != nil {
		t.Fatal(err)
	}
	silt := func(args ...string) harness.Command {
		return harness.Silt(args...).With(standin.Env()...).With("AWS_ENDPOINT_URL=" + minio.URL)
	}
	orders := bucket.Store(t, "orders")
	upload := func(s *site, name, content string) { s.ok(stores.Put(t.Context(), orders, name, []byte(content))) }
	s := newSite(t)
	first := func() { upload(s, "a.json", `{"id":1,"amount":5}`) }
	rest := func() {
		upload(s, "b.json", `{"id":2,"amount":"many","note":"new"}`)
		upload(s, "cut.json.gz", "\x1f\x8b\x08")
	}
	first()
	s.ok(stores.Put(t.Context(), bucket.Store(t, "strict"), "bad.json", []byte("{oops")))
	if *addFormat != "" {
		// The count of a broken expectation is what format 2 can't hold.
		silt("load", source, s.table, "--infer-column-types", "--expect", "small=amount < 5").OK(t)
		snapshot, err := delta.NewLog(stores.NewLocal(s.table)).Snapshot(t.Context())
		s.ok(err)
		s.ok(snapshot.WriteCheckpoint(t.Context()))
		// A second source and a stuck file are what format 1 can't hold.
		silt("load", "s3://landing/strict", s.table, "--mode=FAILFAST").Run(t).Expect(t, 1)
		rest()
		silt("load", source, s.table, "--infer-column-types", "--expect", "small=id < 5").Run(t).Expect(t, 4)
		s.ok(os.CopyFS(filepath.Join("testdata", *addFormat), os.DirFS(s.table)))
	}
	rest()
	upload(s, "c.json", `{"id":3,"amount":7,"later":true}`)

	saved, err := os.ReadDir("testdata")
	s.ok(err)
	for _, format := range saved {
		t.Run(format.Name(), func(t *testing.T) {
			s := newSite(t)
			s.ok(os.CopyFS(s.table, os.DirFS(filepath.Join("testdata", format.Name()))))
			for want, args := range map[string][]string{
				"cut.json.gz": {"files", s.table, "--state=failed"}, "amount": {"rescued", s.table}, "b.json": {"schema", s.table, "--history"}, "many": {"show", s.table},
			} {
				if out := silt(args...).OK(t).Stdout; !strings.Contains(out, want) {
					t.Errorf("silt %s does not mention %s:\n%s", args[0], want, out)
				}
			}
			if format.Name() != "v1" && !strings.Contains(silt("files", s.table, "--state=stuck").OK(t).Stdout, "bad.json") {
				t.Error("the stuck file is forgotten")
			}
			if format.Name() > "v2" && !strings.Contains(silt("files", s.table).OK(t).Stdout, "small broken by 1 row") {
				t.Error("the broken expectation is forgotten")
			}
			var got harness.Summary
			silt("load", source, s.table, "--infer-column-types", "--json").OK(t).JSON(t, &got)
			if got.Files != 1 || got.SchemaVersion != 2 {
				t.Errorf("carrying on: %+v", got)
			}
			s.expectRow(s.delta().DuckDB(t, "select count(*) n, sum(id)::int ids, sum(amount)::int amount, max(note) note from t"), `{"n":3,"ids":6,"amount":12,"note":"new"}`)
		})
	}
}
