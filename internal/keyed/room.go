package keyed

import (
	"context"

	"github.com/silt/silt/internal/memory"
)

// room is what one merge has of the pool's share for merges. How large its rows are shows only as they are read, so it asks as it goes.
type room struct {
	share memory.Share
	taken int64
}

// cover returns once there is room for changes of some size, and as much again for applying them.
// A few take none, so that one table's backlog does not hold up another's small batch.
func (r *room) cover(ctx context.Context, bytes int64) (err error) {
	const negligibleShare, growth = 64, 4
	need := min(2*bytes, r.share.Size)
	if need <= max(r.taken, r.share.Size/negligibleShare) {
		return nil
	}
	// It gives back what it has before it waits, or two merges could wait for each other.
	r.release()
	need = min(growth*need, r.share.Size)
	if err = r.share.Acquire(ctx, need); err == nil {
		r.taken = need
	}
	return err
}

func (r *room) release() {
	r.share.Release(r.taken)
	r.taken = 0
}
