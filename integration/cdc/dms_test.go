package cdc

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// writeDMS has Python's csv, or pyarrow, write the files.
func writeDMS(t *testing.T, landing, format string, files []dmsFile) {
	t.Helper()
	oracle.Python(t, `
import csv, os, pyarrow as pa, pyarrow.parquet as pq
landing, format, files = args
for file in files:
    path = os.path.join(landing, file["path"] + "." + format)
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if format == "parquet":
        types = pa.schema((name, pa.int32() if name in ("id", "line", "amount") else pa.string()) for name in file["columns"])
        pq.write_table(pa.Table.from_pylist(file["rows"], types), path)
    else:
        with open(path, "w", newline="", encoding="utf-8") as out:
            writer = csv.DictWriter(out, file["columns"], extrasaction="ignore", lineterminator="\n")
            writer.writeheader()
            writer.writerows(file["rows"])`, []any{landing, format, files}, nil)
}

const dmsEntry = `pipelines:
  database:
    source: landing
    path-pattern: '{schema}/{table}/**'
    table: lake/{schema}/{table}
    cdc: dms
    schema-hints: id INT, line INT, amount INT
    keys:
`

func TestThirtyDMSTablesFromOneEntry(t *testing.T) {
	for _, format := range []string{"csv", "parquet"} {
		t.Run(format, func(t *testing.T) {
			seed := rand.Uint64()
			t.Logf("seed %d", seed)
			random, dir, entry := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), dmsEntry
			var tasks []*dmsTask
			var files []dmsFile
			for number := range 30 {
				task := newDMSTask(number, random)
				tasks, files = append(tasks, task), append(files, task.files...)
				entry += fmt.Sprintf("      %s: [%s]\n", task.name, strings.Join(task.keys, ", "))
			}
			pipelines := filepath.Join(dir, "pipelines.yaml")
			write(t, pipelines, entry)
			random.Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
			for arrivals := range slices.Chunk(files, len(files)/3) {
				writeDMS(t, filepath.Join(dir, "landing"), format, arrivals)
				if result := harness.Silt("run", pipelines).OK(t); strings.Contains(result.Stderr, "warning") {
					t.Error(result.Stderr)
				}
			}
			for _, task := range tasks {
				checkRows(t, filepath.Join(dir, "lake", task.name), slices.Collect(maps.Values(task.rows)))
			}
		})
	}
}

func TestATableThatTheKeysLackStopsAlone(t *testing.T) {
	dir := t.TempDir()
	pipelines, want := filepath.Join(dir, "pipelines.yaml"), rowsOf(t, `[{"id": 1, "line": 2, "amount": 3}]`)
	for _, table := range []string{"orders", "lines"} {
		write(t, filepath.Join(dir, "landing/shop", table, "LOAD00000001.csv"), "id,line,amount\n1,2,3\n")
	}
	plan := harness.Silt("plan", filepath.Join(dir, "landing"), filepath.Join(dir, "lake/{schema}/{table}"),
		"--path-pattern", "{schema}/{table}/**", "--cdc", "dms", "--keys", "shop/orders=id,shop/lines=line")
	checkSays(t, plan.OK(t).Stdout, "one row for each line")

	write(t, pipelines, dmsEntry+"      shop/orders: id\n")
	checkSays(t, harness.Silt("run", pipelines).Run(t).Expect(t, 1).Stderr, "keys has no entry for the table shop/lines")
	checkRows(t, filepath.Join(dir, "lake/shop/orders"), want)

	write(t, pipelines, dmsEntry+"      shop/orders: id\n      shop/lines: [id, line]\n")
	harness.Silt("run", pipelines).OK(t)
	checkRows(t, filepath.Join(dir, "lake/shop/lines"), want)
}
