package parquetout

import (
	"bytes"
	"sync"
)

const blockSize = 1 << 20

type block [blockSize]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// arena holds a row group's pages in pooled blocks.
type arena struct {
	blocks []*block
	free   []byte
	// size leaves out the unused part of the last block.
	size int
}

// reserve returns room for a page, which lasts until the next call unless it is kept.
func (a *arena) reserve(n int) []byte {
	if n > blockSize/2 {
		return make([]byte, n)
	}
	if n > len(a.free) {
		b := blocks.Get().(*block)
		a.size += len(a.free)
		a.blocks, a.free = append(a.blocks, b), b[:]
	}
	return a.free[:n]
}

// keep returns part of the room last reserved, for as long as the arena lasts.
func (a *arena) keep(room []byte, start, end int) []byte {
	a.size += end
	if len(room) > blockSize/2 {
		return bytes.Clone(room[start:end])
	}
	a.free = a.free[end:]
	return room[start:end]
}

func (a *arena) release() {
	for _, b := range a.blocks {
		blocks.Put(b)
	}
	*a = arena{}
}
