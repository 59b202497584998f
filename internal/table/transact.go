package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"time"
)

// Other writers get in a transaction's way at two levels, and this file has the limits for both:
//
//   - One takes the version that the commit wanted. The change is still good, so Transaction.Commit tries the next version.
//   - One changes something that the work relied on. That is a Conflict, so Transact has the work done again.
const (
	// maxLostRaces bounds the lost races of one commit. It is far above what even many busy workers cause.
	maxLostRaces = 1000
	// maxConflicts bounds the conflicts of one Transact. A warning is logged after each conflictsPerWarning of them.
	maxConflicts, conflictsPerWarning = 20, 10
	// maxSetbacks bounds, in Commit and in Transact, the tries that fail for another reason, such as a file that clean-up deleted.
	maxSetbacks = 3

	// conflictsBeforeHold is how many conflicts work meets before it takes a hold (rule 11 in commit.go).
	conflictsBeforeHold = 2
	// A hold lasts shortestHold plus twice the last try, up to longestHold. It then expires, even if its process was killed.
	shortestHold, longestHold = 5 * time.Second, 5 * time.Minute
)

// OnConflict says what Transact does about a Conflict.
type OnConflict int

// The ways to meet a conflict.
const (
	// Drop gives the work up, with no error. It suits chores that come round again.
	Drop OnConflict = iota
	// Redo has the work done again, in a new transaction.
	Redo
	// RedoHolding is Redo that takes a hold after conflictsBeforeHold conflicts, so that the pipeline's other commits wait.
	RedoHolding
	// CatchUp is RedoHolding for work that reads a fresh head itself, as a retype does. After an Outdated or Removed
	// conflict it gets the same transaction again, and so may keep the data files that it has written.
	CatchUp
)

// Transact calls work with a transaction from a fresh head. work commits at most once, and must return Commit's error.
// how says what follows a conflict. Except under Drop, work is also redone a few times after a CleanedUp error.
// Transact refuses a table that Silt must not write to.
func (t *Table) Transact(ctx context.Context, how OnConflict, work func(*Transaction) error) (err error) {
	var tx *Transaction
	var hold time.Duration
	defer func() { tx.release(ctx) }()
	for conflicts, setbacks := 0, 0; ; {
		if tx == nil {
			head, err := t.WritableHead(ctx)
			if err != nil {
				return err
			}
			tx = head.begin()
		}
		began := time.Now()
		if err = nil; how >= RedoHolding && conflicts >= conflictsBeforeHold {
			if err = tx.hold(ctx, hold); err == nil && how == RedoHolding {
				tx.Head, err = t.writableOr(ctx, tx.Head) // Taking the hold may have meant waiting for another's commit.
			}
		}
		if err == nil {
			err = work(tx)
		}
		conflict := ConflictOf(err)
		if conflict != nil && how == Drop {
			return nil
		} else if conflict == nil {
			// Success and most errors end here. A missing file gets a few more tries, since clean-up may have overtaken the head.
			if setbacks++; how == Drop || !CleanedUp(err) || setbacks == maxSetbacks {
				return err
			}
		}
		if conflicts++; conflicts == maxConflicts {
			return fmt.Errorf("other writers changed the table %d times while Silt was working on it, the last time thus: %w. "+
				"That work was not committed: pause them, and run the command again", conflicts, err)
		}
		t.logRedo(ctx, conflicts, err)
		hold = min(shortestHold+2*time.Since(began), longestHold)
		if how != CatchUp || conflict != nil && conflict.Kind != Outdated && conflict.Kind != Removed {
			tx.release(ctx)
			tx = nil
		}
	}
}

// writableOr is WritableHead, except that with an error it returns another head.
func (t *Table) writableOr(ctx context.Context, other *Head) (*Head, error) {
	head, err := t.WritableHead(ctx)
	return cmp.Or(head, other), err
}

// logRedo is quiet about the odd conflict, which writers that share a table expect.
func (t *Table) logRedo(ctx context.Context, conflicts int, why error) {
	level := slog.LevelDebug
	if conflicts%conflictsPerWarning == 0 {
		level = slog.LevelWarn
	}
	t.Logger.Log(ctx, level, "Another commit got in the way of some work, which starts again.", "times", conflicts, "conflict", why.Error())
}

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
