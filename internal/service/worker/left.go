package worker

import (
	"context"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/service/outage"
)

// Some messages are not this worker's to acknowledge: those for another table, and those that can't be read.
// Each delivery takes one nearer to the dead-letter queue, so this worker must not take it again and again.

// longestStandBy is the longest that a worker on the wrong queue keeps away from it.
const longestStandBy = 5 * time.Minute

// noteLeft remembers, in a run that drains, the messages that it received and will not acknowledge.
func (in *inbox) noteLeft(received []queue.Message, read []notifier.Event) {
	if in.lifetime != draining {
		return
	}
	for _, m := range received {
		in.left[m.ID] = true
	}
	for _, e := range read {
		if !e.Left {
			delete(in.left, e.ID)
		}
	}
}

// leave keeps a held message from being acknowledged.
func (in *inbox) leave(d *delivery) {
	switch d.unfinished = true; {
	case in.lifetime == draining:
		d.open++ // Held to the end, or the queue would never be seen empty.
	case in.reader.Served():
		d.lapses = true
	default:
		in.standingBy = true
	}
}

// standBy pauses a worker that has had nothing but other workers' messages, which it has handed back.
func (in *inbox) standBy(ctx context.Context) error {
	if !in.standingBy || in.reader.Served() {
		return nil
	}
	in.standingBy, in.standByFor = false, min(max(2*in.standByFor, in.leases.length), longestStandBy)
	return outage.Sleep(ctx, in.standByFor)
}

// reportLeft tells of the messages that are still in the queue at the end of a drain.
func (w *worker) reportLeft(ctx context.Context) {
	left := len(w.inbox.left)
	if depth, err := w.inbox.leases.queue.Depth(ctx); err == nil {
		left = max(left, depth)
	}
	if left == 0 {
		return
	}
	w.tally.update(func(s *Summary) { s.LeftMessages = int64(left) })
	w.Log.Warn("The queue is not empty. Its messages are leased to another worker, or this one could not take them. The count may be a minute old.",
		"messages", left, "leased_elsewhere", left-len(w.inbox.left), "unreadable_or_not_ours", len(w.inbox.left))
}
