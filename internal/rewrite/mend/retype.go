package mend

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// RetypeRequest says which columns to change or add, and then which to merge.
type RetypeRequest struct {
	Hints   []schema.Hint
	Renames []options.Rename
}

// Retyped is the account of a retype.
type Retyped struct {
	DryRun  bool            `json:"dry_run"`
	Changes []schema.Change `json:"changes"`
	Rewrite
	Moves
	// Left is what is in the rescued data for these columns afterwards.
	Left          []rescue.Finding `json:"still_rescued"`
	TableVersion  int64            `json:"table_version"`
	SchemaVersion int64            `json:"schema_version"`
	// Lookalikes are new columns that got no value, and may be misspellings of the sibling in To.
	Lookalikes []options.Rename `json:"-"`
}

// Rewrite counts the data files that a mend replaces.
type Rewrite struct {
	Files int   `json:"rewritten_files"`
	Bytes int64 `json:"rewritten_bytes"`
	Rows  int64 `json:"rewritten_rows"`
}

// Retype changes the table's schema, and rewrites the files that have a changed column or a value to move into one.
//
// It commits only on a head of which it has seen every live file (rule 5). When workers
// have added files meanwhile, it keeps what it has done and goes through only those.
func Retype(ctx context.Context, c Config, request RetypeRequest) (*Retyped, error) {
	b, err := c.Table.Begin(ctx)
	if err != nil {
		return nil, err
	}
	r := &retype{Config: c, request: request, batch: b}
	result, err := r.run(ctx)
	if err != nil {
		release(ctx, r.batch)
		return nil, err
	}
	if !c.DryRun {
		// Rule 6. If this is cut short, the next batch to be loaded records the same.
		if result.SchemaVersion, err = r.current.record(ctx, result.TableVersion); err != nil {
			return nil, fmt.Errorf("the table is mended, but the schema store was not told, which the next load will do: %w", err)
		}
	}
	return result, nil
}

// retype is the work done so far.
type retype struct {
	Config
	request RetypeRequest
	batch   *table.Batch
	current *retyping
	pieces  []*piece
}

func (r *retype) run(ctx context.Context) (*Retyped, error) {
	race := contest{dryRun: r.DryRun}
	for {
		if err := race.enter(ctx, r.batch); err != nil {
			return nil, err
		}
		result, err := r.round(ctx)
		conflict, lost := errors.AsType[*table.Conflict](err)
		if !lost && !delta.Moved(err) {
			return result, err
		}
		if err := race.lose(err); err != nil {
			return nil, err
		}
		if lost && !canCatchUp(conflict) {
			release(ctx, r.batch)
			b, err := r.Table.Begin(ctx)
			if err != nil {
				return nil, err
			}
			r.batch, r.pieces = b, nil
		}
	}
}

var errSchemaMoved = errors.New("the table's schema has changed")

// canCatchUp reports whether a conflict is with the head alone, and leaves the batch fit to commit.
func canCatchUp(c *table.Conflict) bool {
	return c.Kind == table.Uncovered || c.Kind == table.Removed || c.Detail == errSchemaMoved.Error()
}

// round catches up with the table's head, and tries to commit.
func (r *retype) round(ctx context.Context) (*Retyped, error) {
	head, err := r.Table.Head(ctx)
	if err == nil {
		err = r.follow(head)
	}
	if err == nil {
		err = r.catchUp(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	result, change := r.sum(head)
	if r.DryRun {
		return result, nil
	}
	committed, err := r.batch.Commit(ctx, change)
	if err != nil {
		return nil, err
	}
	if committed.Conflict != nil {
		return nil, committed.Conflict
	}
	result.TableVersion = committed.Version
	return result, nil
}

// follow applies the request to a head's schema. Files written so far stay good if columns have only been added since.
func (r *retype) follow(head *table.Head) error {
	if r.current != nil && r.current.head.Schema == head.Schema && maps.Equal(r.current.head.Properties, head.Properties) {
		return nil
	}
	next, err := r.newRetyping(head, r.request)
	if err != nil {
		return err
	}
	if r.current != nil && !evolve.Holds(next.after, r.current.after) {
		r.pieces = nil
	}
	r.current = next
	return nil
}

// catchUp forgets the pieces that have been overtaken, and makes new ones of the live files that no piece covers.
func (r *retype) catchUp(ctx context.Context, head *table.Head) error {
	live := map[string]delta.Add{}
	for a, err := range head.Files(ctx) {
		if err != nil {
			return err
		}
		live[a.ID()] = slim(a)
	}
	gone := func(a delta.Add) bool { _, ok := live[a.ID()]; return !ok }
	r.pieces = slices.DeleteFunc(r.pieces, func(p *piece) bool { return slices.ContainsFunc(p.replaced, gone) })
	for _, p := range r.pieces {
		for _, a := range slices.Concat(p.kept, p.replaced) {
			delete(live, a.ID())
		}
	}
	for _, a := range live {
		r.progress(worker.Progress{TotalFiles: 1, TotalBytes: a.Size})
	}
	bundles := bundle(slices.Collect(maps.Values(live)))
	pieces := make([]*piece, len(bundles))
	group, working := r.workers(ctx)
	for i, files := range bundles {
		group.Go(func() (err error) {
			pieces[i], err = r.current.rewrite(working, r.batch, files)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.pieces = append(r.pieces, pieces...)
	return nil
}

func (r *retype) sum(head *table.Head) (*Retyped, table.Change) {
	t := r.current
	result := &Retyped{
		DryRun: r.DryRun, Changes: append([]schema.Change{}, t.changes...), Left: []rescue.Finding{},
		TableVersion: head.Version, SchemaVersion: head.Manifest.SchemaVersion,
	}
	change := table.Change{Operation: "RETYPE", CoverAll: true, PartitionBy: head.PartitionBy, SchemaVersion: -1}
	mend, leftIn := rescue.Mend{Columns: t.covers}, fewFiles{}
	for _, p := range r.pieces {
		change.Add, change.Remove, change.Kept = append(change.Add, p.added...), append(change.Remove, p.replaced...), append(change.Kept, p.kept...)
		result.countRewritten(p.replaced, p.rows)
		leftIn.join(p.leftIn)
		result.Mended += p.moves.Mended
		result.Rescued += p.moves.Rescued
		for _, found := range p.left {
			same := func(f rescue.Finding) bool { return f.Column == found.Column && f.Reason == found.Reason }
			if i := slices.IndexFunc(result.Left, same); i >= 0 {
				result.Left[i].Add(found)
			} else if mend.Covers(found) {
				result.Left = append(result.Left, found)
			}
		}
	}
	if result.Mended+result.Rescued == 0 {
		result.Lookalikes = t.lookalikes
	}
	mend.Left, mend.LeftIn = result.Left, leftIn.paths
	detail, _ := json.Marshal(mend) // plain fields, which can't fail
	change.Mend = string(detail)
	change.Schema = func(headSchema string) (string, error) {
		if headSchema != head.Schema {
			return "", errSchemaMoved
		}
		if len(t.changes) == 0 && t.after.Equal(t.before) {
			return headSchema, nil
		}
		return t.after.JSON(), nil
	}
	return result, change
}

func (w *Rewrite) countRewritten(files []delta.Add, rows int64) {
	w.Files += len(files)
	w.Rows += rows
	for _, a := range files {
		w.Bytes += a.Size
	}
}
