package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

// start finds out, before any file is read, whatever would stop the run.
func (w *worker) start(ctx context.Context) (err error) {
	w.Table.Pin()
	w.measureShaped(ctx, state.Shaped{}) // A counter that starts at zero shows its first rise.
	if w.loader, err = w.NewLoader(w.tally.read); err != nil {
		return err
	}
	var outdates bool
	err = w.outage.Do(ctx, telemetry.Starting, func() error {
		done, err := w.Pool.AdmitBatch(ctx, 0, 0)
		if err != nil {
			return err
		}
		defer done()
		head, err := w.checkPlaces(ctx)
		if err != nil {
			return err
		}
		w.saw(ctx, head)
		if err := w.checkCopy(ctx, head, listing.Files(ctx, w.Source, "", nil)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err // A worker that may not list the source has its first batch checked instead.
		}
		if outdates, err = w.takeOptions(ctx, head); err != nil {
			return err
		}
		if len(head.Manifest.Sources) == 0 && !w.Options.Files.IncludeExistingFiles {
			return w.skipExisting(ctx)
		}
		return w.retryStuck(ctx, head)
	})
	if err == nil && w.cleansSource() {
		w.checkDeletes(ctx)
	}
	if err == nil && w.lifetime == continuous && outdates {
		w.warnOfChore(ctx, telemetry.Upkeep, w.storeOptions(ctx))
	}
	if err == nil && w.lifetime == continuous && w.lane == nil {
		w.Log.Info("Waiting for files.", "source", w.SourceName)
	}
	return err
}

// checkPlaces refuses a source that is not there, and a table or a store that can't be written to safely.
func (w *worker) checkPlaces(ctx context.Context) (head *table.Head, err error) {
	// The process checks a routed source once for all of its tables.
	routed := w.routed()
	if routed == nil {
		err = CheckSource(ctx, w.Source)
	}
	if err == nil {
		head, err = w.Table.WritableHead(ctx)
	}
	if err == nil && routed != nil {
		err = routed.Claim(ctx)
	}
	for i := 0; err == nil && i < len(w.Written); i++ {
		err = w.Creates.Check(ctx, w.Written[i])
	}
	return head, err
}

// takeOptions sets the run's options beside the stored ones, and reports whether they are to replace those.
func (w *worker) takeOptions(ctx context.Context, head *table.Head) (outdates bool, err error) {
	sources := head.Manifest.Sources
	if err := w.recall(sources); err != nil {
		return false, err
	}
	if w.Options.Keyed.On() {
		w.tally.update(func(s *Summary) { s.AddChanged(table.Changed{}) })
	}
	if err := w.loader.Check(ctx, batch.TableOf(head)); err != nil {
		return false, err
	}
	if w.own = batch.NewOrigin(w.Options, w.SourceName, sources); w.lane != nil && w.lane.Lazy {
		w.own = w.own.StartedAt(w.lane.Since)
	}
	w.own.Service = w.lifetime != oneOff
	outdates = w.own.Outdates(sources)
	if last := w.own.Stored(sources); last != nil && outdates {
		w.Log.Info("The options differ from last time: " + strings.Join(options.Changes(last, w.Options.Stored()), "; ") + ".")
		for _, warning := range batch.ShapingWarnings(last, w.Options, batch.TableOf(head)) {
			w.Log.Warn(warning)
		}
	}
	return outdates, nil
}

// recall applies Config.Recall, and makes the loader again with the resulting options.
func (w *worker) recall(stored []table.Source) (err error) {
	if routed := w.routed(); routed != nil && len(routed.Protecting) > 0 {
		stored = append(slices.Clip(stored), table.Source{Options: routed.Protecting})
	}
	if w.Recall != nil && len(stored) > 0 {
		w.Options = w.Recall(stored)
		w.loader, err = w.NewLoader(w.tally.read)
	}
	return err
}

