package column

import "slices"

// Choice is some of a batch's rows.
type Choice struct {
	// Rows is how many are chosen.
	Rows   int
	ranges []rowRange
	// places has, for each row up to the last that is chosen, its place among the chosen, or -1. It is made when first needed.
	places []int32
}

// rowRange is the rows from one index up to another.
type rowRange struct{ from, to int }

// Reset chooses no row.
func (c *Choice) Reset() { c.Rows, c.ranges, c.places = 0, c.ranges[:0], c.places[:0] }

// Add chooses the rows from one index up to another, which must come after those chosen so far.
func (c *Choice) Add(from, to int) {
	if from < to {
		c.Rows, c.ranges = c.Rows+to-from, append(c.ranges, rowRange{from, to})
	}
}

// AppendChosen copies rows of a top-level column into one of the same type, where they begin at the row at.
// src has the given number of rows, and need not be sealed. Like a fast path, it leaves the last nulls for a later Pad.
func (n *Node) AppendChosen(at int, src *Node, rows int, c *Choice) {
	for i, l := range n.Leaves {
		from := src.Leaves[i]
		switch runs := from.Runs(rows); {
		case len(runs) == 1:
			l.AppendRun(runs[0].Stored, at, c.Rows)
		case from.runs.rows == 0 && from.Default == nil && from.Count() < len(c.ranges):
			l.appendSparse(at, from, c)
		default:
			from.Pad(rows)
			l.Pad(at)
			l.appendRanges(from, c)
		}
	}
}

func (l *Leaf) appendRanges(src *Leaf, c *Choice) {
	// With a value in every row, a row's number is also its place among the levels and the values.
	dense := src.MaxRep == 0 && src.Count() == len(src.Def)
	var end place
	row := 0
	for _, r := range c.ranges {
		start := place{r.from, r.from}
		if dense {
			end = place{r.to, r.to}
		} else {
			start = src.advance(end, r.from-row)
			end, row = src.advance(start, r.to-r.from), r.to
		}
		l.appendRange(src, start, end)
	}
}

// appendSparse goes through a leaf's levels, which is quicker than going through the ranges if it has fewer values than those.
func (l *Leaf) appendSparse(at int, src *Leaf, c *Choice) {
	if len(c.places) == 0 && len(src.Def) > 0 {
		c.findPlaces()
	}
	row, value := -1, 0
	for i, def := range src.Def {
		var rep uint8
		if src.MaxRep != 0 {
			rep = src.Rep[i]
		}
		if rep == 0 {
			row++
		}
		if def == 0 {
			continue
		}
		if row < len(c.places) && c.places[row] >= 0 {
			if l.Pad(at + int(c.places[row])); def == src.MaxDef {
				l.AppendStored(src.At(value), rep)
			} else {
				l.AppendLevel(def, rep)
			}
		}
		if def == src.MaxDef {
			value++
		}
	}
}

func (c *Choice) findPlaces() {
	next := int32(0)
	for _, r := range c.ranges {
		c.places = append(c.places, slices.Repeat([]int32{-1}, r.from-len(c.places))...)
		for range r.to - r.from {
			c.places, next = append(c.places, next), next+1
		}
	}
}
