package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
)

// Why each file's rows arrive exactly once
//
// There is one commit point: creating the table's next Delta commit, if it is
// absent. That commit adds the batch's data files, and its txn action names the
// manifest that is true from then on. Everything else (data files, runs,
// manifests) is written beforehand under unique names, never changes, and means
// nothing until a commit names it. So the table and the ledger can't disagree,
// and a writer may die at any instant.
//
// A batch starts from a head, and leaves out the files that this head's ledger
// has. To commit on a later head, it must find that nothing it relied on has
// changed since. It then writes a manifest of that head's runs and its own, and
// tries for the next version. Whatever the store answers, it reads the head
// again, and only that says whether the batch is in. There is no lock, and no
// clock is trusted for safety, except against other engines (rule 10).
//
// The rules, and where each is kept:
//
//  1. The source is read at the version that the ledger will name, after the
//     head was read (package load). An attempt that loads nothing never erases
//     the version that is in the table: Batch.recorded.
//  2. Once a commit has been tried, only clean-up deletes its files, since it
//     may have landed or may yet. Nothing here deletes but vacuum.go.
//  3. Winning a version proves nothing, because log clean-up may have freed its
//     name. A batch is in when a later head shows it: commit.confirm.
//  4. For the same reason, only the newest checkpoint and the commits after it
//     are believed, each as it was listed: delta's trustedBase and readActions.
//  5. A rewrite commits only if the files that it removes are still live, with
//     the same deletion vectors, and a retype only if it has seen every live
//     file: commit.checkFiles.
//  6. A column's type changes only in a commit, so the schema is derived anew
//     from each head, which may refuse it: commit.schemaOn. A retype can also
//     move values without changing a type, so a batch that began before one may
//     not commit: commit.checkLayout.
//  7. Clean-up first commits a floor, then reads what a head at or after that
//     commit refers to, and deletes only unreferenced files that were started
//     below the floor: Table.Vacuum.
//  8. So a batch that started below the floor may not commit: commit.checkFloor.
//  9. Where a fresh head and the state disagree, stop: stop.go.
//  10. Other engines' VACUUM knows no floor, so files that have waited half the
//     table's retention are not committed: commit.checkAge.
//  11. A retype that keeps losing takes a hold, which the others wait out. It
//     expires, and nothing but progress depends on it: commit.waitOutHold.
//  12. The table decides which columns there are. A batch that began before one
//     was dropped or renamed may not commit (commit.checkColumns), and the
//     schema store does not bring it back (load's job.currentColumns).

const (
	// maxSetbacks bounds the attempts that fail though no rival has won.
	maxSetbacks = 3
	// maxLostRaces bounds those that rivals win. It is far more than a crowd of workers costs any one of them.
	maxLostRaces = 1000
	// recentBatches is how many commits later a batch can still find itself in the manifest. After that, its entries tell.
	recentBatches = 32
)

// Result is how a commit ended.
type Result struct {
	// Conflict is nil if the change is in the table.
	Conflict *Conflict
	// Version is the table's version with the change in it.
	Version   int64
	LostRaces int
	// Head is the newest that was seen.
	Head *Head
}

// commit is one call of Batch.Commit.
type commit struct {
	*Batch
	Change
	table   *Table
	entries entrySet
	// urls are those of the entries, less the staged ones.
	urls []string
	// cleared is the newest head on which no conflict was found.
	cleared *Head
	tried   bool
}

// Commit puts a change into the table, or reports the conflict that stops it.
// After an error it may have landed or not: start again from a new head.
func (b *Batch) Commit(ctx context.Context, change Change) (Result, error) {
	c := &commit{Batch: b, Change: change, table: b.Head.table, cleared: b.Head}
	var err error
	if c.entries, c.urls, err = b.entriesOf(ctx, change); err != nil {
		return Result{}, err
	}
	// Loading takes a while, so the batch's own head is likely to be stale.
	head, err := c.table.Head(ctx)
	if err == nil && !head.Started {
		head, err = c.startPipeline(ctx, head)
	}
	if err != nil {
		return Result{}, err
	}
	return c.run(ctx, head)
}

func (c *commit) run(ctx context.Context, head *Head) (Result, error) {
	var r Result
	for setbacks := 0; ; {
		began := time.Now()
		var err error
		if head, err = c.waitOutHold(ctx, head); err != nil {
			return r, err
		}
		r.Head, r.Version = head, head.Version
		next, err := c.checkAndPrepare(ctx, head)
		if r.Conflict, _ = errors.AsType[*Conflict](err); r.Conflict != nil || errors.Is(err, errLanded) {
			return r, nil
		}
		if delta.Moved(err) && setbacks < maxSetbacks {
			// Clean-up took what this head names. That need not cost the batch its work.
			setbacks++
			if head, err = c.table.Head(ctx); err == nil {
				continue
			}
		}
		if err != nil {
			return r, err
		}

		c.tried = true
		answer := next.Write(ctx)
		after, landed, err := c.confirm(ctx)
		switch {
		case err != nil:
			return r, cmp.Or(unlessTaken(answer), err)
		case landed:
			c.table.takeOnUpkeep(head, c.entries.runs)
			r.Head, r.Version = after, after.Version
			if answer == nil {
				r.Version = next.Version
			}
			return r, nil
		case after.Version > head.Version:
			if r.LostRaces++; r.LostRaces == maxLostRaces {
				return r, errOutrun
			}
			if after, err = c.backOff(ctx, after, r.LostRaces, time.Since(began)); err != nil {
				return r, err
			}
		default:
			if setbacks++; setbacks >= maxSetbacks {
				return r, cmp.Or(answer, errNotListed)
			}
		}
		head = after
	}
}

