// Package compact joins a table's small data files. Its commits change no row, so streaming readers pass over them.
package compact

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/schema"
)

// mostSetbacks is how many times in a row Run starts again because another writer got in its way.
const mostSetbacks = 5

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
func Run(ctx context.Context, t *table.Table, o options.Options, dryRun bool) (Result, error) {
	c := compactor{table: t, options: o, dryRun: dryRun, unreadable: map[string]bool{}}
	for setbacks := 0; ; {
		more, err := c.round(ctx)
		switch {
		case overtaken(err) && setbacks < mostSetbacks:
			setbacks++
		case err != nil:
			return c.result, err
		case more:
			setbacks = 0
		default:
			return c.result, c.skipped()
		}
	}
}

// Tidy is what a running worker calls now and then. It joins files only with enough others of their
// own size, so that a row is rewritten a few times at most, and leaves alone a table that it can't rewrite.
func Tidy(ctx context.Context, t *table.Table, o options.Options) error {
	c := compactor{table: t, options: o, tiered: true, unreadable: map[string]bool{}}
	for {
		more, err := c.round(ctx)
		var refusal delta.Refusal
		switch {
		case overtaken(err), errors.As(err, &refusal):
			return nil
		case err != nil:
			return err
		case !more:
			return c.skipped()
		}
	}
}

func overtaken(err error) bool {
	var conflict *table.Conflict
	return errors.As(err, &conflict) || err != nil && delta.Moved(err)
}

type compactor struct {
	table          *table.Table
	options        options.Options
	tiered, dryRun bool
	result         Result
	// unreadable files, by path, are left as they are, so that one does not hold up the rest.
	unreadable map[string]bool
	firstFault error
}

func (c *compactor) skipped() error {
	if c.firstFault == nil {
		return nil
	}
	return fmt.Errorf("%d data files could not be read, and were left as they are; the first: %w", len(c.unreadable), c.firstFault)
}

// round makes at most one commit, and reports whether another is worth trying.
func (c *compactor) round(ctx context.Context) (more bool, err error) {
	batch, err := c.table.Begin(ctx)
	if err != nil {
		return false, err
	}
	head := batch.Head
	if c.result.TableVersion = head.Version; head.Schema == "" {
		return false, nil
	}
	t, err := rewritable(head)
	if err != nil {
		return false, err
	}
	bins, more, err := c.plan(ctx, head, t)
	if err != nil {
		return false, err
	}
	if c.dryRun {
		for _, b := range bins {
			c.count(b.files, make([]table.DataFile, 1))
		}
		return false, nil
	}
	change := table.Change{Operation: "OPTIMIZE", Rearrange: true, Schema: unchangedSince(t), SchemaVersion: -1, PartitionBy: head.PartitionBy}
	joiner := c.newJoiner(batch, t)
	for _, b := range bins {
		added, err := joiner.join(ctx, b)
		var unreadable *unreadableError
		if errors.As(err, &unreadable) && ctx.Err() == nil {
			if c.unreadable[unreadable.path], more = true, true; c.firstFault == nil {
				c.firstFault = err
			}
			if len(c.unreadable) < mostUnreadable {
				continue
			}
		}
		if err != nil {
			return false, err
		}
		change.Remove, change.Add = append(change.Remove, b.files...), append(change.Add, added...)
	}
	if len(change.Remove) == 0 {
		return more, nil
	}
	committed, err := batch.Commit(ctx, change)
	if err != nil {
		return false, err
	}
	if committed.Conflict != nil {
		return false, committed.Conflict
	}
	c.count(change.Remove, change.Add)
	c.result.TableVersion = committed.Version
	return more, nil
}

func (c *compactor) count(removed []delta.Add, added []table.DataFile) {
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
	if err := head.CheckRewrite(false); err != nil {
		return schema.Type{}, err
	}
	t, err := schema.ParseJSON(head.Schema)
	if err != nil {
		return t, err
	}
	for _, name := range head.PartitionBy {
		if at := t.Index(name); at >= 0 {
			t.Fields = slices.Delete(t.Fields, at, at+1)
		}
	}
	return t, datafile.CheckRewrite(t)
}

// unchangedSince refuses a head on which a column has gone or has another type: a retype passes
// over files that have no values in the column, and the joined file would have it under the old type.
func unchangedSince(written schema.Type) func(string) (string, error) {
	return func(headSchema string) (string, error) {
		t, err := schema.ParseJSON(headSchema)
		if err == nil && !extends(t, written) {
			err = errors.New("the table's columns have changed")
		}
		return headSchema, err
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
