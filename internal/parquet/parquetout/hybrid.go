package parquetout

import (
	"encoding/binary"
	"slices"
)

// This file has Parquet's hybrid of run lengths and bit packing. Runs are looked
// for only at multiples of eight, which is where a packed stretch may end.

const everyByte = 0x0101010101010101

// shortestRun is the length from which a run saves more than its headers cost.
func shortestRun(width int) int { return max(32/width, 8) }

func appendRun(out []byte, value uint32, count, width int) []byte {
	out = binary.AppendUvarint(out, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(out, value)[:len(out)+(width+7)/8]
}

func appendPackedHeader(out []byte, count int) []byte {
	return binary.AppendUvarint(out, uint64(count+7)/8<<1|1)
}

// appendLevels encodes levels that fit in width bits.
func appendLevels(out, levels []byte, width int) []byte {
	packed, shortest := 0, shortestRun(width)
	for at := 0; at+8 <= len(levels); {
		word := binary.LittleEndian.Uint64(levels[at:])
		if word != word&0xff*everyByte {
			at += 8
			continue
		}
		end := at + 8
		for end+8 <= len(levels) && binary.LittleEndian.Uint64(levels[end:]) == word {
			end += 8
		}
		if end-at >= shortest {
			for end < len(levels) && levels[end] == byte(word) {
				end++
			}
			if at > packed {
				out = packBytes(appendPackedHeader(out, at-packed), levels[packed:at], width)
			}
			out, packed = appendRun(out, uint32(byte(word)), end-at, width), end
		}
		at = end
	}
	if packed < len(levels) {
		out = packBytes(appendPackedHeader(out, len(levels)-packed), levels[packed:], width)
	}
	return out
}

// packBytes packs small values, padded with zeros to a multiple of eight.
func packBytes(out, values []byte, width int) []byte {
	at := len(out)
	end := at + (len(values)+7)/8*width
	out = slices.Grow(out, end-at+8)[:end+8]
	for ; len(values) >= 8; values, at = values[8:], at+width {
		binary.LittleEndian.PutUint64(out[at:], squeeze(binary.LittleEndian.Uint64(values), uint(width)))
	}
	if len(values) > 0 {
		var last [8]byte
		copy(last[:], values)
		binary.LittleEndian.PutUint64(out[at:], squeeze(binary.LittleEndian.Uint64(last[:]), uint(width)))
	}
	return out[:end]
}

// squeeze joins the low bits of eight bytes.
func squeeze(x uint64, width uint) uint64 {
	x = x&0x00ff00ff00ff00ff | x>>8&0x00ff00ff00ff00ff<<(width&63)
	x = x&0x0000ffff0000ffff | x>>16&0x0000ffff0000ffff<<(2*width&63)
	return x&0xffffffff | x>>32<<(4*width&63)
}

// appendIndexes encodes dictionary indexes that fit in width bits.
func appendIndexes(out []byte, indexes []uint32, width int) []byte {
	packed, shortest := 0, shortestRun(width)
	for at := 0; at+8 <= len(indexes); {
		v := (*[8]uint32)(indexes[at:])
		first := v[0]
		if (first^v[1])|(first^v[2])|(first^v[3])|(first^v[4])|(first^v[5])|(first^v[6])|(first^v[7]) != 0 {
			at += 8
			continue
		}
		end := at + 8
		for end < len(indexes) && indexes[end] == first {
			end++
		}
		if end-at < shortest {
			at += (end - at) &^ 7
			continue
		}
		if at > packed {
			out = pack(appendPackedHeader(out, at-packed), indexes[packed:at], width)
		}
		out, packed, at = appendRun(out, first, end-at, width), end, end
	}
	if rest := indexes[packed:]; len(rest) > 0 {
		whole := len(rest) &^ 7
		out = pack(appendPackedHeader(out, len(rest)), rest[:whole], width)
		if whole < len(rest) {
			var last [8]uint32
			copy(last[:], rest[whole:])
			out = pack(out, last[:], width)
		}
	}
	return out
}

// widestPacked is the most bits that fit in a word after the odd bits of a byte.
const widestPacked = 56

// pack packs a multiple of eight values, as many at a time as fit in a word.
func pack[T uint32 | uint64](out []byte, values []T, width int) []byte {
	at := len(out)
	end := at + len(values)/8*width
	out = slices.Grow(out, end-at+8)[:end+8]
	w := uint(width)
	var word uint64
	var used uint
	put := func(bits uint64, count uint) {
		word |= bits << (used & 63)
		binary.LittleEndian.PutUint64(out[at:], word)
		used += count
		at += int(used >> 3)
		word >>= used & 56
		used &= 7
	}
	switch {
	case 4*width <= widestPacked:
		for ; len(values) >= 4; values = values[4:] {
			low, high := uint64(values[0])|uint64(values[1])<<(w&63), uint64(values[2])|uint64(values[3])<<(w&63)
			put(low|high<<(2*w&63), 4*w)
		}
	case 2*width <= widestPacked:
		for ; len(values) >= 2; values = values[2:] {
			put(uint64(values[0])|uint64(values[1])<<(w&63), 2*w)
		}
	default:
		for _, v := range values {
			put(uint64(v), w)
		}
	}
	return out[:end]
}
