package parquet_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/schema"
)

const prelude = `
import datetime, decimal, uuid, pyarrow as pa, pyarrow.parquet as pq
path = args
def write(columns, **options): pq.write_table(pa.table(columns), path, **options)
def encode(table, encodings, **options):
    pq.write_table(table, path, store_decimal_as_integer=True)
    chosen = {c.path: encodings[c.physical_type] for c in pq.ParquetFile(path).schema if c.physical_type in encodings}
    pq.write_table(table, path, store_decimal_as_integer=True, use_dictionary=False, column_encoding=chosen, **options)
`

// byPython returns the file that a snippet leaves at path, where it finds the given one.
func byPython(t testing.TB, given []byte, code string) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "f.parquet")
	if err := os.WriteFile(path, given, 0o600); err != nil {
		t.Fatal(err)
	}
	oracle.Python(t, prelude+code, path, nil)
	return readFile(t, path)
}

// randomFile has a column of every scalar type, and some nested ones.
func randomFile(t testing.TB, seed, rows int) (data []byte, typ schema.Type, spelled []string) {
	t.Helper()
	r := rand.New(rand.NewPCG(uint64(seed), 2))
	typ = columntest.Scalars()
	typ.Add("nested", columntest.Struct(r, 3))
	b := columntest.NewRows(r, typ).Batch(rows)
	encoder, err := parquetout.NewEncoder(typ, parquetout.Options{})
	if err != nil {
		t.Fatal(err)
	}
	encoder.Add(b)
	var out strings.Builder
	file := parquetout.NewFile(&out, typ, parquetout.Options{})
	if err := errors.Join(file.Append(encoder.Finish()), file.Close()); err != nil {
		t.Fatal(err)
	}
	return []byte(out.String()), typ, columntest.JSON(b)
}

var rewrites = []string{
	`pq.write_table(table, path)`,
	`pq.write_table(table, path, compression='zstd', data_page_version='2.0', data_page_size=500, write_batch_size=70, write_page_checksum=True)`,
	`pq.write_table(table, path, compression='brotli', compression_level=1, row_group_size=333, use_compliant_nested_type=False)`,
	`pq.write_table(table, path, compression='lz4', dictionary_pagesize_limit=300, write_batch_size=50)`,
	`pq.write_table(table, path, compression='gzip', use_dictionary=False)`,
	`encode(table, dict(INT32='DELTA_BINARY_PACKED', INT64='DELTA_BINARY_PACKED', BYTE_ARRAY='DELTA_BYTE_ARRAY', FIXED_LEN_BYTE_ARRAY='DELTA_BYTE_ARRAY', BOOLEAN='RLE'), compression='none')`,
	`encode(table, dict.fromkeys(['INT32', 'INT64', 'FLOAT', 'DOUBLE', 'FIXED_LEN_BYTE_ARRAY'], 'BYTE_STREAM_SPLIT') | dict(BYTE_ARRAY='DELTA_LENGTH_BYTE_ARRAY'), data_page_version='2.0', compression='none')`,
	`duck().from_arrow(table).to_parquet(path)`,
	`duck().execute(f"copy (from table_) to '{path}' (format parquet, parquet_version v2)")`,
	`import polars; polars.from_arrow(table).write_parquet(path)`,
}

func rewritten(t testing.TB, data []byte, rewrite string) []byte {
	t.Helper()
	return byPython(t, data, "table = table_ = pq.read_table(path)\n"+rewrite)
}

func TestOtherWritersAndEncodings(t *testing.T) {
	f := newFormat(t, nil)
	for seed := range 2 * len(rewrites) {
		rewrite := rewrites[seed%len(rewrites)]
		original, _, _ := randomFile(t, seed, 2500)
		data := rewritten(t, original, rewrite)
		rows, err := records(f, inputOf(data))
		if err != nil {
			t.Fatalf("%s: %v", rewrite, err)
		}
		path := filepath.Join(t.TempDir(), fmt.Sprint(seed))
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		columntest.Expect(t, rows, path, columntest.PyArrow)
	}
}

