package fit

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/rescue"
	"github.com/silt/silt/internal/schema"
)

// slot is a column.Node together with what matching names to it needs.
type slot struct {
	node   *column.Node
	parent *slot
	// children mirror the node's, less Silt's own columns.
	children []*slot
	source   string
	path     []string
	names    *nameRule
	// folder marks a column that key=value folders fill, and constant is this file's value for it.
	folder   bool
	constant *constant
	tallies  map[rescue.Reason]*tally

	// A struct remembers the keys that it has met, and the members of the object in hand.
	keys     map[string]*key
	folded   map[string]*slot
	exact    map[string]*slot
	firstKey *key
	members  []member
	strays   int
	// claim says which member of which object fills this slot.
	claim claim
}

type claim struct {
	object uint64
	member int
}

// key is one spelling of a member's name, resolved once.
type key struct {
	name string
	// slot is nil for a name that has no column.
	slot      *slot
	wrongCase bool
	rule      *nameRule
	// next is the key that followed last time: almost always the next one again.
	next *key
	// seen is the key's last place in an object.
	seen  claim
	stray *tally
}

func (p *Plan) newSlot(node *column.Node, parent *slot, path []string, names *nameRule) *slot {
	s := &slot{node: node, parent: parent, path: path, names: names, source: node.Field.SourceName()}
	p.slots[node] = s
	if node.Leaf != nil {
		node.Leaf.Guard = p.config.Guards[schema.FormatPath(path)]
	}
	kind := node.Field.Type.Kind
	if kind == schema.Struct {
		s.keys, s.exact, s.folded = map[string]*key{}, map[string]*slot{}, map[string]*slot{}
	}
	for i, child := range node.Children {
		name, rule := child.Field.Name, names
		switch {
		case kind == schema.Array:
			name = "element"
		case kind == schema.Map:
			name = [...]string{"key", "value"}[i]
		case parent == nil && !p.config.takesSource(name):
			continue
		default:
			rule = names.child([]byte(child.Field.SourceName()))
		}
		c := p.newSlot(child, s, append(slices.Clone(path), name), rule)
		s.children = append(s.children, c)
		if kind == schema.Struct {
			s.exact[c.source], s.folded[strings.ToLower(c.source)] = c, c
		}
	}
	return s
}

// key resolves a member's name in a struct.
func (p *Plan) key(s *slot, name []byte) *key {
	if k := s.keys[string(name)]; k != nil {
		return k
	}
	k := &key{name: string(name), rule: s.names.child(name)}
	s.keys[k.name] = k
	wanted := k.rule.columnFor(k.name)
	if k.slot = s.exact[wanted]; k.slot != nil {
		return k
	}
	renamed := wanted != k.name
	// Whoever typed a column's name may have typed it as the table spells it.
	if k.slot = s.folded[strings.ToLower(wanted)]; k.slot == nil && (renamed || p.config.Options.Pinned != "") {
		wanted = schema.CleanName(wanted)
		k.slot = s.named(wanted)
		if k.slot != nil && k.slot.node.Field.Name == wanted {
			return k
		}
	}
	k.wrongCase = k.slot != nil && !renamed && !p.foldsCase
	return k
}

// named finds a struct's field by its name in the table.
func (s *slot) named(name string) *slot {
	for _, c := range s.children {
		if strings.EqualFold(c.node.Field.Name, name) {
			return c
		}
	}
	return nil
}

// Child returns the node that a fast path may fill from a source name, or nil if that name needs the general path.
func (p *Plan) Child(parent *column.Node, name []byte) *column.Node {
	k := p.key(p.slots[parent], name)
	if k.slot == nil || k.wrongCase || k.slot.folder || k.rule.isExcluded() || k.rule.hasExclusions() {
		return nil
	}
	return k.slot.node
}

// Excludes reports whether --exclude-columns names a struct's member.
func (p *Plan) Excludes(parent *column.Node, name []byte) bool {
	return p.key(p.slots[parent], name).rule.isExcluded()
}

// shapeOf returns the place of a known column in the file's shape.
func (p *Plan) shapeOf(s *slot) *Shape {
	if s.parent == nil {
		return p.shape
	}
	above := p.shapeOf(s.parent)
	switch s.parent.node.Field.Type.Kind {
	case schema.Struct:
		return above.Field(s.source)
	case schema.Array:
		above.Array = true
	}
	return above.element()
}
