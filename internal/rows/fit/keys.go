package fit

import (
	"strings"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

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
	seen claim
	// stray counts its values while it has no column, and hollow those among them that are empty objects.
	stray, hollow *tally
}

// key resolves a member's name in a struct.
func (ft *Fitter) key(s *slot, name []byte) *key {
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
	if k.slot = s.folded[strings.ToLower(wanted)]; k.slot == nil && (renamed || ft.config.Options.Pinned != "") {
		wanted = schema.CleanName(wanted)
		k.slot = s.named(wanted)
		if k.slot != nil && k.slot.node.Field.Name == wanted {
			return k
		}
	}
	k.wrongCase = k.slot != nil && !renamed && !ft.foldsCase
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
func (ft *Fitter) Child(parent *column.Node, name []byte) *column.Node {
	k := ft.key(ft.slots[parent], name)
	if !k.fillsColumn() || k.rule.alters() {
		return nil
	}
	return k.slot.node
}

// fillsColumn reports that the key's values have a column, and that no folder's value takes it.
func (k *key) fillsColumn() bool { return k.slot != nil && !k.wrongCase && !k.slot.folder }

// Hashed implements format.Hasher.
func (ft *Fitter) Hashed(name []byte) *column.Node {
	k := ft.key(ft.root, name)
	if !k.fillsColumn() || !k.rule.isHashed() || k.rule.isParsed() || k.slot.node.Field.Type.Kind != schema.String {
		return nil
	}
	return k.slot.node
}

// Hash implements format.Hasher.
func (ft *Fitter) Hash(text []byte) []byte { return ft.screen.hasher.sum(text) }

// Excludes reports whether --exclude-columns names a struct's member.
func (ft *Fitter) Excludes(parent *column.Node, name []byte) bool {
	return ft.key(ft.slots[parent], name).rule.isExcluded()
}
