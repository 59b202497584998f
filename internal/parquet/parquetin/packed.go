package parquetin

import (
	"encoding/binary"
	"math"
)

// unpack reads values of up to 32 bits from a bit position. data must hold them.
func unpack[T uint8 | uint32](out []T, data []byte, bit, width uint) {
	mask := uint64(1)<<width - 1
	if levels, ok := any(out).([]uint8); ok && width < 8 {
		done := spread(levels, data, bit, width)
		out, bit = out[done:], bit+uint(done)*width
	}
	if width <= 14 {
		for w := width & 15; len(out) >= 4 && int(bit>>3)+8 <= len(data); out, bit = out[4:], bit+4*width {
			word := le.Uint64(data[bit>>3:]) >> (bit & 7)
			out[0], out[1], out[2], out[3] = T(word&mask), T(word>>w&mask), T(word>>(2*w)&mask), T(word>>(3*w)&mask)
		}
	} else if width <= 28 {
		for w := width & 31; len(out) >= 2 && int(bit>>3)+8 <= len(data); out, bit = out[2:], bit+2*width {
			word := le.Uint64(data[bit>>3:]) >> (bit & 7)
			out[0], out[1] = T(word&mask), T(word>>w&mask)
		}
	}
	for i := range out {
		out[i] = T(wordAt(data, bit>>3) >> (bit & 7) & mask)
		bit += width
	}
}

// spread unpacks eight narrow values at a time, by halving each field of a word three times. It returns how many it did.
func spread(out, data []byte, bit, width uint) (done int) {
	w := width & 7
	halves, quarters, eighths := uint64(1)<<(4*w)-1, (uint64(1)<<(2*w)-1)*0x100000001, (uint64(1)<<w-1)*0x1000100010001
	for at := int(bit >> 3); done+8 <= len(out) && at+8 <= len(data); done, at = done+8, at+int(w) {
		x := le.Uint64(data[at:]) >> (bit & 7)
		x = x&halves | x>>(4*w)&halves<<32
		x = x&quarters | x>>(2*w)&quarters<<16
		le.PutUint64(out[done:], x&eighths|x>>w&eighths<<8)
	}
	return done
}

// wordAt reads eight bytes, with zeros for any past the end.
func wordAt(data []byte, at uint) (word uint64) {
	if int(at)+8 <= len(data) {
		return le.Uint64(data[at:])
	}
	for i, b := range data[at:] {
		word |= uint64(b) << (8 * i)
	}
	return word
}

func fill[T uint8 | uint32](out []T, value T) {
	for i := range min(len(out), 16) {
		out[i] = value
	}
	for done := 16; done < len(out); done *= 2 {
		copy(out[done:], out[:done])
	}
}

// hybrid reads a mix of runs and bit-packed stretches, a little at a time.
type hybrid struct {
	data  []byte
	width uint
	// left counts the rest of the current run, or of the stretch if packed is not nil.
	left   int
	value  uint32
	packed []byte
	bit    uint
}

// allPacked is a stretch with no header.
func allPacked(data []byte, width uint) hybrid {
	return hybrid{packed: data, width: width, left: 8 * len(data) / int(width)}
}

// next starts a run or a stretch.
func (h *hybrid) next() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header > math.MaxUint32 {
		return false
	}
	h.data, h.left, h.packed, h.value = h.data[n:], int(header>>1), nil, 0
	switch size := int(h.width+7) / 8; {
	case header&1 == 0 && size > len(h.data):
		return false
	case header&1 == 0:
		h.value, h.data = uint32(wordAt(h.data[:size], 0)), h.data[size:]
		return uint64(h.value)>>h.width == 0
	case h.width == 0:
		h.left *= 8
	default:
		// Some writers leave out the padding of the last group.
		size = min(h.left*int(h.width), len(h.data))
		h.packed, h.bit, h.left, h.data = h.data, 0, 8*size/int(h.width), h.data[size:]
	}
	return true
}

// skipRun passes over the next n values if they are one run, and returns their value.
func (h *hybrid) skipRun(n int) (uint32, bool) {
	if h.left == 0 && !h.next() {
		*h = hybrid{}
	}
	if h.packed != nil || h.left < n {
		return 0, false
	}
	h.left -= n
	return h.value, true
}

// readHybrid reports whether there were enough values.
func readHybrid[T uint8 | uint32](h *hybrid, out []T) bool {
	for len(out) > 0 {
		if h.left == 0 && !h.next() {
			return false
		}
		n := min(h.left, len(out))
		if h.packed == nil {
			fill(out[:n], T(h.value))
		} else {
			unpack(out[:n], h.packed, h.bit, h.width)
			h.bit += uint(n) * h.width
		}
		h.left, out = h.left-n, out[n:]
	}
	return true
}

// deltas reads DELTA_BINARY_PACKED integers, a little at a time.
type deltas struct {
	data []byte
	// left counts all the values not yet read.
	left                  int
	started               bool
	last, least           int64
	miniblocks, miniCount int
	// widths are those of the block's miniblocks after the current one.
	widths     []byte
	packed     []byte
	packedLeft int
	bit, width uint
}

func newDeltas(data []byte) (deltas, bool) {
	const largestBlock = 1 << 24
	t := thrift{data: data}
	block, miniblocks, count, first := t.unsigned(), t.unsigned(), t.unsigned(), t.signed()
	if t.failed || block == 0 || block > largestBlock || miniblocks == 0 || miniblocks > block || block%(8*miniblocks) != 0 || count > math.MaxInt32 {
		return deltas{}, false
	}
	return deltas{data: t.data, left: int(count), last: first, miniblocks: int(miniblocks), miniCount: int(block / miniblocks)}, true
}

func (d *deltas) nextMiniblock() bool {
	if len(d.widths) == 0 {
		t := thrift{data: d.data}
		d.least, d.widths = t.signed(), t.take(uint64(d.miniblocks))
		if d.data = t.data; t.failed {
			return false
		}
	}
	d.width, d.widths, d.bit = uint(d.widths[0]), d.widths[1:], 0
	d.packed, d.packedLeft = d.data, min(d.miniCount, d.left)
	d.data = d.data[min(d.miniCount/8*int(d.width), len(d.data)):]
	return d.width <= 64 && d.packedLeft*int(d.width) <= 8*len(d.packed)
}

// rest is what follows the integers, none of which has been read.
func (d deltas) rest() ([]byte, bool) {
	for d.left--; d.left > 0; d.left -= d.packedLeft {
		if !d.nextMiniblock() {
			return nil, false
		}
	}
	return d.data, true
}

// readDeltas reports whether there were enough values.
func readDeltas[T int32 | int64](d *deltas, out []T) bool {
	if len(out) > d.left {
		return false
	}
	if !d.started && len(out) > 0 {
		d.started, d.left, out[0] = true, d.left-1, T(d.last)
		out = out[1:]
	}
	for len(out) > 0 {
		if d.packedLeft == 0 && !d.nextMiniblock() {
			return false
		}
		n := min(d.packedLeft, len(out))
		last, bit, mask := d.last, d.bit, uint64(1)<<d.width-1
		for i := range out[:n] {
			word := wordAt(d.packed, bit>>3) >> (bit & 7)
			if d.width+bit&7 > 64 {
				word |= uint64(d.packed[bit>>3+8]) << (64 - bit&7)
			}
			last += d.least + int64(word&mask)
			out[i], bit = T(last), bit+d.width
		}
		d.last, d.bit, d.packedLeft, d.left, out = last, bit, d.packedLeft-n, d.left-n, out[n:]
	}
	return true
}