func (c *commit) checkAndPrepare(ctx context.Context, head *Head) (delta.Commit, error) {
	if err := c.check(ctx, head); err != nil {
		return delta.Commit{}, err
	}
	return c.prepare(ctx, head)
}

var (
	errNotListed = errors.New("the store accepted a commit and then did not list it")
	errOutrun    = fmt.Errorf("other writers were first to %d commits in a row; run fewer of them, or have them commit less often", maxLostRaces)
)

func unlessTaken(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// confirm asks a fresh head whether the batch is in (rule 3).
func (c *commit) confirm(ctx context.Context) (head *Head, landed bool, err error) {
	if head, err = c.table.Head(ctx); err != nil {
		return nil, false, err
	}
	return head, slices.Contains(head.Manifest.Batches, c.id), nil
}

// startPipeline commits an empty manifest, and creates the table if need be. After it,
// a table without the pipeline's txn can be told from one that has lost it (rule 9).
func (c *commit) startPipeline(ctx context.Context, head *Head) (*Head, error) {
	for setbacks, tries := 0, 0; !head.Started; tries++ {
		if tries == maxLostRaces {
			return nil, errOutrun
		}
		if err := c.checkTable(head); err != nil {
			return nil, err
		}
		tx := c.table.transaction(head, "START PIPELINE")
		if head.Version < 0 {
			tx.Operation, tx.TableID, tx.PartitionBy = "CREATE TABLE", delta.NewTableID(), c.PartitionBy
			var err error
			if tx.Schema, err = c.schemaOn(head); err != nil {
				return nil, err
			}
		}
		now := time.Now()
		first := state.Manifest{TableID: tx.TableID, SchemaVersion: -1, Time: now, LastVacuum: now, Quotes: state.Quotes{Tracked: true}}
		next, err := c.table.prepare(ctx, head, tx, first)
		if err != nil {
			return nil, err
		}
		answer := next.Write(ctx)
		if head, err = c.table.Head(ctx); err != nil {
			return nil, cmp.Or(unlessTaken(answer), err)
		}
		if head.Version < next.Version {
			if setbacks++; setbacks == maxSetbacks {
				return nil, cmp.Or(answer, errNotListed)
			}
		}
	}
	return head, nil
}

// prepare writes the manifest that follows a head's, and returns the commit that would make it true.
func (c *commit) prepare(ctx context.Context, head *Head) (delta.Commit, error) {
	tx := c.table.transaction(head, cmp.Or(c.Operation, "STREAMING UPDATE"))
	tx.PartitionBy, tx.Remove, tx.Rearrange = c.PartitionBy, c.Remove, c.Rearrange
	for _, f := range c.Add {
		tx.Add = append(tx.Add, delta.Add{Path: delta.PathOf(f.Key), PartitionValues: f.Partition, Size: f.Size, Stats: f.Stats})
	}
	var err error
	if tx.Schema, err = c.schemaOn(head); err != nil {
		return delta.Commit{}, err
	}
	m := c.manifestAfter(head.Manifest)
	if c.amend != nil {
		if conflict := c.amend(&m); conflict != nil {
			return delta.Commit{}, conflict
		}
	}
	next, err := c.table.prepare(ctx, head, tx, m)
	if errors.Is(err, delta.ErrColumnID) && !maps.Equal(head.Properties, c.Head.Properties) {
		err = &Conflict{SchemaChanged, "another writer has used the column mapping id of a new column"}
	}
	return next, err
}

func (c *commit) manifestAfter(m state.Manifest) state.Manifest {
	m.Seq, m.Time, m.Hold = m.Seq+1, time.Now(), nil
	m.Batches = slices.Concat(m.Batches[max(0, len(m.Batches)+1-recentBatches):], []string{c.id})
	m.Runs = slices.Concat(m.Runs, c.entries.runs)
	m.Totals.Add(c.entries.totals, 1)
	if c.entries.loads {
		m.LastLoad = m.Time
	}
	if c.entries.supersedes {
		m.Quotes.Superseded = m.Seq
	}
	if len(c.entries.runs) > 0 && c.seq() < m.Quotes.Scrubbed {
		m.Quotes.OtherCommits = state.Unchecked // The batch's entries may have taken quotes over from unscrubbed ones.
	}
	if c.Schema != nil {
		m.SchemaVersion = max(m.SchemaVersion, c.SchemaVersion)
	}
	if c.Sources != nil {
		m.Sources = c.Sources(slices.Clone(m.Sources))
	}
	if c.Mend != "" {
		m.Mends = append(slices.Clip(m.Mends), state.Mend{Seq: m.Seq, Time: m.Time, Detail: c.Mend})
	}
	return m
}

func (t *Table) transaction(head *Head, operation string) delta.Transaction {
	return delta.Transaction{
		Operation: operation, Engine: "Silt", TableID: head.snapshot.Metadata.ID,
		Properties: map[string]string{stateProperty(t.Pipeline): t.StateLocation},
	}
}

func (t *Table) prepare(ctx context.Context, head *Head, tx delta.Transaction, m state.Manifest) (delta.Commit, error) {
	m, err := t.ledger.WriteManifest(ctx, m)
	if err != nil {
		return delta.Commit{}, err
	}
	t.manifest.Store(&m)
	tx.Txn = delta.Txn{AppID: appPrefix + t.Pipeline, Version: int64(m.ID)}
	return head.snapshot.Prepare(ctx, tx)
}
