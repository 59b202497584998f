package parquetout_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/schema"
)

var codecs = []string{"snappy", "zstd", "snappy", "gzip", "snappy", "none"}

// written is a closed file.
type written struct {
	data  []byte
	stats string
	rows  []string
}

// write makes a file with a row group for each list of batches.
func write(t testing.TB, typ schema.Type, o parquetout.Options, groups ...[]*column.Batch) written {
	t.Helper()
	encoder, err := parquetout.NewEncoder(typ, o)
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	var rows []string
	file := parquetout.NewFile(&out, typ, o)
	for _, batches := range groups {
		for _, b := range batches {
			encoder.Add(b)
			b.Seal()
			rows = append(rows, columntest.JSON(b)...)
		}
		if err := file.Append(encoder.Finish()); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil {
		t.Fatal(err)
	}
	if file.Size() != int64(out.Len()) || file.Rows() != int64(len(rows)) {
		t.Fatalf("the file claims %d bytes and %d rows, and has %d and %d", file.Size(), file.Rows(), out.Len(), len(rows))
	}
	return written{out.Bytes(), file.Stats(), rows}
}

func (w written) save(t testing.TB, dir, name string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, w.data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// randomFile has every scalar type for one seed in four, and else a nested schema.
func randomFile(t testing.TB, seed, largestBatch int) (schema.Type, written) {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	typ := columntest.Scalars()
	if seed%4 != 0 {
		typ = columntest.Struct(r, 3)
	}
	source := columntest.NewRows(r, typ)
	groups := make([][]*column.Batch, 1+r.IntN(3))
	for i := range groups {
		for range r.IntN(5) {
			groups[i] = append(groups[i], source.Batch(r.IntN([]int{4, 300, largestBatch}[r.IntN(3)])))
		}
	}
	return typ, write(t, typ, parquetout.OptionsFor(delta.Metadata{Configuration: map[string]string{"delta.dataSkippingNumIndexedCols": "-1"}}.Encoding(), codecs[seed%len(codecs)]), groups...)
}

func TestOutsideReadersFindTheRows(t *testing.T) {
	for seed := range 12 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			_, w := randomFile(t, seed, 9000)
			columntest.Expect(t, w.rows, w.save(t, t.TempDir(), "f.parquet"), columntest.PyArrow, columntest.DuckDB)
		})
	}
}

func readBack(t *testing.T, w written) (rows []string) {
	t.Helper()
	reader := parquetin.NewReader(parquetin.Limits{RowBytes: 1 << 20, Depth: 10})
	err := reader.Open(bytes.NewReader(w.data), int64(len(w.data)))
	for err == nil {
		if err = reader.Read(); err == nil {
			rows = append(rows, columntest.JSON(reader.Batch())...)
		}
	}
	if !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	return rows
}

func TestOwnReaderFindsTheRows(t *testing.T) {
	for seed := 100; seed < 112; seed++ {
		if typ, w := randomFile(t, seed, 50_000); !slices.Equal(readBack(t, w), w.rows) {
			t.Errorf("seed %d: the rows of %s came back changed", seed, typ)
		}
	}
}

func TestRunsAreWrittenAsTheirRowsWouldBe(t *testing.T) {
	typ := parse(t, "path STRING, at TIMESTAMP, flag BOOLEAN")
	r := rand.New(rand.NewPCG(7, 7))
	// An encoder may write a batch's runs out, so each of the two files has batches of its own.
	var kept, written []*column.Batch
	for range 40 {
		a, b := column.NewBatch(typ, nil), column.NewBatch(typ, nil)
		longest, gaps := []int{3, 40, 150}[r.IntN(3)], r.IntN(4) == 0
		for range r.IntN(200) {
			rows, n := 1+r.IntN(longest), r.Uint64N(1e15)
			for i, stored := range [][]byte{fmt.Appendf(nil, "%0400d", n), binary.LittleEndian.AppendUint64(nil, n), {byte(n & 1)}} {
				if !gaps || n%5 != 0 {
					a.Root.Leaves[i].AppendRun(stored, a.Rows, rows)
					b.Root.Leaves[i].Pad(b.Rows)
					for range rows {
						b.Root.Leaves[i].AppendStored(stored, 0)
					}
				}
			}
			keep := a.Rows + rows - r.IntN(rows+1)*r.IntN(2)
			a.Truncate(keep)
			b.Truncate(keep)
		}
		kept, written = append(kept, a), append(written, b)
	}
	got, want := write(t, typ, parquetout.OptionsFor(table.Encoding{}, ""), kept[:30], kept[30:]), write(t, typ, parquetout.OptionsFor(table.Encoding{}, ""), written)
	if got.stats != want.stats || !slices.Equal(readBack(t, got), want.rows) {
		t.Errorf("the rows differ, or the statistics:\n%s\n%s", got.stats, want.stats)
	}
}
