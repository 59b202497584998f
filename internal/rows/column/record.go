package column

import (
	"encoding/base64"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Record builds one row as an object under the fields' names, nulls included. The row must be after the last one taken.
// A map is an object too, and a string that is not UTF-8 is Binary. The record lasts until the batch or the builder changes.
func (c *Cursor) Record(b *value.Builder, row int) value.Value {
	if row > c.row {
		for i, l := range c.root.Leaves {
			c.places[i] = l.advance(c.places[i], row-c.row)
		}
	}
	c.row = row + 1
	b.Reset()
	c.members(b, nil, c.root, c.places)
	return b.Value()
}

// build adds the node's next value. places are those of its leaves.
func (c *Cursor) build(b *value.Builder, name []byte, n *Node, places []place) {
	switch {
	case len(n.Leaves) == 0:
		b.Add(name, value.Null, nil)
	case n.Leaves[0].Def[places[0].level] < n.Def:
		b.Add(name, value.Null, nil)
		passLevel(places)
	case n.Leaf != nil:
		kind, text := c.scalar(b, n.Leaf, &places[0])
		b.Add(name, kind, text)
		b.Declare(b.Len()-1, TypedAs(n.Leaf.Type.Kind))
	case n.Field.Type.Kind == schema.Variant:
		c.variant(b, name, n, places)
	case n.Field.Type.Kind == schema.Struct:
		c.members(b, name, n, places)
	default:
		c.entries(b, name, n, places)
	}
}

func passLevel(places []place) {
	for i := range places {
		places[i].level++
	}
}

func (c *Cursor) scalar(b *value.Builder, l *Leaf, p *place) (kind value.Kind, text []byte) {
	stored := l.At(p.value)
	p.level, p.value = p.level+1, p.value+1
	switch {
	case l.Width != 0:
		kind, c.text = Spell(c.text[:0], l.Type, stored)
		return kind, b.Keep(c.text)
	case l.Type.Kind == schema.String && utf8.Valid(stored):
		return value.String, stored
	}
	return value.Binary, stored
}

func (c *Cursor) members(b *value.Builder, name []byte, n *Node, places []place) {
	object := b.Open(name, value.Object)
	for _, child := range n.Children {
		c.build(b, b.Keep([]byte(child.Field.Name)), child, places[:len(child.Leaves)])
		places = places[len(child.Leaves):]
	}
	b.Close(object, nil)
}

func (c *Cursor) entries(b *value.Builder, name []byte, n *Node, places []place) {
	kind, first := value.Array, n.Leaves[0]
	if n.Field.Type.Kind == schema.Map {
		kind = value.Object
	}
	container := b.Open(name, kind)
	more := first.Def[places[0].level] > n.Def
	if !more {
		passLevel(places)
	}
	for ; more; more = places[0].level < len(first.Rep) && first.Rep[places[0].level] == n.Rep {
		if kind == value.Array {
			c.build(b, nil, n.Children[0], places)
			continue
		}
		keyLeaves := len(n.Children[0].Leaves)
		c.build(b, c.key(b, n.Children[0], places[:keyLeaves]), n.Children[1], places[keyLeaves:])
	}
	b.Close(container, nil)
}

// key spells a map's key as text: JSON if it is nested, and base64 if it is not UTF-8.
func (c *Cursor) key(b *value.Builder, n *Node, places []place) []byte {
	if n.Leaf == nil {
		var nested value.Builder
		c.build(&nested, nil, n, places)
		return nested.Value().AppendJSON(nil)
	}
	kind, text := c.scalar(b, n.Leaf, &places[0])
	if kind == value.Binary && !utf8.Valid(text) {
		return base64.StdEncoding.AppendEncode(nil, text)
	}
	return text
}

// KeepsWallClock reports whether a time with no zone is stored in the leaf as if it were UTC.
func (l *Leaf) KeepsWallClock() bool {
	return l.Type.Kind == schema.TimestampNTZ || l.rules.zone == nil
}
