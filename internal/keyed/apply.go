package keyed

import (
	"context"
	"slices"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/table"
)

// apply writes a judged slice's winners, and takes the beaten rows out of the files that no later slice can touch.
func (m *merger) apply(ctx context.Context, s slice) error {
	if err := m.count(ctx, s.changes); err != nil {
		return err
	}
	var marking, rewriting []*file
	for _, f := range m.due(s.next) {
		// A deletion vector needs the file's number of rows in the log.
		rows, known := f.Stats.Rows()
		if m.Options.Keyed.DeletionVectors && f.original != nil && known && int64(f.gone.GetCardinality()) < rows {
			marking = append(marking, f)
		} else {
			rewriting = append(rewriting, f)
		}
	}
	if err := m.mark(ctx, marking); err != nil {
		return err
	}
	if err := m.rewrite(ctx, rewriting, s.changes); err != nil {
		return err
	}
	for i := range s.changes {
		if c := &s.changes[i]; c.needsPlace() {
			if err := m.freshRows.add(c.row()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *change) needsPlace() bool { return !c.lost && !c.deletes() && !c.written }

// count counts the winners, and has the deletes among them remembered.
func (m *merger) count(ctx context.Context, changes []change) error {
	counts, speller := &m.result.Changed, m.columns.NewSpeller()
	var deletes []table.Delete
	for i := range changes {
		switch c := &changes[i]; {
		case c.lost:
		case c.deletes():
			if deletes = append(deletes, table.Delete{Key: digestOf(speller, c), Sequence: c.sequence(), File: c.path()}); c.home != nil {
				counts.Deleted++
			}
		case c.home != nil:
			counts.Updated++
		default:
			counts.Inserted++
		}
		if len(deletes) == m.deletesAtOnce() || i == len(changes)-1 {
			if err := m.tx.Remember(ctx, deletes); err != nil {
				return err
			}
			deletes = deletes[:0]
		}
	}
	return nil
}

// due returns the files with beaten rows that end before the next slice's first key. The others wait, so that each file is
// dealt with once, unless noting their rows takes too much memory. That needs a huge table that is in no order.
func (m *merger) due(next []byte) []*file {
	var due, waiting []*file
	var noted uint64
	for _, f := range m.files {
		switch {
		case f.gone == nil:
		case next == nil || f.keys.EndsBefore(next):
			due = append(due, f)
		default:
			waiting, noted = append(waiting, f), noted+f.gone.GetSizeInBytes()
		}
	}
	if int64(noted) > m.Pool.SortBytes/2 {
		return slices.Concat(due, waiting)
	}
	return due
}

func (m *merger) mark(ctx context.Context, files []*file) error {
	if len(files) == 0 {
		return nil
	}
	marks := make([]table.Mark, len(files))
	for i, f := range files {
		marks[i] = table.Mark{File: f.DataFile, Rows: f.gone}
	}
	marked, err := m.tx.MarkDeleted(ctx, marks)
	for i := range marked {
		files[i].DataFile, files[i].gone, files[i].changed = marked[i], nil, true
	}
	return err
}

// rewrite replaces files by ones without their deleted rows. Each takes the winners of its own range too, so that files do not come
// to overlap. In a partitioned table it takes none, since each that belongs in another partition would make a tiny file there.
func (m *merger) rewrite(ctx context.Context, files []*file, changes []change) error {
	splices := make([]splice, len(files))
	for i, f := range files {
		splices[i].file = f
		for j, within := 0, f.within(changes); len(m.meta.PartitionBy) == 0 && j < len(within); j++ {
			if c := &within[j]; c.needsPlace() && (c.home == f || c.home == nil) {
				splices[i].winners, c.written = append(splices[i].winners, c), true
			}
		}
	}
	written, err := each.Parallel(ctx, int(m.Pool.Rewrites.Size), splices, m.splice)
	rangeOf := Ranges(m.columns)
	for _, f := range slices.Concat(written...) {
		m.files = append(m.files, &file{DataFile: f, keys: rangeOf(f), changed: true})
	}
	if err != nil {
		return err
	}
	for _, f := range files {
		if f.gone, f.changed, f.dropped = nil, true, true; f.original == nil {
			datafile.Discard(ctx, m.Table.Data, []table.DataFile{f.DataFile})
		}
	}
	return nil
}
