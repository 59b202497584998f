package parquetout

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

const (
	// footerPrefix is the number of characters in a string's bounds in the footer.
	footerPrefix = 64
	// longestWholeBound is more than any object's URL has.
	longestWholeBound = 4096
)

// summary has the nulls and bounds of a chunk, or of a column in a whole file.
type summary struct {
	nulls int64
	// nullContainers counts the rows in which the leaf's outermost array or map is null.
	nullContainers int64
	bounded        bool
	// low and high bound numbers and booleans; a float is held as its rank.
	low, high int64
	// first and last bound strings, of which they may have only the start, and wide decimals, with the sign bit flipped.
	first, last []byte
}

func (s *summary) merge(other summary) {
	s.nulls += other.nulls
	s.nullContainers += other.nullContainers
	if !other.bounded {
		return
	}
	if !s.bounded {
		s.bounded, s.low, s.high, s.first, s.last = true, other.low, other.high, other.first, other.last
		return
	}
	s.low, s.high = min(s.low, other.low), max(s.high, other.high)
	if bytes.Compare(other.first, s.first) < 0 {
		s.first = other.first
	}
	if bytes.Compare(other.last, s.last) > 0 {
		s.last = other.last
	}
}

// observe widens the bounds to take in at least one value.
func (s *summary) observe(l *leafLayout, v values) {
	seen := summary{bounded: true}
	switch l.physical {
	case format.Boolean:
		seen.low, seen.high = booleanRange(v.data)
	case format.Int32, format.Int64:
		seen.low, seen.high = integerRange(v.data, l.shape.Width)
	case format.Float:
		seen.low, seen.high = rankRange(column.View[float32](v.data))
	case format.Double:
		seen.low, seen.high = rankRange(column.View[float64](v.data))
	case format.FixedLenByteArray:
		seen.first, seen.last = wideRange(v.data)
	default:
		if l.shape.Type.Kind != schema.String {
			return
		}
		first, last := stringRange(v)
		// This much tells upperBound all that the whole string would.
		keep := utf8.UTFMax * (2*max(l.prefix, footerPrefix) + 1)
		seen.first, seen.last = bytes.Clone(first[:min(len(first), keep)]), bytes.Clone(last[:min(len(last), keep)])
	}
	s.merge(seen)
}

func booleanRange(data []byte) (low, high int64) {
	if bytes.IndexByte(data, 0) < 0 {
		low = 1
	}
	if bytes.IndexByte(data, 1) >= 0 {
		high = 1
	}
	return low, high
}

func integerRange(data []byte, width int) (low, high int64) {
	if width == 4 {
		return rangeOf(column.View[int32](data))
	}
	return rangeOf(column.View[int64](data))
}

func rangeOf[T int32 | int64](numbers []T) (int64, int64) {
	low, high := numbers[0], numbers[0]
	for _, n := range numbers {
		low, high = min(low, n), max(high, n)
	}
	return int64(low), int64(high)
}

