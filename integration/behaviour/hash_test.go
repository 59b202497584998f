package behaviour

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/ingest"
	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestTypedValuesHashAsTheirText(t *testing.T) {
	sources := t.TempDir()
	var want string
	oracle.Python(t, `
import datetime as dt, decimal, hmac, json, os, fastavro, pyarrow as pa, pyarrow.parquet as pq
columns = {
    "a": (42, "long", "42"), "b": (1.5, "double", "1.5"), "c": (42.0, "double", "42.0"), "d": (True, "boolean", "true"), "e": (b"raw", "bytes", "raw"),
    "f": (decimal.Decimal("1.50"), {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2}, "1.50"),
    "g": (dt.date(2026, 3, 4), {"type": "int", "logicalType": "date"}, "2026-03-04"),
    "h": (dt.datetime(2026, 3, 4, 5, 6, 7, 120000, dt.timezone.utc), {"type": "long", "logicalType": "timestamp-micros"}, "2026-03-04T05:06:07.12Z"),
    "i": ({"k": 1}, {"type": "map", "values": "long"}, '{"k":1}'),
}
row = {name: c[0] for name, c in columns.items()}
for format in ("parquet", "avro"): os.mkdir(f"{args}/{format}")
pq.write_table(pa.Table.from_pylist([row]), f"{args}/parquet/a.parquet")
with open(f"{args}/avro/a.avro", "wb") as f:
    fastavro.writer(f, {"type": "record", "name": "r", "fields": [{"name": name, "type": c[1]} for name, c in columns.items()]}, [row])
result = json.dumps({name: hmac.new(b"k", c[2].encode(), "sha256").hexdigest() for name, c in columns.items()}, separators=(",", ":"))`, sources, &want)
	for _, format := range []string{"parquet", "avro"} {
		l := load(t, filepath.Join(sources, format), 0, "--hash-columns=a,b,c,d,e,f,g,h,i", "--hash-key=k")
		l.expectUnsaid(t, "warning")
		expectRows(t, l.rows(t), want)
	}
}

func TestOfTwoKeysThatRaceOneWins(t *testing.T) {
	table := filepath.Join(t.TempDir(), "table")
	var loads []*harness.Process
	for _, key := range []string{"one", "other"} {
		source := files{key + ".json": `{"email":"ann"}`}.folder(t)
		loads = append(loads, harness.Silt("load", source, table, "--hash-columns=email").With("SILT_HASH_KEY="+key).Start(t))
	}
	a, b := loads[0].Wait(t), loads[1].Wait(t)
	if min(a.Code, b.Code) != 0 || max(a.Code, b.Code) != 2 || len(oracle.Delta(table).Rows(t)) != 1 {
		t.Errorf("the loads exited with %d and %d, and only one may write its row", a.Code, b.Code)
	}
}

func TestARunningLoadStopsWhenTheKeyIsChanged(t *testing.T) {
	source, table := files{"a.json": `{"email":"ann"}`}.folder(t), filepath.Join(t.TempDir(), "table")
	harness.Load(t, source, table, "--hash-columns=email", "--hash-key=old")
	watching := harness.Silt("load", source, table, "--watch", "--trigger-interval=100ms").With("SILT_HASH_KEY=old").Start(t)
	harness.Eventually(t, "the load to start", func() bool { return strings.Contains(watching.Stderr(), "Waiting for files") })
	harness.Silt("replay", table, "--change-hash-key").With("SILT_HASH_KEY=new").OK(t)
	if err := os.WriteFile(filepath.Join(source, "b.json"), []byte(`{"email":"bo"}`), 0o644); err != nil {
		t.Fatal(err)
	}
	watching.Wait(t).Expect(t, 2)
	if rows := oracle.Delta(table).Rows(t); len(rows) != 1 {
		t.Errorf("the old key wrote a row: %v", rows)
	}
}

func TestIngestNeedsThePipelinesKey(t *testing.T) {
	config := ingest.Config{Source: files{"a.json": `{"email":"ann"}`}.folder(t), Table: filepath.Join(t.TempDir(), "table")}
	for _, run := range []struct{ key, refusal string }{{"", "needs a key"}, {"k", ""}, {"other", "not the key"}, {"k", ""}} {
		config.Options = map[string]string{"hash-columns": "email", "hash-key": run.key}
		if _, err := ingest.Run(t.Context(), config); (err == nil) != (run.refusal == "") || err != nil && !strings.Contains(err.Error(), run.refusal) {
			t.Errorf("with the key %q: %v", run.key, err)
		}
	}
}
