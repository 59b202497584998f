package queue

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"
)

const memoryMaxBody = 256 << 10

type memory struct {
	mu        sync.Mutex
	held      []*heldMessage // oldest first
	byID      map[string]*heldMessage
	published int
	changed   chan struct{} // closed and replaced when a message may have become visible
}

type heldMessage struct {
	Message
	visibleAt time.Time
}

// NewMemory returns an unbounded queue within this process, which delivers the oldest message first.
func NewMemory() Queue {
	return &memory{byID: map[string]*heldMessage{}, changed: make(chan struct{})}
}

func (q *memory) MaxBody() int { return memoryMaxBody }

func (q *memory) Close() error { return nil }

func (q *memory) wake() {
	close(q.changed)
	q.changed = make(chan struct{})
}

func (q *memory) Publish(_ context.Context, messages ...Message) error {
	if err := CheckSize(q, messages); err != nil {
		return err
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		q.published++
		h := &heldMessage{Message: Message{ID: strconv.Itoa(q.published), Body: slices.Clone(m.Body)}}
		q.held, q.byID[h.ID] = append(q.held, h), h
	}
	q.wake()
	return nil
}

func (q *memory) Receive(ctx context.Context, limit int, wait, lease time.Duration) ([]Message, error) {
	deadline := time.Now().Add(wait)
	for ctx.Err() == nil {
		messages, next, changed := q.take(limit, lease, deadline)
		if len(messages) > 0 || !time.Now().Before(deadline) {
			return messages, nil
		}
		select {
		case <-changed:
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// take leases what is visible, and says when to look again.
func (q *memory) take(limit int, lease time.Duration, deadline time.Time) (taken []Message, next time.Time, changed <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now, next := time.Now(), deadline
	for _, h := range q.held {
		switch {
		case len(taken) == limit:
			return taken, next, q.changed
		case !h.visibleAt.After(now):
			h.Deliveries++
			h.Receipt, h.visibleAt = strconv.Itoa(h.Deliveries), now.Add(lease)
			taken = append(taken, h.Message)
		case h.visibleAt.Before(next):
			next = h.visibleAt
		}
	}
	return taken, next, q.changed
}

func (q *memory) Extend(_ context.Context, lease time.Duration, messages ...Message) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		if h := q.byID[m.ID]; h != nil && h.Receipt == m.Receipt {
			h.visibleAt = time.Now().Add(lease)
		}
	}
	q.wake()
	return nil
}

func (q *memory) Release(ctx context.Context, messages ...Message) error {
	return q.Extend(ctx, 0, messages...)
}

func (q *memory) Ack(_ context.Context, messages ...Message) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, m := range messages {
		delete(q.byID, m.ID)
	}
	q.held = slices.DeleteFunc(q.held, func(h *heldMessage) bool { return q.byID[h.ID] == nil })
	return nil
}

func (q *memory) Depth(context.Context) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.held), nil
}
