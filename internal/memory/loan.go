package memory

import (
	"context"
	"runtime"
)

// recordCopies is how many times over a record is in memory at once: as read, in its columns, compressed, and on its way up.
const recordCopies = 4

// Loan is what one decoder has borrowed for records that are larger than Pool.RecordBytes. The zero value has nothing.
//
// A reader learns a record's size only by reading on, so it asks for more as it goes. If it waited for memory
// while it held some, two readers could wait for each other for ever. So if LargeRecords has too little free, the decoder
// waits for Pool.turn, a lock. Whoever has that lock may use any amount of memory without asking again.
type Loan struct {
	bytes   int64
	HasTurn bool
}

// Borrow returns when the loan covers a record of some size, or when the context ends.
func (p *Pool) Borrow(ctx context.Context, l *Loan, recordBytes int64) {
	switch need := recordCopies*(recordBytes-p.RecordBytes) - l.bytes; {
	case need <= 0 || l.HasTurn:
	case p.LargeRecords.TryAcquire(need):
		l.bytes += need
	default:
		l.HasTurn = p.turn.Acquire(ctx, 1) == nil
	}
}

// Repay ends a loan, once its buffers have been let go.
func (p *Pool) Repay(l *Loan) {
	if l.HasTurn {
		// Left to itself, the collector would find this record's memory only after the next had taken its own.
		runtime.GC()
		p.turn.Release(1)
	}
	if l.bytes > 0 {
		p.LargeRecords.Release(l.bytes)
	}
	*l = Loan{}
}
