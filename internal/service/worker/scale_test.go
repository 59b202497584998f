package worker

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/storage"
)

// imaginary lists files that take no room.
type imaginary struct {
	storage.Store
	files int
}

func (s imaginary) List(_ context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		for i := 0; i < s.files && q.Prefix == ""; i++ {
			key := fmt.Sprintf("events-%012d-from-some-device.json", i)
			if !yield(storage.Object{Key: key, Size: 100, Version: "5d41402abc4b2a76b9719d911017c592", Modified: time.Unix(int64(i), 0)}, nil) {
				return
			}
		}
	}
}

// rowless loads every file without reading it.
type rowless struct{ batch.FileLoader }

func (rowless) Expectations() []options.Expectation { return nil }

func (rowless) Load(_ context.Context, r batch.Request) (*batch.Result, error) {
	result := &batch.Result{Files: make([]batch.Outcome, len(r.Files))}
	for i, f := range r.Files {
		result.Files[i].File = f
	}
	return result, nil
}

// BenchmarkManyFiles runs all of a first and a second load but the decoding. The live heap of the first must not grow with the files.
func BenchmarkManyFiles(b *testing.B) {
	for _, files := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			heap, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
			source, _ := discovery.NewSource(imaginary{stores.NewMemory("landing"), files}, discovery.Filter{})
			for b.Loop() {
				data := stores.NewLocal(b.TempDir())
				for _, want := range []int{files, 0} {
					t, _ := tabletest.Open(table.Config{Data: data, State: stores.Sub(data, "_state"), Pipeline: "default"})
					summary, err := Load(b.Context(), Config{
						Pool: memory.NewPool(options.Default().Service), Options: options.Default(), Source: source, SourceName: source.Root(), Table: t, Log: slog.Default(),
						NewLoader: func(func(int64)) (batch.FileLoader, error) { return rowless{}, nil },
						Progress:  func(batch.Progress) { metrics.Read(heap); peak = max(peak, heap[0].Value.Uint64()) },
					}, nil)
					if err != nil || summary.Files != int64(want) {
						b.Fatalf("loaded %d files, want %d: %v", summary.Files, want, err)
					}
				}
			}
			b.ReportMetric(float64(peak>>20), "peak-live-MB")
		})
	}
}
