package oracle

import "github.com/silt/silt/internal/testkit/tools"

// Table is a Delta table as delta-rs sees it. Each method reads the log afresh.
type Table struct {
	// URL is a local path, or a URL without parameters.
	URL string `json:"url"`
	// Storage holds delta-rs's storage options: the endpoint and credentials.
	Storage map[string]string `json:"storage"`
	// AsOf is the version to read; nil is the newest.
	AsOf *int64 `json:"version"`
}

// Delta returns the table in a local folder.
func Delta(path string) Table { return Table{URL: path} }

// Filter keeps the rows whose top-level Column stands to Value as Op (=, !=, <, <=, >, >=) says.
// Value is cast to the column's type, so dates, timestamps and decimals may be strings.
type Filter struct {
	Column string `json:"column"`
	Op     string `json:"op"`
	Value  any    `json:"value"`
}

// Column is a top-level column. Type is spelled as Delta's log spells it, with
// array<long>, map<string,long> and struct<a:long,b:string> for the nested types.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Rows returns the rows that pass every filter, through pyarrow. Filters skip
// files by the log's statistics, so wrong statistics lose rows.
func (d Table) Rows(t tools.T, filters ...Filter) []Row {
	t.Helper()
	return evaluate[[]Row](t, `
import pyarrow as pa
table = delta(args[0])
types = pa.schema(table.schema().to_arrow())
filters = [(f["column"], f["op"], pa.scalar(f["value"]).cast(types.field(f["column"]).type)) for f in args[1] or []]
result = rows(table.to_pyarrow_table(filters=filters or None))`, []any{d, filters})
}

// SQL runs a query on the table, named t, in delta-rs's own engine (DataFusion).
// Unlike Rows it applies deletion vectors and column mapping.
func (d Table) SQL(t tools.T, query string) []Row {
	t.Helper()
	return evaluate[[]Row](t, `
import deltalake, pyarrow as pa
result = rows(pa.table(deltalake.QueryBuilder().register("t", delta(args[0])).execute(args[1]).read_all()))`, []any{d, query})
}

// DuckDB runs a query in DuckDB, where t holds the rows that delta-rs reads. It suits
// tables too large to bring into Go, and comparisons with source files.
func (d Table) DuckDB(t tools.T, query string, params ...any) []Row {
	t.Helper()
	return evaluate[[]Row](t, `
db = duck().register("t", delta(args[0]).to_pyarrow_table())
result = rows(db.execute(args[1], args[2]).to_arrow_table())`, []any{d, query, params})
}

// Schema returns the table's columns in order.
func (d Table) Schema(t tools.T) []Column {
	t.Helper()
	return evaluate[[]Column](t, `
import json
def spell(t):
    if isinstance(t, str):
        return t
    if t["type"] == "array":
        return f"array<{spell(t['elementType'])}>"
    if t["type"] == "map":
        return f"map<{spell(t['keyType'])},{spell(t['valueType'])}>"
    return "struct<" + ",".join(f"{f['name']}:{spell(f['type'])}" for f in t["fields"]) + ">"
result = [{"name": f["name"], "type": spell(f["type"])} for f in json.loads(delta(args).schema().to_json())["fields"]]`, d)
}

// Exists reports whether the table has a commit yet.
func (d Table) Exists(t tools.T) bool {
	t.Helper()
	return evaluate[bool](t, `import deltalake; result = deltalake.DeltaTable.is_deltatable(args["url"], args["storage"])`, d)
}

// Version returns the number of the newest commit.
func (d Table) Version(t tools.T) int64 {
	t.Helper()
	return evaluate[int64](t, "result = delta(args).version()", d)
}

// Files returns the locations of the live data files.
func (d Table) Files(t tools.T) []string {
	t.Helper()
	return evaluate[[]string](t, "result = delta(args).file_uris()", d)
}

// Compact has delta-rs rewrite the small files, in a commit of its own.
func (d Table) Compact(t tools.T) {
	t.Helper()
	Python(t, "delta(args).optimize.compact()", d, nil)
}

// Checkpoint has delta-rs write a checkpoint of the newest version.
func (d Table) Checkpoint(t tools.T) {
	t.Helper()
	Python(t, "delta(args).create_checkpoint()", d, nil)
}

// SetProperty has delta-rs commit a table property.
func (d Table) SetProperty(t tools.T, key, value string) {
	t.Helper()
	Python(t, "delta(args[0]).alter.set_table_properties({args[1]: args[2]})", []any{d, key, value}, nil)
}

// CleanLog has delta-rs delete the log before the last checkpoint, as far as it
// is older than the property delta.logRetentionDuration.
func (d Table) CleanLog(t tools.T) {
	t.Helper()
	Python(t, "delta(args).cleanup_metadata()", d, nil)
}

// Vacuum has delta-rs delete every file that a commit has removed, however
// recently, and returns their names.
func (d Table) Vacuum(t tools.T) []string {
	t.Helper()
	return evaluate[[]string](t,
		"result = delta(args).vacuum(retention_hours=0, enforce_retention_duration=False, dry_run=False)", d)
}
