package mend

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
)

func (f *fixture) unload(c Config, globs ...string) *Unloaded {
	return must(Unload(f.Context(), c, UnloadRequest{Globs: globs, Sources: []*discovery.Source{f.source}}))
}

func (f *fixture) files() (files []table.DataFile) {
	for file, err := range f.head().Files(f.Context()) {
		files = append(files, must(file, err))
	}
	return files
}

// commitAsAnother is a commit of another engine's.
func (f *fixture) commitAsAnother(c table.Commit) {
	c.Pipeline, c.Manifest = table.Pipeline{Name: "default"}, f.head().Manifest.ID
	if err := must(must(delta.Open(f.data).Snapshot(f.Context())).Prepare(f.Context(), c))(f.Context()); err != nil {
		f.Fatal(err)
	}
}

// markDeleted hides rows of the table's only data file behind a deletion vector.
func (f *fixture) markDeleted(rows ...uint64) {
	err := f.config(nil).Table.Transact(f.Context(), table.Redo, func(tx *table.Transaction) error {
		marked, err := tx.MarkDeleted(f.Context(), []table.Mark{{File: f.files()[0], Rows: roaring64.BitmapOf(rows...)}})
		f.commitAsAnother(table.Commit{Operation: "DELETE", Remove: f.files(), Add: must(marked, err)})
		return nil
	})
	if err != nil {
		f.Fatal(err)
	}
}

func TestUnloadHeedsDeletionVectors(t *testing.T) {
	for name, c := range map[string]struct {
		marked  []uint64
		removed int64
	}{
		"some of its rows are hidden": {[]uint64{0, 2}, 1},
		"all of its rows are hidden":  {[]uint64{0, 1, 2}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, options.Settings{"parallelism": "1"})
			f.put("a.json", `{"n":1}`+"\n"+`{"n":2}`)
			f.load("b.json", `{"n":3}`+"\n"+`{"n":4}`)
			f.markDeleted(c.marked...)
			r := f.unload(f.config(nil), "a.json")
			f.expect(`{"n":4,"_rescued_data":null}`)
			if stored, _ := f.files()[0].Stats.Rows(); r.RemovedRows != c.removed || stored != 1 {
				t.Errorf("%+v, and the data file has %d rows", r, stored)
			}
		})
	}
}

func TestUnloadTakesAVersionThatArrivesBeforeItsCommit(t *testing.T) {
	f := newFixture(t, options.Settings{"on-overwrite": "append"})
	f.load("a.json", `{"n":1}`)
	var once sync.Once
	r := f.unload(f.config(func(_ context.Context, r stores.Request, do func() error) error {
		if r.Op == stores.OpCreate && strings.HasPrefix(r.Key, "_delta_log/") {
			once.Do(func() { f.load("a.json", `{"n":22}`) })
		}
		return do()
	}), "a.json")
	f.load("b.json", `{"n":3}`)
	if f.expect(`{"n":3,"_rescued_data":null}`); r.RemovedRows != 2 {
		t.Errorf("%+v", r)
	}
}

func TestRowsThatARestoreBringsBackAreNotLeftOrDoubled(t *testing.T) {
	f := newFixture(t, nil)
	f.load("a.json", `{"n":1}`)
	restore := table.Commit{Operation: "RESTORE", Add: f.files()}
	f.unload(f.config(nil), "a.json")
	f.commitAsAnother(restore)
	if r := f.unload(f.config(nil), "a.json"); r.RemovedRows != 1 || r.AlreadyUnloaded != 1 {
		t.Errorf("%+v", r)
	}
	f.expect()
	f.commitAsAnother(restore)
	must(f.replay(t.Context(), f.config(nil), "a.json"))
	f.expect(`{"n":1,"_rescued_data":null}`)
}
