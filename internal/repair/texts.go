package repair

import (
	"slices"

	"github.com/silt/silt/internal/column"
	"github.com/silt/silt/internal/schema"
)

// batchColumns leaves out the fields that have no place in a batch, such as Spark's void columns.
func batchColumns(t schema.Type) schema.Type {
	return schema.StructOf(slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool { return f.Type.Kind == schema.Opaque })...)
}

// texts reads a top-level string column row by row. A nil one has only nulls.
type texts struct {
	leaf       *column.Leaf
	row, value int
}

func textsOf(b *column.Batch, position int) *texts {
	if position < 0 || b.Root.Children[position].Field.Type.Kind != schema.String {
		return nil
	}
	return &texts{leaf: b.Root.Children[position].Leaf}
}

// next returns nil for a null.
func (t *texts) next() []byte {
	if t == nil {
		return nil
	}
	if t.row++; t.leaf.Def[t.row-1] != t.leaf.MaxDef {
		return nil
	}
	t.value++
	return t.leaf.At(t.value - 1)
}
