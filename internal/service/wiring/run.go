package wiring

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/fleet"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/internal/telemetry/export"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/storage"
)

// Config is one run of load, notifier or worker.
type Config struct {
	Source, Table string
	Options       options.Options
	Log           *slog.Logger
	// Progress, if set, is called often, by one goroutine at a time.
	Progress func(batch.Progress)
	// Page, if set, makes what --http serves at its root.
	Page func(Live) http.Handler
}

// Load loads what is new or, with --watch, goes on until the context ends. As for
// Worker and Notifier, being stopped is no error, and the summary holds even with one.
func Load(ctx context.Context, c Config) (worker.Summary, error) { return run(ctx, c, fleet.Loading) }

// Notifier publishes the source's new files to the queue.
func Notifier(ctx context.Context, c Config) (worker.Summary, error) {
	return run(ctx, c, fleet.Notifying)
}

// Worker loads the files that the queue names.
func Worker(ctx context.Context, c Config) (worker.Summary, error) { return run(ctx, c, fleet.Working) }

// process is a run of one pipeline.
type process struct {
	Config
	*host
	pipeline *Pipeline
	// opened is a copy of pipeline for other goroutines, made after each try that opened its table.
	opened atomic.Pointer[Pipeline]
	// unopened is why the last try did not. The first try closes hasTried.
	unopened atomic.Pointer[error]
	hasTried chan struct{}
	keeper   lastrun.Keeper
	// noting is the goroutine that keeps a service's note.
	noting sync.WaitGroup
}

func run(ctx context.Context, c Config, role fleet.Role) (worker.Summary, error) {
	ctx, stop := context.WithCancelCause(ctx)
	r := &process{Config: c, host: newHost(role, c.Options.Service, c.Log, func(_ string, why error) { stop(why) }), hasTried: make(chan struct{})}
	r.pipeline = &Pipeline{Options: c.Options, pool: memory.NewPool(c.Options.Service), log: c.Log, watchdog: r.watchdog}
	r.keeper = lastrun.Keeper{Table: r.table, Log: c.Log}
	if source, err := stores.ParseLocation(c.Source); err == nil {
		r.keeper.Source = spelling.Path(source.String())
	}
	defer r.close(ctx)
	summary, err := worker.NewSummary(), r.open(ctx)
	if err == nil {
		summary, err = r.work(ctx)
	} else if ctx.Err() != nil {
		summary.Interrupted, err = true, nil
	}
	if hung := context.Cause(ctx); errors.Is(hung, storage.ErrNoAnswer) && (summary.Interrupted || err != nil) {
		summary.Interrupted, err = false, hung
	}
	stop(nil)
	// A usage error tells of what was typed, and not of the pipeline.
	if r.noting.Wait(); r.keepsNote() && !options.IsUsage(err) {
		r.keeper.End(ctx, summary.Ending(err))
	}
	return summary, err
}

// open serves --http first, so that health checks and the page are answered while the stores are out of reach.
func (r *process) open(ctx context.Context) error {
	if r.Source == "" || r.Table == "" {
		return options.Usagef("give both a source and a table")
	}
	mux, err := r.record(ctx, export.Config{Pipeline: r.Options.State.Pipeline})
	if err != nil {
		return err
	}
	r.pipeline.telemetry, r.keeper.Recorder = r.recorder, r.recorder
	if r.endless && r.keepsNote() {
		r.noting.Go(func() { r.keeper.Keep(ctx) })
	}
	if mux != nil && r.Page != nil {
		mux.Handle("/", r.Page(r))
	}
	if mux != nil {
		if err := r.serve(ctx, "http", r.Options.Service.HTTP, mux); err != nil {
			return err
		}
	}
	tried := sync.OnceFunc(func() { close(r.hasTried) })
	return worker.Outage(r.Options.Service, r.endless, r.Log, r.recorder).Do(ctx, telemetry.Opening, func() error {
		defer tried()
		r.pipeline.Schemas = nil
		err := r.pipeline.open(ctx, r.Source, r.Table)
		// The table may be open though the source is not, and that is enough for the page and the note.
		if r.pipeline.Schemas != nil {
			r.opened.Store(new(*r.pipeline))
		} else {
			r.unopened.Store(&err)
		}
		return err
	})
}

// keepsNote is false for a notifier, which may have no right to write the table or its state.
func (r *process) keepsNote() bool { return r.role != fleet.Notifying }

func (r *process) work(ctx context.Context) (worker.Summary, error) {
	toWorkers, events, err := r.openQueues(ctx)
	if err != nil {
		return worker.NewSummary(), err
	}
	c := r.pipeline.workerConfig()
	c.Progress = r.Progress
	switch r.role {
	case fleet.Notifying:
		return worker.Notify(ctx, c, toWorkers, events)
	case fleet.Working:
		return worker.Work(ctx, c, events)
	default:
		return worker.Load(ctx, c, events)
	}
}

// Live is a running process, as its own page sees it. It is safe for concurrent use.
type Live interface {
	// Opened waits for the first try at opening the table. Until one succeeds, it returns the error of the last.
	Opened(context.Context) (*Pipeline, error)
	// Now is what the process would note at this moment.
	Now() lastrun.Note
}

func (r *process) Opened(ctx context.Context) (*Pipeline, error) {
	select {
	case <-r.hasTried:
		if p := r.opened.Load(); p != nil {
			return p, nil
		}
		return nil, *r.unopened.Load()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *process) Now() lastrun.Note { return r.keeper.Now() }

func (r *process) table() *table.Table {
	if p := r.opened.Load(); p != nil {
		return p.Table
	}
	return nil
}
