package simulation

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/queue"
)

// faultyQueue loses, doubles and delays messages, as well as failing like a store.
type faultyQueue struct {
	queue.Queue
	p    *process
	name string
}

const (
	// longestLease is shorter than a slow batch, so that a message is also given to a second worker while the first has it.
	longestLease = 15 * time.Second
	pollEvery    = time.Second
)

func (q faultyQueue) Publish(ctx context.Context, messages ...queue.Message) error {
	return q.p.call(ctx, call{what: q.name + " publish"}, func() error {
		for _, m := range messages {
			q.p.deliver(q.Queue, m)
		}
		return nil
	})
}

// deliver puts a message in a queue once, twice, late or never.
func (w *world) deliver(q queue.Queue, m queue.Message) {
	dice := w.dice(string(m.Body))
	fate := "delivered"
	if !w.isCalm() {
		fate = pick(dice, "lost event", "doubled event", "late event", fate, fate, fate, fate, fate)
	}
	w.count(fate)
	if fate == "delivered" || fate == "doubled event" {
		_ = q.Publish(w.ctx, m)
	}
	if fate == "late event" || fate == "doubled event" {
		w.actors.Go(func() {
			w.pause(w.ctx, upTo(dice, dayLength))
			_ = q.Publish(w.ctx, m)
		})
	}
}

// Receive polls, because the queue in memory would wake all who wait at one instant, and leave their order to chance.
func (q faultyQueue) Receive(ctx context.Context, limit int, wait, lease time.Duration) (messages []queue.Message, err error) {
	for until := time.Now().Add(wait); ; {
		if !q.p.pause(ctx, upTo(q.p.dice(q.p.name), min(wait, pollEvery)+time.Millisecond)) {
			return nil, ctx.Err()
		}
		if depth, _ := q.Depth(ctx); depth > 0 && time.Now().UnixNano() > q.p.frozenUntil.Load() {
			if messages, _ = q.Queue.Receive(ctx, min(limit, 3), 0, min(lease, longestLease)); len(messages) > 0 {
				q.p.leases.given(q, messages)
				break
			}
		}
		if !time.Now().Before(until) {
			return nil, nil
		}
	}
	if err := q.p.call(ctx, call{what: q.name + " receive", leasing: true}, func() error { return nil }); err != nil {
		q.p.leases.letGo(q, messages)
		return nil, err
	}
	q.p.leases.arrived(q, messages)
	return messages, nil
}

func (q faultyQueue) Ack(ctx context.Context, messages ...queue.Message) error {
	messages = slices.Clone(messages)
	q.p.leases.letGo(q, messages)
	return q.p.call(ctx, call{what: q.name + " ack", repeatable: true}, func() error {
		if strings.HasPrefix(q.p.name, "worker") {
			q.p.truth.acknowledged(q.p.name, messages)
		}
		return q.Queue.Ack(ctx, messages...)
	})
}

func (q faultyQueue) Release(ctx context.Context, messages ...queue.Message) error {
	q.p.leases.letGo(q, messages)
	return q.p.call(ctx, call{what: q.name + " release"}, func() error { return q.Queue.Release(ctx, messages...) })
}

func (q faultyQueue) Extend(ctx context.Context, lease time.Duration, messages ...queue.Message) error {
	return q.p.call(ctx, call{what: q.name + " extend", repeatable: true, leasing: true}, func() error {
		q.p.count("lease extended")
		return q.Queue.Extend(ctx, min(lease, longestLease), messages...)
	})
}
