// Package fleet runs all the tables of a pipelines file in one process. Each table has a lane, which is the notifier and the
// worker that it would have alone. The fleet adds what they share: the listing of a common source, the queue, and reloads.
//
//	file ─ entry ─ lane ─ mailbox ─ worker
//	         │      └ notifier ◄ one listing for each source
//	         └ a lane for each route, as its first file appears
//
// It works over interfaces and links no cloud SDK.
package fleet

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/dispatch"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/storage"
)

// Role is what a process does for its tables.
type Role int

// The roles of silt run, notifier and worker.
const (
	Loading Role = iota
	Notifying
	Working
)

// Endless reports whether a process keeps running until it is stopped.
func (r Role) Endless(s options.Service) bool {
	return r == Loading && s.Watch || r == Notifying && !s.Once || r == Working && !s.Drain
}

func (r Role) finds() bool { return r != Working }

func (r Role) loads() bool { return r != Notifying }

// Config is what a Fleet works with.
type Config struct {
	Role Role
	// Service has the options of the process.
	Service options.Service
	// Open opens an entry. With an error it may still return what it could open.
	Open func(context.Context, *pipelines.Entry) (Opened, error)
	// ToWorkers is the queue of a notifier. Events is that of a worker, or else that of the bucket's events, or nil.
	ToWorkers queue.Publisher
	Events    queue.Receiver
	// EventsInMemory is set if Events is no real queue, but what a webhook has been sent.
	EventsInMemory bool

	Pool *memory.Pool
	// Progress, if set, is called often, by one goroutine at a time.
	Progress  func(batch.Progress)
	Log       *slog.Logger
	Telemetry *telemetry.Recorder
}

// Opened is an entry's source and state.
type Opened struct {
	// SourceName is the source's location without secrets.
	Source     *discovery.Source
	SourceName string
	// State is that of the entry's table or, if it is routed, the folder of Entry.StateRoot.
	State storage.Store
	// Log returns the logger of one of the entry's tables.
	Log func(pipelines.Table) *slog.Logger
	// Table opens one of them. It may have to ask the table's store or catalog.
	Table func(context.Context, pipelines.Table, *telemetry.Recorder) (worker.Config, error)
}

// Reload is a new version of the file. With Revive, the tables that have stopped start again although their entries are the same.
type Reload struct {
	File   *pipelines.File
	Revive bool
}

// Fleet is one run. Standings may be called at any time.
type Fleet struct {
	Config
	endless bool
	rack    *dispatch.Rack
	// listings and surveys bound how many sources are listed at once, and how many tables compare their part with their ledger.
	listings, surveys memory.Share
	// listed counts the files that shared listings hold.
	listed atomic.Int64
	// entries are those of the file in force. A reload replaces the slice.
	entries atomic.Pointer[[]*entry]
	// others are those that --only leaves out.
	others atomic.Pointer[[]*pipelines.Entry]
	// sources are the shared listings, by Entry.SourceKey. Only apply uses the map, and no two calls of it overlap.
	sources map[string]*source
	running sync.WaitGroup

	mu       sync.Mutex
	progress batch.Progress
}

// New returns a fleet that has no entry yet.
func New(c Config) *Fleet {
	f := &Fleet{
		Config: c, rack: &dispatch.Rack{Forgets: c.EventsInMemory, Settled: make(chan struct{}, 1)}, sources: map[string]*source{},
		surveys: memory.ShareOf(int64(c.Pool.AtOnce())), listings: memory.ShareOf(int64(c.Pool.AtOnce())),
		endless: c.Role.Endless(c.Service),
	}
	if c.ToWorkers != nil {
		f.ToWorkers = newSharedQueue(c.ToWorkers)
	}
	f.entries.Store(new([]*entry))
	f.others.Store(new([]*pipelines.Entry))
	return f
}

