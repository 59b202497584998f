package keyed

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/packed"
	"github.com/silt/silt/internal/rows/sorter"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// changedAtColumn, where the files have it, says when a change was made in the source.
const changedAtColumn = "_changed_at"

// recorder makes records of the rows of staged files.
type recorder struct {
	*merger
	reader   *order.Reader
	packer   packed.Packer
	record   sorter.Record
	sequence []byte
	// keys is the range of those so far.
	keys order.Range
}

// readChanges gives all the changes to a sorter, and returns the range of their keys.
func (m *merger) readChanges(ctx context.Context, staged []table.DataFile, sorted *sorter.Sorter) (order.Range, error) {
	r := &recorder{merger: m, reader: m.columns.NewReader()}
	files := datafile.NewReader(m.Table.Data, order.WithChange(m.typ), m.meta.Mapping).Fetching(m.Pool.SortBytes)
	for _, f := range staged {
		rows, _ := f.Stats.Rows()
		sorted.Expect(rows)
	}
	var size int64
	for _, f := range staged {
		for rows, err := range files.Batches(ctx, f) {
			if err == nil {
				// A record has its key and sequence twice, and some bookkeeping.
				size += 2 * int64(rows.Bytes())
				err = m.room.cover(ctx, size)
			}
			if err == nil {
				err = r.add(ctx, rows, sorted)
			}
			if err != nil {
				return r.keys, err
			}
			r.noteNewest(rows)
		}
	}
	return r.keys, nil
}

func (r *recorder) add(ctx context.Context, rows *column.Batch, sorted *sorter.Sorter) (err error) {
	columns := rows.Root.Children
	deletes, parts, places := order.ValuesOf(columns, order.DeletesColumn), order.ValuesOf(columns, order.PartColumn), order.ValuesOf(columns, order.PlaceColumn)
	paths := rewrite.PathsOf(rows, r.paths)
	r.packer.Start(rows.FirstColumns(len(rewrite.BatchColumns(r.typ).Fields)))
	r.reader.Start(columns)
	for row := range rows.Rows {
		if r.record.Key, err = r.reader.AppendKey(r.record.Key[:0], row); err == nil {
			r.sequence, err = r.reader.AppendSequence(r.sequence[:0], row)
		}
		if err != nil {
			return err
		}
		r.widen(r.record.Key)
		packedRow := r.packer.Next()
		if deletes.At(row)[0] == 1 {
			packedRow = nil
		}
		r.record.Value = appendValue(r.record.Value[:0], parts.At(row), places.At(row), r.sequence, paths.Next(), packedRow)
		if err := sorted.Add(ctx, r.record); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) widen(key []byte) {
	if r.keys.Least == nil || bytes.Compare(key, r.keys.Least) < 0 {
		r.keys.Least = append(r.keys.Least[:0], key...)
	}
	if bytes.Compare(key, r.keys.Most) > 0 {
		r.keys.Most = append(r.keys.Most[:0], key...)
	}
}

// noteNewest takes the time of the newest change from changedAtColumn, or else from the first sequence column that has times.
func (r *recorder) noteNewest(rows *column.Batch) {
	named := r.typ.Only(func(name string) bool { return name == changedAtColumn }).Fields
	for _, f := range slices.Concat(named, r.columns.Sequence) {
		if newest, found := r.newestIn(rows, f); found {
			// A time in the future would hide every later change.
			if now := time.Now(); newest.After(now) {
				newest = now
			}
			if newest.After(r.result.Newest) {
				r.result.Newest = newest.UTC()
			}
			return
		}
	}
}

func (r *recorder) newestIn(rows *column.Batch, f schema.Field) (_ time.Time, found bool) {
	var newest int64
	values := order.ValuesOf(rows.Root.Children, f.Name)
	for row := range rows.Rows {
		stored := values.At(row)
		if micros, isTime := r.reader.Micros(f.Type, stored); isTime && (!found || micros > newest) {
			newest, found = micros, true
		} else if !found && stored != nil {
			break // It is no column of times.
		}
	}
	return time.UnixMicro(newest), found
}
