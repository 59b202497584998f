package table

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

// Other writers get in a transaction's way at two levels, and this file has the limits for both:
//
//   - One takes the version that the commit wanted. The change is still good, so Transaction.Commit tries the next version.
//   - One changes something that the work relied on. That is a Conflict, so Transact has the work done again.
const (
	// maxLostRaces bounds the first. It is far more than a crowd of workers costs any one of them.
	maxLostRaces = 1000
	// maxConflicts bounds the second, and every conflictsPerWarning of them are warned of.
	maxConflicts, conflictsPerWarning = 20, 10
	// maxSetbacks bounds, at each level, the tries that fail though no other writer has won.
	maxSetbacks = 3

	// conflictsBeforeHold is how often work is overtaken before it asks the others to wait (rule 11).
	conflictsBeforeHold = 2
	// A hold lasts twice as long as the last try took, within these bounds. A process that is killed keeps the others waiting no longer.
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
	// RedoHolding also has the pipeline's other transactions wait, once the work has been overtaken a few times.
	RedoHolding
	// CatchUp is RedoHolding for work that reads a fresh head itself. If it has only missed other commits,
	// it gets the same transaction again, and may keep the data files that it has written.
	CatchUp
)

// Transact calls work, which commits at most once, with a transaction from a fresh head. Work passes on
// the error of its commit, and is called again if that is a conflict. Transact refuses a table that Silt must not write to.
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
			err = tx.hold(ctx, hold)
		}
		if err == nil {
			err = work(tx)
		}
		conflict := ConflictOf(err)
		if conflict != nil && how == Drop {
			return nil
		} else if conflict == nil {
			// A file may vanish from under a head that has grown old, but one that keeps doing so is lost.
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

// logRedo is quiet about the odd conflict, which writers that share a table expect.
func (t *Table) logRedo(ctx context.Context, conflicts int, why error) {
	level := slog.LevelDebug
	if conflicts%conflictsPerWarning == 0 {
		level = slog.LevelWarn
	}
	t.Logger.Log(ctx, level, "Another commit got in the way of a batch, which starts again.", "times", conflicts, "conflict", why.Error())
}
