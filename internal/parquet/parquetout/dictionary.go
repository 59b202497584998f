package parquetout

import (
	"bytes"
	"math/bits"

	"github.com/silt/silt/internal/rows/column"
)

const (
	largestDictionary = 1 << 20
	// stride is how many values are indexed between looks at how the dictionary is doing.
	stride = 256
	// fairTrial is the number of entries from which a dictionary is judged by its repeats.
	fairTrial = 4096
	// mostIntegers is where a table leaves the cache, and saves too little over differences to be worth that.
	mostIntegers = 8 * fairTrial
)

// dictionary numbers a chunk's distinct values, for as long as that pays.
type dictionary struct {
	hashTable
	// share is the memory that it can count on, whatever the other columns take.
	share int
	// rivalledByDeltas says that the alternative is not plain values but differences.
	rivalledByDeltas bool
	seen             int
}

func (d *dictionary) indexWidth() int { return max(bits.Len(uint(d.count-1)), 1) }

// index fills out with the index of each of the leaf's values. It reports false as soon as the
// dictionary is not worth having, or would take more than its share and what is spare.
func (d *dictionary) index(out []uint32, l *column.Leaf, spare int) bool {
	limit := max(d.share, d.bytes()+spare)
	for from := 0; from < len(out); from += stride {
		to := min(from+stride, len(out))
		data, part := l.Span(from, to), out[from:to]
		// Data that equals itself moved along by one value is one value repeated.
		size := len(l.Span(from, from+1))
		if len(data) == size*len(part) && bytes.Equal(data[size:], data[:len(data)-size]) {
			to = from + 1
		}
		before := d.count
		d.reserve(to-from, d.share/4)
		if !d.lookUp(out[from:to], l, from) {
			return false
		}
		for i := to - from; i < len(part); i++ {
			part[i] = part[0]
		}
		d.seen += len(part)
		if d.count > before && (len(d.data) > largestDictionary || d.bytes() > limit) || d.count/fairTrial > before/fairTrial && !d.promising() {
			return false
		}
	}
	return true
}

// promising guesses whether the dictionary will beat the other encodings.
func (d *dictionary) promising() bool {
	// As in the birthday problem, n draws from N values repeat about n²/2N times.
	entries := int64(d.count)
	expected := entries * entries / (2*(int64(d.seen)-entries) + 1)
	if expected*int64(len(d.data))/entries > 2*largestDictionary {
		return false
	}
	if !d.rivalledByDeltas {
		return true
	}
	// Integers that lie close together pack about as tightly without a table.
	low, high := integerRange(d.data, d.width)
	return entries < mostIntegers && uint64(high-low)/256 > uint64(max(expected, entries))
}

// close keeps only the first entries, and takes no more until reset.
func (d *dictionary) close(entries int) {
	kept := hashTable{width: d.width, count: entries}
	switch {
	case entries == 0:
	case d.width == 0:
		kept.data, kept.ends = d.data[:d.ends[entries-1]], d.ends[:entries]
	default:
		kept.data = d.data[:entries*d.width]
	}
	d.hashTable = kept
}

func (d *dictionary) reset() {
	clear(d.slots)
	d.data, d.ends, d.keys, d.count, d.seen = d.data[:0], d.ends[:0], d.keys[:0], 0, 0
}
