package compact_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/internal/testkit/tools"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func open(data storage.Store) *table.Table {
	return must(tabletest.Open(table.Config{Data: data, AllowExistingTable: true}))
}

func target(size string) options.Options {
	return must(options.Parse(map[string]string{"target-file-size": size}))
}

func rewriter(tbl *table.Table, o options.Options, dryRun bool) rewrite.Rewriter {
	return rewrite.Rewriter{Table: tbl, Options: o, Pool: memory.NewPool(o.Service), DryRun: dryRun}
}

const columns = "day STRING, n BIGINT, _source_file STRING"

// load commits one data file with the rows of a source file.
func load(t *testing.T, tbl *table.Table, ddl, day string, source, rows int) {
	t.Helper()
	typ := must(schema.ParseDDL(ddl))
	b := column.NewBatch(typ, &column.Rules{})
	for ; b.Rows < rows; b.Rows++ {
		n := int64(uint64(source*1000+b.Rows) * 0x9e3779b97f4a7c15)
		for i, text := range []string{day, fmt.Sprint(n), fmt.Sprintf("s3://landing/%s/%05d.json", strings.Repeat("deep", 10), source)} {
			b.Root.Leaves[i].Append(value.Text, []byte(text), 0, 0)
		}
	}
	b.Seal()
	batch := must(tabletest.Begin(t.Context(), tbl))
	w := must(datafile.NewWriter(t.Context(), datafile.Output{
		Store: tbl.Data, Type: typ, PartitionBy: []string{"day"}, Parquet: parquetout.OptionsFor(table.Encoding{}, "", "_source_file"), TargetSize: 1 << 30, NewName: batch.NewName,
	}))
	if err := w.NewSink().Add(b); err != nil {
		t.Fatal(err)
	}
	if _, err := batch.Commit(t.Context(), table.Append{Files: must(w.Close()), Schema: tabletest.Schema(typ.JSON(), "day")}); err != nil {
		t.Fatal(err)
	}
}

func files(t *testing.T, tbl *table.Table) (adds []delta.Add) {
	for add, err := range must(delta.NewLog(tbl.Data).Snapshot(t.Context())).Files(t.Context()) {
		adds = append(adds, must(add, err))
	}
	return adds
}

func TestRunKeepsRowsAndLeavesSourcesPrunable(t *testing.T) {
	dir := t.TempDir()
	tbl := open(stores.NewLocal(dir))
	for i := range 40 {
		load(t, tbl, columns+[]string{"", ", later INT"}[i/20], []string{"a b", "c"}[i%2], i*7%40, 200)
	}
	before, o := oracle.Sorted(oracle.Delta(dir).Rows(t)), target("20000")
	planned := must(compact.Run(t.Context(), rewriter(tbl, o, true)))
	if len(files(t, tbl)) != 40 || planned.FilesRemoved != 40 {
		t.Fatalf("the dry run planned %+v and left %d files", planned, len(files(t, tbl)))
	}
	done := must(compact.Run(t.Context(), rewriter(tbl, o, false)))
	left := files(t, tbl)
	if len(left) > 8 || len(left) != 40-done.FilesRemoved+done.FilesAdded {
		t.Errorf("%+v left %d files", done, len(left))
	}
	if !slices.Equal(oracle.Sorted(oracle.Delta(dir).Rows(t)), before) {
		t.Error("the rows changed")
	}
	for source := range 40 {
		url, holders := fmt.Sprintf("s3://landing/%s/%05d.json", strings.Repeat("deep", 10), source), 0
		for _, f := range left {
			var stats struct{ MinValues, MaxValues map[string]any }
			if err := json.Unmarshal([]byte(f.Stats), &stats); err != nil || f.DataChange {
				t.Fatalf("%+v: %v", f, err)
			}
			if stats.MinValues["_source_file"].(string) <= url && url <= stats.MaxValues["_source_file"].(string) {
				holders++
			}
		}
		if holders < 1 || holders > 2 {
			t.Errorf("source %d may be in %d files of the two partitions", source, holders)
		}
	}
}

