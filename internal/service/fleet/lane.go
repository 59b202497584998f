package fleet

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/internal/text/spelling"
)

// A table that has stopped is started again, as a process of its own would be by whatever runs it. Each wait is twice the last.
const firstRetry, longestRetry = time.Minute, 15 * time.Minute

// lane is one table of an entry. What stops it stops nothing else.
type lane struct {
	worker.Lane
	fleet    *Fleet
	entry    *entry
	table    pipelines.Table
	log      *slog.Logger
	recorder *telemetry.Recorder
	// config is nil until the table has been opened.
	config atomic.Pointer[worker.Config]
	keeper *lastrun.Keeper
	stop   context.CancelFunc
	// wake starts the worker of a lazy lane that has had no file.
	wake func()
	done chan struct{}

	mu      sync.Mutex
	summary worker.Summary
	// err is what the lane has stopped on, and stoppedAt when.
	err       error
	stoppedAt time.Time
}

// startLane must be called under the entry's lock, and so makes no request. With again, the lane takes the place of one that has been stopped.
func (e *entry) startLane(t pipelines.Table, again bool) *lane {
	f, opened := e.fleet, e.opened.Load()
	wake := make(chan struct{})
	l := &lane{
		Lane:  worker.Lane{Mailbox: f.rack.NewMailbox(), Queue: f.ToWorkers, Endless: f.endless, Wake: wake, Since: e.since, Owed: e.owedToOthers},
		fleet: f, entry: e, table: t, log: opened.Log(t), recorder: f.Telemetry.OfTable(e.ctx, spelling.Path(t.URL), e.Name),
		summary: worker.NewSummary(), wake: sync.OnceFunc(func() { close(wake) }), done: make(chan struct{}),
	}
	l.keeper = &lastrun.Keeper{Source: spelling.Path(opened.SourceName), Table: l.openedTable, Recorder: l.recorder, Log: l.log, Admit: f.Pool.AdmitChore}
	if f.Role.finds() {
		l.Among = &notifier.Among{Mailbox: l.Mailbox, Rack: f.rack, Pool: f.Pool, Surveys: f.surveys, ByEvents: f.Events != nil, Offered: e.offered}
	}
	if e.Routed() {
		// Hundreds of routed tables may be idle, so each starts no worker until it has a file.
		l.Lazy = f.endless && !again
		l.Routed = &worker.Routed{
			Claim:      func(ctx context.Context) error { return claim(ctx, l.openedTable().State, e.Form(), t.Route) },
			Protecting: e.protecting,
		}
		if _, existed := slices.BinarySearch(e.first.Folders, e.Folder(t.Route)); existed {
			l.Routed.ExistingUntil = e.first.Time
		}
	}
	l.Prepare(worker.Config{Options: t.Options, Progress: f.progressOf()})
	if again && l.Among != nil {
		l.Among.Close()
		l.Among.Open()
	}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(e.ctx)
	replaced := e.lanes[t.Route]
	e.lanes[t.Route] = l
	e.running.Go(func() {
		if replaced != nil {
			<-replaced.done
		}
		l.keepRunning(ctx)
	})
	return l
}

// open finds the table, once. That asks its store or its catalog, whose faults are waited out as any other step's.
func (l *lane) open(ctx context.Context) (config worker.Config, err error) {
	if opened := l.config.Load(); opened != nil {
		return *opened, nil
	}
	err = worker.Outage(l.fleet.Service, l.fleet.endless, l.log, l.recorder).Do(ctx, telemetry.Opening, func() error {
		leave, err := l.entry.opening.Take(ctx, 1)
		if err != nil {
			return err
		}
		defer leave()
		config, err = l.entry.opened.Load().Table(ctx, l.table, l.recorder)
		return err
	})
	if err == nil {
		l.config.Store(&config)
	}
	return config, err
}

// openedTable is nil until the table has been opened.
func (l *lane) openedTable() *table.Table {
	if config := l.config.Load(); config != nil {
		return config.Table
	}
	return nil
}

func (l *lane) keepRunning(ctx context.Context) {
	defer close(l.done)
	recorder := l.recorder
	defer recorder.Retire(context.WithoutCancel(ctx))
	for delay := firstRetry; ; delay = min(2*delay, longestRetry) {
		began := time.Now()
		recorder.Set(ctx, telemetry.Stopped, 0)
		err := l.run(ctx)
		if ctx.Err() != nil || !l.fleet.endless {
			return
		}
		recorder.Set(ctx, telemetry.FilesHeld, 0)
		recorder.Set(ctx, telemetry.Stopped, 1)
		if _, asked := errors.AsType[*batch.NewColumnsError](err); asked {
			l.log.Error("A table has stopped, as its options ask. It starts again on SIGHUP, or when its entry changes. The others go on.", "error", err)
			<-ctx.Done()
			return
		}
		if time.Since(began) > longestRetry {
			delay = firstRetry
		}
		l.log.Error("A table has stopped, and will be tried again. Its files wait, and the others go on.", "in", delay, "error", err)
		if outage.Sleep(ctx, delay) != nil {
			return
		}
		recorder.Restart()
		l.setOutcome(l.summary, nil)
		if l.Lazy = false; l.Among != nil {
			l.Among.Open()
		}
		l.Mailbox.Open()
	}
}

// run runs the lane once, and keeps its note.
func (l *lane) run(ctx context.Context) error {
	noting, stopNoting := context.WithCancel(ctx)
	var keeping sync.WaitGroup
	if l.fleet.endless && l.fleet.Role.loads() {
		keeping.Go(func() { l.keeper.Keep(noting) })
	}
	summary, err := l.Run(ctx, l.open)
	stopNoting()
	keeping.Wait()
	if l.Mailbox.Close(ctx.Err() != nil); l.Among != nil {
		l.Among.Close()
	}
	l.setOutcome(summary, err)
	// A table that is another route's has that one's note. And at a stop, hundreds of notes would only delay the exit.
	if _, taken := errors.AsType[takenError](err); !taken && l.fleet.Role.loads() && !summary.Interrupted {
		ending := summary.Ending(err)
		ending.Meant = true // Otherwise silt status --pipelines could not tell of a mistake in the file.
		l.keeper.End(ctx, ending)
	}
	return err
}

func (l *lane) setOutcome(summary worker.Summary, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.summary, l.err, l.stoppedAt = summary, err, time.Now()
}

// needsRestart reports whether the lane has stopped, or has a file that only a start tries again.
func (l *lane) needsRestart() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err != nil || l.Holds()
}