func (w *worker) checkCopy(ctx context.Context, head *table.Head, files iter.Seq2[discovery.File, error]) error {
	if w.CheckCopy == nil {
		return nil
	}
	return w.CheckCopy(ctx, head, files)
}

type missingSourceError struct {
	root string
	err  error
}

func (e *missingSourceError) Error() string {
	return fmt.Sprintf("the source %s does not exist: check its spelling, or create the folder or bucket (%v)", e.root, e.err)
}

func (e *missingSourceError) Unwrap() error { return e.err }

// CheckSource tells a source that is not there from one that has no files yet.
func CheckSource(ctx context.Context, source *discovery.Source) error {
	// Only the error matters. Listing a folder that does not exist avoids walking the whole of a local source.
	for _, err := range source.Store.List(ctx, storage.Query{Prefix: "_silt_no_such_folder/"}) {
		if errors.Is(err, fs.ErrNotExist) {
			return &missingSourceError{source.Root(), err}
		}
		// A worker may be allowed to read the source without being allowed to list it.
		if !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	return nil
}

// skipExisting records the source's files as skipped, in the commit that first stores the pipeline's
// source. So a crash leaves it wholly undone, and a pipeline that has a source never does it again.
func (w *worker) skipExisting(ctx context.Context) error {
	started := time.Now()
	if routed := w.routed(); routed != nil {
		started = routed.ExistingUntil
	}
	return w.Table.Transact(ctx, table.Redo, func(tx *table.Transaction) error {
		if len(tx.Head.Manifest.Sources) > 0 {
			return nil
		}
		skipped, err := w.stageExisting(ctx, tx, started)
		if err != nil {
			return err
		}
		result, err := tx.Commit(ctx, table.Amend{Sources: w.own.Record("")})
		if err == nil {
			w.saw(ctx, result.Head)
			w.tally.update(func(s *Summary) { s.SkippedFiles += skipped })
			w.Telemetry.Skipped(ctx, "existing", skipped)
		}
		return err
	})
}

func (w *worker) stageExisting(ctx context.Context, tx *table.Transaction, started time.Time) (skipped int64, err error) {
	const stageAtOnce = 100_000
	var entries []state.Entry
	markers := w.Source.Markers()
	markers.AsOf = started
	for f, err := range listing.Files(ctx, w.Source, "", nil) {
		if err != nil {
			return 0, err
		}
		if f.Modified.After(started) {
			continue // it arrived during the listing
		}
		if waits, err := markers.Waits(ctx, f.Key); err != nil {
			return 0, err
		} else if waits {
			continue // its folder has yet to arrive, and must then load whole
		}
		skipped++
		entries = append(entries, batch.Attempt(f, state.Skipped, "it was there before the pipeline, which has --include-existing-files=false"))
		if len(entries) == stageAtOnce {
			if err := tx.Stage(ctx, entries); err != nil {
				return 0, err
			}
			entries = nil
		}
	}
	return skipped, tx.Stage(ctx, entries)
}

// storeOptions commits this run's options if they differ from the stored ones, which other commands use. A batch stores them too,
// but there may be none.
func (w *worker) storeOptions(ctx context.Context) error {
	return w.Table.Transact(ctx, table.Drop, func(tx *table.Transaction) (err error) {
		if w.own.Outdates(tx.Head.Manifest.Sources) {
			_, err = tx.Commit(ctx, table.Amend{Operation: "SET OPTIONS", Sources: w.own.Record("")})
		}
		return err
	})
}

// warnIfOutdated tells, once, of a process that has started since this one and reads values in another way.
func (w *worker) warnIfOutdated(head *table.Head) {
	if names := w.own.OverruledIn(head.Manifest.Sources); len(names) > 0 && !w.warnedOutdated {
		w.warnedOutdated = true
		w.Log.Warn("A process that started later reads this source with other options, which are the ones that stay stored. Restart this one with them.",
			"options", "--"+strings.Join(names, ", --"))
	}
}
