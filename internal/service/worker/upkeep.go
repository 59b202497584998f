package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
)

const (
	// Upkeep follows commits, but no more often than upkeepRest, and runs every upkeepIdle without them.
	upkeepRest, upkeepIdle = 2 * time.Second, time.Minute
	compactEvery           = 5 * time.Minute
)

// keepUp looks after the table and the source beside the batches, so that none of it delays a file.
// When the context working is cancelled, it finishes the current chores and returns. It fails only if the table has been deleted.
func (w *worker) keepUp(ctx, working context.Context) error {
	compactAt, cleanAt := nextCompaction(), time.Now()
	for outage.Sleep(working, upkeepRest) == nil {
		err := w.Table.Upkeep(ctx)
		if errors.Is(err, table.ErrDeleted) {
			return err
		}
		w.warnOfChore(ctx, telemetry.Upkeep, err)
		if w.lifetime != oneOff && !time.Now().Before(compactAt) {
			w.chore(ctx, telemetry.Upkeep, w.compact)
			compactAt = nextCompaction()
		}
		rest := upkeepIdle
		if w.lifetime == continuous && w.cleansSource() {
			if began := time.Now(); !began.Before(cleanAt) {
				w.chore(ctx, telemetry.Cleaning, w.cleanSource)
				// It reads the whole ledger, so it gets no more than a twentieth of the time.
				cleanAt = time.Now().Add(max(20*time.Since(began), min(w.Options.Files.CleanSourceRetention/10, time.Hour)))
			}
			rest = min(rest, time.Until(cleanAt))
		}
		select {
		case <-w.committed:
		case <-time.After(rest):
		case <-working.Done():
		}
	}
	return nil
}

// tidy is the last upkeep of a run that ends by itself.
func (w *worker) tidy(ctx context.Context) {
	w.chore(ctx, telemetry.Upkeep, w.storeOptions)
	if w.cleansSource() {
		w.chore(ctx, telemetry.Cleaning, w.cleanSource)
	}
	if w.lifetime == draining {
		w.chore(ctx, telemetry.Upkeep, w.compact)
	}
	w.chore(ctx, telemetry.Upkeep, w.Table.Upkeep)
	// Upkeep makes commits of its own, which the summary's version should include.
	if head, err := w.Table.Head(ctx); err == nil {
		w.saw(ctx, head)
	}
}

func (w *worker) compact(ctx context.Context) error { return compact.Tidy(ctx, w.rewriter()) }

func (w *worker) rewriter() rewrite.Rewriter {
	return rewrite.Rewriter{Table: w.Table, Options: w.Options, Pool: w.Pool}
}

// nextCompaction differs from worker to worker, so that those that start together don't all join the same files.
func nextCompaction() time.Time {
	var share [1]byte
	rand.Read(share[:])
	return time.Now().Add(compactEvery/2 + compactEvery*time.Duration(share[0])/256)
}

// chore runs work whose failure loses nothing, and so stops nothing.
func (w *worker) chore(ctx context.Context, stage telemetry.Stage, work func(context.Context) error) {
	w.warnOfChore(ctx, stage, work(ctx))
}

func (w *worker) warnOfChore(ctx context.Context, stage telemetry.Stage, err error) {
	if err != nil && ctx.Err() == nil {
		w.Telemetry.Failed(ctx, stage)
		w.Log.Warn("Some upkeep failed. Loading is not affected, and it will be tried again.", "stage", stage, "error", err)
	}
}
