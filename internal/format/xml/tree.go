package xml

import (
	"bytes"

	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/rows/value"
)

// fewNames is as many siblings' names as are quicker to search than to hash.
const fewNames = 24

// node is an element, an attribute or a run of text. Links are indexes, and zero is none.
type node struct {
	name, text  []byte
	first, last int32
	// next is the next sibling with a name not seen before, and twin the next with the same name.
	next, twin int32
	// lastTwin ends the chain of twins. It is kept on the first of them.
	lastTwin int32
	names    int32
}

type siblingName struct {
	parent int32
	name   string
}

// tree holds one row, with siblings of one name chained together wherever they stood.
type tree struct {
	nodes []node
	// index has the children of elements with more than fewNames.
	index map[siblingName]int32
	// A trial keeps no more than input.TrialNodes, and counts the others as dropped.
	trial   bool
	dropped int
}

func (t *tree) reset(trial bool) { *t = tree{nodes: append(t.nodes[:0], node{}), trial: trial} }

// add appends a child, and returns its index. The row is node zero.
func (t *tree) add(parent int32, name, text []byte) int32 {
	if t.trial && len(t.nodes) > input.TrialNodes {
		t.dropped++
		return 0
	}
	id := int32(len(t.nodes))
	t.nodes = append(t.nodes, node{name: name, text: text, lastTwin: id})
	if eldest := t.find(parent, name); eldest != 0 {
		e := &t.nodes[eldest]
		t.nodes[e.lastTwin].twin, e.lastTwin = id, id
		return id
	}
	p := &t.nodes[parent]
	if p.first == 0 {
		p.first = id
	} else {
		t.nodes[p.last].next = id
	}
	p.last = id
	if p.names++; p.names > fewNames {
		if t.index == nil {
			t.index = map[siblingName]int32{}
		}
		t.index[siblingName{parent, string(name)}] = id
	}
	return id
}

func (t *tree) find(parent int32, name []byte) int32 {
	id := t.nodes[parent].first
	for range fewNames {
		if id == 0 || bytes.Equal(t.nodes[id].name, name) {
			return id
		}
		id = t.nodes[id].next
	}
	return t.index[siblingName{parent, string(name)}]
}

func (t *tree) buildMembers(b *value.Builder, id int32) {
	for child := t.nodes[id].first; child != 0; child = t.nodes[child].next {
		if t.nodes[child].twin == 0 {
			t.build(b, child, t.nodes[child].name)
			continue
		}
		array := b.Open(t.nodes[child].name, value.Array)
		for twin := child; twin != 0; twin = t.nodes[twin].twin {
			t.build(b, twin, nil)
		}
		b.Close(array, nil)
	}
}

func (t *tree) build(b *value.Builder, id int32, name []byte) {
	switch n := &t.nodes[id]; {
	case n.first != 0:
		object := b.Open(name, value.Object)
		t.buildMembers(b, id)
		b.Close(object, nil)
	case len(n.text) == 0:
		b.Add(name, value.Null, nil)
	default:
		b.Add(name, value.Text, n.text)
	}
}
