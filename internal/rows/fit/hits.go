package fit

import (
	"slices"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
)

// Hit records that a finding counted a row, so that the count can be undone if the row is left out. With Config.Provisional
// a fitter lists its hits, and findings then count, and quote, only the rows that reach the table.
type Hit struct {
	// Row is a position in the batch, or -1 for a row that DropLastRow took out.
	Row   int
	tally *tally
	// example and line are set while the tally has no row that is known to stay.
	example string
	line    int64
}

// Finding is what the hit was counted in, with the hit's own example if it has one.
func (h Hit) Finding() rescue.Finding {
	f := h.tally.finding.Finding
	if h.example != "" {
		f.Example = h.example
	}
	return f
}

func (ft *Fitter) addHit(t *tally, v value.Value) {
	h := Hit{Row: ft.batch.Rows, tally: t}
	if !t.hasKeptExample {
		h.example, h.line = example(v), ft.line()
	}
	ft.hits = append(ft.hits, h)
}

// DropLastRow takes a malformed row out of the batch again. Its findings stay, since they say why it is gone.
func (ft *Fitter) DropLastRow() {
	ft.batch.Truncate(ft.batch.Rows - 1)
	for i, h := range slices.Backward(ft.hits) {
		if h.Row != ft.batch.Rows {
			break
		}
		ft.hits[i].Row = -1
	}
}

// Hits are those of the rows in the batch.
func (ft *Fitter) Hits() []Hit { return ft.hits }

// ResolveHits empties the batch. It asks of each hit in turn whether its row stays, and if not takes it out of its finding.
func (ft *Fitter) ResolveHits(stays func(Hit) bool) {
	for _, h := range ft.hits {
		switch t := h.tally; {
		case h.Row >= 0 && !stays(h):
			t.finding.Rows--
		case !t.hasKeptExample:
			t.hasKeptExample, t.finding.Example, t.finding.Line = true, h.example, h.line
		}
	}
	ft.hits = ft.hits[:0]
	ft.batch.Truncate(0)
}
