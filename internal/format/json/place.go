package json

import (
	"encoding/binary"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/value"
)

// place is a column.Node with what the fast path has learnt about it.
type place struct {
	node     *column.Node
	leaf     *column.Leaf
	children []*place
	// filledBy is the last object that had this field.
	filledBy uint64
	keys     map[string]*key
	firstKey *key
}

func newPlace(node *column.Node) *place {
	p := &place{node: node, leaf: node.Leaf}
	for _, child := range node.Children {
		p.children = append(p.children, newPlace(child))
	}
	return p
}

// hasRows is a quick yes to whether a top-level column needs no padding.
func (p *place) hasRows(rows int) bool { return p.leaf != nil && len(p.leaf.Def) == rows }

// key is a member's name that leads straight to a column.
type key struct {
	// head and mask hold the spelling's first sixteen bytes, for comparing a word at a time.
	head, mask [2]uint64
	// spelling is the name with its quotes and colon.
	spelling string
	place    *place
	// next is the key that followed last time: almost always the next one again.
	next *key
}

func newKey(name []byte, p *place) *key {
	k := &key{spelling: string(value.AppendQuoted(nil, name)) + ":", place: p}
	for i := range min(len(k.spelling), 16) {
		k.head[i/8] |= uint64(k.spelling[i]) << (i % 8 * 8)
		k.mask[i/8] |= 0xff << (i % 8 * 8)
	}
	return k
}

// spelledAt may say no near the buffer's end, where the key is then looked up.
func (k *key) spelledAt(b []byte, i int) bool {
	b = b[i:]
	n := len(k.spelling)
	return len(b) >= 16 && binary.LittleEndian.Uint64(b)&k.mask[0] == k.head[0] && binary.LittleEndian.Uint64(b[8:])&k.mask[1] == k.head[1] &&
		(n <= 16 || len(b) >= n && string(b[:n]) == k.spelling)
}

// key reads a name that was not the one guessed. It returns nil if the name needs the general path.
func (f *filler) key(p *place, b []byte, i int) (*key, int) {
	f.scratch = f.scratch[:0]
	name, end := scanKey(b, i, &f.scratch)
	if end < 0 {
		return nil, declined
	}
	if k := p.keys[string(name)]; k != nil {
		return k, end
	}
	node := f.target.Child(p.node, name)
	// A name matched without regard to case has endless spellings.
	if node == nil || len(p.keys) > 16*len(p.children) {
		return nil, declined
	}
	if p.keys == nil {
		p.keys = map[string]*key{}
	}
	for _, child := range p.children {
		if child.node == node {
			p.keys[string(name)] = newKey(name, child)
		}
	}
	return p.keys[string(name)], end
}
