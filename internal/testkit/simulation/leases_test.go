package simulation

import (
	"slices"
	"sync"
	"time"

	"github.com/silt/silt/internal/queue"
)

// leases follows which worker holds each message of the work queue, and fails the run
// if a message goes to a second worker while the first is well and could have extended its lease.
type leases struct {
	*world
	mu   sync.Mutex
	held map[receipt]*lease
}

// receipt names one delivery of a message.
type receipt struct {
	id       string
	delivery int
}

type lease struct {
	holder *process
	since  time.Time
	// arrived reports that the queue's reply has reached the holder.
	arrived bool
}

func (l *leases) each(q faultyQueue, messages []queue.Message, do func(receipt)) {
	if q.Queue != l.work || !l.extendsLeases {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		do(receipt{m.ID, m.Deliveries})
	}
}

func (l *leases) given(q faultyQueue, messages []queue.Message) {
	l.each(q, messages, func(r receipt) {
		l.held[r] = &lease{holder: q.p, since: time.Now()}
		earlier := l.held[receipt{r.id, r.delivery - 1}]
		if earlier == nil || earlier.holder.ctx.Err() != nil {
			return
		}
		l.count("lease ran out")
		if l.couldExtend(earlier) {
			l.failf("%s let the lease of message %s run out", earlier.holder.name, r.id)
		}
	})
}

func (l *leases) arrived(q faultyQueue, messages []queue.Message) {
	l.each(q, messages, func(r receipt) { l.held[r].arrived = true })
}

func (l *leases) letGo(q faultyQueue, messages []queue.Message) {
	l.each(q, messages, func(r receipt) {
		if held := l.held[r]; held != nil && time.Since(held.since) > shortLease && l.couldExtend(held) {
			l.count("message kept past its first lease")
		}
		delete(l.held, r)
	})
}

// couldExtend reports whether the holder has been free to extend the lease ever since it was given.
func (l *leases) couldExtend(held *lease) bool {
	overnight := slices.ContainsFunc(l.nights, func(n night) bool { return n.until.After(held.since) && n.from.Before(time.Now()) })
	return !overnight && held.holder.hindrances.Load() == 0 && held.holder.lastHindered.Load() < held.since.UnixNano()
}

func (l *leases) holdsAny(p *process) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, held := range l.held {
		if held.holder == p && held.arrived {
			return true
		}
	}
	return false
}

// stopIfIdleAtDusk stops a worker that holds no message when a night begins. Its timer for extending leases
// would tick all night, which takes longer than the rest of the run. One that holds a message sleeps in that call.
func (p *process) stopIfIdleAtDusk() {
	for _, n := range p.nights {
		if !n.from.After(time.Now()) || n.until.Sub(n.from) < time.Minute {
			continue
		}
		select {
		case <-p.ctx.Done():
			return
		case <-time.After(time.Until(n.from) + shortLease):
		}
		if !p.leases.holdsAny(p) {
			p.stop()
		}
	}
}
