package behaviour

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
)

func publicFiles(t *testing.T, format string) []string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(tools.PublicTestdata(t, format), "*."+format))
	if len(paths) == 0 {
		t.Fatalf("no public %s files", format)
	}
	return paths
}

func eachPublicFile(t *testing.T, format string, want func(t *testing.T, path string) []oracle.Row) {
	for _, path := range publicFiles(t, format) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			expectRows(t, load(t, path, 0).rows(t), withoutNulls(want(t, path))...)
		})
	}
}

func TestPublicCSV(t *testing.T) {
	eachPublicFile(t, "csv", func(t *testing.T, path string) (rows []oracle.Row) {
		answer := strings.ReplaceAll(readFile(t, strings.TrimSuffix(path, "csv")+"json"), `: ""`, ": null")
		if err := json.Unmarshal([]byte(answer), &rows); err != nil {
			t.Fatal(err)
		}
		return rows
	})
}

func TestPublicAvro(t *testing.T) {
	eachPublicFile(t, "avro", func(t *testing.T, path string) (rows []oracle.Row) {
		// fastavro borrows pyarrow's codecs here, learns the nanosecond types, and takes local times as UTC.
		oracle.Python(t, `
import io, fastavro, pyarrow as pa
from fastavro import _read, _read_py, read
def snappy(fo):
    data = _read_py.BinaryDecoder(fo).read_bytes()[:-4]
    size = _read_py.BinaryDecoder(io.BytesIO(data)).read_long()
    return io.BytesIO(pa.decompress(data, 2 * size if size >= 0 else -2 * size - 1, "snappy", asbytes=True))
def zstandard(fo):
    return io.BytesIO(pa.CompressedInputStream(pa.BufferReader(_read_py.BinaryDecoder(fo).read_bytes()), "zstd").read())
_read.BLOCK_READERS.update(snappy=snappy, zstandard=zstandard)
readers = read.LOGICAL_READERS
readers["long-timestamp-nanos"] = lambda n, *rest: readers["long-timestamp-micros"](n // 1000, *rest)
for unit in ("millis", "micros", "nanos"):
    readers["long-local-timestamp-" + unit] = readers["long-timestamp-" + unit]
with open(args, "rb") as f:
    result = list(fastavro.reader(f))`, path, &rows)
		return rows
	})
}

func TestPublicParquet(t *testing.T) {
	for _, path := range publicFiles(t, "parquet") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			var read struct{ Got, Want []oracle.Row }
			// pyarrow casts only where nothing is lost. Timestamps are compared as numbers, since Python's stop at the year 9999.
			oracle.Python(t, `
import deltalake, pyarrow as pa, pyarrow.parquet as pq
def numeric(t):
    if pa.types.is_struct(t):
        return pa.struct([f.with_type(numeric(f.type)) for f in t])
    return pa.int64() if pa.types.is_timestamp(t) else t
got = deltalake.DeltaTable(args[1]).to_pyarrow_table().drop_columns("_rescued_data")
want = pq.ParquetFile(args[0], coerce_int96_timestamp_unit="us").read().rename_columns(got.column_names).cast(got.schema)
schema = pa.schema(numeric(pa.struct(got.schema)))
result = {"got": rows(got.cast(schema)), "want": rows(want.cast(schema))}`, []string{path, load(t, path, 0).URL}, &read)
			want := oracle.Sorted(read.Want)
			// pyarrow misreads the one INT96 timestamp in the year 290000.
			if at := slices.Index(want, `{"a":-7188624036226874385}`); at >= 0 {
				want[at] = `{"a":9089380393200000000}`
			}
			expectRows(t, oracle.Sorted(read.Got), want...)
		})
	}
}

// Each document is the value of a field. In a string column, a string is itself and anything else its JSON text.
func TestPublicJSON(t *testing.T) {
	documents, source := map[string]string{}, files{}
	for _, path := range publicFiles(t, "json") {
		name := filepath.Base(path)
		documents[name] = readFile(t, path)
		source[name] = fmt.Sprintf(`{"name":%q,"v":%s}`, name, documents[name])
	}
	folder := source.folder(t)
	rows := load(t, folder, 0).Table.Rows(t)
	if typed := load(t, folder, 0, "--infer-column-types"); len(rows) != len(documents) || typed.Summary.Rows != int64(len(rows)) || typed.CorruptRows != 0 {
		t.Fatalf("%d documents gave %d rows, and with types %+v", len(documents), len(rows), typed.Summary)
	}
	for _, row := range rows {
		name, _ := row["name"].(string)
		got, want := row["v"], decode(t, documents[name])
		if _, isString := want.(string); !isString && got != nil {
			got = decode(t, fmt.Sprint(got))
		}
		if !reflect.DeepEqual(got, want) || row["_rescued_data"] != nil {
			t.Errorf("%s: %v, want %v", name, row, want)
		}
	}
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return value
}
