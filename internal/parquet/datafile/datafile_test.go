package datafile_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/internal/testkit/tools"
	"github.com/silt/silt/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(t *testing.T, r *datafile.Reader, add table.DataFile) (rows []string) {
	t.Helper()
	for record, err := range r.Records(t.Context(), add) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, string(record.AppendJSON(nil)))
	}
	return rows
}

func write(t *testing.T, o datafile.Output, batches ...*column.Batch) (adds []table.DataFile) {
	t.Helper()
	var names atomic.Int64
	o.NewName = func() string { return fmt.Sprint(names.Add(1), ".parquet") }
	w := must(datafile.NewWriter(t.Context(), o))
	var sinks sync.WaitGroup
	for some := range slices.Chunk(batches, 5) {
		sinks.Go(func() {
			sink := w.NewSink()
			for _, b := range some {
				if err := sink.Add(b); err != nil {
					t.Error(err)
				}
			}
		})
	}
	sinks.Wait()
	return must(w.Close())
}

func TestRowsComeBackFromPartitionsAndRolledFiles(t *testing.T) {
	keys := map[string][]string{
		"p STRING": {"a b:c/d%", "..", "é", strings.Repeat("long", 100)}, "p DATE": {"2026-03-09", "1969-01-01"},
		"p TIMESTAMP": {"2026-03-09T08:07:06.000001Z"}, "p TIMESTAMP_NTZ": {"2026-03-09T08:07:06"}, "p DECIMAL(9,2)": {"7.5", "-1"},
		"p BOOLEAN": {"true", "false"}, "p INT": strings.Fields("1 2 3 4 5 6 7 8 9 10 11 12 -13"), "p DOUBLE": {"1e21", "NaN"},
	}
	for ddl, values := range keys {
		r := rand.New(rand.NewPCG(uint64(len(ddl)), 5))
		typ := must(schema.ParseDDL(ddl))
		typ.Add("data", columntest.Struct(r, 3))
		typ = fieldmeta.AssignIDs(typ, 0)
		source := columntest.NewRows(r, typ)
		var batches []*column.Batch
		var want, got []string
		for range 15 {
			b := source.Batch(r.IntN(400))
			key, run := b.Root.Leaves[0], 1+r.IntN(500)
			key.Reset()
			for row := range b.Rows {
				if at := (row/run + run) % (len(values) + 1); at < len(values) {
					key.Pad(row)
					key.Append(value.Text, []byte(values[at]), 0, 0)
				}
			}
			b.Seal()
			batches, want = append(batches, b), append(want, columntest.JSON(b)...)
		}
		store := stores.NewLocal(t.TempDir())
		output := datafile.Output{Store: store, Type: typ, PartitionBy: []string{"p"}, TargetSize: 4000, SinkMemory: int64(1+r.IntN(8)) << 20}
		reader := datafile.NewReader(store, typ, table.Mapping{On: true, ByID: true})
		for _, add := range write(t, output, batches...) {
			got = append(got, read(t, reader, add)...)
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("%s: %d rows came back as %d others", ddl, len(want), len(got))
		}
	}
}

func TestAFileUnderALaterSchema(t *testing.T) {
	old := must(schema.ParseDDL("gone INT, f FLOAT, items ARRAY<STRUCT<n: INT, tags: ARRAY<DATE>>>"))
	b := column.NewBatch(old, &column.Rules{})
	f, n, tags := b.Root.Leaves[1], b.Root.Leaves[2], b.Root.Leaves[3]
	f.Append(value.Text, []byte("0.1"), 0, 0)
	n.Append(value.Text, []byte("-7"), 0, 0)
	tags.Append(value.Text, []byte("2026-03-09"), 0, 0)
	tags.AppendLevel(tags.MaxDef-1, 2)
	b.Root.Children[2].AppendNull(2, 1)
	b.Rows = 2
	b.Seal()
	store := stores.NewMemory("table")
	add := write(t, datafile.Output{Store: store, Type: old, TargetSize: 1 << 20}, b)[0]

	later := "added STRING, F DOUBLE, items ARRAY<STRUCT<more: MAP<STRING,INT>, n: DECIMAL(12,2), tags: ARRAY<TIMESTAMP_NTZ>>>"
	reader := datafile.NewReader(store, must(schema.ParseDDL(later)), table.Mapping{})
	want := []string{
		`{"added":null,"F":0.10000000149011612,"items":[{"more":null,"n":-7.00,"tags":["2026-03-09T00:00:00",null]},null]}`,
		`{"added":null,"F":null,"items":null}`,
	}
	if got := read(t, reader, add); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	file := must(reader.Open(t.Context(), add))
	for path, has := range map[string]bool{"added": false, "F": true, "items.element.more": false, "items.element.tags.element": true} {
		if file.Has(strings.Split(path, ".")) != has {
			t.Errorf("Has(%s) is not %t", path, has)
		}
	}
	for _, err := range datafile.NewReader(store, must(schema.ParseDDL("f DATE")), table.Mapping{}).Batches(t.Context(), add) {
		if err == nil {
			t.Error("a FLOAT was read as a DATE")
		}
	}
}

func TestSparksTables(t *testing.T) {
	// Each table has an integer column to sort by.
	for name, order := range map[string]string{
		"data-reader-partition-values": "as_int", "dv-partitioned-with-checkpoint": "col1",
		"table-with-columnmapping-mode-name": "IntegerType", "data-skipping-basic-stats-all-types": "as_int",
	} {
		t.Run(name, func(t *testing.T) {
			dir := tools.PublicTestdata(t, "delta", name)
			store := stores.NewLocal(dir)
			snapshot := must(delta.Open(store).Snapshot(t.Context()))
			typ := must(schema.ParseJSON(snapshot.Metadata().Schema))
			reader := datafile.NewReader(store, typ, snapshot.Metadata().Mapping)
			var rows []string
			for add, err := range snapshot.Files(t.Context()) {
				rows = append(rows, read(t, reader, must(add, err))...)
			}
			first := func(row string) int {
				var fields map[string]json.RawMessage
				_ = json.Unmarshal([]byte(row), &fields)
				n := 1 << 30
				_ = json.Unmarshal(fields[order], &n)
				return n
			}
			slices.SortFunc(rows, func(a, b string) int { return first(a) - first(b) })
			columntest.Expect(t, rows, dir, columntest.DeltaRs(fmt.Sprintf("select * from t order by %q", order)))
		})
	}
}
