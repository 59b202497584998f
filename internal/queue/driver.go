package queue

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	requestsAtOnce = 16
	firstPause     = 50 * time.Millisecond
	longestPause   = time.Second
	// longestGather bounds the asking for more, while the first messages' leases run.
	longestGather = time.Second
)

// CheckSize refuses a body that the publisher can't carry.
func CheckSize(p Publisher, messages []Message) error {
	for _, m := range messages {
		if len(m.Body) > p.MaxBody() {
			return fmt.Errorf("a message of %d bytes is over the queue's limit of %d", len(m.Body), p.MaxBody())
		}
	}
	return nil
}

// InBatches makes one request for every size messages, several at once. One failure stops no other.
func InBatches(messages []Message, size int, request func([]Message) error) error {
	var group errgroup.Group
	group.SetLimit(requestsAtOnce)
	for batch := range slices.Chunk(messages, size) {
		group.Go(func() error { return request(batch) })
	}
	return group.Wait()
}

// Poll is Receive for a service that hands out perCall messages at most, and
// may answer with none before the wait is over.
func Poll(ctx context.Context, limit, perCall int, wait time.Duration, fetch func(n int, wait time.Duration) ([]Message, error)) ([]Message, error) {
	var received []Message
	var first time.Time
	deadline := time.Now().Add(wait)
	for pause := firstPause; ; {
		more, err := fetch(min(perCall, limit-len(received)), max(0, time.Until(deadline)))
		if len(received) == 0 {
			first = time.Now()
		}
		received = append(received, more...)
		switch left := time.Until(deadline); {
		case len(more) == perCall && len(received) < limit && time.Since(first) < longestGather:
			deadline = time.Now()
		case len(received) > 0:
			return received, nil // They are leased to us, and a lasting error will come again.
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil || left <= 0:
			return nil, err
		default:
			select {
			case <-time.After(min(pause, left)):
			case <-ctx.Done():
			}
			pause = min(2*pause, longestPause)
		}
	}
}

// Seconds rounds a lease up to whole seconds, within a service's limit.
func Seconds(lease, limit time.Duration) int32 {
	return int32(math.Ceil(min(lease, limit).Seconds()))
}
