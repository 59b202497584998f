package web

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/ui/report"
)

const (
	// patience is the longest that a visitor waits. The reading goes on without them, for the next to find.
	patience = 5 * time.Second
	// restFactor keeps a page that is left open from spending more than a small share of a worker's time on a long ledger.
	restFactor = 20
	// A reading may have been slow only because its store hung. So no rest is longer than this, and this for each file of the ledger.
	longestRest, restPerFile = 15 * time.Second, 100 * time.Microsecond
)

var errSlow = errors.New("the reading has not ended yet")

// reader reads the pipeline in two steps. The head is quick, and gives the health. The ledger may be long, and gives the rest.
type reader struct {
	head *shared[head]
	// ledgers are by the name of their span.
	ledgers map[string]*shared[ledger]
}

type head struct {
	reports *report.Pipeline
	limits  report.Limits
	// gone reports that there is no table, where an earlier reading found one.
	gone bool
}

type ledger struct {
	audit   *report.Audit
	history []report.Version
	others  []report.Other
	readAt  time.Time
	files   int64
}

func (head) longestRest() time.Duration { return longestRest }

func (l ledger) longestRest() time.Duration { return longestRest + time.Duration(l.files)*restPerFile }

func newReader(c Config) *reader {
	var seen atomic.Bool
	r := &reader{ledgers: map[string]*shared[ledger]{}}
	r.head = &shared[head]{log: c.Log, read: func(ctx context.Context) (head, error) {
		// A connection that stays dead is given up, so that the page recovers with its store.
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		reports, limits, err := c.Reports(ctx)
		if err != nil {
			return head{}, err
		}
		exists := reports.Schema().TableVersion >= 0
		if exists {
			seen.Store(true)
		}
		return head{reports, limits, seen.Load() && !exists}, nil
	}}
	// One ledger is read at a time, so that five spans take no more memory than one.
	var turn sync.Mutex
	for _, span := range spans {
		r.ledgers[span.Name] = &shared[ledger]{log: c.Log, read: func(ctx context.Context) (ledger, error) {
			turn.Lock()
			defer turn.Unlock()
			return r.readLedger(ctx, span)
		}}
	}
	return r
}

func (r *reader) readLedger(ctx context.Context, span span) (ledger, error) {
	h, err := r.head.get(ctx)
	if err != nil {
		return ledger{}, err
	}
	l := ledger{readAt: time.Now(), files: h.reports.Glance(report.Limits{}).Files}
	var since time.Time
	if span.length > 0 {
		since = l.readAt.Add(-span.length)
	}
	if l.audit, err = h.reports.Audit(ctx, since); err != nil {
		return l, err
	}
	l.others = h.reports.Others(ctx)
	l.history, err = h.reports.History(ctx)
	return l, err
}

// shared is a reading that all visitors share: one at a time, with a rest after each that succeeds.
type shared[T interface{ longestRest() time.Duration }] struct {
	read func(context.Context) (T, error)
	log  *slog.Logger

	mu   sync.Mutex
	last *reading[T]
}

type reading[T any] struct {
	// The other fields are set once done is closed.
	done    chan struct{}
	value   T
	err     error
	expires time.Time
}

// get returns errSlow if the context ends first.
func (s *shared[T]) get(ctx context.Context) (value T, err error) {
	r := s.current(ctx)
	select {
	case <-r.done:
		return r.value, r.err
	case <-ctx.Done():
		return value, errSlow
	}
}

func (s *shared[T]) current(ctx context.Context) *reading[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last != nil && !s.last.expired() {
		return s.last
	}
	r := &reading[T]{done: make(chan struct{})}
	s.last = r
	go func() {
		defer close(r.done)
		began := time.Now()
		r.value, r.err = s.read(context.WithoutCancel(ctx))
		took := time.Since(began)
		rest := min(restFactor*took, r.value.longestRest())
		if r.err != nil {
			s.log.Warn("The status page could not read the pipeline: " + r.err.Error())
			// An error is kept only for the visitor who gave up waiting for it, and is about to come back.
			if rest = 0; took > patience {
				rest = retryAfter * time.Second
			}
		}
		r.expires = time.Now().Add(rest)
	}()
	return r
}

func (r *reading[T]) expired() bool {
	select {
	case <-r.done:
		return !time.Now().Before(r.expires)
	default:
		return false
	}
}
