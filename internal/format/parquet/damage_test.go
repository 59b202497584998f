package parquet_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/silt/silt/internal/parquet/parquetin"
	"github.com/silt/silt/internal/testkit/columntest"
)

func smallFiles(t testing.TB) (files [][]byte) {
	for seed, rewrite := range rewrites {
		original, _, _ := randomFile(t, seed, 20)
		files = append(files, original, rewritten(t, original, rewrite))
	}
	return files
}

// survive reads a file's first rows. Spelling them would panic if their levels or values were out of step.
func survive(t *testing.T, r *parquetin.Reader, data []byte) error {
	err := r.Open(bytes.NewReader(data), int64(len(data)))
	if errors.Is(err, io.EOF) {
		t.Fatal("damage passes for the end of the file")
	}
	for batches := 0; err == nil && batches < 3; batches++ {
		if err = r.Read(); err == nil {
			columntest.JSON(r.Batch())
		}
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		t.Fatal("damage passes for a cut connection")
	}
	return err
}

var smallLimits = parquetin.Limits{RowBytes: 1 << 20, Depth: 200}

func TestDamageIsAnErrorAndTheReaderGoesOn(t *testing.T) {
	random, reader := rand.New(rand.NewPCG(3, 4)), parquetin.NewReader(smallLimits)
	for i, file := range smallFiles(t) {
		for range 200 {
			damaged := slices.Clone(file)
			for range 1 + random.IntN(3) {
				damaged[random.IntN(len(damaged))] ^= byte(1 + random.IntN(255))
			}
			_ = survive(t, reader, damaged)
		}
		if err := survive(t, reader, file[:random.IntN(len(file))]); err == nil || errors.Is(err, io.EOF) {
			t.Errorf("file %d was read although it was cut", i)
		}
		if err := survive(t, reader, file); !errors.Is(err, io.EOF) {
			t.Errorf("file %d, whole: %v", i, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range smallFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, data []byte) { _ = survive(t, parquetin.NewReader(smallLimits), data) })
}
