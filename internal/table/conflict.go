package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/state"
)

// ConflictKind says what a transaction relied on that is no longer so.
type ConflictKind string

// The kinds of conflict.
const (
	// Taken: another transaction has recorded one of its source files, or has done the same upkeep (a ledger merge, a clean-up).
	Taken ConflictKind = "taken"
	// SchemaChanged: its data files no longer suit the table.
	SchemaChanged ConflictKind = "schema changed"
	// Removed: a data file that it removes has gone, or has had rows deleted.
	Removed ConflictKind = "removed"
	// Outdated: it is a retype or a merge, and the table has a data file, a schema or a delete that it has not seen.
	Outdated ConflictKind = "outdated"
	// SourceChanged: a source file changed as it was being read. The work itself reports this.
	SourceChanged ConflictKind = "source changed"
	// TooOld: clean-up may have deleted its files.
	TooOld ConflictKind = "too old"
)

// Conflict is why a transaction can't commit. It is no fault: the work is to be done again on a newer head.
type Conflict struct {
	Kind   ConflictKind
	Detail string
}

func (c *Conflict) Error() string { return c.Detail }

// ConflictOf returns the conflict in an error, or nil.
func ConflictOf(err error) *Conflict {
	c, _ := errors.AsType[*Conflict](err)
	return c
}

// errLanded ends a commit that finds an earlier attempt of its own in the table.
var errLanded = errors.New("the batch is already in the table")

// check returns nil if the transaction may commit on a head, and otherwise a *Conflict, errLanded or a failure.
func (c *commit) check(ctx context.Context, head *Head) error {
	if c.landedIn(head) {
		return errLanded
	}
	// The order counts: the ledger must be asked whether the change has landed before any later conflict is reported.
	for _, rule := range []func(context.Context, *Head) error{
		c.checkTable, c.checkFloor, c.checkEntries, c.checkAge, c.checkLayout, c.checkColumns, c.checkKeying, c.checkFiles, c.checkUnseenKeys,
	} {
		if err := rule(ctx, head); err != nil {
			return err
		}
	}
	c.cleared = head
	return nil
}

func (c *commit) checkTable(_ context.Context, head *Head) error {
	if id := c.Head.ID; id != "" && id != head.ID || c.Head.Started && !head.Started {
		return c.table.deleted()
	}
	return nil
}

// checkFloor is rule 8.
func (c *commit) checkFloor(_ context.Context, head *Head) error {
	if c.seq() < head.Manifest.Floor {
		return &Conflict{TooOld, "the batch began before the last clean-up"}
	}
	return nil
}

// checkAge is rule 10. The limit is at least 5 minutes, so that a table with almost no retention can still be written.
func (c *commit) checkAge(_ context.Context, head *Head) error {
	limit := max(head.OrphanAge/2, 5*time.Minute)
	if first := c.firstFile.Load(); first != nil && time.Since(first.Round(0)) > limit { // Round(0) counts time spent suspended too.
		return &Conflict{TooOld, fmt.Sprintf("the batch's files are older than %v, so another engine's clean-up may take them; "+
			"if this repeats, load less at once, or on a Delta table raise delta.deletedFileRetentionDuration", limit)}
	}
	return nil
}

// checkEntries looks for the transaction's URLs in the runs that are new since the last check.
func (c *commit) checkEntries(ctx context.Context, head *Head) error {
	const chunk = 5_000
	fresh := state.Without(head.Manifest.Runs, c.cleared.Manifest.Runs)
	if len(fresh) == 0 {
		return nil
	}
	urls := slices.Clip(c.urls)
	for _, run := range c.staged.runs {
		for e, err := range c.table.ledger.Scan(ctx, []state.Run{run}, "", "") {
			if err != nil {
				return err
			}
			if urls = append(urls, e.URL); len(urls) >= chunk {
				if err := c.checkUntaken(ctx, head, fresh, urls); err != nil {
					return err
				}
				urls = nil
			}
		}
	}
	return c.checkUntaken(ctx, head, fresh, urls)
}

func (c *commit) checkUntaken(ctx context.Context, head *Head, fresh []state.Run, urls []string) error {
	found, err := c.table.ledger.Lookup(ctx, fresh, urls)
	if err != nil {
		return head.explain(ctx, err)
	}
	urls = slices.DeleteFunc(slices.Clone(urls), func(url string) bool { _, ok := found[url]; return !ok })
	// A new run may be a merge of old ones. So an entry is a conflict only if it is newer than the one in the transaction's own head.
	lookup := c.Lookup
	if len(c.staged.runs) > 0 {
		lookup = c.Head.Lookup // This one does not cache: staged URLs may be too many to keep in memory.
	}
	previous, err := lookup(ctx, urls)
	if err != nil {
		return err
	}
	var conflict error
	for _, url := range urls {
		if found[url].Transaction == c.id {
			return errLanded
		}
		if before, ok := previous[url]; conflict == nil && (!ok || found[url].Seq > before.Seq) {
			conflict = &Conflict{Taken, "another batch has recorded " + url}
		}
	}
	return conflict
}

