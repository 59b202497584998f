package wiring

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/internal/telemetry/export"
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

// role is what kind of process a run is.
type role struct {
	service string
	// endless is set if it waits out faults, and readOnly if it may have no right to write the table or its state.
	endless, readOnly bool
}

// Load loads what is new or, with --watch, goes on until the context ends. As for
// Worker and Notifier, being stopped is no error, and the summary holds even with one.
func Load(ctx context.Context, c Config) (worker.Summary, error) {
	return run(ctx, c, role{service: "silt", endless: c.Options.Service.Watch}, func(ctx context.Context, r *process) (worker.Summary, error) {
		notifications, err := r.notifications(ctx, c.Options.Service.Watch)
		if err != nil {
			return worker.NewSummary(), err
		}
		return worker.Load(ctx, r.workerConfig(), notifications)
	})
}

// Notifier publishes the source's new files to the queue.
func Notifier(ctx context.Context, c Config) (worker.Summary, error) {
	return run(ctx, c, role{service: "silt-notifier", endless: !c.Options.Service.Once, readOnly: true}, func(ctx context.Context, r *process) (worker.Summary, error) {
		events, err := r.queue(ctx, "queue", c.Options.Service.Queue)
		if err != nil {
			return worker.NewSummary(), err
		}
		notifications, err := r.notifications(ctx, !c.Options.Service.Once)
		if err != nil {
			return worker.NewSummary(), err
		}
		return worker.Notify(ctx, r.workerConfig(), events, notifications)
	})
}

// Worker loads the files that the queue names.
func Worker(ctx context.Context, c Config) (worker.Summary, error) {
	return run(ctx, c, role{service: "silt-worker", endless: true}, func(ctx context.Context, r *process) (worker.Summary, error) {
		events, err := r.queue(ctx, "queue", c.Options.Service.Queue)
		if err != nil {
			return worker.NewSummary(), err
		}
		return worker.Work(ctx, r.workerConfig(), events)
	})
}

// process is a pipeline and what a run opens around it.
type process struct {
	Config
	role
	pipeline *Pipeline
	// opened is a copy of pipeline for other goroutines, made after each try at opening it. The first closes hasOpened.
	opened    atomic.Pointer[Pipeline]
	hasOpened chan struct{}
	recorder  *telemetry.Recorder
	closers   []func(context.Context) error
	// noting is the goroutine that keeps a service's note. It alone uses hasCommitted until it ends.
	noting       sync.WaitGroup
	hasCommitted bool
}

func run(ctx context.Context, c Config, as role, work func(context.Context, *process) (worker.Summary, error)) (worker.Summary, error) {
	ctx, stop := context.WithCancelCause(ctx)
	r := &process{Config: c, role: as, hasOpened: make(chan struct{})}
	r.pipeline = &Pipeline{Options: c.Options, pool: memory.NewPool(c.Options.Service), log: c.Log, watchdog: &outage.Watchdog{Log: c.Log}}
	if !as.endless || c.Options.Service.Drain {
		r.pipeline.watchdog.GiveUp = stop
	}
	defer r.close(ctx)
	summary, err := worker.NewSummary(), r.open(ctx)
	if err == nil {
		summary, err = work(ctx, r)
	} else if ctx.Err() != nil {
		summary.Interrupted, err = true, nil
	}
	if hung := context.Cause(ctx); errors.Is(hung, storage.ErrNoAnswer) && (summary.Interrupted || err != nil) {
		summary.Interrupted, err = false, hung
	}
	stop(nil)
	if r.noting.Wait(); !as.readOnly {
		r.noteEnd(ctx, summary, err)
	}
	return summary, err
}

