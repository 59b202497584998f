package keyed

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"iter"
	"unsafe"

	"github.com/silt/silt/internal/rows/sorter"
)

// A change is held as a sorter's record. The record's key is the change's key, sequence and file, a zero byte, its part
// and its place. The record's value is the lengths of the first two, and then the packed row, which a delete lacks.
const (
	placeSize   = 1 + 8 + 8
	lengthsSize = 4 + 4
)

// change is the latest that a batch has for one key.
type change struct {
	sorter.Record
	// home is the file of the row that it beats, if there is one.
	home    *file
	keySize uint32
	// lost reports that the table has a later row or delete, and written that its row has a place in a rewritten file.
	lost, written bool
}

func changeOf(r sorter.Record) change {
	return change{Record: r, keySize: binary.LittleEndian.Uint32(r.Value)}
}

func (c *change) key() []byte   { return c.Key[:c.keySize] }
func (c *change) row() []byte   { return c.Value[lengthsSize:] }
func (c *change) deletes() bool { return len(c.row()) == 0 }

// rank says where the change stands among those of its key.
func (c *change) rank() (sequence, file []byte) {
	rest, sequenceSize := c.Key[c.keySize:len(c.Key)-placeSize], binary.LittleEndian.Uint32(c.Value[4:])
	return rest[:sequenceSize], rest[sequenceSize:]
}

// compareTo is negative if the change is before a row or a delete of its key.
func (c *change) compareTo(sequence, file []byte) int {
	ownSequence, ownFile := c.rank()
	return cmp.Or(bytes.Compare(ownSequence, sequence), bytes.Compare(ownFile, file))
}

// slice is the changes of one range of keys, in order.
type slice struct {
	changes []change
	// next is the first key of the next slice, or nil if this is the last.
	next []byte
}

// inSlices keeps the last record of each key, and yields slices of about so many bytes. Each lasts until the next.
func inSlices(ctx context.Context, sorted *sorter.Sorter, memory int64) iter.Seq2[slice, error] {
	return func(yield func(slice, error) bool) {
		const changeSize = int64(unsafe.Sizeof(change{}))
		held, spilled := sorted.Held()
		changes := make([]change, 0, held)
		var arena sorter.Arena
		for r, err := range sorted.Sorted(ctx) {
			if err != nil {
				yield(slice{}, err)
				return
			}
			c := changeOf(r)
			if last := len(changes) - 1; last >= 0 && bytes.Equal(c.key(), changes[last].key()) {
				if changes = changes[:last]; spilled {
					arena.DropLast()
				}
			} else if spilled && arena.Bytes()+int64(len(changes))*changeSize >= memory {
				if !yield(slice{changes, c.key()}, nil) {
					return
				}
				changes = changes[:0]
				arena.Reset()
			}
			if spilled {
				c.Record = arena.Keep(r)
			}
			changes = append(changes, c)
		}
		yield(slice{changes: changes}, nil)
	}
}