// rank maps a float's bits to an integer of the same order, with NaNs at the two ends. It is its own inverse.
func rank(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

func rankRange[T float32 | float64](numbers []T) (low, high int64) {
	low, high = math.MaxInt64, math.MinInt64
	for _, n := range numbers {
		r := rank(int64(math.Float64bits(float64(n))))
		low, high = min(low, r), max(high, r)
	}
	return low, high
}

// floats returns a float column's bounds, with a zero widened to both zeros.
func (s *summary) floats() (low, high float64) {
	low, high = math.Float64frombits(uint64(rank(s.low))), math.Float64frombits(uint64(rank(s.high)))
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	return low, high
}

func wideRange(data []byte) (first, last []byte) {
	less := func(a, b []byte) bool {
		return int8(a[0]) < int8(b[0]) || a[0] == b[0] && bytes.Compare(a, b) < 0
	}
	first, last = data[:16], data[:16]
	for ; len(data) > 0; data = data[16:] {
		if v := data[:16]; less(v, first) {
			first = v
		} else if less(last, v) {
			last = v
		}
	}
	return flipSign(first), flipSign(last)
}

func flipSign(wide []byte) []byte { return append([]byte{wide[0] ^ 0x80}, wide[1:]...) }

// stringRange passes over most strings by two looks: at what the bounds have in common, and at the word after that.
func stringRange(v values) (first, last []byte) {
	size := 4 + binary.LittleEndian.Uint32(v.data)
	base, start := v.ends[0]-size, uint32(0)
	// The last string is a bound already if they are in order.
	if n := len(v.ends); n > 1 {
		start = v.ends[n-2] - base
	}
	first, last, start = v.data[start+4:], v.data[start+4:], 0
	shared, low, high := 0, uint64(0), uint64(0)
	for _, end := range v.ends {
		text := v.data[start+4 : end-base]
		start = end - base
		if len(text) >= shared+8 {
			if word := binary.BigEndian.Uint64(text[shared:]); low < word && word < high && sameStart(text, first, shared) {
				continue
			}
		}
		switch {
		case bytes.Compare(text, first) < 0:
			first = text
		case bytes.Compare(text, last) > 0:
			last = text
		default:
			continue
		}
		if shared = min(commonPrefix(first, last), len(first)-8, len(last)-8); shared < 8 {
			shared = 0
		}
		low, high = wordAt(first, shared), wordAt(last, shared)
	}
	return first, last
}

// sameStart compares the first n bytes, which are none or at least eight.
func sameStart(a, b []byte, n int) bool {
	var differ uint64
	for at := 0; at < n; at += 8 {
		from := min(at, n-8)
		differ |= binary.LittleEndian.Uint64(a[from:]) ^ binary.LittleEndian.Uint64(b[from:])
	}
	return differ == 0
}

func wordAt(text []byte, at int) uint64 {
	var word [8]byte
	copy(word[:], text[at:])
	return binary.BigEndian.Uint64(word[:])
}

// strings returns bounds of about prefix characters, if there are any that are valid text.
func (s *summary) strings(prefix int) (low, high []byte, ok bool) {
	low = s.first[:prefixSize(s.first, prefix)]
	high, ok = upperBound(s.last, prefix)
	return low, high, ok && utf8.Valid(low) && utf8.Valid(high)
}

func prefixSize(text []byte, characters int) (size int) {
	for ; characters > 0 && size < len(text); characters-- {
		_, n := utf8.DecodeRune(text[size:])
		size += n
	}
	return size
}

// upperBound cuts text short and ends it with a character above the first that was dropped.
func upperBound(text []byte, prefix int) ([]byte, bool) {
	size := prefixSize(text, prefix)
	for range prefix + 1 {
		next, n := utf8.DecodeRune(text[size:])
		switch {
		case n == 0:
			return text, true
		case next < 0x7f:
			return append(text[:size:size], 0x7f), true
		case next == utf8.RuneError && n == 1:
			return nil, false
		case next < utf8.MaxRune:
			return utf8.AppendRune(text[:size:size], utf8.MaxRune), true
		}
		size += n
	}
	return nil, false
}

// footer returns a chunk's statistics.
func (s *summary) footer(l *leafLayout) format.Statistics {
	stats := format.Statistics{NullCount: s.nulls}
	if !s.bounded {
		return stats
	}
	plain := func(bits uint64) []byte { return binary.LittleEndian.AppendUint64(nil, bits)[:l.shape.Width] }
	switch low, high := s.floats(); l.physical {
	case format.Boolean, format.Int32, format.Int64:
		stats.MinValue, stats.MaxValue = plain(uint64(s.low)), plain(uint64(s.high))
	case format.FixedLenByteArray:
		stats.MinValue, stats.MaxValue = flipSign(s.first)[l.spareBytes:], flipSign(s.last)[l.spareBytes:]
	case format.ByteArray:
		if first, last, ok := s.strings(max(l.prefix, footerPrefix)); ok {
			stats.MinValue, stats.MaxValue = first, last
		}
	default:
		if math.IsNaN(low) || math.IsNaN(high) {
			break
		}
		stats.MinValue, stats.MaxValue = plain(math.Float64bits(low)), plain(math.Float64bits(high))
		if l.physical == format.Float {
			stats.MinValue, stats.MaxValue = plain(uint64(math.Float32bits(float32(low)))), plain(uint64(math.Float32bits(float32(high))))
		}
	}
	return stats
}
