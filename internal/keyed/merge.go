// Package keyed keeps a table at one row for each key: that of the key's latest change. It commits nothing.
//
// Changes are ranked by their sequence, then by their file's path, and then by their place in the file. A row holds the first
// two, and a remembered delete does too, so the table ends the same in whatever order the files come. The place need not be
// stored, since one file is always applied whole. A change that ties with a row is from the same file, read again, and wins.
//
// A merge sorts its changes by key, and takes them a slice at a time, so that memory does not depend on their number:
//
//  1. It reads the key and sequence columns of the data files that may have a slice's keys: probe.go.
//  2. A change loses to a later row, or to a later delete. One that wins beats its key's row.
//  3. The beaten rows go, by rewriting their files or marking them, and the winners are written in key order: apply.go.
package keyed

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/sorter"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// Changes are a batch for a keyed table.
type Changes struct {
	// Append.Files hold the changes, as rows of order.WithChange.
	table.Append
	// Table is the table as the batch leaves its columns.
	Table  table.Metadata
	Keying table.Keying
	// Landed stands for the time of the newest change, if the changes don't say.
	Landed time.Time
}

// merger is one call of Merge.
type merger struct {
	rewrite.Rewriter
	tx      *table.Transaction
	meta    table.Metadata
	typ     schema.Type
	columns order.Columns
	// paths are the columns that hold a row's source file.
	paths schema.Type
	room  room

	// files are those that may have the key of some change, and those that have taken their places.
	files []*file
	// fresh takes the winners that go into no rewritten file. They come in key order, so its files do not overlap.
	fresh     *datafile.Writer
	freshRows *output
	result    table.Merge
}

// Merge works out what some changes do to the transaction's table, and writes all that its commit needs.
// It deletes the files of changes. After an error it leaves no data file behind, as far as the store allows.
func Merge(ctx context.Context, r rewrite.Rewriter, tx *table.Transaction, c Changes) (table.Merge, error) {
	defer datafile.Discard(ctx, r.Table.Data, c.Files)
	m := &merger{Rewriter: r, tx: tx, meta: c.Table, room: room{share: r.Pool.Merges}, result: table.Merge{Append: c.Append, Keying: c.Keying}}
	if err := m.findColumns(); err != nil {
		return table.Merge{}, err
	}
	defer m.room.release()
	if err := m.run(ctx, c.Files); err != nil {
		if m.fresh != nil {
			m.fresh.Abort()
		}
		_, added := m.changedFiles()
		Discard(ctx, r.Table.Data, added)
		return table.Merge{}, err
	}
	if m.result.Newest.IsZero() {
		m.result.Newest = c.Landed
	}
	return m.result, nil
}

func (m *merger) findColumns() (err error) {
	head, k := m.tx.Head, m.result.Keying
	if head.Manifest.Keyed.On() {
		// The batch would bring a dropped key column back, with no value in any row.
		before, err := rewrite.SchemaOf(head)
		if err == nil {
			_, err = order.Find(before, k.Keys, k.SequenceBy)
		}
		if err != nil {
			return refusal.Errorf("another engine has dropped, renamed or retyped a column by which the table is keyed (%s): undo that, or load a new table", err.Error())
		}
	}
	if m.typ, err = schema.ParseJSON(m.meta.Schema); err != nil {
		return err
	}
	if m.columns, err = order.Find(m.typ, k.Keys, k.SequenceBy); err != nil {
		return refusal.Of(err)
	}
	m.paths = m.PathColumns(head, m.typ)
	return rewrite.Check(head, m.typ)
}

func (m *merger) run(ctx context.Context, staged []table.DataFile) error {
	sorted := sorter.New(m.Table.Data, m.tx.NewName, m.Pool.SortBytes)
	defer sorted.Close(ctx)
	keys, err := m.readChanges(ctx, staged, sorted)
	if err == nil {
		err = m.findFiles(ctx, keys)
	}
	if err != nil {
		return err
	}
	if m.fresh, err = datafile.NewWriter(ctx, m.output()); err != nil {
		return refusal.Of(err)
	}
	m.freshRows = newOutput(m.typ, m.fresh.NewSink())
	defer m.freshRows.stop()
	for s, err := range inSlices(ctx, sorted, m.Pool.SortBytes) {
		if err == nil {
			err = m.judge(ctx, s.changes)
		}
		if err == nil {
			err = m.apply(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	return m.finish(ctx)
}

// output holds less than other rewrites' does under a small memory limit, since the changes are in memory too.
func (m *merger) output() datafile.Output {
	o := m.Output(m.tx, m.meta, m.typ)
	o.SinkMemory = min(o.SinkMemory, m.Pool.SortBytes)
	return o
}

func (m *merger) finish(ctx context.Context) error {
	if err := m.freshRows.finish(); err != nil {
		return err
	}
	fresh, err := m.fresh.Close()
	if err != nil {
		return err
	}
	if err := m.restoreStats(ctx); err != nil {
		return err
	}
	removed, added := m.changedFiles()
	m.result.Remove, m.result.Files = removed, slices.Concat(added, fresh)
	return nil
}

// Discard deletes what was written for some of a merge's files: a new data file, or the deletion vector of an old one.
func Discard(ctx context.Context, data storage.Store, added []table.DataFile) {
	written := slices.Clone(added)
	for i, f := range written {
		if f.Logged != nil {
			written[i].Key = f.MarksKey
		}
	}
	datafile.Discard(ctx, data, slices.CompactFunc(written, func(a, b table.DataFile) bool { return a.Key == b.Key }))
}
