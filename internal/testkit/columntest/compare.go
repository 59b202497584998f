package columntest

import (
	_ "embed"
	"fmt"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
)

//go:embed compare.py
var comparison string

// JSON returns each row of a sealed batch as JSON.
func JSON(b *column.Batch) []string {
	var builder value.Builder
	rows, cursor := make([]string, b.Rows), b.Cursor()
	for i := range rows {
		rows[i] = string(cursor.Record(&builder, i).AppendJSON(nil))
	}
	return rows
}

// Expect ends the test unless each Python expression gives a pyarrow table with exactly these rows, spelled as JSON spells them.
// An expression can use path, pyarrow as pa and pq, and what package oracle defines.
func Expect(t tools.T, rows []string, path string, tables ...string) {
	t.Helper()
	oracle.Python(t, comparison, struct {
		Rows   []string `json:"rows"`
		Path   string   `json:"path"`
		Tables []string `json:"tables"`
	}{append([]string{}, rows...), path, tables}, nil)
}

// The expressions that read the Parquet file at path.
const (
	PyArrow = "pq.ParquetFile(path).read()"
	DuckDB  = "duck().execute('from read_parquet(?)', [path]).to_arrow_table()"
)

// DeltaRs is the expression that queries the Delta table at path, named t, with the engine that knows deletion vectors and column mapping.
func DeltaRs(query string) string {
	return fmt.Sprintf("pa.table(deltalake.QueryBuilder().register('t', deltalake.DeltaTable(path)).execute(%q).read_all())", query)
}
