package worker

import "time"

const (
	// commitGap is the time between a table's commits that its workers together aim at.
	commitGap  = 500 * time.Millisecond
	longestGap = 20 * time.Second
)

// schedule says when the next batch may start: one that is full, and one that is not.
type schedule struct{ full, partial time.Time }

// pace spaces one worker's batches. A table takes only a few commits a second, so while
// it is busier than that, a worker that loses races commits less often and more at a time.
type pace struct {
	// began is when the last batch started.
	began time.Time
	// gap is the least time between the starts of two batches. It grows under contention, and shrinks otherwise.
	gap time.Duration

	version   int64
	committed time.Time
	// crowded is when several other writers were last seen at work.
	crowded time.Time
}

func (p *pace) due(life lifetime, trigger time.Duration) schedule {
	switch life {
	case oneOff:
		return schedule{}
	case draining:
		trigger = 0
	}
	return schedule{full: p.began.Add(p.gap), partial: p.began.Add(max(p.gap, trigger))}
}

// observe adjusts gap after one of this worker's commits. It grows if other writers were seen lately and the table's
// commits have averaged less than commitGap apart. Otherwise it shrinks by a quarter.
func (p *pace) observe(version int64, lostRaces int) {
	commits := version - p.version
	// One lost race, or a few commits in between, may be this worker's own upkeep. Only more than that shows other writers.
	if lostRaces > 1 || commits > 3 && !p.committed.IsZero() {
		p.crowded = time.Now()
	}
	if busy := time.Since(p.committed) < time.Duration(commits)*commitGap; busy && time.Since(p.crowded) < longestGap {
		p.gap = min(max(p.gap*3/2, time.Duration(1+lostRaces)*commitGap), longestGap)
	} else {
		p.gap = p.gap * 3 / 4
	}
	p.version, p.committed = version, time.Now()
}
