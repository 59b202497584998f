package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/silt/silt/internal/service/outage"
)

// shrinkWhenIdle hands memory back once a burst of work is over. The collector
// runs by allocation, so an idle process would keep its last batch's buffers for minutes.
func shrinkWhenIdle(ctx context.Context) {
	const (
		every = 15 * time.Second
		quiet = 2 << 20 // bytes allocated in that time, by polling alone
	)
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atTick, atShrink uint64
	for outage.Sleep(ctx, every) == nil {
		metrics.Read(allocated)
		now := allocated[0].Value.Uint64()
		if now-atTick < quiet && now-atShrink > quiet {
			runtime.GC() // A pooled buffer outlives one collection.
			debug.FreeOSMemory()
			atShrink = now
		}
		atTick = now
	}
}

// collectWhileBusy keeps a long load's peak at that of a short one. Buffers are reused, so garbage
// comes slowly, and left to itself the collector would let it pile up to the size of all of them.
func collectWhileBusy(ctx context.Context) {
	const (
		every   = 500 * time.Millisecond
		garbage = 4 << 20
	)
	heap := []metrics.Sample{{Name: "/gc/cycles/total:gc-cycles"}, {Name: "/memory/classes/heap/objects:bytes"}, {Name: "/gc/heap/live:bytes"}}
	var atTick uint64
	for outage.Sleep(ctx, every) == nil {
		metrics.Read(heap)
		cycles, held, live := heap[0].Value.Uint64(), heap[1].Value.Uint64(), heap[2].Value.Uint64()
		// A heap that the collector is already visiting is the costly kind, of many small objects.
		if cycles == atTick && held > live+garbage {
			runtime.GC()
			cycles++
		}
		atTick = cycles
	}
}
