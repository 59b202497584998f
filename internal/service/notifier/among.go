package notifier

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/service/dispatch"
)

// A process of many tables has a notifier for each. The process reads the bucket's events, and lists a source that several
// of them have, and hands each its own files. A table whose files are as they were is not read, so an idle one costs no request.

// trustFor is how long a table's ledger is taken to have the files that it had.
const trustFor = 24 * time.Hour

// Among is one table's link to a process that has many. It outlives the table's notifiers, of which one runs at a time.
type Among struct {
	// Mailbox takes the files for a worker in this process. With Config.ToWorkers, it has the files that events name.
	Mailbox *dispatch.Mailbox
	Rack    *dispatch.Rack
	Pool    *memory.Pool
	// Surveys bounds how many tables compare a listing with their ledger at once.
	Surveys memory.Share
	// ByEvents is set if the process reads the bucket's events, so that listings are only for files that were missed.
	ByEvents bool
	// Offered is set if the table gets its listings by Offer.
	Offered bool
	// Missed is set when an event of the table's has been dropped. The table then lists its files at the next chance.
	Missed atomic.Bool

	mu     sync.Mutex
	offers chan *Listing
	// busy is set while an offer would only wait.
	busy bool
	// settled is the digest of the last listing in which the ledger had every file, and settledAt when that was.
	settled   uint64
	settledAt time.Time
}

// Listing is one table's part of a listing that was made for several.
type Listing struct {
	// Files are in key order. Unless Whole is set there were too many to hold, and the table lists its own.
	Files []discovery.File
	Whole bool
	// Digest differs between listings that have other files, or other versions of them.
	Digest uint64
	// PassedOver is nil if the table is to count for itself.
	PassedOver map[discovery.Reason]int64
	// Release, if set, is called once the files are no longer held.
	Release func()
}

func (l *Listing) release() {
	if l.Release != nil {
		l.Release()
	}
	l.Files, l.Whole, l.Release = nil, false, nil
}

// Offer hands the table a listing, and does not wait. One that can tell it nothing new is dropped, as is one that finds it at work.
func (a *Among) Offer(l *Listing) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.busy || l.PassedOver != nil && l.Digest == a.settled && time.Since(a.settledAt) < trustFor {
		l.release()
		return
	}
	a.busy = true
	a.channel() <- l
}

// channel must be called under the lock.
func (a *Among) channel() chan *Listing {
	if a.offers == nil {
		a.offers = make(chan *Listing, 1)
	}
	return a.offers
}

// Close drops any offer that waits, and refuses more until Open.
func (a *Among) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.busy, a.settledAt = true, time.Time{}
	select {
	case l := <-a.channel():
		l.release()
	default:
	}
}

// Open undoes Close. Since offers and events may have been refused, the table then lists its own files.
func (a *Among) Open() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.Offered {
		a.channel() <- &Listing{PassedOver: map[discovery.Reason]int64{}}
	}
}

func (a *Among) offered() <-chan *Listing {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.channel()
}

// surveyed makes the table ready for the next offer.
func (a *Among) surveyed(digest uint64, settled bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.busy, a.settled, a.settledAt = len(a.channel()) > 0, digest, (time.Time{}); settled {
		a.settledAt = time.Now()
	}
}