// open serves --http first, so that health checks and the page are answered while the stores are out of reach.
func (r *process) open(ctx context.Context) error {
	if r.Source == "" || r.Table == "" {
		return options.Usagef("give both a source and a table")
	}
	var mux *http.ServeMux
	if r.Options.Service.HTTP != "" {
		mux = http.NewServeMux()
	}
	recorder, stop, err := export.Start(ctx, export.Config{Service: r.service, Pipeline: r.Options.State.Pipeline, Mux: mux, Endless: r.endless})
	if err != nil {
		return err
	}
	r.recorder, r.closers = recorder, append(r.closers, stop)
	r.pipeline.telemetry, r.pipeline.watchdog.Telemetry = recorder, recorder
	go r.pipeline.watchdog.Run(ctx)
	if r.endless && !r.readOnly {
		r.noting.Go(func() { r.keepNote(ctx) })
	}
	if mux != nil && r.Page != nil {
		mux.Handle("/", r.Page(r))
	}
	if mux != nil {
		if err := r.serve(ctx, "http", r.Options.Service.HTTP, mux); err != nil {
			return err
		}
	}
	return worker.Outage(r.Options.Service, r.endless, r.Log, recorder).Do(ctx, telemetry.Opening, func() error {
		err := r.pipeline.open(ctx, r.Source, r.Table)
		// The table may be open though the source is not, and that is enough for the page and the note.
		if r.pipeline.Schemas != nil && r.opened.Swap(new(*r.pipeline)) == nil {
			close(r.hasOpened)
		}
		return err
	})
}

func (r *process) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	for _, stop := range slices.Backward(r.closers) {
		if err := stop(ctx); err != nil {
			r.Log.Warn("Something did not close cleanly. The table is not affected.", "error", err)
		}
	}
}

func (r *process) serve(ctx context.Context, flag, address string, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			r.Log.Error("The server has stopped.", flag, address, "error", err)
		}
	}()
	r.closers = append(r.closers, func(context.Context) error { return server.Close() })
	r.Log.Info("Listening.", flag, listener.Addr().String())
	return nil
}

func (r *process) queue(ctx context.Context, flag, name string) (queue.Queue, error) {
	if name == "" {
		return nil, options.Usagef("--%s is needed: the queue between the notifier and the workers", flag)
	}
	q, err := cloud.OpenQueue(ctx, name)
	if err != nil {
		return nil, options.Usagef("--%s: %w", flag, err)
	}
	r.closers = append(r.closers, func(context.Context) error { return q.Close() })
	return q, nil
}

// notifications opens --notifications, and returns nil without it.
func (r *process) notifications(ctx context.Context, endless bool) (queue.Receiver, error) {
	service := r.Options.Service
	rest, webhook := strings.CutPrefix(service.Notifications, "webhook://")
	switch {
	case service.Notifications == "":
		return nil, nil
	case !webhook:
		return r.queue(ctx, "notifications", service.Notifications)
	case !endless:
		return nil, options.Usagef("a webhook needs a process that keeps running: use load --watch, or notifier without --once")
	case service.WebhookToken == "":
		return nil, options.Usagef("a webhook needs a token: set SILT_WEBHOOK_TOKEN to the auth_token that MinIO sends")
	}
	events := queue.NewMemory()
	address, _, _ := strings.Cut(rest, "/")
	return events, r.serve(ctx, "notifications", address, notifier.Webhook(events, service.WebhookToken, r.Log, r.pipeline.telemetry))
}

func (r *process) workerConfig() worker.Config {
	p := r.pipeline
	c := worker.Config{
		Options: p.Options, Source: p.Source, SourceName: p.SourceName, Table: p.Table, MoveTo: p.MoveTo,
		Written:   []storage.Store{p.State},
		NewLoader: func(progress func(int64)) (batch.FileLoader, error) { return p.Loader(progress) },
		Pool:      p.pool, Recall: p.Recall, CheckCopy: p.CheckCopy,
		Progress: r.Progress, Log: r.Log, Telemetry: p.telemetry,
	}
	if p.Options.State.CheckpointLocation != "" {
		c.Written = append(c.Written, p.Data)
	}
	if p.Options.State.SchemaLocation != "" {
		c.Written = append(c.Written, p.Schemas)
	}
	return c
}
