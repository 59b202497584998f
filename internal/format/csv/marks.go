package csv

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// needles are the bytes at which the scanner must stop.
type needles [5]byte

// marks has a bit for each byte of a buffer, set at each needle and just past the end.
type marks []byte

func (m marks) of(buf []byte, n *needles) marks {
	// The last eight bytes let next load a whole word.
	size := len(buf)/8 + 1 + 8
	m = slices.Grow(m[:0], size)[:size]
	done := markVectors(m, buf, n)
	markWords(m[done/8:], buf[done:], n)
	m[len(buf)/8] |= 1 << (len(buf) % 8)
	return m
}

// next is the first marked position from p on.
func (m marks) next(p int) int {
	for ; ; p += marksPerWord {
		if word := m.word(p); word != 0 {
			return p + bits.TrailingZeros64(word)
		}
	}
}

// marksPerWord is as many bits as one load holds wherever in a byte they start.
const marksPerWord = 56

// word has the marks from p on.
func (m marks) word(p int) uint64 {
	return binary.LittleEndian.Uint64(m[p>>3:]) >> (p & 7) & (1<<marksPerWord - 1)
}

// markWords is the portable way to mark a buffer. It clears the rest of dst.
func markWords(dst, buf []byte, n *needles) {
	const ones, low7, gather = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f, 0x0102040810204080
	for ; len(buf) >= 8; dst, buf = dst[1:], buf[8:] {
		word, differs := binary.LittleEndian.Uint64(buf), ^uint64(0)
		for _, needle := range n {
			x := word ^ ones*uint64(needle)
			differs &= x&low7 + low7 | x
		}
		dst[0] = byte((^differs >> 7 & ones) * gather >> 56)
	}
	clear(dst)
	for i, c := range buf {
		if slices.Contains(n[:], c) {
			dst[0] |= 1 << i
		}
	}
}
