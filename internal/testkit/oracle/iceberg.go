package oracle

import "github.com/silt/silt/internal/testkit/tools"

// Iceberg is an Iceberg table, by Path or by Catalog and Name. Each method reads its metadata afresh.
//
// The methods that return rows spell them alike. A top-level VARIANT is the JSON value that it holds,
// but PyIceberg can't open a table that has one, as Spark can't one that has a time column.
//
// A filter is a condition in SQL, or "" for all rows. It skips files by their bounds and partitions,
// so wrong ones lose rows. Every engine takes comparisons of a column with a literal, IN, IS NULL,
// LIKE 'prefix%', AND, OR and NOT, with times as strings: '2026-03-04', '2026-03-04T05:06:07'
// and, where the column has a zone, '2026-03-04T05:06:07+00:00'.
type Iceberg struct {
	// Path is a folder that has metadata/version-hint.text.
	Path string `json:"path"`
	// Catalog is the http URL of a REST catalog, and Name is NAMESPACE.TABLE.
	Catalog string `json:"catalog"`
	Name    string `json:"name"`
	// Storage has s3.endpoint, s3.access-key-id and s3.secret-access-key, for a table in S3. Spark can't read one.
	Storage map[string]string `json:"storage"`
}

// Rows returns the rows that pass the filter, as PyIceberg reads them.
func (i Iceberg) Rows(t tools.T, filter string) []Row {
	t.Helper()
	return evaluate[[]Row](t, `result = rows(iceberg(args[0]).scan(args[1] or "true").to_arrow())`, []any{i, filter})
}

// DuckDBRows returns the rows that pass the filter, as DuckDB reads them.
func (i Iceberg) DuckDBRows(t tools.T, filter string) []Row {
	t.Helper()
	return i.DuckDB(t, selectAll("t", filter))
}

// DuckDB runs a query on the table, named t, which DuckDB reads by itself.
func (i Iceberg) DuckDB(t tools.T, query string) []Row {
	t.Helper()
	return evaluate[[]Row](t, "result = duck_iceberg_rows(*args)", []any{i, query})
}

// Files returns the locations of the live data files that PyIceberg can't skip for the filter.
func (i Iceberg) Files(t tools.T, filter string) []string {
	t.Helper()
	return evaluate[[]string](t,
		`result = [task.file.file_path for task in iceberg(args[0]).scan(args[1] or "true").plan_files()]`, []any{i, filter})
}

// Schema returns the columns as PyIceberg sees them, as in
// "id:long not null,tags:list<string>,m:map<string,decimal(9,2)>,s:struct<at:timestamptz>".
func (i Iceberg) Schema(t tools.T) string {
	t.Helper()
	return evaluate[string](t, `
import json
def member(t, required):
    return spell(t) + (" not null" if required else "")
def members(struct):
    return ",".join(f"{f['name']}:{member(f['type'], f['required'])}" for f in struct["fields"])
def spell(t):
    if isinstance(t, str):
        return t.replace(" ", "")
    if t["type"] == "list":
        return f"list<{member(t['element'], t['element-required'])}>"
    if t["type"] == "map":
        return f"map<{spell(t['key'])},{member(t['value'], t['value-required'])}>"
    return f"struct<{members(t)}>"
result = members(json.loads(iceberg(args).schema().model_dump_json()))`, i)
}

// Properties returns the table's properties.
func (i Iceberg) Properties(t tools.T) map[string]string {
	t.Helper()
	return evaluate[map[string]string](t, "result = iceberg(args).properties", i)
}

func selectAll(table, filter string) string {
	if filter == "" {
		return "SELECT * FROM " + table
	}
	return "SELECT * FROM " + table + " WHERE " + filter
}
