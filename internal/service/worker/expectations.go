package worker

import (
	"context"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
)

// untold is what rows have broken since the last warning of it. A run that ends by itself warns at its end, with the
// whole count. One that keeps running warns at once, and then at most once in each batch.QuietTime.
type untold struct {
	counts   state.Shaped
	lastTold time.Time
}

// accountOf spells counts by this run's expectations.
func (w *worker) accountOf(counts state.Shaped) account.Shaping {
	return account.Of(w.Options.Shaping.Expectations(), counts)
}

// reportShaped tells the summary, the metrics and the log what shaping did to a batch that is committed.
func (w *worker) reportShaped(ctx context.Context, counts state.Shaped) {
	w.tally.update(func(s *Summary) { s.Shaping.Add(counts) })
	w.measureShaped(ctx, counts)
	if w.untold.counts.Add(counts, 1); w.lifetime == continuous && time.Since(w.untold.lastTold) >= batch.QuietTime {
		w.warnOfBroken()
	}
}

func (w *worker) measureShaped(ctx context.Context, counts state.Shaped) {
	w.Telemetry.Add(ctx, telemetry.FilteredRows, counts.FilteredRows)
	w.Telemetry.Add(ctx, telemetry.DroppedRows, counts.DroppedRows)
	for _, e := range w.accountOf(counts).Expectations {
		w.Telemetry.Broken(ctx, e.Name, string(e.Action), e.FailedRows)
	}
}

func (w *worker) warnOfBroken() {
	if w.untold.counts.Broken != "" {
		w.accountOf(w.untold.counts).Warn(w.Log)
		w.untold = untold{lastTold: time.Now()}
	}
}
