package notifier

import (
	"time"

	"github.com/silt/silt/internal/stores"
)

const (
	// worthSkipping is the size of a source past which "auto" looks for ordered names.
	worthSkipping = 5 * stores.PageSize
	// autoRun is how many incremental listings "auto" makes between full ones.
	autoRun = 7
)

// incremental chooses where each of a series of listings starts. Names that only grow need
// no more than a listing from the last one; a full sweep now and then finds any that don't.
type incremental struct {
	// Mode is auto, true or false.
	Mode string
	// SweepEvery is the longest time between full sweeps.
	SweepEvery time.Duration

	last      string
	swept     time.Time
	size      int
	sinceFull int
	ordered   bool
}

// listed is what one complete listing saw.
type listed struct {
	// After is where it started.
	After string
	Files int
	// Last is its last key, and FirstNew the first that no earlier listing had found.
	Last, FirstNew string
}

// After is the key after which the next listing starts; empty asks for a full sweep.
func (i *incremental) After() string {
	due := time.Since(i.swept) >= i.SweepEvery
	auto := i.Mode == "auto" && i.ordered && i.size >= worthSkipping && i.sinceFull < autoRun
	if !due && (i.Mode == "true" || auto) {
		return i.last
	}
	return ""
}

// Record takes in a listing that ran to its end.
func (i *incremental) Record(p listed) {
	if p.After != "" {
		i.sinceFull++
		i.last = max(i.last, p.Last)
		return
	}
	if p.FirstNew != "" && i.last != "" {
		i.ordered = p.FirstNew > i.last
	}
	i.last, i.swept, i.size, i.sinceFull = p.Last, time.Now(), p.Files, 0
}

// Sweep makes the next listing a full one.
func (i *incremental) Sweep() { i.swept = time.Time{} }
