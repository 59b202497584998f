package mend

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// RetypeRequest says which columns to drop, then which to change or add, and then which to merge.
type RetypeRequest struct {
	Drops   []string
	Hints   []schema.Hint
	Renames []options.Rename
}

// Retyped is the account of a retype.
type Retyped struct {
	DryRun  bool            `json:"dry_run"`
	Changes []schema.Change `json:"changes"`
	Rewritten
	Moves
	// Left is what is in the rescued data for these columns afterwards.
	Left          []rescue.Finding `json:"still_rescued"`
	TableVersion  int64            `json:"table_version"`
	SchemaVersion int64            `json:"schema_version"`
	// Dropped are the columns that are gone, and the fields that were only in the rescued data.
	Dropped []string `json:"dropped_columns,omitempty"`
	KeepOut
	// Recomputed are the columns whose expressions were run again. Stale are those whose inputs changed, and that could not be.
	Recomputed []string `json:"recomputed_columns,omitempty"`
	Stale      []string `json:"stale_columns,omitempty"`
	WhyStale   string   `json:"-"`
	// Unsuited, if set, says why a load needs another expression for a computed column's new type.
	Unsuited error `json:"-"`
	// Lookalikes are new columns that got no value, and may be misspellings of the sibling in To.
	Lookalikes []options.Rename `json:"-"`
	// MaybeClear are columns of --hash-columns that may have been given values from before the hashing began.
	MaybeClear []string `json:"-"`
}

// Rewritten counts the data files that a mend replaces.
type Rewritten struct {
	Files int   `json:"rewritten_files"`
	Bytes int64 `json:"rewritten_bytes"`
	Rows  int64 `json:"rewritten_rows"`
}

// Retype changes the table's schema, and rewrites the files that have a changed column or a value to move into one.
//
// It commits only on a head of which it has seen every live file (rule 5). When workers
// have added files meanwhile, it keeps what it has done and goes through only those.
func Retype(ctx context.Context, c Config, request RetypeRequest) (result *Retyped, err error) {
	r := &retype{Config: c, request: request}
	err = c.transact(ctx, table.CatchUp, func(tx *table.Transaction) (err error) {
		if tx != r.tx {
			r.tx, r.pieces = tx, nil // Data files can be committed only by the transaction that named them.
		}
		result, err = r.round(ctx)
		return err
	})
	if err != nil || c.DryRun {
		return result, err
	}
	// Rule 6. If this is cut short, the next batch to be loaded records the same.
	if result.SchemaVersion, err = r.current.record(ctx, result.TableVersion); err != nil {
		return nil, fmt.Errorf("the table is mended, but the schema store was not told, which the next load will do: %w", err)
	}
	return result, nil
}

// retype is the work done so far.
type retype struct {
	Config
	request RetypeRequest
	tx      *table.Transaction
	current *retyping
	pieces  []*piece

	mu       sync.Mutex
	progress batch.Progress
}

