package gunzip

import (
	"encoding/binary"
	"io"
)

const (
	inSize = 64 << 10
	// lookahead is more than the longest block header, which is read with no check of what is left.
	lookahead = 1 << 10
)

// bitReader reads a stream's bits, lowest first. Past the end it gives zeros, which overrun then reports.
type bitReader struct {
	source io.Reader
	// err is why the source has ended, once it has.
	err error
	// bit is the next bit of buf, and end the number of bytes in it.
	bit, end int
	buf      [inSize + lookahead]byte
}

func (b *bitReader) reset(source io.Reader) { b.source, b.err, b.bit, b.end = source, nil, 0, 0 }

// fill makes sure of lookahead bytes, unless the source ends sooner.
func (b *bitReader) fill() {
	if b.err != nil || b.end-b.bit/8 >= lookahead {
		return
	}
	b.end, b.bit = copy(b.buf[:], b.buf[b.bit/8:b.end]), b.bit%8
	for b.end < lookahead && b.err == nil {
		var n int
		n, b.err = b.source.Read(b.buf[b.end:inSize])
		b.end += n
	}
	if b.err != nil {
		clear(b.buf[b.end : b.end+lookahead])
	}
}

// limit is the last byte at which a symbol may start before the next fill.
func (b *bitReader) limit() int {
	if b.err != nil {
		return b.end
	}
	return b.end - 32
}

// peek has the next 57 bits at least.
func (b *bitReader) peek() uint64 { return binary.LittleEndian.Uint64(b.buf[b.bit>>3:]) >> (b.bit & 7) }

func (b *bitReader) take(n int) uint32 {
	bits := b.peek() & (1<<n - 1)
	b.bit += n
	return uint32(bits)
}

func (b *bitReader) align() { b.bit = (b.bit + 7) &^ 7 }

func (b *bitReader) atEnd() bool { return b.bit >= 8*b.end }

func (b *bitReader) overrun() bool { return b.bit > 8*b.end }

// endError says why there were too few bits.
func (b *bitReader) endError() error {
	if b.err == io.EOF {
		return io.ErrUnexpectedEOF
	}
	return b.err
}
