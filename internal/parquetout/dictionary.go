package parquetout

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/silt/silt/internal/column"
)

const (
	largestDictionary = 1 << 20
	// stride is how many values are indexed between looks at how the dictionary is doing.
	stride = 256
	// fairTrial is the number of entries from which a dictionary is judged by its repeats.
	fairTrial = 4096
	// mostIntegers is where a table leaves the cache, and saves too little over differences to be worth that.
	mostIntegers = 8 * fairTrial
	// shortValue is the longest value that its key holds whole.
	shortValue = 15
	longMark   = 0xff << 56
)

var (
	hashSeed = maphash.MakeSeed()
	keySeed  = key{rand.Uint64() | 1, rand.Uint64() | 1}
)

// key stands for a value: a number's bits, a short string and its length, or a long string's hash.
type key struct{ low, high uint64 }

// hash is good only in its high bits.
func (k key) hash() uint64 {
	h := k.low*keySeed.low + k.high*keySeed.high
	return (h ^ h>>32) * 0x9e3779b97f4a7c15
}

// shortMasks[n] keeps the first n of 16 bytes.
var shortMasks = func() (masks [shortValue + 1]key) {
	for n := range masks {
		masks[n] = key{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// dictionary numbers a chunk's distinct values, in an open-addressing table.
type dictionary struct {
	// data and ends hold the entries as a leaf would.
	data []byte
	ends []uint32
	keys []key
	// slots hold an entry's index plus one.
	slots []uint32
	// shift turns a hash into a slot.
	shift uint
	seen  int
}

func (d *dictionary) bytes() int {
	return len(d.data) + 4*len(d.ends) + 16*len(d.keys) + 4*len(d.slots)
}

func (d *dictionary) indexWidth() int { return max(bits.Len(uint(len(d.keys)-1)), 1) }

func (d *dictionary) reset() {
	clear(d.slots)
	d.data, d.ends, d.keys, d.seen = d.data[:0], d.ends[:0], d.keys[:0], 0
}

// close keeps only the first entries, and takes no more until reset.
func (d *dictionary) close(entries, width int) {
	switch {
	case entries == 0:
		*d = dictionary{}
		return
	case width == 0:
		d.data, d.ends = d.data[:d.ends[entries-1]], d.ends[:entries]
	default:
		d.data = d.data[:entries*width]
	}
	d.keys = d.keys[:entries]
}

// index fills out with the index of each of the leaf's values. It reports false as soon as the dictionary is not worth having.
func (d *dictionary) index(out []uint32, l *column.Leaf, limit int, deltas bool) bool {
	for from := 0; from < len(out); from += stride {
		to := min(from+stride, len(out))
		data, part := l.Span(from, to), out[from:to]
		// Data that equals itself moved along by one value is one value repeated.
		size := len(l.Span(from, from+1))
		if len(data) == size*len(part) && bytes.Equal(data[size:], data[:len(data)-size]) {
			to = from + 1
		}
		before := len(d.keys)
		d.reserve(to-from, limit)
		switch l.Width {
		case 0:
			if !d.indexStrings(out[from:to], l, from, limit) {
				return false
			}
		case 4:
			indexNumbers(d, out[from:to], column.View[uint32](data))
		case 8:
			indexNumbers(d, out[from:to], column.View[uint64](data))
		default:
			d.indexWide(out[from:to], data)
		}
		for i := to - from; i < len(part); i++ {
			part[i] = part[0]
		}
		d.seen += len(part)
		if len(d.data) > limit || len(d.keys)/fairTrial > before/fairTrial && !d.promising(l.Width, limit, deltas) {
			return false
		}
	}
	return true
}

// promising guesses whether the dictionary will beat the other encodings.
func (d *dictionary) promising(width, limit int, deltas bool) bool {
	// As in the birthday problem, n draws from N values repeat about n²/2N times.
	entries := int64(len(d.keys))
	expected := entries * entries / (2*(int64(d.seen)-entries) + 1)
	if expected*int64(len(d.data))/entries > 2*int64(limit) {
		return false
	}
	if !deltas {
		return true
	}
	// Integers that lie close together pack about as tightly without a table.
	low, high := integerRange(d.data, width)
	return entries < mostIntegers && uint64(high-low)/256 > uint64(max(expected, entries))
}

// reserve makes room for more entries. Tables well within the limit are kept sparse, because a collision costs a mispredicted branch.
func (d *dictionary) reserve(more, limit int) {
	need := max(2*(len(d.keys)+more), min(8*len(d.keys), limit/32))
	if need <= len(d.slots) {
		return
	}
	d.slots = make([]uint32, 1<<bits.Len(uint(need-1)))
	d.shift = uint(bits.LeadingZeros64(uint64(need - 1)))
	// Left to itself, append would copy a large slice many times more.
	d.keys, d.data, d.ends = slices.Grow(d.keys, len(d.keys)), slices.Grow(d.data, len(d.data)), slices.Grow(d.ends, len(d.ends))
	mask := uint32(len(d.slots) - 1)
	for i, k := range d.keys {
		at := d.home(k)
		for d.slots[at] != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = uint32(i + 1)
	}
}

func (d *dictionary) home(k key) uint32 { return uint32(k.hash() >> (d.shift & 63)) }

// find returns the index of a value that its key holds whole, or the free slot where it belongs.
func (d *dictionary) find(k key, at uint32) (uint32, bool) {
	for ; ; at++ {
		at &= uint32(len(d.slots) - 1)
		slot := d.slots[at]
		if slot == 0 {
			return at, false
		}
		if d.keys[slot-1] == k {
			return slot - 1, true
		}
	}
}

func (d *dictionary) insert(at uint32, k key, plain []byte) uint32 {
	d.keys, d.data = append(d.keys, k), append(d.data, plain...)
	d.slots[at] = uint32(len(d.keys))
	return uint32(len(d.keys) - 1)
}

func indexNumbers[T uint32 | uint64](d *dictionary, out []uint32, numbers []T) {
	for i := knownNumbers(d, out, numbers); i < len(out); i += 1 + knownNumbers(d, out[i+1:], numbers[i+1:]) {
		k := key{low: uint64(numbers[i])}
		index, found := d.find(k, d.home(k))
		if !found {
			index = d.insert(index, k, column.Bytes(numbers[i:i+1]))
		}
		out[i] = index
	}
}

// knownNumbers indexes numbers for as long as they are in their home slots, and returns how many were.
// It calls nothing, so that it runs in registers.
func knownNumbers[T uint32 | uint64](d *dictionary, out []uint32, numbers []T) int {
	slots, keys, shift := d.slots, d.keys, d.shift&63
	for i, number := range numbers[:len(out)] {
		index := slots[key{low: uint64(number)}.hash()>>shift] - 1
		if int(index) >= len(keys) || keys[index].low != uint64(number) {
			return i
		}
		out[i] = index
	}
	return len(out)
}

// shortKey is the key of a string of n bytes, which the text begins with.
func shortKey(text *[16]byte, n uint32) key {
	mask := &shortMasks[n&shortValue]
	return key{binary.LittleEndian.Uint64(text[:]) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(n)<<56}
}

// knownStrings is knownNumbers for short strings. The first starts at an offset in data.
func (d *dictionary) knownStrings(out []uint32, data []byte, start uint32, ends []uint32) int {
	for i, end := range ends[:len(out)] {
		at, n := int(start)+4, end-start-4
		if n > shortValue || at+16 > len(data) {
			return i
		}
		k := shortKey((*[16]byte)(data[at:at+16:at+16]), n)
		index := d.slots[d.home(k)] - 1
		if int(index) >= len(d.keys) || d.keys[index] != k {
			return i
		}
		out[i], start = index, end
	}
	return len(out)
}

func (d *dictionary) indexWide(out []uint32, data []byte) {
	for i := range out {
		plain := data[16*i:][:16]
		k := key{binary.LittleEndian.Uint64(plain), binary.LittleEndian.Uint64(plain[8:])}
		index, found := d.find(k, d.home(k))
		if !found {
			index = d.insert(index, k, plain)
		}
		out[i] = index
	}
}

// indexStrings reports false rather than let the dictionary pass its limit.
func (d *dictionary) indexStrings(out []uint32, l *column.Leaf, from, limit int) bool {
	data, start := l.Data, l.Ends[from]-uint32(len(l.Span(from, from+1)))
	ends := l.Ends[from : from+len(out)]
	for i := 0; i < len(out); i++ {
		var k key
		var index uint32
		var found bool
		plain := data[start:ends[i]]
		if n := uint32(len(plain) - 4); n <= shortValue {
			if known := d.knownStrings(out[i:], data, start, ends[i:]); known > 0 {
				i += known - 1
				start = ends[i]
				continue
			}
			var text [16]byte
			copy(text[:], plain[4:])
			k = shortKey(&text, n)
			index, found = d.find(k, d.home(k))
		} else {
			k = key{maphash.Bytes(hashSeed, plain), longMark}
			index, found = d.findLong(k, plain)
		}
		if !found {
			if len(d.data)+len(plain) > limit {
				return false
			}
			index = d.insert(index, k, plain)
			d.ends = append(d.ends, uint32(len(d.data)))
		}
		out[i], start = index, ends[i]
	}
	return true
}

func (d *dictionary) findLong(k key, plain []byte) (uint32, bool) {
	for at := d.home(k); ; at++ {
		at &= uint32(len(d.slots) - 1)
		slot := d.slots[at]
		if slot == 0 {
			return at, false
		}
		if d.keys[slot-1] == k {
			start := uint32(0)
			if slot > 1 {
				start = d.ends[slot-2]
			}
			if bytes.Equal(d.data[start:d.ends[slot-1]], plain) {
				return slot - 1, true
			}
		}
	}
}
