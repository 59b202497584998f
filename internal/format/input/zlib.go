package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/zlib"
)

// isZlib can't trust the header alone: it is two bytes, and text such as "x^2" or "HK,1" starts with a valid one.
// So the head must inflate too, and either end with the right checksum or be plainly no text.
func isZlib(head []byte) bool {
	const deflate, largestWindow, presetDictionary, trialBytes = 8, 7, 0x20, 1 << 20
	if len(head) < 3 || head[0]&15 != deflate || head[0]>>4 > largestWindow || head[1]&presetDictionary != 0 || (int(head[0])<<8|int(head[1]))%31 != 0 {
		return false
	}
	trial, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		_, err = io.CopyN(io.Discard, trial, trialBytes)
	}
	isControl := func(r rune) bool { return r < ' ' && r != '\t' && r != '\n' && r != '\r' }
	return err == io.EOF || errors.Is(err, io.ErrUnexpectedEOF) && !utf8.Valid(head) && bytes.ContainsFunc(head, isControl)
}

// zlibStreams reads on where the library stops, after the first of several joined streams.
type zlibStreams struct {
	source *bufio.Reader
	stream io.ReadCloser
}

func (d *decompressors) openZlib(r io.Reader) (io.Reader, error) {
	d.zlib.source = d.buffered(r)
	return &d.zlib, d.zlib.start()
}

func (z *zlibStreams) start() (err error) {
	if stream, ok := z.stream.(zlib.Resetter); ok {
		return stream.Reset(z.source, nil)
	}
	z.stream, err = zlib.NewReader(z.source)
	return err
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	n, err := z.stream.Read(p)
	if err == io.EOF {
		if _, err = z.source.Peek(1); err == nil {
			err = z.start()
		}
	}
	return n, err
}