// checkLayout confirms that the new data files have the head's partitioning and column mapping,
// that their rows were held to its rules, and that no retype has committed since.
func (c *commit) checkLayout(_ context.Context, head *Head) error {
	written := c.Head.PartitionBy
	if c.Schema != nil {
		written = c.Schema.PartitionBy
	}
	switch retypes := head.Manifest.Retypes; {
	case len(c.Files) == 0:
		return nil
	case head.Schema != "" && !slices.Equal(written, head.PartitionBy):
		if c.Head.Schema != "" && slices.Equal(c.Head.PartitionBy, head.PartitionBy) {
			return refusal.Errorf("the table is partitioned by %q, and these files by %q", head.PartitionBy, written)
		}
		return &Conflict{SchemaChanged, "the table's partitioning has changed"}
	case c.Head.Mapping.On != head.Mapping.On || c.Head.Mapping.ByID != head.Mapping.ByID:
		return &Conflict{SchemaChanged, "the table's column mapping has changed"}
	case !slices.Equal(c.Head.Rules, head.Rules):
		return &Conflict{SchemaChanged, "the table's constraints, generated columns or defaults have changed"}
	case len(retypes) > 0 && retypes[len(retypes)-1].Seq > c.seq():
		return &Conflict{SchemaChanged, "a retype has changed where values belong"}
	}
	return nil
}

// checkColumns is rule 12: no column may have been dropped or renamed since the transaction began. Its schema would bring
// the column back, and under column mapping its values would go where no reader looks, or under another name.
func (c *commit) checkColumns(_ context.Context, head *Head) error {
	if c.Schema == nil && len(c.Files) == 0 {
		return nil
	}
	if column := head.snapshot.DroppedSince(c.Head.snapshot); column != "" {
		return &Conflict{SchemaChanged, "column " + column + " has been dropped or renamed"}
	}
	return nil
}

// schemaOn is rule 6. It returns the schema to commit on a head, or "" to keep the head's.
func (c *commit) schemaOn(head *Head) (schema string, partitionBy []string, err error) {
	if c.Schema == nil {
		return "", nil, nil
	}
	// An error is a conflict only if the table's schema has changed since the transaction began. Otherwise a redo would just repeat it.
	if schema, err = c.Schema.On(head.Schema); err != nil && ConflictOf(err) == nil && head.Schema != c.Head.Schema {
		err = &Conflict{SchemaChanged, err.Error()}
	}
	return schema, c.Schema.PartitionBy, err
}

// checkFiles is rule 5.
func (c *commit) checkFiles(ctx context.Context, head *Head) error {
	if len(c.remove) == 0 && !c.coversAll {
		return nil
	}
	// removes has each file that the change has seen, and tells whether it removes it.
	removes := make(map[string]bool, len(c.kept)+len(c.remove))
	for _, f := range c.kept {
		removes[f.Logged.ID()] = false
	}
	for _, f := range c.remove {
		removes[f.Logged.ID()] = true
	}
	removed := &Conflict{Removed, "another writer has replaced a data file that the batch removes"}
	unseen := func(f DataFile) error {
		if _, seen := removes[f.Logged.ID()]; c.coversAll && !seen {
			return &Conflict{Outdated, "the data file " + f.Key + " is newer than the batch"}
		}
		return nil
	}

	// After a lost race the files were checked up to c.cleared, so only the commits since then need checking.
	if recent, ok := head.snapshot.FileEventsSince(c.cleared.Version); ok && c.tried {
		for _, f := range recent {
			if f.Removed && removes[f.Logged.ID()] {
				return removed
			} else if err := unseen(f.DataFile); !f.Removed && err != nil {
				return err
			}
		}
		return nil
	}
	live := 0
	for f, err := range head.Files(ctx) {
		if err == nil {
			err = unseen(f)
		}
		if err != nil {
			return err
		}
		if removes[f.Logged.ID()] {
			live++
		}
	}
	if live < len(c.remove) {
		return removed
	}
	return nil
}

// UnlessConflict returns any error but a conflict.
func UnlessConflict(err error) error {
	if ConflictOf(err) != nil {
		return nil
	}
	return err
}
