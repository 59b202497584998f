// Package compact joins a table's small data files. Its commits change no row, so streaming readers pass over them.
package compact

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/keyed"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/schema"
)

// Result counts the files that were joined, or would be.
type Result struct {
	FilesRemoved int   `json:"files_removed"`
	FilesAdded   int   `json:"files_added"`
	BytesRemoved int64 `json:"bytes_removed"`
	// BytesAdded is zero in a dry run.
	BytesAdded   int64 `json:"bytes_added"`
	TableVersion int64 `json:"table_version"`
}

// Run joins all the small files that it can. The result counts what was committed, also with an error.
func Run(ctx context.Context, r rewrite.Rewriter) (Result, error) {
	c := compactor{Rewriter: r, unreadable: map[string]bool{}, sorted: map[string]bool{}}
	err := c.run(ctx, table.Redo)
	return c.result, err
}

// Tidy is what a running worker calls now and then. It joins files only with enough others of their
// own size, so that a row is rewritten a few times at most, and leaves alone a table that it can't rewrite.
func Tidy(ctx context.Context, r rewrite.Rewriter) error {
	c := compactor{Rewriter: r, tiered: true, unreadable: map[string]bool{}, sorted: map[string]bool{}}
	err := c.run(ctx, table.Drop)
	if _, unreadable := errors.AsType[*rewrite.UnreadableError](err); !unreadable && (table.CleanedUp(err) || refusal.Is(err)) {
		return nil
	}
	return err
}

type compactor struct {
	rewrite.Rewriter
	tiered bool
	result Result
	// unreadable files, by key, are left as they are, so that one does not hold up the rest.
	unreadable map[string]bool
	firstFault error
	// sorting is nil unless the table is keyed. sorted has the keys of the files that this run has sorted, which it does only once.
	sorting *sorting
	sorted  map[string]bool
}

func (c *compactor) run(ctx context.Context, how table.OnConflict) error {
	if c.Options.Keyed.On() && !c.DryRun {
		how = table.RedoHolding // On a busy table, some merge touches the files during every try.
	}
	for more := true; more; {
		err := c.Table.Transact(ctx, how, func(tx *table.Transaction) (err error) {
			if more, err = c.round(ctx, tx); how == table.Drop && table.ConflictOf(err) != nil {
				c.firstFault = nil // The next Tidy tells of it.
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if c.firstFault == nil {
		return nil
	}
	return fmt.Errorf("%d data files could not be read, and were left as they are; the first: %w", len(c.unreadable), c.firstFault)
}

// round makes at most one commit, and reports whether another is worth trying.
func (c *compactor) round(ctx context.Context, tx *table.Transaction) (more bool, err error) {
	head := tx.Head
	if c.result.TableVersion = head.Version; head.Schema == "" {
		return false, nil
	}
	t, err := rewritable(head)
	if err != nil {
		return false, err
	}
	if c.sorting, err = sortingOf(head); err != nil {
		return false, refusal.Of(err)
	}
	bins, more, err := c.plan(ctx, head, t)
	if err != nil {
		return false, err
	}
	if c.DryRun {
		for _, b := range bins {
			c.count(b.files, make([]table.DataFile, max(1, b.bytes/datafile.TargetSize(c.Options))))
		}
		return false, nil
	}

	change, readers := table.Compact{Of: head, Suits: unchangedSince(t)}, c.ReadersToJoin(head, t)
	for _, b := range bins {
		joined, err := c.join(ctx, tx, rewrite.Job{Head: head, Files: b.files, From: t, To: t, JoinWith: readers})
		if fault, ok := errors.AsType[*rewrite.UnreadableError](err); ok && ctx.Err() == nil {
			c.unreadable[fault.Key], c.firstFault, more = true, cmp.Or(c.firstFault, err), true
			if len(c.unreadable) < mostUnreadable {
				continue
			}
			err = errors.New(err.Error()) // So many missing files are no clean-up that Transact could get past.
		}
		if err != nil {
			return false, err
		}
		change.Remove, change.Add = append(change.Remove, b.files...), append(change.Add, joined...)
	}
	if len(change.Remove) == 0 {
		return more, nil
	}
	committed, err := tx.Commit(ctx, change)
	if err != nil {
		return false, err
	}
	c.count(change.Remove, change.Add)
	c.result.TableVersion = committed.Version
	return more, nil
}

func (c *compactor) join(ctx context.Context, tx *table.Transaction, job rewrite.Job) ([]table.DataFile, error) {
	if c.sorting == nil {
		joined, err := c.Rewrite(ctx, tx, job)
		return joined.Added, err
	}
	added, err := keyed.Sort(ctx, c.Rewriter, tx, c.sorting.typ, c.sorting.columns, job.Files)
	for _, f := range added {
		c.sorted[f.Key] = true
	}
	return added, err
}

func (c *compactor) count(removed, added []table.DataFile) {
	c.result.FilesRemoved += len(removed)
	c.result.FilesAdded += len(added)
	for _, f := range removed {
		c.result.BytesRemoved += f.Size
	}
	for _, f := range added {
		c.result.BytesAdded += f.Size
	}
}

// rewritable returns the type of the columns that are in the table's files, unless a rewrite would lose something.
func rewritable(head *table.Head) (schema.Type, error) {
	t, err := rewrite.SchemaOf(head)
	t = t.Only(func(name string) bool {
		return !slices.ContainsFunc(dialect.Of(head.Metadata).LeftOut(head.PartitionBy), func(key string) bool { return strings.EqualFold(key, name) })
	})
	return t, cmp.Or(head.CheckRewrite(false), err, datafile.CheckRewrite(t))
}

// unchangedSince refuses a schema in which a column has gone or has another type: a retype passes
// over files that have no values in the column, and the joined file would have it under the old type.
func unchangedSince(written schema.Type) func(string) error {
	return func(later string) error {
		t, err := schema.ParseJSON(later)
		if err == nil && !extends(t, written) {
			err = errors.New("the table's columns have changed")
		}
		return err
	}
}

// extends reports whether a type differs from an earlier one only by new fields.
func extends(t, earlier schema.Type) bool {
	switch {
	case t.Kind != earlier.Kind:
		return false
	case t.Kind == schema.Struct:
		return !slices.ContainsFunc(earlier.Fields, func(f schema.Field) bool {
			at := t.Index(f.Name)
			return at < 0 || !extends(t.Fields[at].Type, f.Type)
		})
	case t.Kind == schema.Map:
		return extends(*t.Key, *earlier.Key) && extends(*t.Element, *earlier.Element)
	case t.Kind == schema.Array:
		return extends(*t.Element, *earlier.Element)
	}
	return t.Equal(earlier)
}
