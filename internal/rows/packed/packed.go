// Package packed holds rows one by one, for work that moves them singly, such as sorting.
//
// A packed row is its leaves, one after another. A leaf is a definition level and, unless that says null,
// the value as the leaf holds it. In an array or map each entry is followed by the next one's repetition
// level, and the last by zero. So {"id": 7, "tags": ["a", "b"]} is:
//
//	def 7   def "a" 1 def "b" 0
package packed

import (
	"encoding/binary"

	"github.com/silt/silt/internal/rows/column"
)

// Packer takes the rows of a sealed batch in order.
type Packer struct {
	leaves []unpackedLeaf
	row    []byte
}

// unpackedLeaf is a leaf, and where the next row starts among its levels and in its data.
type unpackedLeaf struct {
	*column.Leaf
	level, offset int
}

// Start turns to a batch's first row.
func (p *Packer) Start(b *column.Batch) {
	p.leaves = p.leaves[:0]
	for _, l := range b.Root.Leaves {
		p.leaves = append(p.leaves, unpackedLeaf{Leaf: l})
	}
}

// Next returns a packed row that lasts until the next call.
func (p *Packer) Next() []byte {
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

// Unpack appends a chunk's rows to a sealed batch of the type that they came from.
func Unpack(b *column.Batch, chunk []byte) {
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
