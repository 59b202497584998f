package mending_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

// secret is in every value that is to be erased.
const secret = "Zwilhelmina"

// placesOf searches the name and the bytes of all that is in a table's folder, and each Parquet file as pyarrow decodes it.
// It returns the kinds of object that have the secret.
func placesOf(t *testing.T, table string) (places []string) {
	t.Helper()
	oracle.Python(t, `
import pathlib, pyarrow.parquet as pq
places = set()
for f in pathlib.Path(args["table"]).rglob("*"):
    name = str(f.relative_to(args["table"]))
    if args["secret"] in name:
        places.add("name")
    if f.is_dir():
        continue
    text = str(f.read_bytes()) + (str(pq.ParquetFile(f).read().to_pylist()) if f.suffix == ".parquet" else "")
    if args["secret"] in text:
        kinds = ["checkpoint", "_delta_log", "runs", "manifests", "last_run", "_silt"]
        places.add(next((kind for kind in kinds if kind in name), "data"))
result = sorted(places)`, map[string]string{"table": table, "secret": secret}, &places)
	return places
}

// expectErased wants the secret in each of some places, and after one vacuum in none.
func expectErased(t *testing.T, table string, places ...string) {
	t.Helper()
	harness.Silt("vacuum", table, "--retention", "0", "--dry-run").OK(t)
	before := placesOf(t, table)
	if slices.ContainsFunc(places, func(place string) bool { return !slices.Contains(before, place) }) {
		t.Errorf("before the vacuum the secret is in %q, want at least %q", before, places)
	}
	var vacuumed struct {
		Pending int `json:"pending_erasures"`
	}
	harness.Silt("vacuum", table, "--retention", "0", "--json").OK(t).JSON(t, &vacuumed)
	if after := placesOf(t, table); len(after) > 0 || vacuumed.Pending > 0 {
		t.Errorf("after the vacuum the secret is in %q, and %d erasures are pending", after, vacuumed.Pending)
	}
}

// expectBothRead runs a query on delta-rs and on DuckDB's own Delta reader.
func expectBothRead(t *testing.T, table, query string, want ...string) {
	t.Helper()
	expectRows(t, oracle.Delta(table).SQL(t, query), want...)
	expectRows(t, oracle.Delta(table).DuckDB(t, query), want...)
}

func TestVacuumErasesAnUnloadedFile(t *testing.T) {
	compact := func(t *testing.T, table string) { harness.Silt("compact", table).OK(t) }
	for name, c := range map[string]struct {
		flags, places []string
		compact       func(t *testing.T, table string)
	}{
		"after compaction":            {compact: compact},
		"partitioned":                 {compact: compact, flags: []string{"--partition-by", "who"}, places: []string{"name"}},
		"compacted by another engine": {compact: func(t *testing.T, table string) { oracle.Delta(table).Compact(t) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, table := folders(t)
			load := append([]string{source, table, "--schema-hints", "id INT, n BIGINT"}, c.flags...)
			put(t, source, "a.json", `{"id":1,"who":"Al"}`)
			harness.Load(t, load...)
			put(t, source, "b.json", fmt.Sprintf(`{"id":2,"who":"%s","n":"%[1]s"}`+"\n"+`{"id":3,"who":"Al"}`, secret))
			harness.Load(t, load...)
			harness.Silt("retype", table, "n INT").OK(t)
			oracle.Delta(table).Checkpoint(t)
			c.compact(t, table)
			put(t, table, "_silt/default/last_run.json", `{"format":1,"source":"in","error":"`+secret+`","time":"2020-01-01T00:00:00Z"}`)

			harness.Silt("unload", table, "b.json").OK(t)
			expectErased(t, table, append(c.places, "data", "_delta_log", "checkpoint", "runs", "manifests", "last_run")...)

			put(t, source, "c.json", `{"id":4,"who":"Cy"}`)
			harness.Load(t, load...)
			expectBothRead(t, table, "select id, who from t", `{"id":1,"who":"Al"}`, `{"id":4,"who":"Cy"}`)
			oracle.Delta(table).Checkpoint(t)
			if places := placesOf(t, table); len(places) > 0 {
				t.Errorf("the secret is back in %q", places)
			}
		})
	}
}

