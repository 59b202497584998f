// Package outage waits for a store or a queue to come back. The drivers retry single
// requests; this repeats a whole step, from a fresh head, once they have given up.
package outage

import (
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/silt/silt/internal/telemetry"
)

// Forever is the patience of a process that keeps running.
const Forever = time.Duration(math.MaxInt64)

const firstDelay, longestDelay = 200 * time.Millisecond, 15 * time.Second

// Policy says how long a step is tried for.
type Policy struct {
	// Patience is how long a step may go on failing. With none, its first error is returned.
	Patience time.Duration
	// Permanent picks out the errors that waiting can't mend.
	Permanent func(error) bool
	Log       *slog.Logger
	Telemetry *telemetry.Recorder
}

// Do runs a step until it succeeds, fails for good, or the context ends.
func (p Policy) Do(ctx context.Context, stage telemetry.Stage, step func() error) error {
	var since time.Time
	p.Telemetry.Began(stage)
	for attempt := 0; ; attempt++ {
		err := step()
		if err == nil {
			if attempt > 0 {
				p.Log.Info("The fault has passed.", "stage", stage)
			}
			p.Telemetry.Succeeded(stage)
			return nil
		}
		if attempt == 0 {
			since = time.Now()
		}
		if ctx.Err() != nil || p.Permanent(err) || time.Since(since) >= p.Patience {
			return err
		}
		p.Telemetry.FailedWith(ctx, stage, err)
		p.Log.Warn("A step failed and will be tried again; nothing is lost.", "stage", stage, "in", Delay(attempt), "error", err)
		if err := Sleep(ctx, Delay(attempt)); err != nil {
			return err
		}
	}
}

// Delay is how long to wait after so many earlier attempts.
func Delay(attempts int) time.Duration { return min(firstDelay<<min(attempts, 16), longestDelay) }

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// finishWithin is how long a commit and its acknowledgement may go on after a stop.
const finishWithin = 20 * time.Second

// Finishing returns a context that outlives a stop, by long enough to finish a short step.
func Finishing(ctx context.Context) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	unwatch := context.AfterFunc(ctx, func() {
		_ = Sleep(late, finishWithin)
		cancel()
	})
	return late, func() { unwatch(); cancel() }
}
