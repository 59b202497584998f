package worker

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/dispatch"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/telemetry"
)

// Lane is one table's worker, or notifier, or both, in a process that has many tables. Its files come through a mailbox.
type Lane struct {
	Mailbox *dispatch.Mailbox
	// Among is nil in a process that finds no files.
	Among *notifier.Among
	// Queue is set in a process that loads nothing, and leads to the workers.
	Queue queue.Publisher
	// Endless is set if the lane runs until it is stopped. Otherwise it ends once the mailbox does.
	Endless bool
	// Routed is nil unless a capture chose the table.
	Routed *Routed
	// Owed returns the URLs of those of some loaded files that another table has yet to load, which --clean-source must leave.
	Owed func(context.Context, []discovery.File) map[string]bool
	// Lazy has the worker start only at its first file, or once Wake is closed. Since is when the process took the options.
	Lazy  bool
	Wake  <-chan struct{}
	Since time.Time

	tally *tally
}

// Routed is what the worker of a routed table needs from the entry that it belongs to.
type Routed struct {
	// Claim refuses a table that belongs to another route.
	Claim func(context.Context) error
	// ExistingUntil is when any process first ran the entry, for --include-existing-files=false. It is zero for a folder that came later.
	ExistingUntil time.Time
	// Protecting has the entry's lasting options, which hold where neither the run nor the table has its own.
	Protecting options.Settings
}

// routed is nil unless the worker's table was chosen by a capture.
func (w *worker) routed() *Routed {
	if w.lane == nil {
		return nil
	}
	return w.lane.Routed
}

// Prepare must be called once, before the other methods. It needs only the Options and the Progress.
func (l *Lane) Prepare(c Config) { l.tally = newTally(c) }

// Holds reports whether the lane has met a stuck file. It is safe to call at any time.
func (l *Lane) Holds() (holds bool) {
	l.tally.update(func(s *Summary) { holds = s.StuckFiles > 0 })
	return holds
}

// Run is Load, Notify or Work for a lane. After an error it may be called again, and the summary then covers both runs.
func (l *Lane) Run(ctx context.Context, open func(context.Context) (Config, error)) (Summary, error) {
	c, err := open(ctx)
	if err != nil {
		return l.tally.finish(ctx, err)
	}
	c.Table.Pin()
	group, running := errgroup.WithContext(ctx)
	// As in Load, the worker starts first. But a lazy one waits for the notifier's files.
	started := make(chan struct{})
	if l.Queue != nil || l.Lazy {
		close(started)
	}
	if l.Queue == nil {
		group.Go(func() error { return l.work(running, c, started) })
	}
	if l.Among != nil {
		group.Go(func() error {
			select {
			case <-started:
				return l.notify(running, c)
			case <-running.Done():
				return running.Err()
			}
		})
	}
	return l.tally.finish(ctx, group.Wait())
}

func (l *Lane) work(ctx context.Context, c Config, started chan<- struct{}) error {
	life := oneOff
	if c.Options.Service.Drain {
		life = draining
	} else if l.Endless {
		life = continuous
	}
	if l.Lazy {
		select {
		case <-l.Mailbox.Arrived():
		case <-l.Wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w := newWorker(c, life, l.Mailbox, l.tally)
	w.lane, w.inbox.pressed = l, l.Mailbox.Pressed
	if err := w.start(ctx); err != nil {
		return err
	}
	if w.tally.started(); !l.Lazy {
		close(started)
	}
	return w.run(ctx)
}

func (l *Lane) notify(ctx context.Context, c Config) error {
	n := newNotifier(c, l.Queue, nil, l.tally)
	n.Among, n.ToWorkers, n.Outage = l.Among, l.Queue != nil, Outage(c.Options.Service, l.Endless, c.Log, c.Telemetry)
	defer func() { l.tally.notified(n.Counts()) }()
	if n.ToWorkers && l.Routed == nil {
		if err := n.Outage.Do(ctx, telemetry.Starting, func() error { return CheckSource(ctx, c.Source) }); err != nil {
			return err
		}
	}
	if l.Endless {
		return n.WatchAmong(ctx)
	}
	if err := n.OnceAmong(ctx); err != nil {
		return err
	}
	l.Mailbox.End()
	return nil
}
