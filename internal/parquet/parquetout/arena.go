package parquetout

import (
	"bytes"
	"slices"
	"sync"
)

const (
	blockSize = 1 << 20
	// A hugePage is made in memory of its own, and is not copied out of it unless it has shrunk.
	hugePage = 4 * blockSize
)

type block [blockSize]byte

var blocks = sync.Pool{New: func() any { return new(block) }}

// arena holds a row group's pages: most in pooled blocks, but the first few and
// the very large each by itself, so that a block is never mostly empty.
type arena struct {
	blocks []*block
	free   []byte
	// size leaves out the unused part of the last block.
	size int
}

func (a *arena) pools(n int) bool { return n <= blockSize/2 && a.size >= blockSize/2 }

// reserve returns room for a page, which may be in scratch. It lasts until the next call unless it is kept.
func (a *arena) reserve(n int, scratch *[]byte) []byte {
	if n > hugePage {
		return make([]byte, n)
	}
	if !a.pools(n) {
		*scratch = slices.Grow((*scratch)[:0], n)
		return (*scratch)[:n]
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
	page := room[start:end]
	if a.pools(len(room)) {
		a.free = a.free[end:]
	} else if len(room) <= hugePage || len(page) < len(room)/2 {
		page = bytes.Clone(page)
	}
	a.size += end
	return page
}

func (a *arena) release() {
	for _, b := range a.blocks {
		blocks.Put(b)
	}
	*a = arena{}
}
