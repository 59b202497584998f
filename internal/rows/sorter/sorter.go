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

// Record is sorted by its key's bytes. Those with one key come in any order.
type Record struct{ Key, Value []byte }

// Sorter takes records, and gives them back once. It belongs to one goroutine.
type Sorter struct {
	store   storage.Store
	newName func() string
	memory  int64

	arena  Arena
	held   []Record
	spills []spill
	// largest is the size of the largest record, of which a merge holds one for each spill.
	largest int
}

// entry is what is sorted in a held record's place.
type entry struct {
	// start is the key's first bytes, which settle most comparisons without a visit to the key.
	start  uint64
	record int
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
	s.held = append(s.held, s.arena.Keep(r))
	s.largest = max(s.largest, len(r.Key)+len(r.Value))
	if s.arena.Bytes()+int64(len(s.held))*int64(unsafe.Sizeof(r)+unsafe.Sizeof(entry{})) < s.memory {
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
	entries := make([]entry, len(s.held))
	for i, r := range s.held {
		var start [8]byte
		copy(start[:], r.Key)
		entries[i] = entry{binary.BigEndian.Uint64(start[:]), i}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.start != b.start {
			return cmp.Compare(a.start, b.start)
		}
		return bytes.Compare(s.held[a.record].Key, s.held[b.record].Key)
	})
	return each.Pick(each.Of(entries), func(e entry) (Record, bool) { return s.held[e.record], true })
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
