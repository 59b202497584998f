package report

import (
	"slices"
	"time"
)

const (
	minPeriods, maxPeriods = 12, 72
	day                    = 24 * time.Hour
)

// Each width is a multiple of the one before, so that periods can be joined without being split.
var widths = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute,
	time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour, day, 7 * day, 28 * day, 364 * day,
}

// Timeline counts rows by when they were loaded, in periods that lengthen as its span grows.
type Timeline struct {
	level       int
	first, last time.Time
	periods     map[int64]Period
}

// Period is one stretch of a timeline.
type Period struct {
	Start             time.Time
	Rows, RescuedRows int64
	// retyped counts the rows that were rescued until a retype went through them.
	retyped int64
}

// Width is the length of each period.
func (t *Timeline) Width() time.Duration { return widths[t.level] }

// cover makes the timeline reach from since, if that is set, to now, however little was loaded.
func (t *Timeline) cover(since, now time.Time) {
	t.add(Period{Start: now})
	t.add(Period{Start: now.Add(-minPeriods * widths[0])})
	if !since.IsZero() {
		t.add(Period{Start: since})
	}
}

// add counts rows that were loaded at one instant.
func (t *Timeline) add(more Period) {
	at := more.Start
	if t.periods == nil {
		t.first, t.last, t.periods = at, at, map[int64]Period{}
	}
	if at.Before(t.first) {
		t.first = at
	} else if at.After(t.last) {
		t.last = at
	}
	for t.last.Sub(t.first)/t.Width() >= maxPeriods && t.level < len(widths)-1 {
		shorter := t.periods
		t.level, t.periods = t.level+1, map[int64]Period{}
		for _, p := range shorter {
			t.count(p)
		}
	}
	t.count(more)
}

// addLeft counts as rescued the rows that a retype could not mend, and returns how many it had room for.
// Their files are not recorded, so they go to the latest periods that had rescued rows, and then to any before the retype.
func (t *Timeline) addLeft(rows int64, retype time.Time) (added int64) {
	for _, wasRescued := range []bool{true, false} {
		for _, p := range slices.Backward(t.Periods()) {
			room := p.Rows - p.RescuedRows
			if wasRescued {
				room = min(room, p.retyped)
			}
			if n := min(room, rows-added); n > 0 && !p.Start.After(retype) {
				t.count(Period{Start: p.Start, RescuedRows: n, retyped: -n})
				added += n
			}
		}
	}
	return added
}

func (t *Timeline) count(more Period) {
	start := more.Start.Truncate(t.Width())
	p := t.periods[start.Unix()]
	t.periods[start.Unix()] = Period{start, p.Rows + more.Rows, p.RescuedRows + more.RescuedRows, p.retyped + more.retyped}
}

// Periods runs from the start of the span to its end, idle periods included.
func (t *Timeline) Periods() []Period {
	var periods []Period
	for start := t.first.Truncate(t.Width()); t.periods != nil && !start.After(t.last); start = start.Add(t.Width()) {
		p := t.periods[start.Unix()]
		p.Start = start
		periods = append(periods, p)
	}
	return periods
}
