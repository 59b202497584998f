package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
)

// Head is one version of the table with the ledger that is true of it. It never changes.
type Head struct {
	// Version is -1 if the table does not exist.
	Version int64
	// Schema is empty until the table has columns.
	Schema      string
	PartitionBy []string
	// ClusterBy are the dotted paths of the columns that must have statistics.
	ClusterBy  []string
	Properties map[string]string
	// Started reports whether the pipeline has ever committed. If not, Manifest is an empty one.
	Started  bool
	Manifest state.Manifest

	table    *Table
	snapshot *delta.Snapshot
}

// Head reads the table's newest version.
func (t *Table) Head(ctx context.Context) (*Head, error) {
	var suspect *delta.Snapshot
	for {
		s, err := t.pinnedSnapshot(ctx)
		if err != nil {
			return nil, err
		}
		h, err := t.headOf(ctx, s)
		// Rule 9 holds only of a fresh head: while this one was read, others may have committed and cleaned up.
		_, lost := errors.AsType[lostState](err)
		if app := appPrefix + t.Pipeline; !lost || suspect != nil && suspect.Txns[app] == s.Txns[app] {
			return h, err
		}
		suspect = s
	}
}

func (t *Table) headOf(ctx context.Context, s *delta.Snapshot) (*Head, error) {
	h := &Head{Version: s.Version, PartitionBy: s.Metadata.PartitionColumns, Properties: s.Metadata.Configuration, table: t, snapshot: s}
	h.ClusterBy = s.ClusterBy()
	if s.Metadata.SchemaString != delta.EmptySchema {
		h.Schema = s.Metadata.SchemaString
	}
	txn, started := s.Txns[appPrefix+t.Pipeline]
	if !started {
		h.Manifest.SchemaVersion = -1
		if err := t.checkNeverCommitted(ctx, s); err != nil {
			return nil, err
		}
		return h, nil
	}
	m, err := t.readManifest(ctx, state.ID(txn.Version))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, t.stateMissing(s, err)
	} else if err != nil {
		return nil, err
	}
	if err := t.checkSameTable(m.TableID, s); err != nil {
		return nil, err
	}
	h.Started, h.Manifest = true, m
	return h, nil
}

func (t *Table) readManifest(ctx context.Context, id state.ID) (state.Manifest, error) {
	if last := t.manifest.Load(); last != nil && last.ID == id {
		return *last, nil
	}
	m, err := t.ledger.ReadManifest(ctx, id)
	if err == nil {
		t.manifest.Store(&m)
		t.ledger.Retain(m)
	}
	return m, err
}

// Lookup returns the ledger's entry for each URL that has one.
func (h *Head) Lookup(ctx context.Context, urls []string) (map[string]state.Entry, error) {
	found, err := h.table.ledger.Lookup(ctx, h.Manifest.Runs, urls)
	return found, h.explain(ctx, err)
}

// Scan yields, in URL order, the ledger's entries that have the prefix and come after the given URL.
func (h *Head) Scan(ctx context.Context, prefix, after string) iter.Seq2[state.Entry, error] {
	return func(yield func(state.Entry, error) bool) {
		for e, err := range h.table.ledger.Scan(ctx, h.Manifest.Runs, prefix, after) {
			if !yield(e, h.explain(ctx, err)) {
				return
			}
		}
	}
}

// Join returns a function that gives the entry, or the zero one, for each URL of a sorted listing in turn.
func (h *Head) Join() func(ctx context.Context, url string) (state.Entry, error) {
	join := h.table.ledger.Join(h.Manifest.Runs)
	return func(ctx context.Context, url string) (state.Entry, error) {
		e, err := join.Find(ctx, url)
		return e, h.explain(ctx, err)
	}
}

// explain tells a run that is lost from one that was merged and cleaned up since this head was read.
func (h *Head) explain(ctx context.Context, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	fresh, headErr := h.table.Head(ctx)
	if headErr != nil {
		return headErr
	}
	if len(state.Without(h.Manifest.Runs, fresh.Manifest.Runs)) == 0 {
		return h.table.stateMissing(fresh.snapshot, err)
	}
	return fmt.Errorf("the ledger was reorganised while it was being read; try again: %w", err)
}

// Pipelines are all that have loaded the table.
func (h *Head) Pipelines() []Pipeline { return pipelinesOf(h.snapshot) }

// Files yields the table's live data files.
func (h *Head) Files(ctx context.Context) iter.Seq2[delta.Add, error] { return h.snapshot.Files(ctx) }

// CheckRewrite refuses, by the name of the feature, a table whose files Silt may not replace.
func (h *Head) CheckRewrite(dataChange bool) error {
	if err := h.snapshot.CheckWrite(); err != nil {
		return err
	}
	return h.snapshot.CheckRemove(dataChange)
}
