package parquetout_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/columntest"
)

const rowsAPhase = 33_000

// kindsOfData make a column's value from the row's number and a random one. An empty value is a null.
var kindsOfData = []struct {
	column, encodings string
	value             func(row int, random uint64) string
}{
	{"enum STRING", "RLE_DICTIONARY", func(_ int, r uint64) string { return fmt.Sprint("kind", r%7) }},
	{"runs STRING", "RLE_DICTIONARY", func(row int, _ uint64) string { return fmt.Sprint("s3://landing/orders/", row/700, ".json") }},
	{"serial BIGINT", "DELTA_BINARY_PACKED", func(row int, _ uint64) string { return fmt.Sprint(3 * row) }},
	{"micros TIMESTAMP", "DELTA_BINARY_PACKED", func(row int, _ uint64) string { return fmt.Sprintf("2026-03-09T08:07:06.%06dZ", row) }},
	{"small SMALLINT", "DELTA_BINARY_PACKED", func(_ int, r uint64) string { return fmt.Sprint(int16(r)) }},
	{"noise BIGINT", "PLAIN", func(_ int, r uint64) string { return fmt.Sprint(int64(r)) }},
	{"times STRING", "DELTA_BYTE_ARRAY", func(row int, _ uint64) string { return fmt.Sprintf("2026-03-09T08:07:06.%06dZ", row) }},
	{"ids STRING", "PLAIN DELTA_BYTE_ARRAY", func(_ int, r uint64) string { return fmt.Sprintf("%016x-%016x", r, r*r) }},
	{"late STRING", "PLAIN RLE_DICTIONARY", func(row int, r uint64) string { return strings.Repeat(fmt.Sprint(r%3), row/(2*rowsAPhase)) }},
	{"growing STRING", "RLE_DICTIONARY PLAIN", func(row int, r uint64) string {
		return fmt.Sprint(r%(5+uint64(row/rowsAPhase)<<40), strings.Repeat(" and so on", 15))
	}},
	{"spreading BIGINT", "RLE_DICTIONARY DELTA_BINARY_PACKED PLAIN", func(row int, r uint64) string {
		return fmt.Sprint(int64(r) >> [...]int{60, 48, 0}[row/rowsAPhase])
	}},
}

func encodeKinds(t *testing.T, properties map[string]string) written {
	var columns []string
	for _, kind := range kindsOfData {
		columns = append(columns, kind.column)
	}
	typ, r := parse(t, strings.Join(columns, ", ")), rand.New(rand.NewPCG(1, 1))
	var batches []*column.Batch
	for phase := range 3 {
		b := column.NewBatch(typ, &column.Rules{})
		for ; b.Rows < rowsAPhase; b.Rows++ {
			for i, kind := range kindsOfData {
				if text := kind.value(phase*rowsAPhase+b.Rows, r.Uint64()); text != "" {
					b.Root.Leaves[i].Pad(b.Rows)
					b.Root.Leaves[i].Append(value.Text, []byte(text), 0, 0)
				}
			}
		}
		b.Seal()
		batches = append(batches, b)
	}
	return write(t, typ, parquetout.OptionsFor(delta.Metadata{Configuration: properties}.Encoding(), ""), batches)
}

// everyEncoding is a file that has each encoding, and each change of encoding within a chunk.
func everyEncoding(t *testing.T) written { return encodeKinds(t, nil) }

// encodingsOf lists the encodings of each column's data pages, in the order first used.
func encodingsOf(t *testing.T, w written) (columns []string) {
	file, err := parquet.OpenFile(bytes.NewReader(w.data), int64(len(w.data)))
	if err != nil {
		t.Fatal(err)
	}
	for _, chunk := range file.Metadata().RowGroups[0].Columns {
		var used []string
		for _, pages := range chunk.MetaData.EncodingStats {
			if pages.PageType == format.DataPage {
				used = append(used, pages.Encoding.String())
			}
		}
		columns = append(columns, strings.Join(used, " "))
	}
	return columns
}

func TestEncodingsFollowTheData(t *testing.T) {
	w := everyEncoding(t)
	for i, got := range encodingsOf(t, w) {
		if kind := kindsOfData[i]; got != kind.encodings {
			t.Errorf("%s has %s, not %s", kind.column, got, kind.encodings)
		}
	}
	columntest.Expect(t, w.rows, w.save(t, t.TempDir(), "f.parquet"), columntest.PyArrow, columntest.DuckDB,
		"__import__('polars').read_parquet(path).to_arrow()")
}

func TestATableCanAskForClassicEncodings(t *testing.T) {
	used := encodingsOf(t, encodeKinds(t, map[string]string{"delta.parquet.format.version": "1.0.0"}))
	if strings.Contains(strings.Join(used, " "), "DELTA") {
		t.Errorf("got %q", used)
	}
}
