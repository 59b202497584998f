package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
)

// attempt is one try at a batch, from one head.
type attempt struct {
	*table.Batch
	jobs []*job
	// ledger has the head's entries for the batch's files.
	ledger map[string]state.Entry
	// reading are the jobs whose files go to the loader, and loaded is what came of them.
	reading []*job
	loaded  *batch.Result
	change  table.Change
	// replaced are the entries whose rows give way to a new version's.
	replaced []state.Entry
	// again are the jobs that this attempt leaves open.
	again []retry
	// known counts the files that the ledger had, and waiting those that had no marker.
	known, waiting int64
	// denied are the jobs whose files the store will not let us read, though it serves others.
	denied []retry
	strays []string
}

// batch takes jobs to a commit. It acknowledges nothing if it fails, so it can be called again.
func (w *worker) batch(ctx context.Context, jobs []*job) (err error) {
	ctx, span := w.Telemetry.Start(ctx, "batch", traces(jobs)...)
	defer func() { span.End(err) }()
	span.Count("files", int64(len(jobs)))
	began := time.Now()
	w.pace.began = began
	for restarts := 1; ; restarts++ {
		// 1. Read the head, and drop the events that its ledger already has.
		a, err := w.begin(ctx, jobs)
		if err != nil {
			return err
		}
		// 2. Decode the rest into data files and ledger entries.
		err = w.decode(ctx, a)
		if crowded, ok := errors.AsType[*batch.TooManyPartitionsError](err); ok && len(a.reading) > 1 {
			w.halveForPartitions(jobs, crowded.Limit)
			return nil
		} else if err != nil {
			return err
		}
		// 3. Commit both at once. A lost race alone is retried inside the commit.
		result, err := w.commit(ctx, a)
		if err != nil {
			return err
		}
		// 4. If the winner took one of our files or changed a type that we wrote, start again.
		if c := result.Conflict; c != nil && c.Kind == table.TooOld {
			return w.halve(jobs, c, time.Since(began))
		} else if c != nil {
			w.logRestart(ctx, c, restarts)
			continue
		}
		w.inbox.halved.observe(len(jobs), len(a.loaded.Data), time.Since(began))
		w.noteStuck(a)
		w.countWaiting(ctx, a.waiting)
		w.report(ctx, a, result.Head, began)
		// 5. Only now acknowledge the events.
		w.inbox.settle(ctx, jobs, a.again)
		w.inbox.denied.add(a.denied...)
		if a.loaded.Widened {
			w.recordWidening(ctx, result.Head)
		}
		return nil
	}
}

func (w *worker) decode(ctx context.Context, a *attempt) (err error) {
	a.loaded = &batch.Result{}
	if len(a.reading) == 0 {
		return nil
	}
	ctx, span := w.Telemetry.Start(ctx, "decode")
	defer func() { span.End(err) }()
	request := batch.Request{
		Table:   TableOf(a.Head),
		NewName: a.NewName,
		Files:   make([]discovery.File, len(a.reading)),
		Format:  w.own.Format(a.Head.Manifest.Sources),
	}
	for i, j := range a.reading {
		request.Files[i] = j.file
	}
	// A new source may have been empty at the start, and a copy be arriving now.
	err = w.checkCopy(ctx, a.Head, func(yield func(discovery.File, error) bool) {
		for _, f := range request.Files {
			if !yield(f, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	request.Sample = func(ctx context.Context, limit int) ([]discovery.File, error) {
		// The first batch of a first load is the start of a full listing.
		if w.lifetime == oneOff && !a.Head.Started && len(request.Files) >= limit {
			return slices.Clone(request.Files[:limit]), nil
		}
		return listing.First(ctx, w.Source, limit)
	}
	w.tally.startReading()
	if a.loaded, err = w.loader.Load(ctx, request); err != nil {
		return err
	}
	for _, f := range a.loaded.Data {
		a.change.Add = append(a.change.Add, table.DataFile{Key: f.Key, Size: f.Size, Rows: f.Rows, Partition: f.Partition, Stats: f.Stats})
	}
	a.change.Entries = slices.Grow(a.change.Entries, len(a.reading))
	for i, outcome := range a.loaded.Files {
		w.account(a, a.reading[i], outcome)
	}
	return w.replace(ctx, a)
}

// recordWidening may fail: the table has the new types, and it overrules the schema store.
func (w *worker) recordWidening(ctx context.Context, head *table.Head) {
	w.chore(ctx, telemetry.Upkeep, func(ctx context.Context) error {
		version, err := w.loader.Record(ctx, TableOf(head))
		if err == nil {
			w.tally.update(func(s *Summary) { s.SchemaVersion = max(s.SchemaVersion, version) })
		}
		return err
	})
}

// TableOf describes a head to the loader.
func TableOf(head *table.Head) batch.Table {
	return batch.Table{
		Version: head.Version, Schema: head.Schema, SchemaVersion: head.Manifest.SchemaVersion,
		PartitionBy: head.PartitionBy, ClusterBy: head.ClusterBy, Properties: head.Properties,
	}
}

func (w *worker) replace(ctx context.Context, a *attempt) error {
	if len(a.replaced) == 0 {
		return nil
	}
	remove, add, err := w.Replace(ctx, a.Batch, a.replaced)
	a.change.Remove, a.change.Add = remove, append(a.change.Add, add...)
	return err
}

// commit goes on through a stop, since the work is done and only the commit is left.
func (w *worker) commit(ctx context.Context, a *attempt) (result table.Result, err error) {
	if len(a.change.Entries) == 0 {
		return table.Result{Head: a.Head}, nil
	}
	if err := ctx.Err(); err != nil {
		return result, err
	}
	ctx, cancel := finishing(ctx)
	defer cancel()
	ctx, span := w.Telemetry.Start(ctx, "commit")
	defer func() { span.End(err) }()

	a.change.Sources = w.own.Record(a.loaded.Format)
	if written := a.loaded.Schema; written != "" {
		a.change.SchemaVersion, a.change.PartitionBy = a.loaded.SchemaVersion, a.loaded.PartitionBy
		a.change.Schema = func(head string) (string, error) { return batch.MergeSchema(head, written) }
	}
	result, err = a.Commit(ctx, a.change)
	span.Count("lost_races", int64(result.LostRaces))
	w.Telemetry.Add(ctx, telemetry.LostRaces, int64(result.LostRaces))
	if err == nil && result.Conflict == nil {
		w.pace.observe(result.Version, result.LostRaces)
	}
	return result, err
}
