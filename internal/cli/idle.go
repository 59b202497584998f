package cli

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// shrinkWhenIdle hands memory back once a burst of work is over. The collector
// runs by allocation, so an idle process would keep its last batch's buffers for minutes.
func shrinkWhenIdle(ctx context.Context) {
	const (
		every = 15 * time.Second
		quiet = 2 << 20 // bytes allocated in that time, by polling alone
	)
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	ticks := time.NewTicker(every)
	defer ticks.Stop()
	var atTick, atShrink uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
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
