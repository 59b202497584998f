package simulation

import (
	"context"
	"fmt"
	"hash/fnv"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	// A world has a few short days of work, each followed by a night in which nothing runs and everything ages.
	days      = 3
	dayLength = 24 * time.Second
	// calmLength is how long the processes have to finish, once the faults have stopped.
	calmLength = 10 * time.Minute
)

var nightLengths = []time.Duration{time.Second, 25 * time.Hour, 25 * time.Hour, 8 * 24 * time.Hour, 31 * 24 * time.Hour}

var tracing = os.Getenv("SILT_SIM_TRACE") != ""

// world is one run's stores, queues and calendar.
type world struct {
	t    *testing.T
	ctx  context.Context
	seed uint64
	// random is for setting up, and for one goroutine. Whatever runs concurrently uses dice.
	random  *rand.Rand
	options options.Options
	traits
	// fault chooses what goes wrong with a call.
	fault func(c call, dice *rand.Rand) fault

	source, data, state storage.Store
	// badRecords is nil in a world that has no place for them.
	badRecords   storage.Store
	work, events queue.Queue
	truth        *truth
	leases       *leases
	// iceberg is nil if the table is a Delta one. keptVersions is iceberg.Config's.
	iceberg      *icebergHistory
	hasCatalog   bool
	keptVersions int
	// watchTable checks a request to the table's folder.
	watchTable func(who string, r stores.Request, do func() error) error
	// lateRequests counts those that have failed, and have yet to take effect.
	lateRequests atomic.Int64

	began  time.Time
	nights []night
	// calm is when the faults stop.
	calm   time.Time
	actors sync.WaitGroup

	mu       sync.Mutex
	failures []string
	// history is a digest of every call and its time, and seen counts what has happened by kind.
	history uint64
	seen    map[string]int
}

type night struct{ from, until time.Time }

// bucket makes a store in memory pass for S3, whose events then name its files.
type bucket struct{ storage.Store }

func (bucket) URL(key string) string { return "s3://landing/" + key }

func newWorld(ctx context.Context, t *testing.T, seed uint64) *world {
	w := &world{
		t: t, ctx: ctx, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), began: time.Now(), seen: map[string]int{},
		source: bucket{stores.NewMemory("landing")}, data: stores.NewMemory("table"), state: stores.NewMemory("state"),
		work: queue.NewMemory(), events: queue.NewMemory(), options: options.Default(),
	}
	w.truth, w.leases = newTruth(w), &leases{world: w, held: map[receipt]*lease{}}
	w.watchTable = func(who string, r stores.Request, do func() error) error { return w.truth.watch(who, w.data, r, do) }
	o := &w.options
	o.Format.Name, o.Schema.InferColumnTypes, o.Service.Parallelism = "json", true, 1
	o.Files.TriggerInterval, o.Files.BackfillInterval = 4*time.Second, 30*time.Second
	// The queue cuts this short, so unless the world extends leases, a slow worker loses its messages to another.
	o.Service.QueueLease = endlessLease
	return w
}

func (w *world) planNights() {
	w.calm = w.began
	for range days {
		from := w.calm.Add(dayLength)
		w.calm = from.Add(pick(w.random, nightLengths...))
		w.nights = append(w.nights, night{from, w.calm})
	}
	w.calm = w.calm.Add(dayLength)
}

// dice are random numbers that depend on the seed, the clock and the subject, and not on which goroutine asked first.
func (w *world) dice(subject string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(subject))
	return rand.New(rand.NewPCG(hash.Sum64()^w.seed, uint64(time.Now().UnixNano())))
}

func pick[T any](random *rand.Rand, among ...T) T { return among[random.IntN(len(among))] }

func upTo(random *rand.Rand, d time.Duration) time.Duration {
	return time.Duration(1 + random.Int64N(int64(d)))
}

func (w *world) isCalm() bool { return !time.Now().Before(w.calm) }

// pause sleeps for so much daytime, and reports whether the context is still alive.
func (w *world) pause(ctx context.Context, d time.Duration) bool {
	until := time.Now().Add(d)
	for _, n := range w.nights {
		if now := time.Now(); now.Before(n.until) && until.After(n.from) {
			until = n.until.Add(min(d, until.Sub(n.from)))
		}
	}
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// nextMorning is the end of the next night, or now if there is none.
func (w *world) nextMorning() time.Time {
	for _, n := range w.nights {
		if n.until.After(time.Now()) {
			return n.until
		}
	}
	return time.Now()
}

func (w *world) failf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failures = append(w.failures, fmt.Sprintf("at %v: %s", time.Since(w.began), fmt.Sprintf(format, args...)))
}

func (w *world) failed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.failures) > 0
}

func (w *world) count(kind string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen[kind]++
}

func (w *world) countCommit(c commit) {
	if w.count(c.operation); w.hasCatalog {
		w.count("commit through a catalog")
	}
	if c.expires && c.operation != foreignExpiry && c.operation != "EXPIRE SNAPSHOTS" {
		w.count("expiry by count")
	}
}

// note adds an event to the history.
func (w *world) note(event string, err error) {
	digest := w.dice(event).Uint64()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history += digest
	if tracing {
		fmt.Fprintf(w.t.Output(), "%v %s: %v\n", time.Since(w.began), event, err)
	}
}

func (w *world) log(name string) *slog.Logger {
	if !tracing {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(w.t.Output(), &slog.HandlerOptions{Level: slog.LevelDebug})).With("process", name)
}
