package parquetout_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
)

// eachSample runs a benchmark on each of the Parquet files that the glob in SILT_BENCH_PARQUET names.
func eachSample(b *testing.B, run func(b *testing.B, file []byte)) {
	paths, _ := filepath.Glob(os.Getenv("SILT_BENCH_PARQUET"))
	if len(paths) == 0 {
		b.Skip("set SILT_BENCH_PARQUET to a glob of Parquet files")
	}
	for _, path := range paths {
		file, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		b.Run(filepath.Base(path), func(b *testing.B) { run(b, file) })
	}
}

func decode(b *testing.B, r *parquetin.Reader, file []byte, take func(*column.Batch)) {
	size, err := 0, r.Open(bytes.NewReader(file), int64(len(file)))
	for err == nil {
		if err = r.Read(); err == nil {
			size += r.Batch().Bytes()
			take(r.Batch())
		}
	}
	if !errors.Is(err, io.EOF) {
		b.Fatal(err)
	}
	b.SetBytes(int64(size))
}

var benchLimits = parquetin.Limits{RowBytes: 64 << 20, Depth: 200}

func BenchmarkDecode(b *testing.B) {
	eachSample(b, func(b *testing.B, file []byte) {
		r := parquetin.NewReader(benchLimits)
		for b.Loop() {
			decode(b, r, file, func(*column.Batch) {})
		}
	})
}

// BenchmarkEncode also reports the size of the output as a multiple of the sample's.
func BenchmarkEncode(b *testing.B) {
	eachSample(b, func(b *testing.B, file []byte) {
		r := parquetin.NewReader(benchLimits)
		var batches []*column.Batch
		decode(b, r, file, func(rows *column.Batch) {
			if len(batches) == 0 || batches[len(batches)-1].Bytes() > 2<<20 {
				batches = append(batches, column.NewBatch(r.Type(), nil))
			}
			rows.Cursor().CopyTo(batches[len(batches)-1], 0, rows.Rows)
		})
		o := parquetout.OptionsFor(table.Encoding{}, "")
		for b.Loop() {
			encoder, err := parquetout.NewEncoder(r.Type(), o)
			if err != nil {
				b.Fatal(err)
			}
			for _, rows := range batches {
				encoder.Add(rows)
			}
			out := parquetout.NewFile(io.Discard, r.Type(), o)
			if err := errors.Join(out.Append(encoder.Finish()), out.Close()); err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(out.Size())/float64(len(file)), "size")
		}
	})
}
