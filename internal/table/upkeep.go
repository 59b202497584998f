package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/silt/silt/state"
)

const vacuumInterval = 24 * time.Hour

// Upkeep does whatever is due of the work that keeps a table quick and its state small.
// It is meant to run beside the transactions, and costs one listing when nothing is due.
func (t *Table) Upkeep(ctx context.Context) error {
	head, err := t.Head(ctx)
	if err != nil || !head.Started {
		return err
	}
	if err := head.snapshot.CheckWrite(); err != nil {
		return err
	}
	t.register(ctx, head)
	// One task that fails must not keep the others from running.
	return errors.Join(t.checkpoint(ctx, head), t.refreshTxn(ctx, head), t.mergeRuns(ctx, head), t.vacuumIfDue(ctx, head))
}

// takeOnUpkeep notes the work that this writer's commit on a head has made due.
func (t *Table) takeOnUpkeep(head *Head, entries, deletes []state.Run) {
	if s := head.snapshot; s.CheckpointsOwed(head.Version+1) > s.CheckpointsOwed(head.Version) {
		t.owesCheckpoint.Store(true)
	}
	fills := func(runs, added []state.Run) bool { return state.FillsTier(runs, slices.Concat(runs, added)) }
	if fills(head.Manifest.Runs, entries) || fills(head.Manifest.Keyed.Deletes, deletes) {
		t.owesMerge.Store(true)
	}
}

func (t *Table) checkpoint(ctx context.Context, head *Head) error {
	if !t.owesCheckpoint.Swap(false) || head.snapshot.CheckpointsOwed(head.Version) == 0 {
		return nil
	}
	return head.writeCheckpoint(ctx)
}

const registerWithin, registerPause = 20 * time.Second, time.Minute

// register only warns of a failure. The rows are in the table, and readers take its columns from its own log.
func (t *Table) register(ctx context.Context, head *Head) {
	if t.Register == nil || time.Now().UnixNano() < t.registerAfter.Load() {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, registerWithin)
	defer cancel()
	if err := t.Register(ctx, head.Metadata); err != nil {
		t.registerAfter.Store(time.Now().Add(registerPause).UnixNano())
		t.Logger.Warn("The catalog could not be told of the table or its columns, so a query by name may miss them. "+
			"No row is lost. Silt tries again as it runs, and at its next start.", "error", err)
	}
}

func (h *Head) writeCheckpoint(ctx context.Context) error {
	return h.snapshot.WriteCheckpoint(ctx, h.Manifest.Forgotten)
}

// refreshTxn makes an empty commit for an idle pipeline, so that other engines do not expire its Delta txn action.
func (t *Table) refreshTxn(ctx context.Context, head *Head) error {
	if time.Since(head.Manifest.Time) < head.PipelineRetention/3 {
		return nil
	}
	_, err := head.begin().Commit(ctx, Amend{Operation: "REFRESH TXN"})
	return err
}

func (t *Table) mergeRuns(ctx context.Context, head *Head) error {
	if !t.owesMerge.Swap(false) {
		return nil
	}
	return errors.Join(
		t.mergeList(ctx, head, func(m *Manifest) *[]state.Run { return &m.Runs }),
		t.mergeList(ctx, head, func(m *Manifest) *[]state.Run { return &m.Keyed.Deletes }),
	)
}

// mergeList merges one of a manifest's lists of runs.
func (t *Table) mergeList(ctx context.Context, head *Head, list func(*Manifest) *[]state.Run) error {
	for inputs := state.NextMerge(*list(&head.Manifest)); inputs != nil; inputs = state.NextMerge(*list(&head.Manifest)) {
		tx := head.begin()
		merged, err := t.ledger.Merge(ctx, tx.seq(), inputs)
		if err != nil {
			return head.explain(ctx, err)
		}
		r, err := tx.Commit(ctx, editManifest("MERGE LEDGER", func(m *Manifest) error {
			// Another writer may have merged some of the inputs. Go on if two or more are left: equal entries in two runs are harmless.
			// Stop after a scrub, whose quotes this merge would bring back.
			others := state.Without(*list(m), inputs)
			if len(*list(m))-len(others) < 2 || m.Quotes.Scrubbed > tx.seq() {
				return &Conflict{Taken, "another writer has merged these runs"}
			}
			*list(m) = slices.Concat(others, []state.Run{merged})
			return nil
		}))
		if err != nil {
			return UnlessConflict(err)
		}
		head = r.Head
		t.ledger.Retain(head.Manifest.allRuns())
	}
	return nil
}
