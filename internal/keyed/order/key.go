package order

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// A key is its columns' values, one after another. A number, date or time is big-endian with its sign bit flipped.
// Text has 0xff after each zero byte, and ends in two zero bytes. So no key is the start of another.
const signBit = 0x80

var (
	zero, escapedZero = []byte{0}, []byte{0, 0xff}
	endOfText         = []byte{0, 0}
)

// AppendKey appends a row's key. Its error is an *Unusable.
func (r *Reader) AppendKey(dst []byte, row int) ([]byte, error) {
	for i := range r.keys {
		stored := r.keys[i].At(row)
		if stored == nil {
			return dst, &Unusable{Flag: "--keys", Column: r.Keys[i].Name}
		}
		dst = appendValue(dst, r.keys[i].leaf.Width, stored)
	}
	return dst, nil
}

// appendValue takes a value as a leaf of some width stores it.
func appendValue(dst []byte, width int, stored []byte) []byte {
	switch width {
	case 8:
		return binary.BigEndian.AppendUint64(dst, binary.LittleEndian.Uint64(stored)^signBit<<56)
	case 4:
		return binary.BigEndian.AppendUint32(dst, binary.LittleEndian.Uint32(stored)^signBit<<24)
	case 0:
		return append(appendEscaped(dst, stored), endOfText...)
	}
	return append(append(dst, stored[0]^signBit), stored[1:]...) // A boolean, or a wide decimal, which is big-endian already.
}

func appendEscaped(dst, text []byte) []byte {
	if bytes.IndexByte(text, 0) >= 0 {
		text = bytes.ReplaceAll(text, zero, escapedZero)
	}
	return append(dst, text...)
}

// Speller gives keys a text that does not depend on their columns' types, so that a delete is still found after a retype or a widening.
// The BIGINT 7, the DECIMAL 7.00 and the STRING "7" have one text, and so have a DATE and its midnight. It belongs to one goroutine.
type Speller struct {
	leaves       []*column.Leaf
	stored, text []byte
}

// NewSpeller returns one for these keys.
func (c Columns) NewSpeller() *Speller { return &Speller{leaves: blankLeaves(c.Keys)} }

func blankLeaves(fields []schema.Field) (leaves []*column.Leaf) {
	for _, f := range fields {
		leaves = append(leaves, column.NewBatch(schema.StructOf(f), &column.Rules{}).Root.Leaves[0])
	}
	return leaves
}

// Text takes what AppendKey gave. Its result lasts until the next call.
func (s *Speller) Text(key []byte) []byte {
	s.text = s.text[:0]
	for _, l := range s.leaves {
		if l.Width == 0 {
			end := bytes.Index(key, endOfText) + len(endOfText)
			s.text, key = append(s.text, key[:end]...), key[end:]
			continue
		}
		s.stored = append(s.stored[:0], key[:l.Width]...)
		if s.stored[0] ^= signBit; l.Width == 4 || l.Width == 8 {
			slices.Reverse(s.stored)
		}
		_, s.text = column.Spell(s.text, l.Type, s.stored)
		s.text, key = append(withoutPadding(s.text, l.Type), endOfText...), key[l.Width:]
	}
	return s.text
}

func withoutPadding(text []byte, t schema.Type) []byte {
	switch {
	case t.Kind == schema.Decimal && t.Scale > 0:
		return bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	case t.Temporal():
		return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("Z")), []byte("T00:00:00"))
	}
	return text
}
