package table

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/silt/silt/state"
)

const (
	holdPoll = 500 * time.Millisecond
	// maxHoldWait bounds the wait for holds that are renewed without end, or set by a clock that is far ahead.
	maxHoldWait = 15 * time.Minute
	// maxAttempt keeps one slow attempt from causing a long back-off.
	maxAttempt = 500 * time.Millisecond
)

// Hold makes the pipeline's other batches wait with their commits until this
// one commits or releases them, or the time is up. It may be called again, to extend it.
func (b *Batch) Hold(ctx context.Context, d time.Duration) error {
	b.held = true
	return b.setHold(ctx, "HOLD", func(m *state.Manifest) { m.Hold = &state.Hold{Batch: b.id, Until: m.Time.Add(d)} })
}

// Release ends the batch's hold, if it still has one.
func (b *Batch) Release(ctx context.Context) error {
	if !b.held {
		return nil
	}
	return b.setHold(ctx, "RELEASE", nil)
}

func (b *Batch) setHold(ctx context.Context, operation string, edit func(*state.Manifest)) error {
	head, err := b.Head.table.Head(ctx)
	if err != nil || edit == nil && (head.Manifest.Hold == nil || head.Manifest.Hold.Batch != b.id) {
		return err
	}
	own := head.begin()
	own.holder = b.id
	_, err = own.amendManifest(ctx, operation, edit)
	return err
}

// waitOutHold is rule 11. It returns a head that no other batch holds, unless it has waited too long for one.
func (c *commit) waitOutHold(ctx context.Context, head *Head) (*Head, error) {
	for range maxHoldWait / holdPoll {
		hold := head.Manifest.Hold
		if hold == nil || hold.Batch == c.holder || time.Now().After(hold.Until) || slices.Contains(head.Manifest.Batches, c.id) {
			return head, nil
		}
		var err error
		if head, err = c.table.headAfter(ctx, holdPoll); err != nil {
			return nil, err
		}
	}
	return head, nil
}

// backOffLimits is the longest wait after each lost race in turn, in lengths of an attempt. It rises to
// thin out a crowd, and then falls, so that whoever has lost longest has the best chance. It stays above
// zero, or a writer whose attempts keep step with the winners' would lose for ever.
var backOffLimits = [...]int{0, 4, 16, 32, 32, 16, 4, 1}

func (c *commit) backOff(ctx context.Context, head *Head, lost int, attempt time.Duration) (*Head, error) {
	limit := time.Duration(backOffLimits[min(lost, len(backOffLimits))-1]) * min(attempt, maxAttempt)
	if limit == 0 {
		return head, nil
	}
	var share [1]byte
	rand.Read(share[:])
	return c.table.headAfter(ctx, limit*time.Duration(share[0])/256)
}

func (t *Table) headAfter(ctx context.Context, d time.Duration) (*Head, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(d):
		return t.Head(ctx)
	}
}
