package keyed

import (
	"bytes"
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
)

// splice is a file to rewrite without its deleted rows, and the winners to put among the others, in key order.
type splice struct {
	file    *file
	winners []*change
}

// targetFor is the size at which to end a file when size bytes are rewritten. They are split only once they are well
// past the target, so that a few new rows, or a little less compression, don't split off a tiny file.
func targetFor(size, target int64) int64 {
	if size < target*3/2 {
		return target * 2
	}
	return target
}

func (m *merger) splice(ctx context.Context, s splice) ([]table.DataFile, error) {
	o := m.output()
	o.TargetSize = targetFor(s.file.Size, o.TargetSize)
	return m.Write(ctx, o, func(sink *datafile.Sink) error {
		sp := &splicer{winners: s.winners, gone: s.file.gone.Iterator(), reader: m.columns.NewReader(), out: newOutput(m.typ, sink)}
		defer sp.out.stop()
		sp.passGone()
		if rows, known := s.file.Stats.Rows(); !known || int64(s.file.gone.GetCardinality()) < rows {
			for rows, err := range datafile.NewReader(m.Table.Data, m.typ, m.meta.Mapping).Fetching(m.Pool.SortBytes).Batches(ctx, s.file.everyRow()) {
				if err == nil {
					err = sp.copy(rows)
				}
				if err != nil {
					return err
				}
			}
		}
		for _, c := range sp.winners {
			if err := sp.out.add(c.row()); err != nil {
				return err
			}
		}
		return sp.out.finish()
	})
}

// splicer copies one file's rows.
type splicer struct {
	// winners are those yet to be placed.
	winners []*change
	// position is that of the next row, and nextGone that of the next row to leave out.
	position, nextGone uint64
	gone               roaring64.IntPeekable64
	reader             *order.Reader
	key                []byte
	out                *output
}

func (s *splicer) passGone() {
	if s.nextGone = math.MaxUint64; s.gone.HasNext() {
		s.nextGone = s.gone.Next()
	}
}

func (s *splicer) copy(rows *column.Batch) error {
	s.reader.Start(rows.Root.Children)
	// The rows from this index on stay, and are yet to be copied.
	cursor, from := rows.Cursor(), 0
	copyUpTo := func(row int) {
		if from < row {
			cursor.CopyTo(s.out.rows, from, row)
		}
		from = row
	}
	for row := range rows.Rows {
		if len(s.winners) > 0 {
			s.key, _ = s.reader.AppendKey(s.key[:0], row) // A row with no key stays wherever it is.
		}
		for ; len(s.winners) > 0 && bytes.Compare(s.winners[0].Key, s.key) <= 0; s.winners = s.winners[1:] {
			copyUpTo(row)
			if err := s.out.add(s.winners[0].row()); err != nil {
				return err
			}
		}
		if s.position++; s.position-1 == s.nextGone {
			copyUpTo(row)
			from = row + 1
			s.passGone()
		}
	}
	copyUpTo(rows.Rows)
	return s.out.flush()
}
