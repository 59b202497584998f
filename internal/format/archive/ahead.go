package archive

import (
	"io"
	"slices"

	"github.com/silt/silt/internal/format"
)

const leastAhead, mostAhead = 64 << 10, 4 << 20

// readAhead turns the zip library's reads of a few kilobytes into few requests. A request is small
// after a jump, and each that follows on from it is larger, so that a skipped member costs next to nothing.
type readAhead struct {
	at   io.ReaderAt
	size int64
	// most is the largest request.
	most int64
	// blocks has the last used first. There are two, since a workbook's cells and its strings are read side by side.
	blocks [2]block
}

func newReadAhead(in format.Input, memory int64) *readAhead {
	return &readAhead{at: in.At, size: in.Size, most: max(leastAhead, min(mostAhead, memory/32))}
}

type block struct {
	start int64
	data  []byte
}

func (b *block) end() int64 { return b.start + int64(len(b.data)) }

func (r *readAhead) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		at := offset + int64(n)
		if err = r.seek(at); err == nil {
			n += copy(p[n:], r.blocks[0].data[at-r.blocks[0].start:])
		}
	}
	return n, err
}

// seek makes the first block hold an offset.
func (r *readAhead) seek(offset int64) error {
	if offset < 0 || offset >= r.size {
		return io.EOF
	}
	if first := &r.blocks[0]; offset < first.start || offset > first.end() {
		slices.Reverse(r.blocks[:])
	}
	b := &r.blocks[0]
	size := int64(leastAhead)
	switch {
	case offset >= b.start && offset < b.end():
		return nil
	case offset == b.end():
		size = min(max(size, 4*int64(len(b.data))), r.most)
	}
	size = min(size, r.size-offset)
	b.start, b.data = offset, slices.Grow(b.data[:0], int(size))[:size]
	n, err := r.at.ReadAt(b.data, offset)
	if b.data = b.data[:n]; int64(n) == size {
		return nil
	}
	return err
}
