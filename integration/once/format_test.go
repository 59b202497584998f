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

	saved, err := filepath.Glob(filepath.Join("testdata", "v*"))
	s.ok(err)
	for _, folder := range saved {
		format := filepath.Base(folder)
		t.Run(format, func(t *testing.T) {
			s := newSite(t)
			s.ok(os.CopyFS(s.table, os.DirFS(folder)))
			for want, args := range map[string][]string{
				"cut.json.gz": {"files", s.table, "--state=failed"}, "amount": {"rescued", s.table}, "b.json": {"schema", s.table, "--history"}, "many": {"show", s.table},
			} {
				if out := silt(args...).OK(t).Stdout; !strings.Contains(out, want) {
					t.Errorf("silt %s does not mention %s:\n%s", args[0], want, out)
				}
			}
			if format != "v1" && !strings.Contains(silt("files", s.table, "--state=stuck").OK(t).Stdout, "bad.json") {
				t.Error("the stuck file is forgotten")
			}
			if format > "v2" && !strings.Contains(silt("files", s.table).OK(t).Stdout, "small broken by 1 row") {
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

var addKeyedFormat = flag.String("add-keyed-format", "", "save a keyed table in today's formats as testdata/keyed-`NAME`")

// A remembered delete is stored as a digest and a rank, so this fails if either is ever worked out in another way.
func TestStoredKeyedTablesStayReadable(t *testing.T) {
	const header = "shop,id,at,n,op,note\n"
	keyed := []string{"--keys=shop,id", "--sequence-by=at,n", "--delete-when=op = 'D'", "--deletion-vectors", "--infer-column-types"}
	minio := standin.Start(t, standin.StartMinIO)
	bucket, err := minio.CreateBucket(t.Context(), "changes")
	if err != nil {
		t.Fatal(err)
	}
	load := func(s *site, name, rows string, flags ...string) {
		s.ok(stores.Put(t.Context(), bucket.Store(t, "orders"), name, []byte(header+rows)))
		harness.Silt(append([]string{"load", "s3://changes/orders", s.table}, flags...)...).With(standin.Env()...).With("AWS_ENDPOINT_URL=" + minio.URL).OK(t)
	}
	if *addKeyedFormat != "" {
		s := newSite(t)
		load(s, "b.csv", "a,1,2026-03-04T10:00:00Z,1,I,kept\na,2,2026-03-04T10:00:00Z,1,I,deleted\n", keyed...)
		load(s, "m.csv", "a,2,2026-03-04T11:00:00Z,10,D,\na,3,2026-03-04T11:00:00Z,10,D,\na,4,2026-03-04T11:00:00Z,10,D,\n", keyed...)
		s.ok(os.CopyFS(filepath.Join("testdata", "keyed-"+*addKeyedFormat), os.DirFS(s.table)))
		t.Skip("saved; run again without the flag")
	}
	saved, err := filepath.Glob(filepath.Join("testdata", "keyed-*"))
	if err != nil || len(saved) == 0 {
		t.Fatalf("no saved table (%v)", err)
	}
	for _, folder := range saved {
		s := newSite(t)
		s.ok(os.CopyFS(s.table, os.DirFS(folder)))
		load(s, "c.csv", "a,2,2026-03-04T11:00:00Z,9,U,earlier\na,3,2026-03-04T11:00:00Z,10,U,earlier file\na,4,2026-03-04T11:00:00Z,11,U,back\n")
		harness.Silt("compact", s.table).OK(t)
		if out := harness.Silt("show", s.table, "--json").OK(t).Stdout; strings.Count(out, `"note"`) != 2 || !strings.Contains(out, `"kept"`) || !strings.Contains(out, `"back"`) {
			t.Errorf("%s has the rows %s", folder, out)
		}
	}
}
