package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/telemetry"
)

// delivery is a message that this worker holds.
type delivery struct {
	message queue.Message
	trace   string
	// open counts its files that are not yet committed or given up, and unfinished reports that some were given up.
	open       int
	unfinished bool
	// lapses makes an unfinished message wait out its lease, so that it does not come straight back.
	lapses bool
}

// leases keeps received messages from other workers until they are settled. None of its
// failures is fatal: the message is delivered again, and the ledger drops what it repeats.
type leases struct {
	queue     queue.Receiver
	length    time.Duration
	log       *slog.Logger
	telemetry *telemetry.Recorder

	mu   sync.Mutex
	held []*delivery
}

func (l *leases) hold(e notifier.Event) *delivery {
	d := &delivery{message: e.Message, trace: e.Trace}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = append(l.held, d)
	return d
}

// drop lets go of the chosen messages and returns them.
func (l *leases) drop(chosen func(*delivery) bool) (messages []queue.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held = slices.DeleteFunc(l.held, func(d *delivery) bool {
		if chosen(d) {
			messages = append(messages, d.message)
			return true
		}
		return false
	})
	return messages
}

// settle acknowledges the messages whose files are all done, and hands back those with a file that was given up.
func (l *leases) settle(ctx context.Context) {
	l.send(ctx, "acknowledge", l.queue.Ack, l.drop(func(d *delivery) bool { return d.open == 0 && !d.unfinished }))
	l.send(ctx, "release", l.queue.Release, l.drop(func(d *delivery) bool { return d.open == 0 && !d.lapses }))
	l.drop(func(d *delivery) bool { return d.open == 0 })
}

func (l *leases) releaseAll(ctx context.Context) {
	l.send(ctx, "release", l.queue.Release, l.drop(func(*delivery) bool { return true }))
}

func (l *leases) send(ctx context.Context, verb string, call func(context.Context, ...queue.Message) error, messages []queue.Message) {
	if len(messages) == 0 {
		return
	}
	ctx, cancel := finishing(ctx)
	defer cancel()
	if err := call(ctx, messages...); err != nil {
		l.log.Warn("The queue would not "+verb+" some messages. They will be delivered again, and no row will be doubled.", "error", err)
	}
}

// keepExtending renews every lease when a third of it has run.
func (l *leases) keepExtending(ctx context.Context) {
	for outage.Sleep(ctx, l.length/3) == nil {
		l.mu.Lock()
		messages := make([]queue.Message, len(l.held))
		for i, d := range l.held {
			messages[i] = d.message
		}
		l.mu.Unlock()
		if len(messages) > 0 {
			if err := l.queue.Extend(ctx, l.length, messages...); err != nil && ctx.Err() == nil {
				l.log.Warn("The queue would not extend some leases. Another worker may repeat the work, and no row will be doubled.", "error", err)
			}
		}
		l.measure(ctx)
	}
}

func (l *leases) measure(ctx context.Context) {
	if l.telemetry == nil {
		return
	}
	depth, err := l.queue.Depth(ctx)
	if err == nil {
		l.telemetry.Set(ctx, telemetry.QueueDepth, int64(depth))
	} else if !errors.Is(err, errors.ErrUnsupported) {
		l.log.Debug("The queue would not say how deep it is.", "error", err)
	}
}
