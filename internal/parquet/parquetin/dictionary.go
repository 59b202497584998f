package parquetin

import (
	"slices"

	"github.com/silt/silt/internal/rows/column"
)

// shortEntry is a size that is copied whole, whatever part of it is wanted.
const shortEntry = 32

// dictionary is a chunk's dictionary, in the form that a leaf stores.
type dictionary struct {
	entries column.Leaf
	count   int
	// starts has each string's offset, and then the end.
	starts  []uint32
	longest int
}

func (d *dictionary) prepare() {
	e := &d.entries
	d.count, d.longest = e.Count(), e.Width
	d.starts = append(append(d.starts[:0], 0), e.Ends...)
	for i, end := range e.Ends {
		d.longest = max(d.longest, int(end-d.starts[i]))
	}
	e.Data = slices.Grow(e.Data, shortEntry)
}

// gather appends the entries at the indexes, and reports whether they all exist.
func (d *dictionary) gather(l *column.Leaf, indexes []uint32) bool {
	switch l.Width {
	case 0:
		return d.gatherStrings(l, indexes)
	case 4:
		return gatherNumbers(column.View[uint32](extend(l, len(indexes))), column.View[uint32](d.entries.Data), indexes)
	case 8:
		return gatherNumbers(column.View[uint64](extend(l, len(indexes))), column.View[uint64](d.entries.Data), indexes)
	}
	for _, index := range indexes {
		if int(index) >= d.count {
			return false
		}
		l.Data = append(l.Data, d.entries.At(int(index))...)
	}
	return true
}

func gatherNumbers[T uint32 | uint64](out, entries []T, indexes []uint32) bool {
	out = out[:len(indexes)]
	for i, index := range indexes {
		if int(index) >= len(entries) {
			return false
		}
		out[i] = entries[index]
	}
	return true
}

func (d *dictionary) gatherStrings(l *column.Leaf, indexes []uint32) bool {
	at := uint32(len(l.Data))
	out := slices.Grow(l.Data, len(indexes)*d.longest+shortEntry)
	out, entries := out[:cap(out)], d.entries.Data[:cap(d.entries.Data)]
	l.Ends = slices.Grow(l.Ends, len(indexes))[:len(l.Ends)+len(indexes)]
	ends, starts := l.Ends[len(l.Ends)-len(indexes):], d.starts
	for i, index := range indexes {
		if int(index) >= d.count {
			return false
		}
		start, end := starts[index], starts[index+1]
		if end-start <= shortEntry {
			entry := [shortEntry]byte(entries[start:])
			*(*[shortEntry]byte)(out[at:]) = entry
		} else {
			copy(out[at:], entries[start:end])
		}
		at += end - start
		ends[i] = at
	}
	l.Data = out[:at]
	return true
}
