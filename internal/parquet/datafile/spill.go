package datafile

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

// A spill is the packed rows that a sink had no more room for, as an object in the table's own store: a
// container may have no disk, or one that counts as memory. It lives only as long as its writer. It is named
// like a data file, so vacuum deletes one that a crash leaves, and no other process ever reads it.
//
// It is a list of chunks in the order of byStripe. Each has a header of three little-endian uint32s (its
// partition's number, its size and its checksum) and is compressed.
type spill struct {
	key string
	// stripes has where each stripe's chunks lie. One with none has no length.
	stripes [mostStripes]storage.Range
}

const (
	spillHeaderSize = 12
	// mostSpills bounds the spills of a writer, since all are read side by side.
	mostSpills = 64
)

// spill moves all the sink's packed rows to the store.
func (s *Sink) spill() error {
	w := s.writer
	sp := spill{key: w.newName()}
	upload, err := w.Store.NewWriter(w.ctx, sp.key)
	if err != nil {
		return w.explain(sp.key, err)
	}
	s.spills = append(s.spills, &sp)
	out := bufio.NewWriterSize(upload, 256<<10)
	var size int64
	var header, compressed []byte
	for _, p := range byStripe(s.partitions()) {
		l, stripe := s.lanes[p.id], &sp.stripes[p.stripe]
		if stripe.Length == 0 {
			stripe.Offset = size
		}
		for _, chunk := range l.packed.chunks {
			compressed = s2.Encode(compressed[:cap(compressed)], chunk)
			header = header[:0]
			for _, field := range [...]uint32{p.number, uint32(len(compressed)), crc32.ChecksumIEEE(compressed)} {
				header = binary.LittleEndian.AppendUint32(header, field)
			}
			_, _ = out.Write(header) // Flush reports any error.
			_, _ = out.Write(compressed)
			size += int64(len(header) + len(compressed))
		}
		stripe.Length = size - stripe.Offset
		s.packedBytes -= l.packed.release()
	}
	if err := out.Flush(); err != nil {
		upload.Abort()
		return w.explain(sp.key, err)
	}
	if err := upload.Close(); err != nil {
		return w.explain(sp.key, err)
	}
	return nil
}

// discardSpills deletes the sink's spills, as far as the store allows.
func (s *Sink) discardSpills() {
	files := make([]table.DataFile, len(s.spills))
	for i, sp := range s.spills {
		files[i].Key = sp.key
	}
	s.spills = nil
	Discard(s.writer.ctx, s.writer.Store, files)
}

// spillReader reads one stripe of a spill.
type spillReader struct {
	url    string
	stream io.ReadCloser
	in     *bufio.Reader
	// left counts the stripe's unread bytes, so that an early end is never taken for the real one.
	left int64
}

var errSpillDamaged = errors.New("it is not what was written")

func (sp *spill) open(ctx context.Context, store storage.Store, stripe int) (*spillReader, error) {
	r := &spillReader{url: store.URL(sp.key), left: sp.stripes[stripe].Length}
	var err error
	if r.stream, err = store.Open(ctx, sp.key, sp.stripes[stripe]); err != nil {
		return nil, r.explain(err)
	}
	r.in = bufio.NewReaderSize(r.stream, 16<<10)
	return r, nil
}

// spillBuffers are shared by the readers of one goroutine.
type spillBuffers struct{ compressed, chunk []byte }

// next returns the next chunk if it is a partition's, and else nil. The chunk lasts until the buffers are used again.
func (r *spillReader) next(p *partition, b *spillBuffers) ([]byte, error) {
	if r.left == 0 {
		return nil, nil
	}
	header, err := r.in.Peek(spillHeaderSize)
	if err != nil {
		return nil, r.explain(err)
	}
	if binary.LittleEndian.Uint32(header) != p.number {
		return nil, nil
	}
	size, checksum := spillHeaderSize+int(binary.LittleEndian.Uint32(header[4:])), binary.LittleEndian.Uint32(header[8:])
	if r.left -= int64(size); r.left < 0 {
		return nil, r.explain(errSpillDamaged)
	}
	b.compressed = slices.Grow(b.compressed[:0], size)[:size]
	if _, err := io.ReadFull(r.in, b.compressed); err != nil {
		return nil, r.explain(err)
	}
	if crc32.ChecksumIEEE(b.compressed[spillHeaderSize:]) != checksum {
		return nil, r.explain(errSpillDamaged)
	}
	if b.chunk, err = s2.Decode(b.chunk[:cap(b.chunk)], b.compressed[spillHeaderSize:]); err != nil {
		return nil, r.explain(err)
	}
	return b.chunk, nil
}

// explain does not wrap its cause: a spill that is missing is a reason to try the batch again, and nothing more.
func (r *spillReader) explain(err error) error {
	return fmt.Errorf("reading back the rows set aside in %s: %s", r.url, err.Error())
}
