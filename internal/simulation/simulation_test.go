package simulation

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/storage"
	"github.com/silt/silt/internal/table"
)

// simulate plays a story in a new world, and then checks the table against its true history.
func simulate(t *testing.T, name string, seed uint64, story func(*world)) (w *world) {
	// With one thread, the goroutines that a call starts together run in one order.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	// A run is mostly garbage, so collecting by size alone saves time.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20))
	t.Run(name, func(t *testing.T) {
		cryptotest.SetGlobalRandom(t, seed)
		synctest.Test(t, func(t *testing.T) {
			ctx, end := context.WithCancel(t.Context())
			w = newWorld(ctx, t, seed)
			story(w)
			end()
			w.actors.Wait()
			if owed := w.truth.outstanding(); len(owed) > 0 && !w.failed() {
				w.failf("%q never reached the table", owed)
			}
			if err := w.truth.checkHead(); err != nil {
				w.failf("%v", err)
			}
			if seed%10 == 0 {
				w.loseState(t.Context())
			}
			if w.failed() {
				t.Errorf("broken in %s, %s", t.Name(), w.failures[0])
			}
		})
	})
	return w
}

// turmoil is days of faults among a cast that the seed chooses, and then a calm in which the job must get done.
func turmoil(w *world) {
	w.planNights()
	files := &w.options.Files
	files.OnOverwrite = pick(w.random, options.OverwriteIgnore, options.OverwriteAppend, options.OverwriteReplace)
	files.MaxFilesPerTrigger = pick(w.random, 1, 3, 100)
	files.UseIncrementalListing = pick(w.random, "auto", "true")
	files.CleanSource, files.CleanSourceRetention = pick(w.random, "off", "off", "off", "delete"), time.Minute
	w.fault = climate(w.random)

	// The bucket's events go nowhere, to the notifier, or straight to the workers.
	announce := pick[queue.Queue](w.random, nil, w.events, w.work)
	w.actors.Go(func() { w.produce(announce) })
	for _, a := range cast(announce != nil) {
		for i := range a.copies[0] + w.random.IntN(a.copies[1]-a.copies[0]+1) {
			w.launch(a, fmt.Sprint(a.name, i))
		}
	}
	// A process that stalled on the last day is awake within a day's length.
	time.Sleep(time.Until(w.calm))
	for until := w.calm.Add(calmLength); time.Now().Before(until) && !w.failed(); {
		time.Sleep(5 * time.Second)
		if waiting, _ := w.work.Depth(w.ctx); waiting == 0 && len(w.truth.outstanding()) == 0 {
			return
		}
	}
	if waiting, _ := w.work.Depth(w.ctx); waiting > 0 {
		w.failf("%d messages were never acknowledged", waiting)
	}
}

// loseState deletes the ledger, after which a load must refuse to guess.
func (w *world) loseState(ctx context.Context) {
	w.ctx = ctx
	for o := range w.state.List(ctx, storage.Query{}) {
		_ = w.state.Delete(ctx, o.Key, "")
	}
	if err := w.newProcess("load without state").load(); w.truth.version >= 0 && !table.Permanent(err) {
		w.failf("a load without its state ended with %v", err)
	}
}

func TestSeeds(t *testing.T) {
	chosen := os.Getenv("SILT_SIM_SEEDS")
	from, to, _ := strings.Cut(cmp.Or(chosen, "1-200"), "-")
	first, err := strconv.ParseUint(from, 10, 64)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 64)
	if err != nil || lastErr != nil {
		t.Fatalf("SILT_SIM_SEEDS is %q: give a seed, or a range such as 1-10000", chosen)
	}
	seen := map[string]int{}
	for seed := first; seed <= last; seed++ {
		if w := simulate(t, fmt.Sprint(seed), seed, turmoil); w != nil {
			for kind, count := range w.seen {
				seen[kind] += count
			}
		}
	}
	t.Log(seen)
	if chosen != "" {
		return
	}
	// The seeds prove nothing of what never happened in them.
	expected := []string{
		"lost event", "doubled event", "late event", "source cleaned", "deletion from the table", "commit under a freed name",
		"MERGE LEDGER", "VACUUM", "OPTIMIZE", "RETYPE", "HOLD", "REPLAY", "foreign rewrite", "foreign vacuum",
	}
	for _, f := range faults {
		expected = append(expected, string(f))
	}
	for _, kind := range expected {
		if seen[kind] == 0 {
			t.Errorf("no seed had any: %s", kind)
		}
	}
}

func TestASeedReplays(t *testing.T) {
	for seed := range uint64(8) {
		first, again := simulate(t, "first", seed, turmoil), simulate(t, "again", seed, turmoil)
		if first.history != again.history {
			t.Errorf("seed %d made other calls, or at other times, on its second run", seed)
		}
	}
}
