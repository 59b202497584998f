package column

import "unsafe"

// Run is one stored value in several rows. A file's path is longer than many a
// row, so a leaf keeps it as a run until something pads the leaf or seals the batch.
type Run struct {
	Stored []byte
	Rows   int
}

// runs follow a leaf's written rows.
type runs struct {
	list []Run
	// rows and bytes are what the list will come to once it is written out.
	rows, bytes int
}

func (r *runs) add(stored []byte, rows int) {
	// A length, an end and a level go with each value.
	const overhead = 9
	r.rows, r.bytes = r.rows+rows, r.bytes+rows*(len(stored)+overhead)
}

// AppendRun gives some rows of a top-level column, from an index on, one stored value. The leaf keeps stored, which must not change.
func (l *Leaf) AppendRun(stored []byte, from, rows int) {
	r := &l.runs
	if len(l.Def)+r.rows != from {
		l.Pad(from)
	}
	if n := len(r.list); n > 0 && unsafe.SliceData(r.list[n-1].Stored) == unsafe.SliceData(stored) && len(r.list[n-1].Stored) == len(stored) {
		r.list[n-1].Rows += rows
	} else {
		r.list = append(r.list, Run{stored, rows})
	}
	r.add(stored, rows)
}

// Runs returns the leaf's rows, if there are this many and all are in runs.
func (l *Leaf) Runs(rows int) []Run {
	if len(l.Def) > 0 || l.runs.rows != rows {
		return nil
	}
	return l.runs.list
}

func (r *runs) truncate(rows int) {
	for r.rows > max(rows, 0) {
		last := &r.list[len(r.list)-1]
		cut := min(last.Rows, r.rows-max(rows, 0))
		r.add(last.Stored, -cut)
		if last.Rows -= cut; last.Rows == 0 {
			r.list = r.list[:len(r.list)-1]
		}
	}
}

func (l *Leaf) writeRuns() {
	for _, run := range l.runs.list {
		data, def := len(l.Data), len(l.Def)
		l.AppendStored(run.Stored, 0)
		size := len(l.Data) - data
		l.Data, l.Def = repeatTail(l.Data, data, run.Rows), repeatTail(l.Def, def, run.Rows)
		for end := data + 2*size; l.Width == 0 && end <= len(l.Data); end += size {
			l.Ends = append(l.Ends, uint32(end))
		}
	}
	l.runs = runs{list: l.runs.list[:0]}
}

// repeatTail extends b until it has n copies of b[from:], doubling at each step.
func repeatTail(b []byte, from, n int) []byte {
	for end := from + n*(len(b)-from); len(b) < end; {
		b = append(b, b[from:from+min(len(b)-from, end-len(b))]...)
	}
	return b
}
