package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
)

// ConflictKind says what a batch relied on that is no longer so.
type ConflictKind string

// The kinds of conflict.
const (
	// Taken: another batch has recorded one of its source files.
	Taken ConflictKind = "taken"
	// SchemaChanged: its data files no longer suit the table.
	SchemaChanged ConflictKind = "schema changed"
	// Removed: a data file that it removes has gone, or has had rows deleted.
	Removed ConflictKind = "removed"
	// Uncovered: there is a live data file that it has not seen.
	Uncovered ConflictKind = "uncovered"
	// TooOld: clean-up may have deleted its files.
	TooOld ConflictKind = "too old"
)

// Conflict is why a batch can't commit. It is no fault: the work is to be done again on a newer head.
type Conflict struct {
	Kind   ConflictKind
	Detail string
}

func (c *Conflict) Error() string { return c.Detail }

// errLanded ends a commit that finds an earlier attempt of its own in the table.
var errLanded = errors.New("the batch is already in the table")

// check returns nil if the batch may commit on a head, and otherwise a *Conflict, errLanded or a failure.
func (c *commit) check(ctx context.Context, head *Head) error {
	if slices.Contains(head.Manifest.Batches, c.id) {
		return errLanded
	}
	err := c.checkTable(head)
	if err == nil {
		err = c.checkFloor(head)
	}
	if err == nil {
		err = c.checkEntries(ctx, head)
	}
	if err == nil {
		err = c.checkAge(head)
	}
	if err == nil {
		err = c.checkLayout(head)
	}
	if err == nil {
		err = c.checkColumns(head)
	}
	if err == nil {
		err = c.checkFiles(ctx, head)
	}
	if err == nil {
		c.cleared = head
	}
	return err
}

func (c *commit) checkTable(head *Head) error {
	if id := c.Head.snapshot.Metadata.ID; id != "" && id != head.snapshot.Metadata.ID || c.Head.Started && !head.Started {
		return c.table.deleted()
	}
	return nil
}

// checkFloor is rule 8.
func (c *commit) checkFloor(head *Head) error {
	if c.seq() < head.Manifest.Floor {
		return &Conflict{TooOld, "the batch began before the last clean-up"}
	}
	return nil
}

// checkAge is rule 10. Its lower bound keeps a table with next to no retention writable.
func (c *commit) checkAge(head *Head) error {
	limit := max(head.snapshot.Metadata.FileRetention()/2, 5*time.Minute)
	if first := c.firstFile.Load(); first != nil && wallTimeSince(*first) > limit {
		return &Conflict{TooOld, fmt.Sprintf("the batch's files are older than %v, so a VACUUM may take them; raise delta.deletedFileRetentionDuration if this repeats", limit)}
	}
	return nil
}

// wallTimeSince also counts the time for which the machine was suspended.
func wallTimeSince(t time.Time) time.Duration { return time.Since(t.Round(0)) }

// checkEntries looks for the batch's URLs in the runs that are new since the last check.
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
	// A new run may be a merge, so an entry in it may be one that the batch started from.
	lookup := c.Lookup
	if len(c.staged.runs) > 0 {
		lookup = c.Head.Lookup // There are too many to remember.
	}
	previous, err := lookup(ctx, urls)
	if err != nil {
		return err
	}
	var conflict error
	for _, url := range urls {
		if found[url].Batch == c.id {
			return errLanded
		}
		if before, ok := previous[url]; conflict == nil && (!ok || found[url].Seq > before.Seq) {
			conflict = &Conflict{Taken, "another batch has recorded " + url}
		}
	}
	return conflict
}

// checkLayout confirms that the data files are still laid out and rescued as the table wants them.
func (c *commit) checkLayout(head *Head) error {
	written := c.Head.PartitionBy
	if c.Schema != nil {
		written = c.PartitionBy
	}
	switch mends := head.Manifest.Mends; {
	case len(c.Add) == 0:
		return nil
	case head.Schema != "" && !slices.Equal(written, head.PartitionBy):
		if c.Head.Schema != "" && slices.Equal(c.Head.PartitionBy, head.PartitionBy) {
			return stop("the table is partitioned by %q, and these files by %q", head.PartitionBy, written)
		}
		return &Conflict{SchemaChanged, "the table's partitioning has changed"}
	case c.Head.snapshot.Metadata.MappingMode() != head.snapshot.Metadata.MappingMode():
		return &Conflict{SchemaChanged, "the table's column mapping has changed"}
	case len(mends) > 0 && mends[len(mends)-1].Seq > c.seq():
		return &Conflict{SchemaChanged, "a retype has changed where values belong"}
	}
	return nil
}

// checkColumns is rule 12. The batch's schema would bring the column back, and in a table with
// column mapping its values would go where no reader looks, or under another name.
func (c *commit) checkColumns(head *Head) error {
	if c.Schema == nil && len(c.Add) == 0 {
		return nil
	}
	if column := head.snapshot.DroppedSince(c.Head.snapshot); column != "" {
		return &Conflict{SchemaChanged, "column " + column + " has been dropped or renamed"}
	}
	return nil
}

// schemaOn is rule 6. It returns the schema to commit on a head, or "" to keep it.
func (c *commit) schemaOn(head *Head) (string, error) {
	if c.Schema == nil {
		return "", nil
	}
	schema, err := c.Schema(head.Schema)
	if err != nil && head.Schema != c.Head.Schema {
		return "", &Conflict{SchemaChanged, err.Error()}
	}
	// On the batch's own head, starting again would only repeat the error.
	return schema, err
}

// checkFiles is rule 5.
func (c *commit) checkFiles(ctx context.Context, head *Head) error {
	if len(c.Remove) == 0 && !c.CoverAll {
		return nil
	}
	// covered tells for each file that the batch has seen whether it removes it.
	covered := make(map[string]bool, len(c.Kept)+len(c.Remove))
	for _, a := range c.Kept {
		covered[a.ID()] = false
	}
	for _, a := range c.Remove {
		covered[a.ID()] = true
	}
	removed := &Conflict{Removed, "another writer has replaced a data file that the batch removes"}
	uncovered := func(a delta.Add) error {
		if _, ok := covered[a.ID()]; c.CoverAll && !ok {
			return &Conflict{Uncovered, "the data file " + a.Path + " is newer than the batch"}
		}
		return nil
	}
	// After a lost race, the commits that won are enough to look at.
	if recent, ok := head.snapshot.Since(c.cleared.Version); ok && c.tried {
		for _, f := range recent {
			if f.Remove != nil && covered[f.ID()] {
				return removed
			}
			if f.Add != nil && uncovered(*f.Add) != nil {
				return uncovered(*f.Add)
			}
		}
		return nil
	}
	live := 0
	for a, err := range head.Files(ctx) {
		if err == nil {
			err = uncovered(a)
		}
		if err != nil {
			return err
		}
		if covered[a.ID()] {
			live++
		}
	}
	if live < len(c.Remove) {
		return removed
	}
	return nil
}
