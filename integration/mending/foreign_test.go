package mending_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
)

// autoLoaded makes a source of three files, and has delta-rs write the table that has loaded two of them and one since deleted.
func autoLoaded(t *testing.T, prefix string) (source, table string) {
	t.Helper()
	source, table = folders(t)
	put(t, source, "day=1/a b.json", `{"id":1}`)
	put(t, source, "day=1/c.json", `{"id":2}`)
	put(t, source, "day=2/d.json", `{"id":"x"}`+"\n"+`{"id":4}`)
	oracle.Python(t, `
import deltalake, pyarrow as pa
paths = [args["prefix"] + key for key in ["/day=1/a%20b.json", "/day=1/c.json", "/day=0/gone.json"]]
deltalake.write_deltalake(args["table"], pa.table({
    "id": pa.array([1, 2, 3], pa.int32()), "day": [1, 1, 0], "_rescued_data": pa.nulls(3, pa.string()), "origin": paths}))`,
		map[string]string{"table": table, "prefix": strings.ReplaceAll(prefix, "SOURCE", source)}, nil)
	return source, table
}

func expectOnlyTheNewFileLoads(t *testing.T, source, table string) {
	t.Helper()
	if loaded := harness.Load(t, source, table, "--metadata-columns", "origin=file_path"); loaded.Files != 1 || len(loaded.NewColumns) != 0 {
		t.Errorf("the load after adoption: %+v", loaded)
	}
	expectRows(t, oracle.Delta(table).DuckDB(t, "select id, day, _rescued_data is not null as rescued, origin is not null as named from t"),
		`{"day":1,"id":1,"named":true,"rescued":false}`, `{"day":1,"id":2,"named":true,"rescued":false}`, `{"day":0,"id":3,"named":true,"rescued":false}`,
		`{"day":2,"id":4,"named":true,"rescued":false}`, `{"day":2,"id":null,"named":true,"rescued":true}`)
}

func TestAdoptByPathColumn(t *testing.T) {
	source, table := autoLoaded(t, "/Volumes/main/raw")
	if refused := harness.Silt("load", source, table).Run(t).Expect(t, 1); !strings.Contains(refused.Stderr, "silt adopt") {
		t.Errorf("the refusal is %s", refused.Stderr)
	}
	if refused := harness.Silt("adopt", source, table, "--path-column", "origin").Run(t).Expect(t, 1); !strings.Contains(refused.Stderr, "--path-prefix") {
		t.Errorf("the refusal is %s", refused.Stderr)
	}
	adopt := []string{"adopt", source, table, "--path-column", "origin", "--path-prefix", "/Volumes/main/raw/=" + source, "--json"}
	var got mend.Adopted
	harness.Silt(append(adopt, "--dry-run")...).OK(t).JSON(t, &got)
	if entries, _ := os.ReadDir(table); got.Files != 3 || got.GoneFiles != 1 || got.NewFiles != 1 || len(entries) != 2 || oracle.Delta(table).Version(t) != 0 {
		t.Errorf("the dry run gave %+v and left %v", got, entries)
	}
	harness.Silt(adopt...).OK(t)
	expectOnlyTheNewFileLoads(t, source, table)

	if harness.Silt(adopt...).Run(t).JSON(t, &got); got.Files != 0 || got.KnownFiles != 4 {
		t.Errorf("a second adoption gave %+v", got)
	}
	// The adopted rows spell their paths another way, and are replaced all the same.
	for range 2 {
		harness.Silt("replay", table, "day=1", "day=2").OK(t)
		expectRows(t, oracle.Delta(table).DuckDB(t, "select count(*) as total, count(*) filter (origin like '/Volumes%') as old from t"), `{"old":1,"total":5}`)
	}
}

func TestAdoptWithoutMetadataColumns(t *testing.T) {
	for _, none := range []string{"none", ""} {
		source, table := autoLoaded(t, "file://SOURCE")
		var got mend.Adopted
		harness.Silt("adopt", source, table, "--path-column", "origin", "--metadata-columns", none, "--json").OK(t).JSON(t, &got)
		if got.Files != 3 || got.NewFiles != 1 {
			t.Errorf("with --metadata-columns %q, adoption gave %+v", none, got)
		}
	}
}