func TestVacuumErasesADroppedColumn(t *testing.T) {
	source, table := folders(t)
	load := []string{source, table, "--schema", "id INT, who STRING, n INT, at STRUCT<street: STRING, town: STRING>", "--rescued-data-column", "_rescued_data"}
	put(t, source, "a.json", strings.ReplaceAll(`{"id":1,"who":"*","n":"*","at":{"street":"*","town":"Ely"}}`, "*", secret))
	harness.Load(t, load...)
	put(t, source, "b.json", strings.ReplaceAll(`{"id":"two","extra":{"token":"*","size":2}}`, "*", secret))
	harness.Load(t, load...)
	harness.Silt("retype", table, "n BIGINT").OK(t)
	oracle.Delta(table).Checkpoint(t)

	harness.Silt("retype", table, "--drop", "who,n,at.street,extra.token").OK(t)
	expectErased(t, table, "data", "_delta_log", "checkpoint", "runs", "manifests")
	expectBothRead(t, table, `select id, "at", _rescued_data like '{"id":"two","extra":{"size":2},%' as rescued from t`,
		`{"at":{"town":"Ely"},"id":1,"rescued":null}`, `{"at":null,"id":null,"rescued":true}`)
}

func TestUnloadBesideTwoWorkers(t *testing.T) {
	const files = 24
	google := standin.Start(t, standin.StartGoogle)
	source, table := folders(t)
	args := []string{source, table, "--infer-column-types", "--trigger-interval", "100ms", "--on-overwrite", "replace"}
	for i := range 2 {
		put(t, source, fmt.Sprintf("bad/%d.json", i), records(`{"n":-%d,"who":"`+secret+`"}`, 1+i*rowsAFile, rowsAFile))
		put(t, source, fmt.Sprintf("%d.json", i), records(`{"n":%d,"who":"Al"}`, i*rowsAFile, rowsAFile))
		harness.Load(t, args...)
	}
	queue := standin.NewQueue(t, google)
	var services []*harness.Process
	for _, c := range []harness.Command{
		harness.Notifier(append(args, "--queue", queue.Send)...), harness.Worker(append(args, "--queue", queue.Receive)...), harness.Worker(append(args, "--queue", queue.Receive)...),
	} {
		services = append(services, c.With(google.Env()...).Start(t))
	}
	// Files arrive around each step, so that the workers have batches in hand.
	arrived := 2
	arrive := func(upTo int) {
		for ; arrived < upTo; arrived++ {
			put(t, source, fmt.Sprintf("%d.json", arrived), records(`{"n":%d,"who":"Al"}`, arrived*rowsAFile, rowsAFile))
		}
	}
	awaitFiles := func(want int) {
		harness.Eventually(t, "the workers to load every file", func() bool {
			var status struct{ Files int }
			harness.Silt("status", table, "--json").OK(t).JSON(t, &status)
			return status.Files == want
		})
	}
	arrive(4)
	awaitFiles(4 + 2)
	arrive(10)
	harness.Silt("compact", table).OK(t)
	arrive(15)
	harness.Silt("unload", table, "bad").OK(t)
	arrive(20)
	expectErased(t, table, "data", "_delta_log")
	arrive(files)
	awaitFiles(files)
	for _, service := range services {
		service.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}
	expectBothRead(t, table, "select count(*) as total, count(distinct n) as different, min(n) as least from t",
		fmt.Sprintf(`{"different":%d,"least":0,"total":%[1]d}`, files*rowsAFile))
	if _, err := os.Stat(filepath.Join(source, "bad", "0.json")); err != nil || len(placesOf(t, table)) > 0 {
		t.Errorf("the source file: %v; the secret is in %q", err, placesOf(t, table))
	}
}
