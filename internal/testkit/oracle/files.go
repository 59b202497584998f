package oracle

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/silt/silt/internal/testkit/tools"
)

// Row is one row, by column name.
type Row map[string]any

// String returns the row as compact JSON, its keys sorted.
func (r Row) String() string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(map[string]any(r)); err != nil {
		return err.Error()
	}
	return strings.TrimSuffix(text.String(), "\n")
}

// Sorted returns each row's String, sorted, for comparing rows whose order means nothing.
func Sorted(rows []Row) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = row.String()
	}
	slices.Sort(lines)
	return lines
}

func evaluate[R any](t tools.T, code string, args any) R {
	t.Helper()
	var result R
	Python(t, code, args, &result)
	return result
}

// Parquet returns the rows of a Parquet file, as pyarrow reads them.
func Parquet(t tools.T, path string) []Row {
	t.Helper()
	return evaluate[[]Row](t, "import pyarrow.parquet as pq; result = rows(pq.ParquetFile(args).read())", path)
}

// Avro returns the records of an Avro container file, as fastavro reads them.
func Avro(t tools.T, path string) []Row {
	t.Helper()
	return evaluate[[]Row](t, "import fastavro\nwith open(args, 'rb') as f: result = list(fastavro.reader(f))", path)
}

// DuckDB returns the rows of a query, whose question marks stand for params.
func DuckDB(t tools.T, query string, params ...any) []Row {
	t.Helper()
	return evaluate[[]Row](t, "result = rows(duck().execute(args[0], args[1]).to_arrow_table())", []any{query, params})
}
