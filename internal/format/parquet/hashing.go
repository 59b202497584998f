package parquet

import (
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/column"
)

// hashing shows the fast path a file's batch with its hashed top-level columns already hashed.
type hashing struct {
	from, view *column.Batch
	// targets are the columns that take the hashes, by the file's names.
	targets map[string]*column.Node
	leaves  []hashedLeaf
	hasher  format.Hasher
}

type hashedLeaf struct{ clear, hashes *column.Leaf }

func newHashing(from *column.Batch, t format.Target) *hashing {
	root := &column.Node{Field: from.Root.Field}
	h := &hashing{from: from, view: &column.Batch{Root: root}, targets: map[string]*column.Node{}}
	h.hasher, _ = t.(format.Hasher)
	// A file may have two columns of one name, and a nested one of them would get past the hashing.
	nested := map[string]bool{}
	for _, node := range from.Root.Children {
		nested[node.Field.Name] = nested[node.Field.Name] || node.Leaf == nil
	}
	for _, node := range from.Root.Children {
		if name := node.Field.Name; h.hasher != nil && !nested[name] {
			if target := h.hasher.Hashed([]byte(name)); target != nil {
				leaf := target.Leaf.Blank()
				h.targets[name], h.leaves = target, append(h.leaves, hashedLeaf{node.Leaf, leaf})
				node = new(*node)
				node.Field.Type, node.Leaf, node.Leaves = leaf.Type, leaf, []*column.Leaf{leaf}
			}
		}
		root.Children, root.Leaves = append(root.Children, node), append(root.Leaves, node.Leaves...)
	}
	return h
}

// update brings the view up to the batch's rows.
func (h *hashing) update() {
	h.view.Rows = h.from.Rows
	var text []byte
	for _, l := range h.leaves {
		l.hashes.Reset()
		for _, def := range l.clear.Def {
			if def < l.clear.MaxDef {
				l.hashes.AppendLevel(0, 0)
				continue
			}
			_, text = column.Spell(text[:0], l.clear.Type, l.clear.At(l.hashes.Count()))
			l.hashes.AppendText(h.hasher.Hash(text), 0)
		}
	}
}
