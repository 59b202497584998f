package keyed

import (
	"bytes"
	"context"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
)

// file is a data file as a merge has left it so far.
type file struct {
	table.DataFile
	keys order.Range
	// original is the file as the table has it. It is nil for one that the merge wrote.
	original *table.DataFile
	// gone has the positions of its deleted rows, if some of them are beaten rows that have yet to be taken out.
	gone *roaring64.Bitmap
	// changed reports that it is not as the table has it, and dropped that other files have taken its place.
	changed, dropped bool
}

// Ranges returns a function that says which keys a data file may have. That belongs to one goroutine.
func Ranges(c order.Columns) func(table.DataFile) order.Range {
	ranger, bounds := c.NewRanger(), make([]order.Bound, len(c.Keys))
	return func(f table.DataFile) order.Range {
		least, most := f.Stats.Bounds()
		for i, key := range c.Keys {
			name := fieldmeta.PhysicalName(key)
			bounds[i] = order.Bound{Least: least[name], Most: most[name], Exact: strings.HasPrefix(path.Base(f.Key), "silt-")}
			if text := f.Partition[name]; text != nil {
				bounds[i] = order.Bound{Least: spelling.JSON(*text), Most: spelling.JSON(*text), Exact: true}
			}
		}
		return ranger.Range(bounds)
	}
}

// findFiles lists the table's files that may have keys of a range.
func (m *merger) findFiles(ctx context.Context, keys order.Range) error {
	rangeOf := Ranges(m.columns)
	m.result.MayHold = func(f table.DataFile) bool { return rangeOf(f).Meets(keys) }
	for f, err := range m.tx.Head.Files(ctx) {
		if err != nil {
			return err
		}
		if own := rangeOf(f); own.Meets(keys) {
			f.Stats = f.Stats.RowsOnly()
			m.files, m.result.Seen = append(m.files, &file{DataFile: f, keys: own, original: &f}), append(m.result.Seen, f)
		}
	}
	// Whatever order the log has them in, a merge then does the same.
	slices.SortFunc(m.files, func(a, b *file) int { return strings.Compare(a.Key, b.Key) })
	return nil
}

// within returns those of some sorted changes whose keys the file may have.
func (f *file) within(changes []change) []change {
	changes = changes[sort.Search(len(changes), func(i int) bool { return bytes.Compare(changes[i].Key, f.keys.Least) >= 0 }):]
	return changes[:sort.Search(len(changes), func(i int) bool { return f.keys.EndsBefore(changes[i].Key) })]
}

// everyRow is the data file without its deletion vector, so that a row's position can be counted.
func (f *file) everyRow() table.DataFile {
	whole := f.DataFile
	whole.Logged = nil
	return whole
}

// changedFiles returns what the commit must remove and add.
func (m *merger) changedFiles() (removed, added []table.DataFile) {
	for _, f := range m.files {
		if f.changed && f.original != nil {
			removed = append(removed, *f.original)
		}
		if f.changed && !f.dropped {
			added = append(added, f.DataFile)
		}
	}
	return removed, added
}

// restoreStats gives the marked files, which are added again, the statistics that findFiles let go of.
func (m *merger) restoreStats(ctx context.Context) error {
	marked := map[string]*file{}
	for _, f := range m.files {
		if f.changed && !f.dropped && f.original != nil {
			marked[f.original.Logged.ID()] = f
		}
	}
	if len(marked) == 0 {
		return nil
	}
	for f, err := range m.tx.Head.Files(ctx) {
		if err != nil {
			return err
		}
		if own := marked[f.Logged.ID()]; own != nil {
			own.Stats = f.Stats
		}
	}
	return nil
}
