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
			err = tx.hold(ctx, hold)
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

// logRedo is quiet about the odd conflict, which writers that share a table expect.
func (t *Table) logRedo(ctx context.Context, conflicts int, why error) {
	level := slog.LevelDebug
	if conflicts%conflictsPerWarning == 0 {
		level = slog.LevelWarn
	}
	t.Logger.Log(ctx, level, "Another commit got in the way of some work, which starts again.", "times", conflicts, "conflict", why.Error())
}