func TestAdoptByExport(t *testing.T) {
	for name, export := range map[string]string{
		"state.csv": "path,size,ingestion_state\nfile:SOURCE/day=1/a%20b.json,8,INGESTED\nfile:SOURCE/day=1/c.json,8,INGESTED\nfile:SOURCE/day=2/d.json,9,PROCESSING\n",
		"part.json": `{"path":"file://SOURCE/day=1/a b.json"}` + "\n" + `{"path":"SOURCE/day=1/c.json","commit_time":null}`,
	} {
		source, table := autoLoaded(t, "file://SOURCE")
		dir := t.TempDir()
		put(t, dir, name, strings.ReplaceAll(export, "SOURCE", source))
		harness.Silt("adopt", source, table, "--files-from", filepath.Join(dir, name)).OK(t)
		expectOnlyTheNewFileLoads(t, source, table)
		harness.Silt("replay", table, "day=1/c.json").OK(t)
		expectRows(t, oracle.Delta(table).DuckDB(t, "select count(*) as total from t"), `{"total":5}`)
	}
}

func TestMendingSparksTables(t *testing.T) {
	for _, c := range []struct{ table, record, ddl, before, after string }{
		{
			"dv-partitioned-with-checkpoint", `{"part":3,"col1":"x","extra":{"a":1}}`, "col1 STRING, part BIGINT, extra STRUCT<a: INT>",
			"select part, cast(col1 as varchar) as v, col2 from t where _source_file is null",
			"select part, col1 as v, col2 from t where _source_file is null",
		},
		{
			"table-with-columnmapping-mode-name", `{"IntegerType":"x","extra":{"a":1}}`, "IntegerType STRING, nested_struct.ac.aca STRING, extra STRUCT<a: INT>",
			`select cast("IntegerType" as varchar) as v, cast(nested_struct.ac.aca as varchar) as w, nested_struct.aa as aa, array_of_structs, "decimal" from t where _source_file is null`,
			`select "IntegerType" as v, nested_struct.ac.aca as w, nested_struct.aa as aa, array_of_structs, "decimal" from t where _source_file is null`,
		},
	} {
		t.Run(c.table, func(t *testing.T) {
			source, table := folders(t)
			if err := os.CopyFS(table, os.DirFS(tools.PublicTestdata(t, "delta", c.table))); err != nil {
				t.Fatal(err)
			}
			put(t, source, "a.json", c.record)
			harness.Load(t, source, table, "--allow-existing-table", "--schema-evolution-mode", "rescue", "--schema", strings.Fields(c.ddl)[0]+" INT")
			delta := oracle.Delta(table)
			want := oracle.Sorted(delta.SQL(t, c.before))

			harness.Silt("retype", table, c.ddl).OK(t)
			harness.Silt("compact", table).OK(t)
			for range 2 {
				expectRows(t, delta.SQL(t, c.after), want...)
				expectRows(t, delta.SQL(t, fmt.Sprintf(`select "%s" as v, extra, _rescued_data from t where _source_file is not null`, strings.Fields(c.ddl)[0])),
					`{"_rescued_data":null,"extra":{"a":1},"v":"x"}`)
				harness.Silt("replay", table, "a.json").OK(t)
			}
		})
	}
}

func TestDropUnderColumnMapping(t *testing.T) {
	source, table := folders(t)
	if err := os.CopyFS(table, os.DirFS(tools.PublicTestdata(t, "delta", "table-with-columnmapping-mode-name"))); err != nil {
		t.Fatal(err)
	}
	put(t, source, "a.json", `{"IntegerType":1}`)
	harness.Load(t, source, table, "--allow-existing-table", "--schema-evolution-mode", "rescue", "--schema", "IntegerType INT")
	const rest = `select "IntegerType", nested_struct.ac as ac, array_of_structs from t`
	want := oracle.Sorted(oracle.Delta(table).SQL(t, rest))

	harness.Silt("retype", table, "--drop", "StringType,nested_struct.aa").OK(t)
	harness.Silt("vacuum", table, "--retention", "0").OK(t)
	expectRows(t, oracle.Delta(table).SQL(t, rest), want...)
	sparks, _ := filepath.Glob(filepath.Join(table, "part-*.parquet"))
	if columns := fmt.Sprint(oracle.Delta(table).Schema(t)); len(sparks) > 0 || strings.Contains(columns, "StringType") || strings.Contains(columns, "nested_struct struct<aa:") {
		t.Errorf("the table has %s, and Spark's files %q", columns, sparks)
	}
}

func TestDropSparesWhatAConstraintReads(t *testing.T) {
	source, table := folders(t)
	put(t, source, "a.json", `{"id":1,"amount":2}`)
	harness.Load(t, source, table, "--infer-column-types")
	alter(t, table, `alter.add_constraint({"positive": "amount > 0"})`)
	if refused := harness.Silt("retype", table, "--drop", "amount").Run(t).Expect(t, 2); !strings.Contains(refused.Stderr, "constraint positive") {
		t.Errorf("the refusal is %s", refused.Stderr)
	}
	harness.Silt("retype", table, "--drop", "id").OK(t)
	expectRows(t, oracle.Delta(table).SQL(t, "select amount from t"), `{"amount":2}`)
}
