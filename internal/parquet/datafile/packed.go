package datafile

import (
	"sync"

	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/packed"
)

// An encoder takes kilobytes for each column, so thousands of partitions can't have one each. Their rows
// wait in a packed form instead, which takes nothing for a column but the row's own bytes.

const (
	smallestChunk, largestChunk = 256, 64 << 10
	// feedBytes is how much of packed rows an encoder takes at once.
	feedBytes = 512 << 10
)

var largestChunks = sync.Pool{New: func() any { return new([largestChunk]byte) }}

// packedRows are some rows of one partition, in chunks that each hold whole rows.
type packedRows struct {
	chunks [][]byte
	// bytes is the memory that the chunks take.
	bytes int64
}

// add copies a row, and returns how much more memory that took.
func (p *packedRows) add(row []byte) (grown int64) {
	last := len(p.chunks) - 1
	if last < 0 || len(row) > cap(p.chunks[last])-len(p.chunks[last]) {
		// Chunks grow with the rows, so the unused end of the last is never a large share.
		chunk := newChunk(max(len(row), smallestChunk, min(int(p.bytes/4), largestChunk)))
		last, grown = last+1, int64(cap(chunk))
		p.chunks, p.bytes = append(p.chunks, chunk), p.bytes+grown
	}
	p.chunks[last] = append(p.chunks[last], row...)
	return grown
}

func newChunk(size int) []byte {
	if size == largestChunk {
		return largestChunks.Get().(*[largestChunk]byte)[:0]
	}
	return make([]byte, 0, size)
}

// release empties the rows, and returns how much memory that freed.
func (p *packedRows) release() (freed int64) {
	for _, chunk := range p.chunks {
		if cap(chunk) == largestChunk {
			largestChunks.Put((*[largestChunk]byte)(chunk[:largestChunk]))
		}
	}
	freed, *p = p.bytes, packedRows{}
	return freed
}

// unpacker feeds packed rows to an encoder, in batches that are large enough to be worth it and small enough for the cache.
type unpacker struct {
	writer *Writer
	batch  *column.Batch
	held   int
}

// add reports whether the encoder got rows. The rest follow on flush.
func (u *unpacker) add(e *parquetout.Encoder, chunk []byte) bool {
	if u.batch == nil {
		u.batch = column.NewBatch(u.writer.storedType, nil)
	}
	packed.Unpack(u.batch, chunk)
	if u.held += len(chunk); u.held < feedBytes {
		return false
	}
	u.flush(e)
	return true
}

func (u *unpacker) flush(e *parquetout.Encoder) {
	if u.held > 0 {
		e.Add(u.batch)
		u.batch.Truncate(0)
		u.held = 0
	}
}
