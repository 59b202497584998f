package worker

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
)

// round is one try at a batch, from one head.
type round struct {
	*table.Transaction
	files []*queuedFile
	// ledger has the head's entries for the batch's files.
	ledger map[string]state.Entry
	// reading are the files that go to the loader, and loaded is what came of them.
	reading []*queuedFile
	loaded  *batch.Result
	change  *batch.Builder
	// replaced are the entries whose rows give way to a new version's.
	replaced []state.Entry
	// again are the files to postpone and try in a later batch.
	again []retry
	// known counts the files that the ledger had, and waiting those that had no marker.
	known, waiting int64
	// denied are the files that the store will not let us read, though it serves others.
	denied []retry
	// strays are the URLs of the files that were passed over because their names are not of the source's format.
	strays []string
}

// batch takes files to a commit. It acknowledges nothing if it fails, so it can be called again.
func (w *worker) batch(ctx context.Context, files []*queuedFile) (err error) {
	var bytes int64
	for _, q := range files {
		bytes += q.file.Size
	}
	done, err := w.Pool.AdmitBatch(ctx, len(files), bytes)
	if err != nil {
		return err
	}
	defer done()
	ctx, span := w.Telemetry.Start(ctx, "batch", traces(files)...)
	defer func() { span.End(err) }()
	span.Count("files", int64(len(files)))
	began := time.Now()
	w.pace.began = began

	var r *round
	var head *table.Head
	how := table.Redo
	if w.Options.Keyed.On() {
		how = table.RedoHolding // Merges conflict with one another, so a large one would otherwise lose to small ones for ever.
	}
	err = w.Table.Transact(ctx, how, func(tx *table.Transaction) (err error) {
		// 1. Drop the files that the head's ledger already has.
		if r, err = w.sift(ctx, tx, files); err != nil {
			return err
		}
		// 2. Decode the rest into data files and ledger entries.
		change, err := w.decode(ctx, r)
		if err != nil {
			return err
		}
		// 3. Commit both at once.
		head, err = w.commit(ctx, r, change)
		// 4. After a conflict Transact starts again, unless the batch took too long: putBack then halves it.
		return hideTooOld(err)
	})
	if err != nil {
		return w.putBack(files, r, err, time.Since(began))
	}

	w.inbox.halved.observe(len(files), len(r.loaded.Data), time.Since(began))
	w.noteStuck(r)
	w.countWaiting(ctx, r.waiting)
	w.report(ctx, r, head, began)
	// 5. Only now acknowledge the messages.
	w.inbox.settle(ctx, files, r.again)
	w.inbox.denied.add(r.denied...)
	if r.loaded.Widened {
		w.recordWidening(ctx, head)
	}
	return nil
}

func (w *worker) decode(ctx context.Context, r *round) (_ table.Change, err error) {
	if r.loaded = (&batch.Result{}); len(r.reading) == 0 {
		return w.finish(ctx, r)
	}
	ctx, span := w.Telemetry.Start(ctx, "decode")
	defer func() { span.End(err) }()
	request := batch.Request{Files: make([]discovery.File, len(r.reading)), Format: w.own.Format(r.Head.Manifest.Sources)}
	for i, q := range r.reading {
		request.Files[i] = q.file
	}
	// start checked this too, but the source may have been empty then, or not listable.
	if err := w.checkCopy(ctx, r.Head, each.Of(request.Files)); err != nil {
		return nil, err
	}
	request.Sample = func(ctx context.Context, limit int) ([]discovery.File, error) {
		// The first batch of a first load is the start of a full listing.
		if w.lifetime == oneOff && !r.Head.Started && len(request.Files) >= limit {
			return slices.Clone(request.Files[:limit]), nil
		}
		return listing.First(ctx, w.Source, limit)
	}
	w.tally.startReading()
	if r.loaded, err = r.change.Load(ctx, w.loader, request); err != nil {
		return nil, err
	}
	r.change.Entries = slices.Grow(r.change.Entries, len(r.reading))
	for i, outcome := range r.loaded.Files {
		w.account(r, r.reading[i], outcome)
	}
	return w.finish(ctx, r)
}

// finish completes the change. It records the source and its options, and removes the old rows of the files that are replaced.
func (w *worker) finish(ctx context.Context, r *round) (_ table.Change, err error) {
	var old *rewrite.Erasure
	if len(r.replaced) > 0 {
		if old, err = w.rewriter().FindRows(ctx, r.Head, each.Of(r.replaced)); err != nil {
			return nil, err
		}
	}
	r.change.Sources = w.own.Record(r.loaded.Format)
	return r.change.Finish(ctx, w.rewriter(), old)
}

// commit does not start once the process has been asked to stop. A commit that has started gets a little longer to finish.
func (w *worker) commit(ctx context.Context, r *round, change table.Change) (*table.Head, error) {
	if len(r.change.Entries) == 0 {
		return r.Head, nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := outage.Finishing(ctx)
	defer cancel()
	ctx, span := w.Telemetry.Start(ctx, "commit")
	result, err := r.Commit(ctx, change)
	span.Count("lost_races", int64(result.LostRaces))
	w.Telemetry.Add(ctx, telemetry.LostRaces, int64(result.LostRaces))
	if err == nil {
		w.pace.observe(result.Version, result.LostRaces)
	} else if !result.Tried {
		r.change.Discard(ctx, w.Table.Data)
	}
	span.End(table.UnlessConflict(err))
	return result.Head, err
}

// recordWidening copies the table's widened types to the schema store. A failure is harmless: the table overrules the store.
func (w *worker) recordWidening(ctx context.Context, head *table.Head) {
	version, err := w.loader.Record(ctx, batch.TableOf(head))
	if w.warnOfChore(ctx, telemetry.Upkeep, err); err == nil {
		w.tally.update(func(s *Summary) { s.SchemaVersion = max(s.SchemaVersion, version) })
	}
}
