// Package reshape presents a batch under another type, column by column. A leaf
// whose type is the same is shared and not copied.
package reshape

import (
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// Origin says what a batch's rows are, and so which changes of type are exact.
type Origin uint8

// The origins of a batch.
const (
	// Source rows come out as the general path would have them, or are declined.
	Source Origin = iota
	// Table rows are already in a table, and are read as Delta's readers do.
	Table
)

// Match returns the child of a struct of the new type that takes a field, or nil.
// A field that has none and is not dropped declines the rows in which it has a value.
type Match func(parent *column.Node, field schema.Field) (child *column.Node, dropped bool)

// Projection is a view of whatever rows one batch holds.
type Projection struct {
	// View has the top-level columns of the new type that the batch fills; Columns has their indexes.
	View    *column.Batch
	Columns []int
	// Declined marks the rows that the view does not hold exactly. It is empty if there are none.
	Declined []bool

	from   *column.Batch
	origin Origin
	match  Match
	steps  []func()
	// bareVariants are the nodes of the view that are variants, and structs in the batch.
	bareVariants []*column.Node
}

// New relates a batch to the root of another. The rules and guards of that one's leaves decide what fits.
func New(from *column.Batch, to *column.Node, origin Origin, match Match) *Projection {
	p := &Projection{from: from, origin: origin, match: match}
	root := &column.Node{}
	root.Field.Type.Kind = schema.Struct
	sources := p.sources(from.Root, to)
	for i, child := range to.Children {
		if source := sources[child]; source != nil {
			p.Columns = append(p.Columns, i)
			root.Field.Type.Fields = append(root.Field.Type.Fields, child.Field)
			adopt(root, p.project(source, child))
		}
	}
	p.View = &column.Batch{Root: root}
	return p
}

// Update brings the view up to the batch's rows.
func (p *Projection) Update() {
	p.View.Rows, p.Declined = p.from.Rows, p.Declined[:0]
	for _, step := range p.steps {
		step()
	}
}

func (p *Projection) decline(row int) {
	if len(p.Declined) == 0 {
		p.Declined = slices.Grow(p.Declined, p.from.Rows)[:p.from.Rows]
		clear(p.Declined)
	}
	p.Declined[row] = true
}

func adopt(parent, child *column.Node) {
	parent.Children, parent.Leaves = append(parent.Children, child), append(parent.Leaves, child.Leaves...)
}

// sources finds the field of one struct that fills each field of another.
func (p *Projection) sources(from, to *column.Node) map[*column.Node]*column.Node {
	found := make(map[*column.Node]*column.Node, len(from.Children))
	for _, child := range from.Children {
		switch target, dropped := p.match(to, child.Field); {
		case target != nil && found[target] == nil:
			found[target] = child
		case target != nil:
			// Even a null counts as a repeated key.
			p.declineDefined(child, from.Def)
		case !dropped:
			p.declineDefined(child, child.Def)
		}
	}
	return found
}

// project returns a node like to, whose leaves have the values below from.
func (p *Projection) project(from, to *column.Node) *column.Node {
	n := &column.Node{Field: to.Field, Def: to.Def, Rep: to.Rep}
	switch a, b := from.Field.Type, to.Field.Type; {
	case from.Leaf != nil && to.Leaf != nil:
		n.Leaf = p.leaf(from.Leaf, to.Leaf)
		n.Leaves = []*column.Leaf{n.Leaf}
	case p.origin == Table && b.Kind == schema.Variant && isBareVariant(a):
		return p.bareVariant(from, to)
	// A source's variant is encoded again by the general path, which knows the limits and the types that Spark reads.
	case a.Kind != b.Kind, p.origin == Source && (a.Kind == schema.Variant || a.Kind == schema.Map && (a.Key.Nested() || !a.Key.Equal(*b.Key))):
		p.declineDefined(from, from.Def)
		return p.nulls(to, from.Leaves[0], from.Def-1, repAbove(from))
	case a.Kind == schema.Struct:
		sources := p.sources(from, to)
		for _, child := range to.Children {
			if source := sources[child]; source != nil {
				adopt(n, p.project(source, child))
			} else {
				adopt(n, p.nulls(child, from.Leaves[0], from.Def, from.Rep))
			}
		}
	default:
		if a.Kind == schema.Map && p.origin == Source {
			p.steps = append(p.steps, func() { p.declineRepeatedKeys(from.Leaves[0]) })
		}
		for i, child := range to.Children {
			adopt(n, p.project(from.Children[i], child))
		}
	}
	return n
}

// repAbove is the repetition level of the array or map that a node is in.
func repAbove(n *column.Node) uint8 {
	if kind := n.Field.Type.Kind; kind == schema.Array || kind == schema.Map {
		return n.Rep - 1
	}
	return n.Rep
}

// nulls returns a node like to that is always null. What holds it is as model's levels say, down to def and rep.
func (p *Projection) nulls(to *column.Node, model *column.Leaf, def, rep uint8) *column.Node {
	n := &column.Node{Field: to.Field, Def: to.Def, Rep: to.Rep}
	for _, child := range to.Children {
		adopt(n, p.nulls(child, model, def, rep))
	}
	if to.Leaf != nil {
		leaf := to.Leaf.Blank()
		n.Leaf, n.Leaves = leaf, []*column.Leaf{leaf}
		p.steps = append(p.steps, func() {
			leaf.Reset()
			for i, d := range model.Def {
				if r := repAt(model, i); r <= rep {
					leaf.AppendLevel(min(d, def), r)
				}
			}
		})
	}
	return n
}

func repAt(l *column.Leaf, level int) uint8 {
	if l.MaxRep == 0 {
		return 0
	}
	return l.Rep[level]
}
