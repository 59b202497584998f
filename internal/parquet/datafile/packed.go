package datafile

import (
	"encoding/binary"
	"sync"

	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
)

// An encoder takes kilobytes for each column, so thousands of partitions can't have one each. Their rows
// wait in a packed form instead, which takes nothing for a column but the row's own bytes.
//
// A packed row is its leaves, one after another. A leaf is a definition level and, unless that says null,
// the value as the leaf holds it. In an array or map each entry is followed by the next one's repetition
// level, and the last by zero. So {"id": 7, "tags": ["a", "b"]} is:
//
//	def 7   def "a" 1 def "b" 0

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

// packer takes the rows of a sealed batch in order.
type packer struct {
	leaves []unpackedLeaf
	row    []byte
}

// unpackedLeaf is a leaf, and where the next row starts among its levels and in its data.
type unpackedLeaf struct {
	*column.Leaf
	level, offset int
}

func (p *packer) start(b *column.Batch) {
	p.leaves = p.leaves[:0]
	for _, l := range b.Root.Leaves {
		p.leaves = append(p.leaves, unpackedLeaf{Leaf: l})
	}
}

// next returns a packed row that lasts until the next call.
func (p *packer) next() []byte {
	row := p.row[:0]
	for i := range p.leaves {
		for l := &p.leaves[i]; ; {
			def := l.Def[l.level]
			row, l.level = append(row, def), l.level+1
			if def == l.MaxDef {
				value := firstValue(l.Data[l.offset:], l.Width)
				row, l.offset = append(row, value...), l.offset+len(value)
			}
			if l.MaxRep == 0 {
				break
			}
			if l.level == len(l.Rep) || l.Rep[l.level] == 0 {
				row = append(row, 0)
				break
			}
			row = append(row, l.Rep[l.level])
		}
	}
	p.row = row
	return row
}

// firstValue is the value that some data begins with. One of no fixed width starts with its length.
func firstValue(data []byte, width int) []byte {
	if width == 0 {
		width = 4 + int(binary.LittleEndian.Uint32(data))
	}
	return data[:width]
}

// unpack appends a chunk's rows to a sealed batch of the type that they came from.
func unpack(b *column.Batch, chunk []byte) {
	for ; len(chunk) > 0; b.Rows++ {
		for _, l := range b.Root.Leaves {
			for rep := uint8(0); ; {
				def := chunk[0]
				l.AppendLevel(def, rep)
				if chunk = chunk[1:]; def == l.MaxDef {
					value := firstValue(chunk, l.Width)
					if l.Data, chunk = append(l.Data, value...), chunk[len(value):]; l.Width == 0 {
						l.Ends = append(l.Ends, uint32(len(l.Data)))
					}
				}
				if l.MaxRep == 0 {
					break
				}
				if rep, chunk = chunk[0], chunk[1:]; rep == 0 {
					break
				}
			}
		}
	}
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
	unpack(u.batch, chunk)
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