func TestTidyRewritesEachRowAFewTimes(t *testing.T) {
	tbl, o := open(stores.NewMemory("table")), target("1MiB")
	sizes, loaded := map[string]int64{}, int64(0)
	for i := range 600 {
		load(t, tbl, columns, "a", i, 150)
		for _, f := range files(t, tbl) {
			if f.DataChange && sizes[f.Path] == 0 {
				loaded += f.Size
			}
			sizes[f.Path] = f.Size
		}
		if err := compact.Tidy(t.Context(), rewriter(tbl, o, false)); err != nil {
			t.Fatal(err)
		}
	}
	var written, rows int64
	for _, size := range sizes {
		written += size
	}
	left := files(t, tbl)
	for _, f := range left {
		n, _ := table.Stats(f.Stats).Rows()
		rows += n
	}
	if rows != 600*150 || len(left) > 25 || written > 4*loaded {
		t.Errorf("%d rows in %d files, after writing %d bytes for %d loaded", rows, len(left), written, loaded)
	}
}

func TestADamagedFileHoldsUpNoOther(t *testing.T) {
	tbl := open(stores.NewMemory("table"))
	for i := range 5 {
		load(t, tbl, columns, "a", i, 10)
	}
	bad := files(t, tbl)[2]
	if err := stores.Put(t.Context(), tbl.Data, bad.Path, make([]byte, bad.Size)); err != nil {
		t.Fatal(err)
	}
	done, err := compact.Run(t.Context(), rewriter(tbl, target("1MiB"), false))
	if done.FilesRemoved != 4 || err == nil || !strings.Contains(err.Error(), bad.Path) {
		t.Errorf("%+v, %v", done, err)
	}
}

func TestAColumnRetypedMeanwhileIsNotWrittenUnderItsOldType(t *testing.T) {
	store := stores.NewMemory("table")
	other := open(store)
	for i := range 3 {
		load(t, other, columns, "a", i, 10)
	}
	retype := func(ddl string) {
		change := table.Append{Schema: tabletest.Schema(must(schema.ParseDDL(ddl)).JSON(), "day")}
		must(must(tabletest.Begin(t.Context(), other)).Commit(t.Context(), change))
	}
	retype(columns + ", empty INT")
	retyped := false
	tbl := open(stores.Intercept(store, func(_ context.Context, r stores.Request, do func() error) error {
		if !retyped && strings.Contains(r.Key, "day=a/") && !slices.ContainsFunc(files(t, other), func(f delta.Add) bool { return f.Path == r.Key }) {
			retyped = true
			retype(columns + ", empty STRUCT<a: STRING>")
		}
		return do()
	}))
	done := must(compact.Run(t.Context(), rewriter(tbl, target("1MiB"), false)))
	if stats := files(t, tbl)[0].Stats; !retyped || done.FilesRemoved != 3 || !strings.Contains(stats, `"empty":{"a":30}`) {
		t.Errorf("%+v left a file with %s", done, stats)
	}
}

func TestSparksTablesKeepTheirRows(t *testing.T) {
	for _, name := range []string{"dv-partitioned-with-checkpoint", "table-with-columnmapping-mode-name", "basic-with-inserts-deletes-checkpoint"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(tools.PublicTestdata(t, "delta", name))); err != nil {
				t.Fatal(err)
			}
			rows := func() (rows []string) {
				oracle.Python(t, "import pyarrow as pa, deltalake; path = args; result = sorted(map(str, "+columntest.DeltaRs("select * from t")+".to_pylist()))", dir, &rows)
				return rows
			}
			before := rows()
			done := must(compact.Run(t.Context(), rewriter(open(stores.NewLocal(dir)), target("1MiB"), false)))
			if after := rows(); done.FilesRemoved == 0 || !slices.Equal(after, before) {
				t.Errorf("%+v turned\n%s\ninto\n%s", done, before, after)
			}
		})
	}
}
