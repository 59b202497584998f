// Package parquetin reads Parquet files as column batches, under the nearest Delta types.
// It trusts nothing in a file: damage is an error, and never a panic, an unbounded allocation or a malformed batch.
package parquetin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	magic = "PAR1"
	// A file up to smallFile is fetched in one request, and of a larger one the last likelyFooter bytes.
	smallFile     = 1 << 20
	likelyFooter  = 128 << 10
	largestFooter = 128 << 20
)

// The errors for a file past the Limits.
var (
	ErrTooDeep = errors.New("the file's schema is nested too deeply")
	ErrTooLong = errors.New("a row of the file is too large")
)

var errEncrypted = errors.New("the Parquet file is encrypted, which Silt does not support")

// damaged wraps nothing, so that a cut file does not look like a cut connection.
func damaged(format string, args ...any) error {
	return fmt.Errorf("the Parquet file is damaged: "+format, args...)
}

// source is a file's bytes, with its end at hand.
type source struct {
	at   io.ReaderAt
	size int64
	tail []byte
}

// read returns a range that is within the file. It may use *buffer, which it grows.
func (s *source) read(buffer *[]byte, start, end int64) ([]byte, error) {
	if tailStart := s.size - int64(len(s.tail)); start >= tailStart {
		return s.tail[start-tailStart : end-tailStart], nil
	}
	data := slices.Grow((*buffer)[:0], int(end-start))[:end-start]
	*buffer = data
	n, err := s.at.ReadAt(data, start)
	switch {
	case n == len(data):
		return data, nil
	case errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	}
	return nil, err
}

// open reads the footer, reusing the memory of the last file's tail.
func (s *source) open(at io.ReaderAt, size int64) (footer, error) {
	const frame = 8
	buffer := s.tail
	*s = source{at: at, size: size}
	start := int64(0)
	if size > smallFile {
		start = size - likelyFooter
	}
	tail, err := s.read(&buffer, start, size)
	if err != nil {
		return footer{}, err
	}
	s.tail = tail
	switch {
	case bytes.HasSuffix(tail, []byte("PARE")):
		return footer{}, errEncrypted
	case size < frame || !bytes.HasSuffix(tail, []byte(magic)):
		return footer{}, errors.New("the file has no Parquet footer: it was cut short, or it is in another format, which --format names")
	}
	length := int64(binary.LittleEndian.Uint32(tail[len(tail)-frame:]))
	if length > min(size-frame, largestFooter) {
		return footer{}, damaged("its footer claims %d bytes", length)
	}
	data, err := s.read(new([]byte), size-frame-length, size-frame)
	if err != nil {
		return footer{}, err
	}
	f, err := parseFooter(data)
	if err != nil {
		return footer{}, err
	}
	f.groups = slices.DeleteFunc(f.groups, func(g rowGroup) bool { return g.rows == 0 })
	for _, g := range f.groups {
		for _, c := range g.chunks {
			if c.start <= 0 || c.size <= 0 || c.size > size-c.start {
				return footer{}, damaged("its footer places a column outside the file")
			}
		}
	}
	return f, nil
}

// window reads one chunk from start to end.
type window struct {
	source *source
	// data is what has been fetched and not consumed; the rest lies from next up to end.
	data      []byte
	next, end int64
	readAhead int
	buffer    []byte
}

// need fetches until data has n bytes or the rest of the chunk.
func (w *window) need(n int) error {
	if len(w.data) >= n || w.next == w.end {
		return nil
	}
	return w.fetch(n, &w.buffer)
}

// fetch replaces data with the first n unconsumed bytes and the read-ahead, in *buffer.
func (w *window) fetch(n int, buffer *[]byte) (err error) {
	start := w.next - int64(len(w.data))
	w.next = min(start+int64(n+w.readAhead), w.end)
	w.data, err = w.source.read(buffer, start, w.next)
	return err
}

// take consumes n bytes. With a spare buffer they last only until its next use,
// and the window's own does not grow to a page's size: a wide file has a great many windows.
func (w *window) take(n int, spare *[]byte) (taken []byte, err error) {
	if spare == nil || n <= max(len(w.data), w.readAhead) {
		if err := w.need(n); err != nil {
			return nil, err
		}
		taken, w.data = w.data[:n], w.data[n:]
		return taken, nil
	}
	if err := w.fetch(n, spare); err != nil {
		return nil, err
	}
	taken, w.buffer = w.data[:n], append(w.buffer[:0], w.data[n:]...)
	w.data = w.buffer
	return taken, nil
}

func (w *window) left() int64 { return int64(len(w.data)) + w.end - w.next }
