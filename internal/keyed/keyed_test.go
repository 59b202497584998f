package keyed_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/storage"
)

// rig is a keyed table in memory, beside the map that it should equal.
type rig struct {
	*testing.T
	rewrite.Rewriter
	source storage.Store
	model  map[int]string
	// changes counts those so far, and is their sequence.
	changes int

	mu sync.Mutex
	// opened has the keys of the objects that have been read from the table's store.
	opened map[string]bool
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func newRig(t *testing.T, vectors bool) *rig {
	r := &rig{T: t, source: stores.NewMemory("landing"), model: map[int]string{}, opened: map[string]bool{}}
	var err error
	r.Options, err = options.Parse(options.Settings{
		"keys": "id", "sequence-by": "seq", "delete-when": "v IS NULL", "infer-column-types": "true", "deletion-vectors": strconv.FormatBool(vectors), "target-file-size": "200k",
	})
	r.must(err)
	data := stores.Intercept(stores.NewMemory("table"), func(_ context.Context, request stores.Request, do func() error) error {
		r.mu.Lock()
		r.opened[request.Key] = r.opened[request.Key] || request.Op == stores.OpRead
		r.mu.Unlock()
		return do()
	})
	r.Pool = memory.NewPool(r.Options.Service)
	r.Table, err = tabletest.Open(table.Config{Data: data})
	r.must(err)
	return r
}

// upload writes a file with a change for each id. A negative one is a delete.
func (r *rig) upload(ids ...int) discovery.File {
	var content []byte
	for _, id := range ids {
		if r.changes++; id < 0 {
			content = fmt.Appendf(content, `{"id":%d,"seq":%d}`+"\n", -id, r.changes)
			delete(r.model, -id)
			continue
		}
		r.model[id] = strconv.FormatUint(rand.NewPCG(uint64(r.changes), 0).Uint64(), 36)
		content = fmt.Appendf(content, `{"id":%d,"seq":%d,"v":%q,"tags":[{"n":%[1]d},null]}`+"\n", id, r.changes, r.model[id])
	}
	key := fmt.Sprint(r.changes, ".json")
	r.must(stores.Put(r.Context(), r.source, key, content))
	source, err := discovery.NewSource(r.source, discovery.Filter{})
	r.must(err)
	f, err := source.Stat(r.Context(), key)
	r.must(err)
	return f
}

// apply merges a file, and calls meanwhile between the merge and each try at its commit. It returns the number of tries.
func (r *rig) apply(f discovery.File, meanwhile func()) (tries int) {
	loader, err := batch.New(batch.Config{Options: r.Options, Source: r.source, Data: r.Table.Data, Schemas: r.Table.State, Pool: r.Pool, Log: slog.New(slog.DiscardHandler)})
	r.must(err)
	r.must(r.Table.Transact(r.Context(), table.Redo, func(tx *table.Transaction) error {
		b := batch.NewBuilder(tx)
		_, err := b.Load(r.Context(), loader, batch.Request{Files: []discovery.File{f}})
		r.must(err)
		change, err := b.Finish(r.Context(), r.Rewriter, nil)
		r.must(err)
		if tries++; meanwhile != nil {
			meanwhile()
		}
		_, err = tx.Commit(r.Context(), change)
		return err
	}))
	return tries
}

func (r *rig) load(ids ...int) { r.apply(r.upload(ids...), nil) }

func span(from, to int) (ids []int) {
	for id := from; id <= to; id++ {
		ids = append(ids, id)
	}
	return ids
}

// stored is a data file, with the ids of its live rows in their order.
type stored struct {
	table.DataFile
	ids []int
}

// check compares the table with the model, and returns its files by their first ids.
func (r *rig) check() (files []stored) {
	r.Helper()
	head, err := r.Table.Head(r.Context())
	r.must(err)
	typ, err := rewrite.SchemaOf(head)
	r.must(err)
	rows, reader := map[int]string{}, datafile.NewReader(r.Table.Data, typ, head.Mapping)
	for f, err := range head.Files(r.Context()) {
		r.must(err)
		s := stored{DataFile: f}
		for record, err := range reader.Records(r.Context(), f) {
			r.must(err)
			var row struct {
				ID   int
				V    string
				Tags []*struct{ N int }
			}
			r.must(json.Unmarshal(record.AppendJSON(nil), &row))
			if rows[row.ID] != "" || len(row.Tags) != 2 || row.Tags[0].N != row.ID || row.Tags[1] != nil {
				r.Fatalf("a second row, or a wrong one: %s", record.AppendJSON(nil))
			}
			rows[row.ID], s.ids = row.V, append(s.ids, row.ID)
		}
		if files = append(files, s); !slices.IsSorted(s.ids) {
			r.Errorf("%s is not in key order", f.Key)
		}
	}
	if !maps.Equal(rows, r.model) {
		r.Fatalf("the table's %d rows are not the model's %d", len(rows), len(r.model))
	}
	slices.SortFunc(files, func(a, b stored) int { return a.ids[0] - b.ids[0] })
	return files
}

func areApart(files []stored) bool {
	var ids []int
	for _, f := range files {
		ids = append(ids, f.ids...)
	}
	return slices.IsSorted(ids)
}

func bothWays(t *testing.T, test func(*rig)) {
	t.Run("rewrites", func(t *testing.T) { test(newRig(t, false)) })
	t.Run("vectors", func(t *testing.T) { test(newRig(t, true)) })
}

func TestABatchReadsOnlyTheFilesThatItCanTouch(t *testing.T) {
	bothWays(t, func(r *rig) {
		ids := span(1, 60_000)
		rand.New(rand.NewPCG(1, 1)).Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
		r.Pool.SortBytes = 1 << 20
		r.load(ids...)
		before := r.check()
		if len(before) < 4 || !areApart(before) {
			r.Fatalf("a first load makes %d files, which are apart: %t", len(before), areApart(before))
		}
		clear(r.opened)
		r.load(5, -6, 59_999, 60_001)
		for i, f := range before {
			if atAnEnd := i == 0 || i == len(before)-1; r.opened[f.Key] != atAnEnd {
				r.Errorf("file %d of %d was read: %t", i, len(before), r.opened[f.Key])
			}
		}
		if after := r.check(); !r.Options.Keyed.DeletionVectors && !areApart(after) {
			r.Error("the rewritten files overlap")
		}
	})
}

func TestBatchesLargerThanMemoryLeaveNothingBehind(t *testing.T) {
	bothWays(t, func(r *rig) {
		random := rand.New(rand.NewPCG(2, 2))
		r.load(span(1, 20_000)...)
		// This is too little even for the positions of the beaten rows, so files are dealt with more than once.
		r.Pool.SortBytes = 8 << 10
		for range 2 {
			var ids []int
			for range 3000 {
				ids = append(ids, (1+random.IntN(22_000))*[]int{1, 1, -1}[random.IntN(3)])
			}
			r.load(ids...)
			r.check()
		}
		_, err := r.Table.Vacuum(r.Context(), table.VacuumOptions{Retention: new(time.Duration(0))})
		r.must(err)
		live := r.check()
		for o, err := range r.Table.Data.List(r.Context(), storage.Query{Prefix: "silt-"}) {
			if r.must(err); !slices.ContainsFunc(live, func(f stored) bool { return f.Key == o.Key }) {
				r.Errorf("%s was left", o.Key)
			}
		}
	})
}

func TestCompactionSortsAndFoldsMarksIn(t *testing.T) {
	r := newRig(t, true)
	r.load(span(1, 40_000)...)
	for round := range 3 {
		r.load(1+round, -(20_000 + round), 39_000+round)
	}
	if files := r.check(); areApart(files) || !slices.ContainsFunc(files, func(f stored) bool { return f.Marked == 3 }) {
		t.Fatal("before compaction the files are apart, or none has a mark from each batch")
	}
	_, err := compact.Run(t.Context(), r.Rewriter)
	r.must(err)
	if files := r.check(); !areApart(files) || slices.ContainsFunc(files, func(f stored) bool { return f.Marked > 0 }) {
		t.Error("after compaction the files overlap, or have marks")
	}
	if again, err := compact.Run(t.Context(), r.Rewriter); err != nil || again.FilesRemoved > 0 {
		t.Errorf("a second compaction did %+v (%v)", again, err)
	}
	_, err = r.Table.Vacuum(t.Context(), table.VacuumOptions{Retention: new(time.Duration(0))})
	r.must(err)
	for o := range r.Table.Data.List(t.Context(), storage.Query{Prefix: "deletion_vector"}) {
		t.Errorf("%s was left", o.Key)
	}
}

func TestTidyWaitsForManyMarksOrManyOverlaps(t *testing.T) {
	r := newRig(t, true)
	tidied := func() bool {
		before := r.check()
		r.must(compact.Tidy(t.Context(), r.Rewriter))
		return !slices.ContainsFunc(r.check(), func(f stored) bool { return f.Key == before[0].Key })
	}
	r.Options.Service.TargetFileSize = 4000
	for layer := range 8 {
		var ids []int
		for i := range 200 {
			ids = append(ids, 1+layer+8*i)
		}
		if r.load(ids...); tidied() != (layer == 7) {
			t.Fatalf("Tidy is wrong about %d files that overlap", layer+1)
		}
	}
	for i, ids := range [][]int{span(-10, -1), span(-800, -11)} {
		if r.load(ids...); tidied() != (i == 1) {
			t.Fatalf("Tidy is wrong about %d more marks", len(ids))
		}
	}
}

// Rule 13.
func TestAMergeStartsAgainAfterOneThatMayConcernItsKeys(t *testing.T) {
	for name, c := range map[string]struct{ later, tries int }{"the same new key": {7, 2}, "a delete of it": {-7, 2}, "another key": {100, 1}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, false)
			r.load(1)
			earlier, later := r.upload(7), r.upload(c.later)
			if tries := r.apply(earlier, sync.OnceFunc(func() { r.apply(later, nil) })); tries != c.tries {
				t.Errorf("it took %d tries", tries)
			}
			r.check()
		})
	}
}