func (r *retype) advance(change func(*batch.Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if change(&r.progress); r.Progress != nil {
		r.Progress(r.progress)
	}
}

// round catches up with the table's head, and tries to commit.
func (r *retype) round(ctx context.Context) (*Retyped, error) {
	head, err := r.Table.Head(ctx)
	if err == nil {
		err = r.follow(ctx, head)
	}
	if err == nil {
		err = r.catchUp(ctx, head)
	}
	if err == nil {
		err = r.current.drops.checkFound()
	}
	if err != nil {
		return nil, err
	}
	result, change := r.sum(head)
	if r.DryRun {
		return result, nil
	}
	committed, err := r.tx.Commit(ctx, change)
	result.TableVersion = committed.Version
	return result, err
}

// follow applies the request to a head's schema. Files written so far stay good if columns have only been added since.
func (r *retype) follow(ctx context.Context, head *table.Head) error {
	if r.current != nil && r.current.head.Schema == head.Schema && r.current.head.Mapping == head.Mapping {
		return nil
	}
	next, err := r.newRetyping(ctx, head, r.request)
	if err != nil {
		return err
	}
	if r.current != nil {
		next.drops.matches = r.current.drops.matches
		if !evolve.CanRead(next.after, r.current.after) || len(next.drops.columns()) != len(r.current.drops.columns()) {
			r.pieces = nil
		}
	}
	r.current = next
	return nil
}

// catchUp forgets the pieces that have been overtaken, and makes new ones of the live files that no piece covers.
func (r *retype) catchUp(ctx context.Context, head *table.Head) error {
	live := map[string]table.DataFile{}
	for file, err := range head.Files(ctx) {
		if err != nil {
			return err
		}
		file.Stats = file.Stats.RowsOnly()
		live[file.Logged.ID()] = file
	}
	gone := func(file table.DataFile) bool { _, ok := live[file.Logged.ID()]; return !ok }
	r.pieces = slices.DeleteFunc(r.pieces, func(p *piece) bool { return slices.ContainsFunc(p.Removed, gone) })
	for _, p := range r.pieces {
		for _, file := range slices.Concat(p.Kept, p.Removed) {
			delete(live, file.Logged.ID())
		}
	}
	for _, file := range live {
		r.advance(func(p *batch.Progress) { p.TotalFiles, p.TotalBytes = p.TotalFiles+1, p.TotalBytes+file.Size })
	}
	pieces, err := rewrite.InBundles(ctx, r.Pool, slices.Collect(maps.Values(live)), func(ctx context.Context, files []table.DataFile) (*piece, error) {
		return r.current.rewrite(ctx, r.tx, files, func(file table.DataFile) {
			rows, _ := file.Stats.Rows()
			r.advance(func(p *batch.Progress) { p.Files, p.Bytes, p.Rows = p.Files+1, p.Bytes+file.Size, p.Rows+rows })
		})
	})
	if err != nil {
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
	t.reportRecomputation(result)
	for _, f := range t.drops.fields {
		result.Dropped = append(result.Dropped, f.String())
	}
	result.KeepOut = t.keepOut()
	change := table.Retype{Of: head, Schema: head.Schema, Drops: len(result.Dropped) > 0}
	if len(t.changes) > 0 || !t.after.Equal(t.before) {
		change.Schema = t.after.JSON()
	}
	record, leftIn := rescue.Retype{Columns: t.covers}, fewFiles{}
	for _, p := range r.pieces {
		change.Add, change.Remove, change.Kept = append(change.Add, p.Added...), append(change.Remove, p.Removed...), append(change.Kept, p.Kept...)
		result.countRewritten(p.Removed, p.Rows)
		leftIn.join(p.leftIn)
		result.Mended += p.moves.Mended
		result.Rescued += p.moves.Rescued
		result.Cleared += p.moves.Cleared
		for _, found := range p.left {
			same := func(f rescue.Finding) bool { return f.Column == found.Column && f.Reason == found.Reason }
			if i := slices.IndexFunc(result.Left, same); i >= 0 {
				result.Left[i].Add(found)
			} else if record.Covers(found) {
				result.Left = append(result.Left, found)
			}
		}
	}
	if result.Mended+result.Rescued == 0 && !t.rewritesAll {
		result.Lookalikes = t.lookalikes
	}
	if result.Mended+result.Rescued > 0 || len(r.request.Renames) > 0 {
		result.MaybeClear = t.hashed
	}
	record.Left, record.LeftIn = result.Left, leftIn.paths
	detail, _ := json.Marshal(record) // plain fields, which can't fail
	change.Detail = string(detail)
	return result, change
}

func (w *Rewritten) countRewritten(files []table.DataFile, rows int64) {
	w.Files += len(files)
	w.Rows += rows
	for _, file := range files {
		w.Bytes += file.Size
	}
}

// record notes a committed retype in the schema store, and returns the store's version, or -1.
func (t *retyping) record(ctx context.Context, tableVersion int64) (int64, error) {
	store := schema.NewStore(t.Schemas)
	number := int64(-1)
	err := schema.Retry(func() error {
		latest, found, err := store.Latest(ctx)
		if !found {
			return err
		}
		next := t.versionAfter(latest, tableVersion)
		if number = latest.Number; len(next.Changes) == 0 {
			return nil
		}
		number = next.Number
		return store.Create(ctx, next)
	})
	return number, err
}

func (t *retyping) versionAfter(latest schema.Version, tableVersion int64) schema.Version {
	if latest.TableVersion < tableVersion {
		latest = t.drops.forget(latest)
	}
	next := schema.Version{
		Number: latest.Number + 1, Time: time.Now(), TableVersion: max(tableVersion, latest.TableVersion),
		AddedIn: latest.AddedIn, Contents: latest.Contents,
	}
	columns := schema.StructOf(slices.Concat(latest.Data.Fields, latest.Partition.Fields)...)
	next.Changes = slices.Clone(t.changes)
	if latest.TableVersion < tableVersion {
		// The store has no computed column. A field that one replaces keeps the files' type.
		committed := t.after.Only(func(name string) bool { return !t.ownColumn(name) && !t.computed.Has(name) })
		columns, _ = evolve.Union(committed, columns.Only(func(name string) bool {
			return !t.involves(name) || t.before.Index(name) < 0 || t.computed.Has(name)
		}))
	} else {
		// A worker has seen the commit already, and has recorded all that it could tell from the table.
		next.Changes = slices.DeleteFunc(next.Changes, func(c schema.Change) bool { return c.Kind != schema.Merged })
	}
	next.Data = columns.Only(func(name string) bool { return latest.Partition.Index(name) < 0 })
	next.Partition = columns.Only(func(name string) bool { return latest.Partition.Index(name) >= 0 })
	return next
}
