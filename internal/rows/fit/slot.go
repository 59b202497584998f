package fit

import (
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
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
	rules    *column.Rules
	// advice is for the misfits that the tally `advised` counts.
	advice  column.Advice
	advised *tally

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

func (ft *Fitter) newSlot(node *column.Node, parent *slot, path []string, names *nameRule) *slot {
	s := &slot{node: node, parent: parent, path: path, names: names, source: node.Field.SourceName()}
	ft.slots[node] = s
	s.follow(ft.config.Rules)
	if node.Leaf != nil {
		node.Leaf.Guard = ft.config.Guards[schema.FormatPath(path)]
	}
	kind := node.Field.Type.Kind
	if kind == schema.Variant {
		return s
	}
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
		case parent == nil && !ft.config.takesSource(name):
			continue
		default:
			rule = names.child([]byte(child.Field.SourceName()))
		}
		c := ft.newSlot(child, s, append(slices.Clone(path), name), rule)
		s.children = append(s.children, c)
		if kind == schema.Struct {
			s.exact[c.source], s.folded[strings.ToLower(c.source)] = c, c
		}
	}
	return s
}

func (s *slot) follow(rules *column.Rules) {
	if s.rules = rules.For(s.path); s.node.Leaf != nil {
		s.node.Leaf.ReadBy(s.rules)
	}
}

// Follow reads the rows to come by other rules than the Config's.
func (ft *Fitter) Follow(rules *column.Rules) {
	for _, s := range ft.slots {
		s.follow(rules)
	}
}

// shapeOf returns the place of a known column in the file's shape.
func (ft *Fitter) shapeOf(s *slot) *evolve.Shape {
	if s.parent == nil {
		return ft.shape
	}
	above := ft.shapeOf(s.parent)
	switch s.parent.node.Field.Type.Kind {
	case schema.Struct:
		return above.Field(s.source)
	case schema.Array:
		above.Array = true
	}
	return above.Elements()
}
