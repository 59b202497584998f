// Package gunzip reads gzip streams several times as fast as compress/gzip.
//
// Inflating is the largest single cost of loading compressed text. The speed comes from
// buffers with room to spare at their ends, so that bits are read and matches copied
// a word at a time, and from tables that decode a symbol and its extra bits in one step.
package gunzip

import (
	"errors"
	"hash/crc32"
	"io"
)

var (
	errHeader   = errors.New("gzip: invalid header")
	errChecksum = errors.New("gzip: invalid checksum")
	errCorrupt  = errors.New("gzip: invalid compressed data")
)

// The flags of a member's header.
const (
	hasHeaderCRC = 2 << iota
	hasExtra
	hasName
	hasComment
)

// Reader decompresses every member of a gzip stream. It is large: keep one, and Reset it for each stream.
type Reader struct {
	inflater
	// delivered is how much of out has been read.
	delivered int
	inMember  bool
	crc, size uint32
	err       error
}

// Reset starts on a stream.
func (r *Reader) Reset(source io.Reader) {
	r.in.reset(source)
	r.written, r.delivered, r.inMember, r.err = 0, 0, false, nil
}

// Read returns io.ErrUnexpectedEOF for a stream that is cut short.
func (r *Reader) Read(p []byte) (int, error) {
	for r.delivered == r.written {
		if r.err != nil {
			return 0, r.err
		}
		if r.err = r.step(); r.in.overrun() {
			r.err, r.delivered = r.in.endError(), r.written
		}
	}
	n := copy(p, r.out[r.delivered:r.written])
	r.delivered += n
	return n, nil
}

// step decodes a little more.
func (r *Reader) step() error {
	r.makeRoom()
	r.delivered = r.written
	if !r.inMember {
		return r.startMember()
	}
	done, err := r.inflate()
	fresh := r.out[r.delivered:r.written]
	r.crc, r.size = crc32.Update(r.crc, crc32.IEEETable, fresh), r.size+uint32(len(fresh))
	if !done || err != nil {
		return err
	}
	r.inMember = false
	r.in.align()
	if r.in.fill(); r.in.take(32) != r.crc || r.in.take(32) != r.size {
		return errChecksum
	}
	return nil
}

func (r *Reader) startMember() error {
	// Tape and some archivers pad a file with zeros.
	for r.in.fill(); !r.in.atEnd() && byte(r.in.peek()) == 0; r.in.fill() {
		r.in.take(8)
	}
	if r.in.atEnd() {
		return r.in.err
	}
	r.crc = 0
	if r.headerBytes(3) != 0x088b1f {
		return errHeader
	}
	flags := r.headerBytes(1)
	r.headerBytes(6)
	if flags&hasExtra != 0 {
		r.headerBytes(r.headerBytes(2))
	}
	for _, text := range []uint32{hasName, hasComment} {
		for more := flags&text != 0; more; {
			more = r.headerBytes(1) != 0
		}
	}
	if want := r.crc & 0xffff; flags&hasHeaderCRC != 0 && r.headerBytes(2) != want {
		return errHeader
	}
	r.crc, r.size, r.inMember = 0, 0, true
	r.startStream()
	return nil
}

// headerBytes passes n bytes, adding them to the checksum, and returns the first four as a number.
func (r *Reader) headerBytes(n uint32) (number uint32) {
	for i := uint32(0); i < n && !r.in.overrun(); i++ {
		r.in.fill()
		r.crc = crc32.Update(r.crc, crc32.IEEETable, r.in.buf[r.in.bit/8:][:1])
		number |= r.in.take(8) << (8 * i)
	}
	return number
}
