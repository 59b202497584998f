package behaviour

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/silt/silt/internal/oracle"
	"github.com/silt/silt/internal/tools"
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
		// fastavro borrows pyarrow's codecs here, and is taught the nanosecond types, which it leaves as integers.
		oracle.Python(t, `
import datetime, io, fastavro, pyarrow as pa
from fastavro import _read, _read_py, read
def snappy(fo):
    data = _read_py.BinaryDecoder(fo).read_bytes()[:-4]
    size = _read_py.BinaryDecoder(io.BytesIO(data)).read_long()
    return io.BytesIO(pa.decompress(data, 2 * size if size >= 0 else -2 * size - 1, "snappy", asbytes=True))
def zstandard(fo):
    return io.BytesIO(pa.CompressedInputStream(pa.BufferReader(_read_py.BinaryDecoder(fo).read_bytes()), "zstd").read())
_read.BLOCK_READERS.update(snappy=snappy, zstandard=zstandard)
for name, zone in (("timestamp", datetime.timezone.utc), ("local-timestamp", None)):
    read.LOGICAL_READERS[f"long-{name}-nanos"] = lambda n, *_, zone=zone: datetime.datetime(1970, 1, 1, tzinfo=zone) + datetime.timedelta(microseconds=n // 1000)
with open(args, "rb") as f:
    result = list(fastavro.reader(f))`, path, &rows)
		return rows
	})
}

func TestPublicParquet(t *testing.T) {
	eachPublicFile(t, "parquet", func(t *testing.T, path string) []oracle.Row { return oracle.Parquet(t, path) })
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
