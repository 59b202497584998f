package notify

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/silt/silt/internal/discovery"
	"github.com/silt/silt/internal/state"
)

// maxRecent bounds the memory of what was sent, at about 50 MB, and with it how far listings run ahead of the workers.
const maxRecent = 1 << 20

// recent remembers what was sent and has not reached the ledger. It holds hashes: a
// collision delays a file until the entry expires, and can't lose it.
type recent struct {
	lifetime time.Duration
	seed     maphash.Seed
	epoch    time.Time

	mu     sync.Mutex
	sent   map[uint64]sending
	purged time.Duration
}

type sending struct {
	what uint64
	when time.Duration
}

// candidate is a file that needs a worker, with the seq of its ledger entry. A newer entry
// shows that a worker has dealt with the last sending, as when it found the file missing.
type candidate struct {
	discovery.File
	seq int64
}

func newCandidate(f discovery.File, e state.Entry) candidate { return candidate{f, e.Seq} }

func newRecent(lifetime time.Duration) *recent {
	return &recent{lifetime: lifetime, seed: maphash.MakeSeed(), epoch: time.Now(), sent: map[uint64]sending{}}
}

func (r *recent) hash(c candidate) (url, what uint64) {
	return maphash.String(r.seed, c.URL), maphash.String(r.seed, c.Version) + uint64(c.seq)
}

func (r *recent) has(c candidate) bool {
	url, what := r.hash(c)
	r.mu.Lock()
	defer r.mu.Unlock()
	s, found := r.sent[url]
	return found && s.what == what && time.Since(r.epoch)-s.when < r.lifetime
}

func (r *recent) add(sent []candidate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range sent {
		url, what := r.hash(c)
		r.sent[url] = sending{what, time.Since(r.epoch)}
	}
}

func (r *recent) forget(url string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sent, maphash.String(r.seed, url))
}

// size drops what has expired, once a minute at most, and counts the rest.
func (r *recent) size() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := time.Since(r.epoch); now-r.purged > time.Minute {
		r.purged = now
		maps.DeleteFunc(r.sent, func(_ uint64, s sending) bool { return now-s.when >= r.lifetime })
	}
	return len(r.sent)
}
