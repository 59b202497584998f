package behaviour

import (
	"fmt"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func TestTypedFilesThatDisagreeTakeTheWidestType(t *testing.T) {
	for format, write := range map[string]string{
		"parquet": `
import pyarrow as pa, pyarrow.parquet as pq
pq.write_table(pa.table({"n": pa.array([1], pa.int32()), "x": pa.array([0.5], pa.float32()), "id": [1]}), f"{args}/a.parquet")
pq.write_table(pa.table({"n": [5000000000], "x": [0.1], "ID": [2]}), f"{args}/b.parquet")`,
		"avro": `
import fastavro
def write(name, fields):
    schema = {"type": "record", "name": "r", "fields": [{"name": n, "type": t} for n, t, _ in fields]}
    with open(f"{args}/{name}", "wb") as f:
        fastavro.writer(f, schema, [{n: v for n, _, v in fields}])
write("a.avro", [("n", "int", 1), ("x", "float", 0.5), ("id", "long", 1)])
write("b.avro", [("n", "long", 5000000000), ("x", "double", 0.1), ("ID", "long", 2)])`,
	} {
		t.Run(format, func(t *testing.T) {
			source := t.TempDir()
			oracle.Python(t, write, source, nil)
			l := load(t, source, 0)
			if got := fmt.Sprint(l.Schema(t)); got != "[{n long} {x double} {id long} {_rescued_data string}]" {
				t.Errorf("schema %s", got)
			}
			expectRows(t, l.rows(t), `{"id":1,"n":1,"x":0.5}`, `{"_rescued_data":"{\"ID\":2}","n":5000000000,"x":0.1}`)
		})
	}
}

func TestParquetNanosecondsAreCut(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import pyarrow as pa, pyarrow.parquet as pq
nanos, at = pa.timestamp("ns", "UTC"), 1772600767123456789
pq.write_table(pa.table({"at": pa.array([at], nanos), "list": pa.array([[at]], pa.list_(nanos))}), f"{args}/a.parquet")`, source, nil)
	expectRows(t, load(t, source, 0).rows(t), `{"at":"2026-03-04T05:06:07.123456Z","list":["2026-03-04T05:06:07.123456Z"]}`)
}

// Each file is too large to fetch at once under this limit, and to be read beside another.
func TestParquetWithLargePagesIsReadInTurn(t *testing.T) {
	source := t.TempDir()
	oracle.Python(t, `
import pyarrow.parquet as pq
numbers = ", ".join(f"(hash(i, {c}) >> 2)::BIGINT AS c{c}" for c in range(16))
layouts = [{}, {"use_dictionary": False, "compression": "zstd"}, {"compression": "none"}, {"data_page_version": "2.0"}]
for n, layout in enumerate(layouts):
    rows = duck().sql(f"SELECT {numbers}, if(i % 7 > 0, md5(i::VARCHAR), NULL) AS text FROM range({n} * 160000, {n + 1} * 160000) t(i)")
    pq.write_table(rows.to_arrow_table(), f"{args}/{n}.parquet", write_page_checksum=True, **layout)`, source, nil)
	l := load(t, source, 0, "--memory-limit=64MiB", "--parallelism=2")
	const digest = "SELECT count(*) AS rows, bit_xor(hash(*COLUMNS('^(c[0-9]+|text)$')))::VARCHAR AS digest FROM "
	got, want := l.DuckDB(t, digest+"t"), oracle.DuckDB(t, digest+"read_parquet(?)", source+"/*")
	if got[0].String() != want[0].String() {
		t.Errorf("the table has %s, and the files %s", got, want)
	}
}
