package batch

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/silt/silt/internal/format"
)

// recordCopies is how many times over a record is in memory at once: as read, in its columns, compressed, and on its way up.
const recordCopies = 4

// largeRecords hands out the memory for records that are too large for a decoder's own share.
//
// A reader learns a record's size only by reading on, so it asks for more as it goes. If it waited for memory
// while it held some, two readers could wait for each other for ever. So one that the pool can't serve at
// once waits for the turn instead, and whoever has the turn takes what it needs without asking again.
type largeRecords struct {
	pool, turn *semaphore.Weighted
}

func newLargeRecords(poolBytes int64) largeRecords {
	return largeRecords{pool: semaphore.NewWeighted(poolBytes), turn: semaphore.NewWeighted(1)}
}

// loan is what a decoder has of that memory. It keeps it to the end of its unit, as its reader keeps its buffers.
type loan struct {
	pooled  int64
	hasTurn bool
}

func (d *decoder) withRoom(ctx context.Context, in format.Input) format.Input {
	in.Room = func(bytes int64) { d.awaitRoom(ctx, bytes) }
	return in
}

// awaitRoom returns when the decoder may hold a record of some size, or when the context ends, which fails its next read.
func (d *decoder) awaitRoom(ctx context.Context, recordBytes int64) {
	need := recordCopies*(recordBytes-d.budget.recordBytes) - d.loan.pooled
	switch {
	case need <= 0 || d.loan.hasTurn:
	case d.large.pool.TryAcquire(need):
		d.loan.pooled += need
	default:
		d.loan.hasTurn = d.large.turn.Acquire(ctx, 1) == nil
	}
}

// shrink lets go of every buffer that a large record has stretched.
func (d *decoder) shrink() error {
	if d.loan == (loan{}) {
		return nil
	}
	if err := d.flush(); err != nil {
		return err
	}
	if d.writer != nil {
		d.writer.Shrink()
	}
	return d.reset()
}

func (d *decoder) repay() {
	if d.loan.hasTurn {
		// Left to itself, the collector would find this record's memory only after the next had taken its own.
		runtime.GC()
		d.large.turn.Release(1)
	}
	if d.loan.pooled > 0 {
		d.large.pool.Release(d.loan.pooled)
	}
	d.loan = loan{}
}