// Run runs a file's entries until they are done or, in a process that keeps running, until the context ends.
// Being stopped is no error. Nor is a table that fails: the Report has its error.
func (f *Fleet) Run(ctx context.Context, file *pipelines.File, reloads <-chan Reload) (Report, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	events := f.newEvents(ctx)
	var report Report
	err := events.discardIfListing(running, file)
	if err == nil {
		f.apply(running, Reload{File: file})
		if f.endless {
			f.running.Go(func() { f.keepReloading(running, reloads) })
		}
		err = events.receive(running)
	}
	if err != nil {
		stop()
	}
	f.running.Wait()
	if report.LeftMessages = events.close(ctx); ctx.Err() != nil {
		report.Interrupted, err = true, nil
	}
	report.Standings = f.Standings()
	return report, err
}

func (f *Fleet) keepReloading(ctx context.Context, reloads <-chan Reload) {
	for {
		select {
		case reload := <-reloads:
			f.apply(ctx, reload)
		case <-ctx.Done():
			return
		}
	}
}

// apply starts the entries that are new or have changed, and stops those that they replace. The others run on undisturbed.
func (f *Fleet) apply(ctx context.Context, reload Reload) {
	old, sharers := map[string]*entry{}, map[string]int{}
	for _, e := range *f.entries.Load() {
		old[e.Name] = e
	}
	first := len(old) == 0
	for _, spec := range reload.File.Entries {
		sharers[spec.SourceKey()]++
	}
	var entries, started []*entry
	for _, spec := range reload.File.Entries {
		offered := f.Role.finds() && (spec.Routed() || sharers[spec.SourceKey()] > 1)
		e := old[spec.Name]
		if e != nil && e.Same(spec) && e.offered == offered {
			delete(old, spec.Name)
			e.keep(spec, reload.Revive)
		} else {
			e = f.newEntry(ctx, spec, offered, e)
			started = append(started, e)
		}
		entries = append(entries, e)
	}
	f.others.Store(&reload.File.Others)
	f.entries.Store(&entries)
	for _, e := range old {
		e.stop()
	}
	for _, e := range started {
		f.running.Go(e.run)
	}
	f.listSources(ctx, entries)
	if first {
		f.running.Go(func() {
			awaitOpened(ctx, entries)
			f.Telemetry.Succeeded(telemetry.Starting)
		})
	} else {
		f.Log.Info("The pipelines file has been read again.", "started", namesOf(started), "stopped", slices.Sorted(maps.Keys(old)))
	}
}

// GiveUp stops the entries that use a bucket that hangs, in a run that should end by itself. The others go on.
func (f *Fleet) GiveUp(bucket string, why error) {
	for _, e := range *f.entries.Load() {
		if e.Uses(bucket) {
			e.mu.Lock()
			e.gaveUp = why
			e.mu.Unlock()
			e.stop()
		}
	}
}

func namesOf(entries []*entry) []string {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.Name
	}
	return names
}

// openWithin is how long an entry that is being opened may keep the others waiting.
const openWithin = 5 * time.Second

// awaitOpened waits until each entry has had a first try at opening, or is openWithin old.
func awaitOpened(ctx context.Context, entries []*entry) {
	for _, e := range entries {
		if left := openWithin - time.Since(e.since); left > 0 {
			select {
			case <-e.tried:
			case <-time.After(left):
			case <-ctx.Done():
			}
		}
	}
}

// progressOf returns the function by which one table adds its progress to the process's.
func (f *Fleet) progressOf() func(batch.Progress) {
	if f.Progress == nil {
		return nil
	}
	var last batch.Progress
	return func(now batch.Progress) {
		f.mu.Lock()
		defer f.mu.Unlock()
		p := &f.progress
		p.Files, p.TotalFiles, p.Rows = p.Files+now.Files-last.Files, p.TotalFiles+now.TotalFiles-last.TotalFiles, p.Rows+now.Rows-last.Rows
		p.Bytes, p.TotalBytes = p.Bytes+now.Bytes-last.Bytes, p.TotalBytes+now.TotalBytes-last.TotalBytes
		last = now
		f.Progress(*p)
	}
}
