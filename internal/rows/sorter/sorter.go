// Package sorter sorts any number of records in bounded memory. What does not fit goes to a store in sorted
// spills, which are then merged. It uses no disk, since a container may have none, or one that counts as memory.
package sorter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"slices"
	"unsafe"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/storage"
)

// Record is sorted by its key's bytes.
type Record struct{ Key, Value []byte }

// Sorter takes records, and gives them back once. It belongs to one goroutine.
type Sorter struct {
	store   storage.Store
	newName func() string
	memory  int64

	arena  Arena
	held   []held
	spills []spill
	// largest is the size of the largest record, of which a merge holds one for each spill.
	largest int
}

// held is a record in memory. Its value follows its key, up to the key's capacity.
type held struct {
	// start is the key's first bytes, which settle most comparisons without a visit to the key.
	start uint64
	key   []byte
}

// New returns a sorter that holds up to so many bytes. Its spills get their names from newName.
func New(store storage.Store, newName func() string, memory int64) *Sorter {
	return &Sorter{store: store, newName: newName, memory: memory}
}

// Expect makes room for so many more records, as far as they could fit, which spares growing bit by bit.
func (s *Sorter) Expect(records int64) {
	const usualRecord = 256
	s.held = slices.Grow(s.held, int(min(int64(cap(s.held))+records, s.memory/usualRecord)))
}

// Held counts the records in memory. Unless some have spilled, those that Sorted yields last as long as the sorter.
func (s *Sorter) Held() (records int, spilled bool) { return len(s.held), len(s.spills) > 0 }

// Add copies a record.
func (s *Sorter) Add(ctx context.Context, r Record) error {
	var start [8]byte
	copy(start[:], r.Key)
	s.held = append(s.held, held{binary.BigEndian.Uint64(start[:]), s.arena.Keep(r).Key})
	s.largest = max(s.largest, len(r.Key)+len(r.Value))
	if s.arena.Bytes()+int64(len(s.held))*int64(unsafe.Sizeof(held{})) < s.memory {
		return nil
	}
	return s.spillHeld(ctx)
}

func (s *Sorter) spillHeld(ctx context.Context) error {
	err := s.spill(ctx, s.sortHeld())
	s.held = s.held[:0]
	s.arena.Reset()
	return err
}

func (s *Sorter) sortHeld() iter.Seq2[Record, error] {
	slices.SortFunc(s.held, func(a, b held) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return bytes.Compare(a.key, b.key)
	})
	return each.Pick(each.Of(s.held), func(h held) (Record, bool) { return Record{h.key, h.key[len(h.key):cap(h.key)]}, true })
}

// Sorted yields the records in order. Each lasts until the next.
func (s *Sorter) Sorted(ctx context.Context) iter.Seq2[Record, error] {
	if len(s.spills) == 0 {
		return s.sortHeld()
	}
	err := s.spillHeld(ctx)
	s.held, s.arena = nil, Arena{}
	for fanIn := max(2, int(s.memory)/(readerBytes+s.largest)); err == nil && len(s.spills) > fanIn; {
		if err = s.spill(ctx, s.merged(ctx, s.spills[:fanIn])); err == nil {
			s.discard(ctx, fanIn)
		}
	}
	if err != nil {
		return func(yield func(Record, error) bool) { yield(Record{}, err) }
	}
	return s.merged(ctx, s.spills)
}

// Close deletes the spills, as far as the store allows.
func (s *Sorter) Close(ctx context.Context) { s.discard(ctx, len(s.spills)) }

// Arena holds copies of records in a few large blocks, which it uses again after Reset. The zero value is empty.
type Arena struct {
	blocks [][]byte
	// current is the block that is being filled.
	current int
	bytes   int64
	// last is the size of the last record.
	last int
}

// Keep returns a copy that lasts until Reset. Its value lies just after its key, within the key's capacity.
func (a *Arena) Keep(r Record) Record {
	const smallestBlock, largestBlock = 1 << 10, 1 << 20
	size := len(r.Key) + len(r.Value)
	for a.current < len(a.blocks) && cap(a.blocks[a.current])-len(a.blocks[a.current]) < size {
		a.current++
	}
	if a.current == len(a.blocks) {
		a.blocks = append(a.blocks, make([]byte, 0, max(size, smallestBlock, min(int(a.bytes/8), largestBlock))))
	}
	block := a.blocks[a.current]
	start := len(block)
	block = append(append(block, r.Key...), r.Value...)
	a.blocks[a.current], a.bytes, a.last = block, a.bytes+int64(size), size
	middle := start + len(r.Key)
	return Record{block[start:middle:len(block)], block[middle:len(block):len(block)]}
}

// DropLast undoes the last Keep.
func (a *Arena) DropLast() {
	block := a.blocks[a.current]
	a.blocks[a.current], a.bytes, a.last = block[:len(block)-a.last], a.bytes-int64(a.last), 0
}

// Bytes is the size of the records.
func (a *Arena) Bytes() int64 { return a.bytes }

// Reset forgets the records. It keeps the blocks that they filled, so that odd sizes can't make it grow without end.
func (a *Arena) Reset() {
	a.blocks = slices.DeleteFunc(a.blocks, func(block []byte) bool { return len(block) < cap(block)/2 })
	for i := range a.blocks {
		a.blocks[i] = a.blocks[i][:0]
	}
	a.current, a.bytes = 0, 0
}
