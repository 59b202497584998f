package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/silt/silt/internal/refusal"
)

// This file is rule 9: where the table and the state disagree, stop. To guess
// that nothing has been loaded would load everything a second time.

// lostState is a disagreement between a head and the pipeline's state.
type lostState struct{ error }

func (l lostState) Unwrap() error { return l.error }

func (t *Table) rebuildAdvice(h *Head) string {
	if h.KeyedBy != "" {
		return fmt.Sprintf("apply the source's files again as a new pipeline, which does a keyed table no harm if its deletes are still among them: "+
			"add --pipeline %.60s-new --allow-existing-table to the load that made the table, with all its options", t.Pipeline)
	}
	return fmt.Sprintf("rebuild the ledger from the table's rows as a new pipeline, and from then on load with --pipeline %[1]s: "+
		"silt adopt SOURCE TABLE --pipeline %[1]s --path-column _source_file", fmt.Sprintf("%.60s-new", t.Pipeline))
}

func (t *Table) stateMissing(h *Head, cause error) error {
	advice := "Restore it, correct --checkpoint-location"
	for _, p := range h.Pipelines {
		if p.Name == t.Pipeline && p.StateLocation != t.StateLocation && p.StateLocation != "" {
			advice = fmt.Sprintf("It was last kept in %s: give that as --checkpoint-location (in a pipelines file, in the entry itself, and without the folders that captures name)", p.StateLocation)
		}
	}
	return lostState{refusal.Errorf("the state of pipeline %q is missing from %s (%v), so Silt can't tell which files are in the table. %s, or %s",
		t.Pipeline, t.State.URL(""), cause, advice, t.rebuildAdvice(h))}
}

func (t *Table) checkSameTable(id string, h *Head) error {
	if id == h.ID {
		return nil
	}
	return lostState{refusal.Errorf("the state in %s belongs to another table (id %s) than the one now at %s: the table was deleted or recreated, or the location is wrong. "+
		"To load every file into this table, use a new --checkpoint-location or --pipeline, or delete that state if its table is gone for good. If it already has their rows, use 'silt adopt' with a new one",
		t.State.URL(""), id, t.Data.URL(""))}
}

// Pin makes every later Head fail once the table that an earlier one saw is gone. A process that
// keeps running needs it: its state goes with the table, so it would take a deleted table for a new one.
func (t *Table) Pin() { t.pinned.CompareAndSwap(nil, new("")) }

func (t *Table) pinnedSnapshot(ctx context.Context) (Snapshot, error) {
	// Load pinned before the snapshot. Another goroutine may pin a table created after it, which would then look deleted.
	pinned := t.pinned.Load()
	s, err := t.Log.Snapshot(ctx)
	switch {
	case err != nil || pinned == nil || *pinned == s.Metadata().ID:
	case *pinned == "":
		t.pinned.Store(new(s.Metadata().ID))
	default:
		return nil, t.deleted()
	}
	return s, err
}

// ErrDeleted reports that the table is no longer the one that this process has been loading.
var ErrDeleted = refusal.Errorf("was deleted or recreated while Silt was running")

func (t *Table) deleted() error {
	return fmt.Errorf("the table %s %w. Nothing more was committed. "+
		"Restore the table, or start Silt again to fill a new one from the files that the source has now", t.Data.URL(""), ErrDeleted)
}

// checkNeverCommitted confirms that a pipeline of which the table has no record has never committed. A manifest of seq 0
// proves nothing, since it is written before the first commit. One of seq 1 or more shows that a commit landed.
func (t *Table) checkNeverCommitted(ctx context.Context, h *Head) error {
	for o, err := range t.listManifests(ctx, 1) {
		if err != nil {
			return err
		}
		m, err := t.readManifest(ctx, o.manifest)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if err := t.checkSameTable(m.TableID, h); err != nil {
			return err
		}
		return lostState{refusal.Errorf("the table has no txn marker for pipeline %q, although the state in %s shows that files were loaded. Either that state is another "+
			"pipeline's, or the marker expired (delta.setTransactionRetentionDuration) and another engine dropped it. If it expired, %s",
			t.Pipeline, t.State.URL(""), t.rebuildAdvice(h))}
	}
	return nil
}

// checkNoForeignRows refuses a table that has data files but no Silt pipeline, unless AllowExistingTable is set.
func (t *Table) checkNoForeignRows(ctx context.Context, h *Head) error {
	if t.AllowExistingTable || len(h.Pipelines) > 0 {
		return nil
	}
	for _, err := range h.Files(ctx) {
		if err != nil {
			return err
		}
		return refusal.Errorf("the table %s already has rows that Silt did not load, so loading could repeat them. "+
			"To take over from another loader, run 'silt adopt'. To add to the table anyway, pass --allow-existing-table", t.Data.URL(""))
	}
	return nil
}
