package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/discovery/listing"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

// start finds out, before any file is read, whatever would stop the run.
func (w *worker) start(ctx context.Context) (err error) {
	w.Table.Pin()
	if w.loader, err = w.NewLoader(w.tally.read); err != nil {
		return err
	}
	err = w.outage.Do(ctx, telemetry.Starting, func() error {
		if err := checkSource(ctx, w.Source); err != nil {
			return err
		}
		batch, err := w.Table.Begin(ctx)
		if err != nil {
			return err
		}
		for _, store := range w.Written {
			if err := stores.CheckCreate(ctx, store); err != nil {
				return err
			}
		}
		w.saw(ctx, batch.Head)
		if err := w.checkCopy(ctx, batch.Head, listing.Files(ctx, w.Source, "", nil)); err != nil && !errors.Is(err, fs.ErrPermission) {
			return err // A worker that may not list the source has its first batch checked instead.
		}
		sources := batch.Head.Manifest.Sources
		if err := w.recall(sources); err != nil {
			return err
		}
		w.own = NewRun(w.Options, w.SourceName, sources)
		w.own.service = w.lifetime != oneOff
		if last, _ := w.own.nearest(sources); last.Options != nil && w.own.outdates(sources) {
			w.Log.Info("The options differ from last time: " + strings.Join(options.Changes(last.Options, w.Options.Stored()), "; ") + ".")
		}
		if len(sources) == 0 && !w.Options.Files.IncludeExistingFiles {
			return w.skipExisting(ctx)
		}
		return w.retryStuck(ctx, batch.Head)
	})
	if err == nil && w.cleansSource() {
		w.checkDeletes(ctx)
	}
	if err == nil && w.lifetime == continuous {
		w.chore(ctx, telemetry.Upkeep, w.storeOptions)
		w.Log.Info("Waiting for files.", "source", w.SourceName)
	}
	return err
}

// recall takes on the stored options that last, and makes a loader that goes by them.
func (w *worker) recall(stored []state.Source) (err error) {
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

// checkSource tells a source that is not there from one that has no files yet.
func checkSource(ctx context.Context, source *discovery.Source) error {
	// Only the answer's status counts. Asking for a folder spares a local disk a reading of the whole source.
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
	for tries := 1; ; tries++ {
		started := time.Now()
		batch, err := w.Table.Begin(ctx)
		if err != nil || len(batch.Head.Manifest.Sources) > 0 {
			return err
		}
		skipped, err := w.stageExisting(ctx, batch, started)
		if err != nil {
			return err
		}
		result, err := batch.Commit(ctx, table.Change{Sources: w.own.Record("")})
		if err != nil {
			return err
		}
		if result.Conflict == nil {
			w.saw(ctx, result.Head)
			w.tally.update(func(s *Summary) { s.SkippedFiles += skipped })
			w.Telemetry.Skipped(ctx, "existing", skipped)
			return nil
		}
		if tries == triesAlone {
			return fmt.Errorf("record the files that were there before the pipeline: %w", result.Conflict)
		}
	}
}

func (w *worker) stageExisting(ctx context.Context, batch *table.Batch, started time.Time) (skipped int64, err error) {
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
		entries = append(entries, entry(f, state.Skipped, "it was there before the pipeline, which has --include-existing-files=false"))
		if len(entries) == stageAtOnce {
			if err := batch.Stage(ctx, entries); err != nil {
				return 0, err
			}
			entries = nil
		}
	}
	if len(entries) > 0 {
		err = batch.Stage(ctx, entries)
	}
	return skipped, err
}
