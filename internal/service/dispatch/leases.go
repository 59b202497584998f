package dispatch

import (
	"context"
	"errors"
	"slices"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/message"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/telemetry"
)

func (d *Dispatcher) claim(e message.Event) *Claim {
	c := &Claim{message: e.Message, Trace: e.Trace, open: len(e.Files)}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.claims = append(d.claims, c)
	return c
}

// drop lets go of the chosen messages and returns them.
func (d *Dispatcher) drop(chosen func(*Claim) bool) (messages []queue.Message) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.claims = slices.DeleteFunc(d.claims, func(c *Claim) bool {
		if chosen(c) {
			messages = append(messages, c.message)
			return true
		}
		return false
	})
	return messages
}

func (c *Claim) finished() bool { return c.open == 0 && !c.kept }

// Settle acknowledges the messages whose files are all done, and hands back those with a file that was given up.
func (d *Dispatcher) Settle(ctx context.Context) {
	d.send(ctx, "acknowledge", d.Queue.Ack, d.drop(func(c *Claim) bool { return c.finished() && !c.abandoned }))
	d.send(ctx, "release", d.Queue.Release, d.drop(func(c *Claim) bool { return c.finished() && !c.lapses }))
	// Those that remain are to lapse: forget them, so that their leases run out.
	d.drop(func(c *Claim) bool { return c.finished() })
}

// ReleaseAll hands back every message, at the end of a run.
func (d *Dispatcher) ReleaseAll(ctx context.Context) {
	d.send(ctx, "release", d.Queue.Release, d.drop(func(*Claim) bool { return true }))
}

func (d *Dispatcher) send(ctx context.Context, verb string, call func(context.Context, ...queue.Message) error, messages []queue.Message) {
	if len(messages) == 0 {
		return
	}
	ctx, cancel := outage.Finishing(ctx)
	defer cancel()
	if err := call(ctx, messages...); err != nil {
		d.Log.Warn("The queue would not "+verb+" some messages. They will be delivered again, and no row will be doubled.", "error", err)
	}
}

// KeepExtending renews every lease when a third of it has run.
func (d *Dispatcher) KeepExtending(ctx context.Context) {
	for outage.Sleep(ctx, d.Lease/3) == nil {
		d.mu.Lock()
		messages := make([]queue.Message, len(d.claims))
		for i, c := range d.claims {
			messages[i] = c.message
		}
		d.mu.Unlock()
		if len(messages) > 0 {
			if err := d.Queue.Extend(ctx, d.Lease, messages...); err != nil && ctx.Err() == nil {
				d.Log.Warn("The queue would not extend some leases. Another worker may repeat the work, and no row will be doubled.", "error", err)
			}
		}
		d.measure(ctx)
	}
}

func (d *Dispatcher) measure(ctx context.Context) {
	if d.Telemetry == nil {
		return
	}
	depth, err := d.Queue.Depth(ctx)
	if err == nil {
		d.Telemetry.Set(ctx, telemetry.QueueDepth, int64(depth))
	} else if !errors.Is(err, errors.ErrUnsupported) {
		d.Log.Debug("The queue would not say how deep it is.", "error", err)
	}
}
