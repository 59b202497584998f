package state

import (
	"context"
	"math/bits"
)

const (
	// A tier's runs are within a factor of fanIn in size, and merge when there are that many.
	// So a ledger has a few dozen runs, and each entry is rewritten about five times in ten million.
	tierBits = 3
	fanIn    = 1 << tierBits
	// Runs of up to this many entries are all of the lowest tier.
	lowestTierRows = 512
	// maxFanIn bounds a merge's memory.
	maxFanIn = 32
)

func (r Run) tier() int {
	return (bits.Len64(uint64(r.rows()-1)/lowestTierRows) + tierBits - 1) / tierBits
}

func byTier(runs []Run) (tiers [64 / tierBits][]Run) {
	for _, r := range runs {
		tiers[r.tier()] = append(tiers[r.tier()], r)
	}
	return tiers
}

// FillsTier reports whether going from one set of runs to another completes a further merge's worth in some tier.
func FillsTier(before, after []Run) bool {
	old := byTier(before)
	for tier, runs := range byTier(after) {
		if len(runs)/fanIn > len(old[tier])/fanIn {
			return true
		}
	}
	return false
}

// NextMerge returns the runs that should become one, or none.
func NextMerge(runs []Run) []Run {
	for _, tier := range byTier(runs) {
		if len(tier) >= fanIn {
			return tier[:min(len(tier), maxFanIn)]
		}
	}
	return nil
}

// Merge writes one run that says what the given ones say, for a writer that started from seq.
func (l *Ledger) Merge(ctx context.Context, seq int64, runs []Run) (Run, error) {
	return l.writeRun(ctx, seq, l.scan(ctx, runs, "", ""))
}

// Rewrite is Merge, with each entry edited.
func (l *Ledger) Rewrite(ctx context.Context, seq int64, runs []Run, edit func(Entry) Entry) (Run, error) {
	return l.writeRun(ctx, seq, func(yield func(*row, error) bool) {
		for e, err := range l.Scan(ctx, runs, "", "") {
			if e = edit(e); !yield(new(e.row()), err) {
				return
			}
		}
	})
}
