package output

import (
	"context"
	"slices"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/parquetout"
)

// maxRowGroupRows keeps row groups of narrow rows small enough for readers to share among cores.
const maxRowGroupRows = 1 << 20

// Writer encodes one goroutine's batches into a set's files.
type Writer struct {
	set *Set
	// groups are the row groups in the making, in the order begun.
	groups []*group
	byID   map[string]*group
	// idle is an encoder with no rows, kept for its buffers and for what it has learnt of the columns.
	idle    *parquetout.Encoder
	scratch *column.Batch
}

type group struct {
	partition partition
	encoder   *parquetout.Encoder
	sources   []int
}

// NewWriter returns a writer into the set.
func (s *Set) NewWriter() *Writer { return &Writer{set: s, byID: map[string]*group{}} }

// Add encodes a sealed batch of the set's type, and keeps no reference to it.
// Sources are the caller's numbers for where its rows came from.
func (w *Writer) Add(ctx context.Context, b *column.Batch, sources ...int) error {
	if b.Rows == 0 {
		return nil
	}
	layout := &w.set.layout
	stored := b.Columns(layout.storedColumns)
	routes := layout.route(b)
	if len(routes) == 1 {
		return w.encode(ctx, routes[0].partition, stored, sources)
	}
	if w.scratch == nil {
		w.scratch = column.NewBatch(layout.stored, nil)
	}
	for _, r := range routes {
		rows := stored.Cursor()
		w.scratch.Truncate(0)
		for _, span := range r.spans {
			rows.CopyTo(w.scratch, span.from, span.to)
		}
		if err := w.encode(ctx, r.partition, w.scratch, sources); err != nil {
			return err
		}
	}
	return nil
}

// maxGroups bounds the encoders of a table with many partitions.
const maxGroups = 256

func (w *Writer) encode(ctx context.Context, p partition, b *column.Batch, sources []int) error {
	g := w.byID[p.id]
	if g == nil {
		g = &group{partition: p, encoder: w.idle}
		if w.idle = nil; g.encoder == nil {
			var err error
			if g.encoder, err = parquetout.NewEncoder(w.set.layout.stored, w.set.config.Parquet); err != nil {
				return err
			}
		}
		w.byID[p.id], w.groups = g, append(w.groups, g)
	}
	g.encoder.Add(b)
	g.sources = append(g.sources, sources...)

	held, largest := 0, 0
	for i, g := range w.groups {
		if held += g.encoder.Bytes(); g.encoder.Rows() > w.groups[largest].encoder.Rows() {
			largest = i
		}
	}
	if held >= w.set.config.RowGroupBytes || len(w.groups) > maxGroups || w.groups[largest].encoder.Rows() >= maxRowGroupRows {
		return w.finish(ctx, largest)
	}
	return nil
}

func (w *Writer) finish(ctx context.Context, i int) error {
	g := w.groups[i]
	w.groups, w.idle = slices.Delete(w.groups, i, i+1), g.encoder
	delete(w.byID, g.partition.id)
	return w.set.write(ctx, g.partition, g.encoder.Finish(), g.sources)
}

// Flush writes out all that the writer holds.
func (w *Writer) Flush(ctx context.Context) error {
	for len(w.groups) > 0 {
		if err := w.finish(ctx, 0); err != nil {
			return err
		}
	}
	return nil
}