func TestTypesThatDeltaLacks(t *testing.T) {
	for _, c := range []struct{ array, declared, value string }{
		{`[255], pa.uint8()`, "SMALLINT", `255`},
		{`[65535], pa.uint16()`, "INT", `65535`},
		{`[2**32-1], pa.uint32()`, "BIGINT", `4294967295`},
		{`[2**64-1], pa.uint64()`, "DECIMAL(20,0)", `18446744073709551615`},
		{`[-2**-24], pa.float16()`, "FLOAT", `-5.9604645e-08`},
		{`[decimal.Decimal('-' + '9'*48 + '.25')], pa.decimal256(50, 2)`, "STRING", `"-` + strings.Repeat("9", 48) + `.25"`},
		{`[decimal.Decimal('-1.5')], pa.decimal256(12, 2)`, "DECIMAL(12,2)", `-1.50`},
		{`[3723004], pa.time32('ms')`, "STRING", `"01:02:03.004"`},
		{`[1], pa.time64('ns')`, "STRING", `"00:00:00.000000001"`},
		{`[1500], pa.timestamp('ms', 'UTC')`, "TIMESTAMP", `"1970-01-01T00:00:01.5Z"`},
		{`[[1999, -1]], pa.list_(pa.timestamp('ns', 'UTC'))`, "ARRAY<TIMESTAMP>", `["1970-01-01T00:00:00.000001Z","1969-12-31T23:59:59.999999Z"]`},
		{`[0], pa.timestamp('us')`, "TIMESTAMP", `"1970-01-01T00:00:00"`},
		{`[uuid.UUID(int=255).bytes], pa.uuid()`, "STRING", `"00000000-0000-0000-0000-0000000000ff"`},
		{`[b'abc'], pa.binary(3)`, "BINARY", `"YWJj"`},
		{`[[({'a': 1}, 2)]], pa.map_(pa.struct([('a', pa.int8())]), pa.int8())`, "MAP<STRING, TINYINT>", `{"{\"a\":1}":2}`},
	} {
		in := inputOf(byPython(t, nil, "write({'c': pa.array("+c.array+")})"))
		r, err := newFormat(t, nil).Open(in)
		if err != nil {
			t.Fatal(err)
		}
		declared := r.(format.Declarer).Declared().Fields[0].Type.String()
		rows, err := records(newFormat(t, nil), in)
		if err != nil || declared != c.declared || !slices.Equal(rows, []string{`{"c":` + c.value + `}`}) {
			t.Errorf("%s: got %s %s, %v", c.array, declared, rows, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		code, flag, limit string
		want              error
	}{
		{`write({'c': ['a'] * 999 + ['x' * 5000]})`, "max-record-bytes", "4096", input.ErrTooLong},
		{`write({'c': [[1]] * 999 + [[1] * 99999]})`, "max-record-bytes", "4096", input.ErrTooLong},
		{`write({'c': ['x' * 3000], 'd': ['x' * 3000]})`, "max-record-bytes", "4096", input.ErrTooLong},
		{`write({'c': ['x' * 4000] * 9})`, "max-record-bytes", "4096", nil},
		{`write({'c': [[{'d': [1]}]]})`, "max-depth", "3", input.ErrTooDeep},
		{`write({'c': [[{'d': [1]}]]})`, "max-depth", "4", nil},
	} {
		_, err := records(newFormat(t, map[string]string{c.flag: c.limit}), inputOf(byPython(t, nil, c.code)))
		if !errors.Is(err, c.want) {
			t.Errorf("%s with --%s %s: got %v", c.code, c.flag, c.limit, err)
		}
	}
}

// counting notes the ranges that are read, and fails from one of them on.
type counting struct {
	io.ReaderAt
	requests, largest, failAt int
}

var errStore = errors.New("the store is away")

func (c *counting) ReadAt(p []byte, offset int64) (int, error) {
	if c.requests++; c.requests == c.failAt {
		return 0, errStore
	}
	c.largest = max(c.largest, len(p))
	return c.ReaderAt.ReadAt(p, offset)
}

func TestALargeRowGroupIsReadInPieces(t *testing.T) {
	// The rows grow suddenly, in one column and then in another, so batches are cut short.
	in := inputOf(byPython(t, nil, `
size = lambda i, start: 300_000 if start <= i < start + 90 else 1
write({'n': range(3000), 'a': [str(i % 10) * size(i, 1000) for i in range(3000)], 'b': [[str(i % 10) * size(i, 1050), ''] for i in range(3000)]},
      compression='none', use_dictionary=False, write_batch_size=4)`))
	store := &counting{ReaderAt: in.At}
	in.At = store
	rows, err := records(newFormat(t, map[string]string{"parallelism": "1"}), in)
	if err != nil || len(rows) != 3000 || store.requests > 20 || store.largest > 16<<20 {
		t.Fatalf("%d rows in %d requests of up to %d bytes: %v", len(rows), store.requests, store.largest, err)
	}
	for i, row := range rows {
		text := func(start int) string {
			if start <= i && i < start+90 {
				return strings.Repeat(fmt.Sprint(i%10), 300_000)
			}
			return fmt.Sprint(i % 10)
		}
		if row != fmt.Sprintf(`{"n":%d,"a":"%s","b":["%s",""]}`, i, text(1000), text(1050)) {
			t.Fatalf("row %d is %.80s", i, row)
		}
	}
	for failAt := range 4 {
		store.requests, store.failAt = 0, failAt+1
		if _, err := records(newFormat(t, nil), in); !errors.Is(err, errStore) {
			t.Errorf("with request %d failing: %v", failAt+1, err)
		}
	}
}

func TestPartsHaveEachRowOnce(t *testing.T) {
	original, _, want := randomFile(t, 1, 3000)
	in, f := inputOf(rewritten(t, original, "pq.write_table(table, path, row_group_size=100)")), newFormat(t, nil)
	parts, err := f.(format.Splitter).Split(in, in.Size/4)
	if err != nil || len(parts) < 3 {
		t.Fatalf("%d parts, %v", len(parts), err)
	}
	var got []string
	for _, part := range parts {
		in.Part = &part
		rows, err := records(f, in)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, rows...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the parts have %d rows that differ from the file's %d", len(got), len(want))
	}
}
