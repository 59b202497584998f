package input

import (
	"bytes"
	"io"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

// xzStreams makes up for the library, which takes a file that is cut between two blocks for a whole one.
type xzStreams struct {
	plain  io.Reader
	stored tail
}

func (d *decompressors) openXz(r io.Reader) (_ io.Reader, err error) {
	x := &xzStreams{stored: tail{source: r}}
	x.plain, err = xz.ReaderConfig{DictCap: maxHistory}.NewReader(d.buffered(&x.stored))
	return x, err
}

func (x *xzStreams) Read(p []byte) (int, error) {
	const footerMagic = "YZ"
	n, err := x.plain.Read(p)
	if err == io.EOF && string(x.stored.last[:]) != footerMagic {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// tail remembers the last two bytes of a stream, before any zeros that pad it.
type tail struct {
	source io.Reader
	last   [2]byte
}

func (t *tail) Read(p []byte) (int, error) {
	n, err := t.source.Read(p)
	read := bytes.TrimRight(p[:n], "\x00")
	for _, b := range read[max(0, len(read)-len(t.last)):] {
		t.last = [2]byte{t.last[1], b}
	}
	return n, err
}

// xzDictionary finds the size that the first block asks for: the byte after the LZMA2 filter's number and length.
func xzDictionary(head []byte) int64 {
	const streamHeaderSize = 12
	_, after, _ := bytes.Cut(head[min(streamHeaderSize, len(head)):], []byte("\x21\x01"))
	if len(after) == 0 {
		return 0
	}
	size, _ := lzma.DecodeDictCap(after[0]) // the reader reports a bad one
	return min(size, maxHistory)
}
