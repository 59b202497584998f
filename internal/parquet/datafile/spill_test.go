package datafile_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// scattered returns batches of a random nested type, whose rows have the keys that a function picks, and those rows as JSON.
func scattered(r *rand.Rand, count int, key func() int) (typ schema.Type, batches []*column.Batch, rows []string) {
	typ = must(schema.ParseDDL("p INT"))
	typ.Add("data", columntest.Struct(r, 3))
	source := columntest.NewRows(r, typ)
	for range count {
		b := source.Batch(400)
		b.Root.Leaves[0].Reset()
		for range b.Rows {
			b.Root.Leaves[0].Append(value.Text, fmt.Append(nil, key()), 0, 0)
		}
		b.Seal()
		batches, rows = append(batches, b), append(rows, columntest.JSON(b)...)
	}
	slices.Sort(rows)
	return typ, batches, rows
}

func isSpill(key string) bool { return !strings.Contains(key, "=") }

func objects(t *testing.T, store storage.Store) (count int) {
	t.Helper()
	for _, err := range store.List(t.Context(), storage.Query{}) {
		if count++; err != nil {
			t.Fatal(err)
		}
	}
	return count
}

func TestScatteredRowsMakeOneFileAPartition(t *testing.T) {
	const partitions = 100
	for name, c := range map[string]struct {
		// share is how many times the rows of a sink pass its memory.
		share       float64
		parallelism int
		skewed      bool
		mostFiles   int
	}{
		"in memory":               {0.1, 3, false, partitions},
		"spilled":                 {3, 3, false, partitions},
		"spilled, on one core":    {3, 1, false, partitions},
		"with one busy partition": {3, 3, true, partitions},
		"past the most spills":    {5, 32, false, 6 * partitions},
	} {
		for seed := range uint64(4) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				r := rand.New(rand.NewPCG(seed, 1))
				typ, batches, want := scattered(r, 15, func() int {
					if c.skewed && r.IntN(2) == 0 {
						return 0
					}
					return r.IntN(partitions)
				})
				var spills atomic.Int64
				store := stores.Intercept(stores.NewMemory("table"), func(_ context.Context, r stores.Request, do func() error) error {
					if r.Op == stores.OpWrite && isSpill(r.Key) {
						spills.Add(1)
					}
					return do()
				})
				memory := int64(float64(5*batches[0].Bytes()) / c.share)
				adds := write(t, datafile.Output{Store: store, Type: typ, PartitionBy: []string{"p"}, TargetSize: 1 << 30, SinkMemory: memory, Parallelism: c.parallelism}, batches...)
				var got []string
				for _, add := range adds {
					got = append(got, read(t, datafile.NewReader(store, typ, table.Mapping{}), add)...)
				}
				if slices.Sort(got); !slices.Equal(got, want) {
					t.Errorf("%d rows came back as %d others", len(want), len(got))
				}
				if left := objects(t, store); len(adds) > c.mostFiles || left != len(adds) || (spills.Load() > 0) != (c.share > 1) {
					t.Errorf("%d files, %d objects, after %d spills", len(adds), left, spills.Load())
				}
			})
		}
	}
}

// garbling is a store whose spills come back changed.
type garbling struct {
	storage.Store
	change func([]byte) []byte
}

func (g garbling) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	data := must(io.ReadAll(must(g.Store.Open(context.WithoutCancel(ctx), key, r))))
	return io.NopCloser(strings.NewReader(string(g.change(data)))), nil
}

func TestAWriterThatFailsLeavesNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 1))
	typ, batches, _ := scattered(r, 5, func() int { return r.IntN(100) })
	failing := func(op stores.Op, spill bool) func(storage.Store) storage.Store {
		return func(s storage.Store) storage.Store {
			var calls atomic.Int64
			return stores.Intercept(s, func(_ context.Context, r stores.Request, do func() error) error {
				if r.Op == op && isSpill(r.Key) == spill && calls.Add(1) == 2 {
					return errors.New("the store is down")
				}
				return do()
			})
		}
	}
	garbled := func(change func([]byte) []byte) func(storage.Store) storage.Store {
		return func(s storage.Store) storage.Store { return garbling{s, change} }
	}
	for name, wrap := range map[string]func(storage.Store) storage.Store{
		"writing a spill":     failing(stores.OpWrite, true),
		"reading a spill":     failing(stores.OpRead, true),
		"writing a file":      failing(stores.OpWrite, false),
		"a cut spill":         garbled(func(b []byte) []byte { return b[:len(b)-1] }),
		"an empty spill":      garbled(func([]byte) []byte { return nil }),
		"a changed byte":      garbled(func(b []byte) []byte { b[len(b)-1] ^= 1; return b }),
		"a changed partition": garbled(func(b []byte) []byte { b[3] ^= 1; return b }),
	} {
		store, names := stores.NewMemory("table"), 0
		w := must(datafile.NewWriter(t.Context(), datafile.Output{
			Store: wrap(store), Type: typ, PartitionBy: []string{"p"}, TargetSize: 1 << 30, SinkMemory: int64(batches[0].Bytes()), Parallelism: 2,
			NewName: func() string { names++; return fmt.Sprint(names) },
		}))
		sink := w.NewSink()
		var err error
		for i := 0; i < len(batches) && err == nil; i++ {
			err = sink.Add(batches[i])
		}
		if err == nil {
			_, err = w.Close()
		}
		if w.Abort(); err == nil || objects(t, store) > 0 {
			t.Errorf("%s: error %v, and %d objects are left", name, err, objects(t, store))
		}
	}
}
