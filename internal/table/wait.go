package table

import (
	"context"
	"crypto/rand"
	"time"
)

const (
	holdPoll = 500 * time.Millisecond
	// maxHoldWait bounds the wait for holds that are renewed without end, or set by a clock that is far ahead.
	maxHoldWait = 15 * time.Minute
	// maxAttempt keeps one slow attempt from causing a long back-off.
	maxAttempt = 500 * time.Millisecond
)

// waitOutHold is rule 11. It polls until no other transaction's hold is in force, or for maxHoldWait, and returns the last head read.
func (c *commit) waitOutHold(ctx context.Context, head *Head) (*Head, error) {
	for range maxHoldWait / holdPoll {
		hold := head.Manifest.Hold
		if hold == nil || hold.Transaction == c.holder || time.Now().After(hold.Until) || c.landedIn(head) {
			return head, nil
		}
		var err error
		if head, err = c.table.headAfter(ctx, holdPoll); err != nil {
			return nil, err
		}
	}
	return head, nil
}

// backOffLimits[n-1] is the longest wait after the nth lost race, as a multiple of the time that the attempt took.
// It rises, to spread the writers out, and then falls, so that whoever has lost most often has the best chance.
// It ends at 1, not 0: with no random wait, a writer in step with the winners could lose for ever.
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

// hold makes the pipeline's other transactions wait to commit until this one commits or calls release, or d has passed.
// It may be called again, to extend the hold.
func (tx *Transaction) hold(ctx context.Context, d time.Duration) error {
	tx.held = true
	head, err := tx.Head.table.Head(ctx)
	if err != nil {
		return err
	}
	return tx.commitHold(ctx, head, editManifest("HOLD", func(m *Manifest) error {
		m.Hold = &Hold{Transaction: tx.id, Until: m.Time.Add(d)}
		return nil
	}))
}

// release ends the transaction's hold, if it still has one. If that fails, the hold runs out.
func (tx *Transaction) release(ctx context.Context) {
	if tx == nil || !tx.held {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shortestHold)
	defer cancel()
	if head, err := tx.Head.table.Head(ctx); err == nil && head.Manifest.Hold != nil && head.Manifest.Hold.Transaction == tx.id {
		_ = tx.commitHold(ctx, head, Amend{Operation: "RELEASE"}) // Every commit ends a hold.
	}
}

// commitHold commits a HOLD or RELEASE in a separate transaction, since tx may commit only once.
func (tx *Transaction) commitHold(ctx context.Context, head *Head, change Change) error {
	own := head.begin()
	own.holder = tx.id
	_, err := own.Commit(ctx, change)
	return err
}
