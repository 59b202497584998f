// Package corpora holds Silt's tables, as delta-rs reads them, equal to DuckDB's own reading of the source files.
package corpora

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/bench/corpus"
	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// Where DuckDB infers a type that Delta lacks, the queries cast to Silt's.
const events = "SELECT * REPLACE (event_id::VARCHAR AS event_id, ts::TIMESTAMPTZ AS ts) FROM "

var eventFilters = []oracle.Filter{
	{Column: "ts", Op: ">=", Value: "2026-03-01T00:00:20.001Z"},
	{Column: "event_id", Op: "<", Value: "03"},
	{Column: "amount", Op: ">", Value: 120},
	{Column: "is_bot", Op: "=", Value: true},
}

var cases = []struct {
	shape corpus.Shape
	// source reads the files that match its parameter.
	source  string
	filters []oracle.Filter
}{
	{corpus.Events, events + "read_json(?)", eventFilters},
	{corpus.Shuffled, events + "read_json(?)", eventFilters},
	{corpus.Tiny, events + "read_json(?)", eventFilters},
	{corpus.Parquet, events + "read_parquet(?)", eventFilters},
	{corpus.Misfit, events + "read_json(?)", []oracle.Filter{{Column: "duration_ms", Op: ">", Value: "98"}}},
	{corpus.Nested, "SELECT * REPLACE (placed_at::TIMESTAMPTZ AS placed_at) FROM read_json(?)", []oracle.Filter{
		{Column: "order_id", Op: "=", Value: 700_000_599},
		{Column: "status", Op: "!=", Value: "delivered"},
	}},
	{corpus.Trips, "SELECT * REPLACE (pickup_at::TIMESTAMPTZ AS pickup_at, dropoff_at::TIMESTAMPTZ AS dropoff_at) FROM read_csv(?)", []oracle.Filter{
		{Column: "pickup_at", Op: "<", Value: "2026-03-01T00:05:00Z"},
		{Column: "pickup_zone", Op: "=", Value: "Côte Sud"},
		{Column: "passengers", Op: ">=", Value: 6},
	}},
	{corpus.Logs, `SELECT * REPLACE ("at"::TIMESTAMPTZ AS "at") FROM read_json(?, columns={"at": VARCHAR, level: VARCHAR, service: VARCHAR, trace_id: VARCHAR, latency: DOUBLE, message: VARCHAR})`,
		[]oracle.Filter{{Column: "latency", Op: ">", Value: 60}}},
	{corpus.Measures, "FROM read_csv(?)", []oracle.Filter{{Column: "m4", Op: "<", Value: -20_000}}},
	{corpus.Sparse, "SELECT * REPLACE (ts::TIMESTAMPTZ AS ts) FROM read_json(?, map_inference_threshold=-1, field_appearance_threshold=0)", []oracle.Filter{
		{Column: "watch_100", Op: ">", Value: 1000},
	}},
}

func TestTablesEqualTheirSources(t *testing.T) {
	oracle.Python(t, "import deltalake, duckdb", nil, nil)
	for _, c := range cases {
		t.Run(c.shape.Name, func(t *testing.T) {
			t.Parallel()
			const commits, rowsPerCommit = 12, 100
			shape := c.shape.Sized(c.shape.Name, commits, rowsPerCommit)
			if c.shape.Name == corpus.Tiny.Name {
				shape = c.shape.Sized(c.shape.Name, commits*rowsPerCommit/5, 5)
			}
			generated, err := shape.Ensure(t.TempDir())
			check(t, err)
			files, err := filepath.Glob(filepath.Join(generated, "*"))
			check(t, err)
			source, table := t.TempDir(), oracle.Delta(filepath.Join(t.TempDir(), "table"))

			// Several commits give a filter files to skip, and the second half brings a checkpoint.
			for half, arriving := range [][]string{files[:len(files)/2], files[len(files)/2:]} {
				for _, file := range arriving {
					check(t, os.Rename(file, filepath.Join(source, filepath.Base(file))))
				}
				loaded := harness.Load(t, source, table.URL, "--infer-column-types", "--infer-timestamp", fmt.Sprint("--max-files-per-trigger=", len(files)/commits))
				_, err := os.Stat(filepath.Join(table.URL, "_delta_log", "_last_checkpoint"))
				if loaded.Rows != shape.Rows()/2 || loaded.RescuedRows != 0 || (err == nil) != (half == 1) {
					t.Fatalf("half %d: loaded %+v; checkpoint: %v", half, loaded, err)
				}
				glob := filepath.Join(source, "*")
				expectEqual(t, "unfiltered", table.Rows(t), oracle.DuckDB(t, c.source, glob))
				for _, f := range c.filters {
					want := oracle.DuckDB(t, fmt.Sprintf("FROM (%s) WHERE %s %s '%v'", c.source, f.Column, f.Op, f.Value), glob)
					expectEqual(t, fmt.Sprint(f), table.Rows(t, f), want)
				}
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectEqual(t *testing.T, what string, table, source []oracle.Row) {
	t.Helper()
	for _, row := range table {
		for column := range row {
			if strings.HasPrefix(column, "_") {
				delete(row, column)
			}
		}
	}
	got, want := oracle.Sorted(table), oracle.Sorted(source)
	if len(got) != len(want) || len(want) == 0 {
		t.Fatalf("%s: delta-rs reads %d rows, and DuckDB %d", what, len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("%s: delta-rs reads\n%s\nwhere DuckDB reads\n%s", what, got[i], want[i])
		}
	}
}
