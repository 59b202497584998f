package parquetout

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// This file has DELTA_BYTE_ARRAY, in which a string keeps only what differs from the one before.

const (
	prefixSample = 64
	// shortSuffix is about what Snappy spends on a string that it finds nearly whole.
	shortSuffix = 8
	// lengthMatters is the size of string up to which a plain page's four bytes of length are worth saving.
	lengthMatters = 96
)

// mostlyShared reports whether strings differ from their neighbours only near the end, as times and serial numbers do.
func mostlyShared(v values) bool {
	count := min(len(v.ends), prefixSample)
	var previous []byte
	total, shared := 0, 0
	for rest, i := v.data, 0; i < count; i++ {
		text := rest[4 : 4+binary.LittleEndian.Uint32(rest)]
		total, shared = total+len(text), shared+commonPrefix(text, previous)
		previous, rest = text, rest[4+len(text):]
	}
	return count == prefixSample && 2*shared >= total && total-shared <= shortSuffix*count
}

// commonPrefix may look past the ends of its arguments, within their capacity.
func commonPrefix(a, b []byte) int {
	limit, at := min(len(a), len(b)), 0
	for a, b := a[:cap(a)], b[:cap(b)]; at < limit && at+8 <= len(a) && at+8 <= len(b); at += 8 {
		if differ := binary.LittleEndian.Uint64(a[at:]) ^ binary.LittleEndian.Uint64(b[at:]); differ != 0 {
			return min(at+bits.TrailingZeros64(differ)/8, limit)
		}
	}
	for at < limit && a[at] == b[at] {
		at++
	}
	return min(at, limit)
}

// splitPrefixes appends the strings' two lists of lengths to the levels, and returns their suffixes too.
func (s *scratch) splitPrefixes(v values) (front, suffixes []byte) {
	const wide = 16
	count := len(v.ends)
	s.lengths = slices.Grow(s.lengths[:0], 2*count)[:2*count]
	prefixes, rests := s.lengths[:count], s.lengths[count:]
	out, used := slices.Grow(s.values[:0], len(v.data)+wide)[:len(v.data)+wide], 0
	base, start := v.ends[0]-4-binary.LittleEndian.Uint32(v.data), uint32(0)
	var previous []byte
	for i, end := range v.ends {
		text := v.data[start+4 : end-base]
		shared := commonPrefix(text, previous)
		rest := text[shared:]
		if len(rest) <= wide && cap(rest) >= wide {
			*(*[wide]byte)(out[used:]) = [wide]byte(rest[:wide])
		} else {
			copy(out[used:], rest)
		}
		prefixes[i], rests[i] = int32(shared), int32(len(rest))
		previous, start, used = text, end-base, used+len(rest)
	}
	s.levels, s.values = appendDeltas(appendDeltas(s.levels, prefixes), rests), out[:used]
	return s.levels, s.values
}
