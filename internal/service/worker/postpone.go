package worker

import (
	"fmt"
	"time"

	"github.com/silt/silt/internal/service/outage"
)

// patience is how long a file that can't be read just now is retried before its messages are handed back to the queue.
// Handing them back at once would let an outage fill the dead-letter queue.
var patience = map[lifetime]time.Duration{oneOff: 500 * time.Millisecond, draining: drainPatience, continuous: 15 * time.Minute}

func (in *inbox) postpone(failed retry) {
	q, now := failed.queuedFile, time.Now()
	if q.attempts == 0 {
		q.since = now
	}
	if now.Sub(q.since) < patience[in.lifetime] || q.attempts < 2 {
		q.due, q.attempts = now.Add(outage.Delay(q.attempts)), q.attempts+1
		in.postponed, in.byURL[q.file.URL] = append(in.postponed, q), q
		return
	}
	for _, claim := range q.claims {
		claim.Abandon(in.lifetime != continuous)
	}
	in.givenUp.add(failed)
}

// unread counts files that a run could not read.
type unread struct {
	files int
	first error
}

func (u *unread) add(failed ...retry) {
	if u.files += len(failed); u.first == nil && len(failed) > 0 {
		u.first = fmt.Errorf("%s: %w", failed[0].file.URL, failed[0].err)
	}
}

// abandoned is the error of a run that ends with files that it could not read.
func (in *inbox) abandoned() error {
	switch {
	case in.givenUp.files > 0:
		return fmt.Errorf("%d of the files could not be read just now, and the next run will try them again; the rest are loaded. The first was %w",
			in.givenUp.files, in.givenUp.first)
	case in.denied.files > 0:
		return fmt.Errorf("access to %d of the files was denied; the rest are loaded. Grant it, and the next listing or silt replay TABLE --failed loads them. The first was %w",
			in.denied.files, in.denied.first)
	}
	return nil
}
