package reshape

import (
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// isBareVariant recognises a variant as Spark 4.0 writes it: a struct of its two parts, which only the table's schema calls a variant.
func isBareVariant(t schema.Type) bool {
	return len(t.Fields) == len(column.VariantParts) && !slices.ContainsFunc(column.VariantParts[:], func(part string) bool {
		i := t.Index(part)
		return i < 0 || t.Fields[i].Type.Kind != schema.Binary
	})
}

// bareVariant is project for such a struct. Its fields have one more level than a variant's parts, since a field may be null.
func (p *Projection) bareVariant(from, to *column.Node) *column.Node {
	n := &column.Node{Field: to.Field, Def: to.Def, Rep: to.Rep}
	for _, part := range to.Children {
		source, leaf := from.Children[from.Field.Type.Index(part.Field.Name)].Leaf, part.Leaf.Blank()
		adopt(n, &column.Node{Field: part.Field, Def: part.Def, Rep: part.Rep, Leaf: leaf, Leaves: []*column.Leaf{leaf}})
		p.steps = append(p.steps, func() {
			leaf.Reset()
			for level, row := range levels(source) {
				if source.Def[level] == from.Def {
					p.decline(row)
				}
				leaf.AppendLevel(min(source.Def[level], to.Def), repAt(source, level))
			}
			leaf.AppendValues(source, 0, source.Count())
		})
	}
	p.bareVariants = append(p.bareVariants, n)
	return n
}

// CheckVariants is Node.CheckVariants for those that the batch had as structs. Call it after Update, if no row was declined.
func (p *Projection) CheckVariants(maxKeyBytes int64) error {
	for _, n := range p.bareVariants {
		if err := n.CheckVariants(maxKeyBytes); err != nil {
			return err
		}
	}
	return nil
}
