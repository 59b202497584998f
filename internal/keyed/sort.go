package keyed

import (
	"context"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/packed"
	"github.com/silt/silt/internal/rows/sorter"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// Sort writes the live rows of some of the table's files again, in key order, so that the new files do not overlap.
func Sort(ctx context.Context, r rewrite.Rewriter, tx *table.Transaction, t schema.Type, columns order.Columns, files []table.DataFile) ([]table.DataFile, error) {
	giveBack, err := r.Pool.Merges.Take(ctx, r.Pool.SortBytes)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	sorted := sorter.New(r.Table.Data, tx.NewName, r.Pool.SortBytes)
	defer sorted.Close(ctx)

	reader := columns.NewReader()
	var packer packed.Packer
	var key []byte
	_, err = r.Read(ctx, rewrite.Job{Head: tx.Head, Files: files, From: t}, func(rows *column.Batch, _ ...int) error {
		reader.Start(rows.Root.Children)
		packer.Start(rows)
		for row := range rows.Rows {
			key, _ = reader.AppendKey(key[:0], row) // A row with no key may go anywhere.
			if err := sorted.Add(ctx, sorter.Record{Key: key, Value: packer.Next()}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	o := r.Output(tx, tx.Head.Metadata, t)
	var size int64
	for _, f := range files {
		size += f.Size
	}
	o.SinkMemory, o.TargetSize = min(o.SinkMemory, r.Pool.CompactOutput), targetFor(size, o.TargetSize)
	return r.Write(ctx, o, func(sink *datafile.Sink) error {
		out := newOutput(t, sink)
		defer out.stop()
		for record, err := range sorted.Sorted(ctx) {
			if err == nil {
				err = out.add(record.Value)
			}
			if err != nil {
				return err
			}
		}
		return out.finish()
	})
}
