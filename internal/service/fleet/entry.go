package fleet

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/telemetry"
)

// mostRefusals bounds the routes that are remembered as refused.
const mostRefusals = 10_000

var errStopped = errors.New("the entry has been stopped")

// entry is one version of an entry of the file, while it runs.
type entry struct {
	*pipelines.Entry
	fleet *Fleet
	// offered is set if its tables get their listings from a source's, and do not list for themselves.
	offered bool
	since   time.Time
	// ctx ends when the entry is stopped. Lanes start under it from whichever goroutine meets their first file.
	ctx  context.Context
	stop context.CancelFunc
	// tried is closed after the first try at opening, and done once every lane has ended.
	tried, done chan struct{}
	// complete is closed in a run that ends by itself, once no more routes can appear.
	complete chan struct{}
	// replaced is the done of the version that this one replaces, or nil.
	replaced <-chan struct{}
	log      *slog.Logger
	recorder *telemetry.Recorder
	opened   atomic.Pointer[Opened]
	// opening bounds how many of its tables ask their store or catalog at once where they are.
	opening memory.Share
	// noted is the note last stored for the entry itself, and nil before the first.
	noted   atomic.Pointer[lastrun.Note]
	warning rate.Sometimes
	// restUntil, if set, is when the router next asks the source about an event, after it would not answer.
	restUntil atomic.Pointer[time.Time]

	mu sync.Mutex
	// latest is the same entry in the file's latest version, which knows of the other entries' folders as they are now.
	latest *pipelines.Entry
	lanes  map[pipelines.Route]*lane
	roster pipelines.Roster
	// protecting and first are what keepProtecting and firstStart returned.
	protecting options.Settings
	first      record
	refused    map[pipelines.Route]discovery.Reason
	// passedOver is as the latest listing of a routed entry found it.
	passedOver map[discovery.Reason]int64
	// err is why the entry can't be opened or listed, and gaveUp why it was stopped before its end.
	err, gaveUp error
	// closed is set once no more lanes may start.
	closed  bool
	running sync.WaitGroup
}

func (f *Fleet) newEntry(ctx context.Context, spec *pipelines.Entry, offered bool, replaced *entry) *entry {
	e := &entry{
		Entry: spec, latest: spec, fleet: f, offered: offered, since: time.Now(), tried: make(chan struct{}), done: make(chan struct{}), complete: make(chan struct{}),
		log: f.Log.With("pipeline", spec.Name), recorder: f.Telemetry.OfTable(ctx, spec.URL(), spec.Name),
		lanes: map[pipelines.Route]*lane{}, roster: pipelines.Roster{}, refused: map[pipelines.Route]discovery.Reason{},
		warning: rate.Sometimes{First: 10, Interval: time.Minute}, opening: memory.ShareOf(stores.Requests),
	}
	if e.ctx, e.stop = context.WithCancel(ctx); replaced != nil {
		e.replaced = replaced.done
	}
	return e
}

// run returns once the entry has been stopped, or is complete and its lanes are done.
func (e *entry) run() {
	defer close(e.done)
	if e.replaced != nil {
		<-e.replaced // Its last commit may take a moment, and it then clears the gauges that both have.
	}
	opened := e.keepOpening()
	switch f := e.fleet; {
	case f.endless && opened && e.Routed() && f.Role.loads():
		e.keepVisiting()
	case f.endless:
		<-e.ctx.Done()
	case opened && e.Routed():
		select {
		case <-e.complete:
		case <-e.ctx.Done():
		}
	}
	e.mu.Lock()
	e.closed = true
	e.mu.Unlock()
	e.running.Wait()
	e.recorder.Retire(context.WithoutCancel(e.ctx))
}

// keepOpening reports whether the entry was opened. A process that keeps running tries until it is, whatever the error.
func (e *entry) keepOpening() bool {
	tried := sync.OnceFunc(func() { close(e.tried) })
	defer tried()
	for attempt := 0; ; attempt++ {
		err := e.open()
		if e.ctx.Err() != nil {
			return false
		}
		if tried(); err == nil || !e.fleet.endless {
			return err == nil
		}
		delay := min(outage.Delay(attempt)*5, firstRetry)
		e.recorder.FailedWith(e.ctx, telemetry.Opening, err)
		e.log.Warn("A pipeline can't be opened, and will be tried again. The others go on.", "in", delay, "error", err)
		if outage.Sleep(e.ctx, delay) != nil {
			return false
		}
	}
}

func (e *entry) open() error {
	opened, err := e.fleet.Open(e.ctx, e.Entry)
	if err == nil && e.Routed() {
		err = e.prepareRoutes(opened)
	}
	if err == nil {
		e.opened.Store(&opened)
		e.recorder.Succeeded(telemetry.Opening)
		if !e.Routed() {
			_, _, err = e.laneOf("", true)
		}
	}
	if e.ctx.Err() == nil && (err != nil || e.Routed() && !e.offered) {
		e.note(opened, err)
	}
	e.setErr(err)
	return err
}

func (e *entry) prepareRoutes(opened Opened) error {
	if err := worker.CheckSource(e.ctx, opened.Source); err != nil {
		return err
	}
	var first record
	var protecting options.Settings
	roster, err := e.Roster(e.ctx, opened.State)
	if err == nil && e.fleet.Role.loads() {
		protecting, err = e.keepProtecting(opened)
	}
	if err == nil && e.fleet.Role.loads() && !e.Options.Files.IncludeExistingFiles {
		first, err = e.firstStart(opened)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.roster, e.protecting, e.first = roster, protecting, first
	return err
}

func (e *entry) setErr(err error) {
	if e.ctx.Err() == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.err = err
	}
}

// laneOf returns a route's lane, and starts it if it is new. If the route gets no table, it says why.
// A route that is sure has been chosen by a notifier, or has a table already, so --max-tables does not apply.
func (e *entry) laneOf(route pipelines.Route, sure bool) (*lane, discovery.Reason, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if l := e.lanes[route]; l != nil {
		return l, "", nil
	} else if why := e.refused[route]; why == pipelines.UnsafeName || why != "" && !sure {
		return nil, why, nil
	} else if e.closed {
		return nil, "", errStopped
	}
	t, refusal := e.roster.Admit(e.latest, route, sure)
	if refusal != nil {
		if len(e.refused) == mostRefusals {
			clear(e.refused)
		}
		e.refused[route] = refusal.Reason
		e.warning.Do(func() { e.log.Warn(refusal.Warning) })
		return nil, refusal.Reason, nil
	}
	return e.startLane(t, false), "", nil
}

// keep is for a reload that leaves the entry running.
func (e *entry) keep(latest *pipelines.Entry, revive bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.latest = latest
	clear(e.refused)
	for _, l := range slices.Collect(maps.Values(e.lanes)) {
		if revive && !e.closed && l.needsRestart() {
			l.stop()
			e.startLane(l.table, true)
		}
	}
}

// allLanes are in the order of their tables.
func (e *entry) allLanes() []*lane {
	e.mu.Lock()
	defer e.mu.Unlock()
	lanes := make([]*lane, 0, len(e.lanes))
	for _, route := range slices.Sorted(maps.Keys(e.lanes)) {
		lanes = append(lanes, e.lanes[route])
	}
	return lanes
}
