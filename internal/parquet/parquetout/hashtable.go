package parquetout

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/silt/silt/internal/rows/column"
)

const (
	// shortValue is the longest string that its key holds whole.
	shortValue = 15
	longMark   = 0xff << 56
)

// The seeds keep a file from being made to collide. They have no effect on what is written.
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

// shortKey is the key of a string of n bytes, which the text begins with.
func shortKey(text *[16]byte, n uint32) key {
	mask := &shortMasks[n&shortValue]
	return key{binary.LittleEndian.Uint64(text[:]) & mask.low, binary.LittleEndian.Uint64(text[8:])&mask.high | uint64(n)<<56}
}

// hashTable is a set of values with open addressing.
type hashTable struct {
	// data, ends and width hold the entries as a leaf would.
	data         []byte
	ends         []uint32
	width, count int
	// keys is empty for numbers of up to eight bytes, which are their own keys.
	keys []key
	// slots hold an entry's index plus one.
	slots []uint32
	// shift turns a hash into a slot.
	shift uint
}

func (t *hashTable) bytes() int { return len(t.data) + 4*len(t.ends) + 16*len(t.keys) + 4*len(t.slots) }

func (t *hashTable) home(k key) uint32 { return uint32(k.hash() >> (t.shift & 63)) }

func (t *hashTable) after(slot uint32) uint32 { return (slot + 1) & uint32(len(t.slots)-1) }

func (t *hashTable) keyAt(index int) key {
	switch t.width {
	case 4:
		return key{low: uint64(binary.LittleEndian.Uint32(t.data[4*index:]))}
	case 8:
		return key{low: binary.LittleEndian.Uint64(t.data[8*index:])}
	}
	return t.keys[index]
}

// reserve makes room for more entries. Slots are kept sparse up to some bytes, because a collision costs a mispredicted branch.
func (t *hashTable) reserve(more, sparseBytes int) {
	need := max(2*(t.count+more), min(8*t.count, sparseBytes/8, 1<<15))
	if need <= len(t.slots) {
		return
	}
	t.slots, t.shift = make([]uint32, 1<<bits.Len(uint(need-1))), uint(bits.LeadingZeros64(uint64(need-1)))
	// Left to itself, append would copy a large slice many times more.
	t.keys, t.data, t.ends = slices.Grow(t.keys, len(t.keys)), slices.Grow(t.data, len(t.data)), slices.Grow(t.ends, len(t.ends))
	for i := range t.count {
		at := t.home(t.keyAt(i))
		for t.slots[at] != 0 {
			at = t.after(at)
		}
		t.slots[at] = uint32(i + 1)
	}
}

// lookUp gives the indexes of a leaf's values from one on, and adds those that are new, for which there must be room.
// It reports false rather than take a string that makes the entries too many bytes.
func (t *hashTable) lookUp(out []uint32, l *column.Leaf, from int) bool {
	switch data := l.Span(from, from+len(out)); t.width {
	case 0:
		return t.lookUpStrings(out, l, from)
	case 4:
		lookUpNumbers(t, out, column.View[uint32](data))
	case 8:
		lookUpNumbers(t, out, column.View[uint64](data))
	default:
		for i := range out {
			plain := data[16*i:][:16]
			out[i] = t.index(key{binary.LittleEndian.Uint64(plain), binary.LittleEndian.Uint64(plain[8:])}, plain)
		}
	}
	return true
}

// lookUpNumbers calls nothing in its loop, which so runs in registers.
func lookUpNumbers[T uint32 | uint64](t *hashTable, out []uint32, numbers []T) {
	t.data = slices.Grow(t.data, len(out)*t.width)
	entries, count := column.View[T](t.data[:cap(t.data)]), uint32(t.count)
	slots, shift := t.slots, t.shift&63
	for i, number := range numbers[:len(out)] {
		at := key{low: uint64(number)}.hash() >> shift
		slot := slots[at]
		for slot != 0 && entries[slot-1] != number {
			at = (at + 1) & uint64(len(slots)-1)
			slot = slots[at]
		}
		if slot == 0 {
			entries[count] = number
			count++
			slots[at], slot = count, count
		}
		out[i] = slot - 1
	}
	t.count, t.data = int(count), t.data[:int(count)*t.width]
}

func (t *hashTable) lookUpStrings(out []uint32, l *column.Leaf, from int) bool {
	start, ends := l.Ends[from]-uint32(len(l.Span(from, from+1))), l.Ends[from:from+len(out)]
	for i := 0; i < len(out); start, i = ends[i], i+1 {
		plain := l.Data[start:ends[i]]
		var k key
		if n := uint32(len(plain) - 4); n > shortValue {
			k = key{maphash.Bytes(hashSeed, plain), longMark}
		} else if known := t.knownStrings(out[i:], l.Data, start, ends[i:]); known > 0 {
			i += known - 1
			continue
		} else {
			var text [16]byte
			copy(text[:], plain[4:])
			k = shortKey(&text, n)
		}
		if len(t.data)+len(plain) > largestDictionary+largestDictionary/4 {
			return false
		}
		out[i] = t.index(k, plain)
	}
	return true
}

// knownStrings indexes short strings, from an offset in data, for as long as they are in their home slots, and returns how many were.
func (t *hashTable) knownStrings(out []uint32, data []byte, start uint32, ends []uint32) int {
	for i, end := range ends[:len(out)] {
		at, n := int(start)+4, end-start-4
		if n > shortValue || at+16 > len(data) {
			return i
		}
		k := shortKey((*[16]byte)(data[at:at+16:at+16]), n)
		index := t.slots[t.home(k)] - 1
		if int(index) >= len(t.keys) || t.keys[index] != k {
			return i
		}
		out[i], start = index, end
	}
	return len(out)
}

// index finds or adds a string or a wide decimal.
func (t *hashTable) index(k key, plain []byte) uint32 {
	at := t.home(k)
	for ; t.slots[at] != 0; at = t.after(at) {
		index := t.slots[at] - 1
		if t.keys[index] == k && (t.width != 0 || k.high != longMark || bytes.Equal(t.stringAt(index), plain)) {
			return index
		}
	}
	t.keys, t.data = append(t.keys, k), append(t.data, plain...)
	if t.width == 0 {
		t.ends = append(t.ends, uint32(len(t.data)))
	}
	t.count++
	t.slots[at] = uint32(t.count)
	return uint32(t.count - 1)
}

func (t *hashTable) stringAt(index uint32) []byte {
	if index == 0 {
		return t.data[:t.ends[0]]
	}
	return t.data[t.ends[index-1]:t.ends[index]]
}
