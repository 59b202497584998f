package simulation

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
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
			if w.iceberg != nil && w.iceberg.store != w.data {
				w.iceberg, w.hasCatalog = nil, false // The story has had a table of its own, and has checked it.
			}
			if err := w.truth.checkHead(); err != nil {
				w.failf("%v", err)
			}
			if seed%10 == 0 && len(w.truth.uploads) > 0 {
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
	w.chooseTraits()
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
