package spark

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

// edgeJSON stand on each side of every choice of type, and of every width of an offset.
func edgeJSON() []string {
	values := strings.Fields(`null true false 0 -0 -0.0 127 128 -128 -129 32767 32768 -32769 2147483647 2147483648 -2147483649
		9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 1.0 1.50 0.001 -12345678.9 123456789.1
		0.000000001 0.0000000001 12345678901234567.8 123456789012345678.9 1e3 1E-7 -2.5e+300 1e999 1e-999 0.1000000000000000000001e0
		"" "x" "450" "2026-03-04" "é😀\u00e9\ud83d\ude00\n\"\\\u0000" {} [] [[]] [null] {"":null} {"b":1,"a":{"b":[{"a":2}]},"B":3,"é":4}`)
	for _, digits := range []int{37, 38, 39} {
		nines := strings.Repeat("9", digits)
		values = append(values, nines, "-0."+nines, "1."+nines)
	}
	for _, size := range []int{63, 64, 255, 256, 70_000} {
		values = append(values, strconv.Quote(strings.Repeat("s", size)), "["+strings.Repeat("1,", size-1)+"1]", `{"`+strings.Repeat("k", min(size, 40_000))+`":1}`)
	}
	var members []string
	for i := range 300 {
		members = append(members, fmt.Sprintf(`"k%d":%[1]d`, 300-i))
	}
	return append(values, "{"+strings.Join(members, ",")+"}", strings.Repeat(`[{"a":`, 40)+"1"+strings.Repeat("}]", 40))
}

func (s *site) arrive(name string, lines []string) {
	s.ok(os.WriteFile(filepath.Join(s.source, name), []byte(strings.Join(lines, "\n")), 0o644))
}

// duckReadsVariants leaves the ids of the rows that DuckDB reads otherwise than Python reads their JSON. Numbers are compared as doubles.
const duckReadsVariants = `
import json, re
table, values = args
# DuckDB spells the decimal 0.5 as .5, even in JSON.
read = lambda text: json.loads(re.sub(r"^(-?)\.", r"\g<1>0.", text), parse_int=float)
got = dict(duck_with_delta().execute("select id, coalesce(v::json::varchar, 'null') from delta_scan(?)", [table]).fetchall())
result = [i for i, text in enumerate(values) if read(got[i]) != read(text)]`

func TestDuckDBReadsVariants(t *testing.T) {
	s := newSite(t, "--schema-hints", "id INT, v VARIANT")
	values := edgeJSON()
	var lines []string
	for id, v := range values {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"v":%s}`, id, v))
	}
	s.arrive("a.json", lines)
	s.loader().OK(t)
	var differ []int
	oracle.Python(t, duckReadsVariants, []any{s.table, values}, &differ)
	for _, id := range differ {
		t.Errorf("DuckDB misreads %.80s", values[id])
	}
}

// typedSources writes one record as Parquet or as Avro.
const typedSources = `
import datetime, decimal, fastavro, pyarrow as pa, pyarrow.parquet as pq
format, path = args
at = datetime.datetime(2026, 3, 4, 5, 6, 7)
columns = [
    ("f", 1.5, pa.float32(), "float"), ("d", 2.0, pa.float64(), "double"), ("b", b"\xff", pa.binary(), "bytes"), ("s", "12", pa.string(), "string"),
    ("n", decimal.Decimal(7), pa.decimal128(5, 0), {"type": "bytes", "logicalType": "decimal", "precision": 5}),
    ("day", at.date(), pa.date32(), {"type": "int", "logicalType": "date"}),
    ("at", at.replace(tzinfo=datetime.UTC), pa.timestamp("us", "UTC"), {"type": "long", "logicalType": "timestamp-micros"}),
    ("local", at, pa.timestamp("us"), {"type": "long", "logicalType": "local-timestamp-micros"})]
if format == "parquet":
    pq.write_table(pa.table({name: pa.array([v], t) for name, v, t, _ in columns}), path)
else:
    with open(path, "wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": [{"name": name, "type": ["null", t]} for name, _, _, t in columns]}, [{c[0]: c[1] for c in columns}])`

func TestTypedSourcesKeepTheirTypesInAVariant(t *testing.T) {
	const typesByDuckDB = `
types = ", ".join(f"variant_typeof(variant_extract(data, '{name}'))" for name in "f d b s n day at local".split())
result = " | ".join(duck_with_delta().execute(f"select {types} from delta_scan(?)", [args]).fetchone())`
	for _, format := range []string{"parquet", "avro"} {
		s := newSite(t, "--single-variant-column", "data")
		oracle.Python(t, typedSources, []string{format, filepath.Join(s.source, "a."+format)}, nil)
		s.load()
		var got string
		oracle.Python(t, typesByDuckDB, s.table, &got)
		if want := "FLOAT | DOUBLE | BLOB | VARCHAR | DECIMAL(1, 0) | DATE | TIMESTAMP_MICROS_TZ | TIMESTAMP_MICROS"; got != want {
			t.Errorf("%s gives %s", format, got)
		}
	}
}
