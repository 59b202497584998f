package column

// Choice is some of a batch's rows.
type Choice struct {
	// Rows is how many are chosen.
	Rows    int
	stretch []stretch
}

// stretch is the rows from one index up to another.
type stretch struct{ from, to int }

// Reset chooses no row.
func (c *Choice) Reset() { c.Rows, c.stretch = 0, c.stretch[:0] }

// Add chooses the rows from one index up to another, which must come after those chosen so far.
func (c *Choice) Add(from, to int) {
	if from < to {
		c.Rows, c.stretch = c.Rows+to-from, append(c.stretch, stretch{from, to})
	}
}

// AppendChosen copies rows of a top-level column into one of the same type, where they begin at the row at.
// src has the given number of rows, and need not be sealed. Like a fast path, it leaves padding for later.
func (n *Node) AppendChosen(at int, src *Node, rows int, c *Choice) {
	for i, l := range n.Leaves {
		from := src.Leaves[i]
		if runs := from.Runs(rows); len(runs) == 1 {
			l.AppendRun(runs[0].Stored, at, c.Rows)
		} else if len(from.Def) > 0 || from.runs.rows > 0 || from.Default != nil {
			from.Pad(rows)
			l.Pad(at)
			l.appendChosen(from, c)
		}
	}
}

func (l *Leaf) appendChosen(src *Leaf, c *Choice) {
	// With a value in every row, a row's number is also its place among the levels and the values.
	dense := src.MaxRep == 0 && src.Count() == len(src.Def)
	var end place
	row := 0
	for _, s := range c.stretch {
		start := place{s.from, s.from}
		if dense {
			end = place{s.to, s.to}
		} else {
			start = src.advance(end, s.from-row)
			end, row = src.advance(start, s.to-s.from), s.to
		}
		l.appendRange(src, start, end)
	}
}
