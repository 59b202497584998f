package mend

import (
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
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

// rowPaths reads each row's source file, from whichever of the file-path columns has it.
type rowPaths []*texts

func pathsOf(b *column.Batch, columns schema.Type) (paths rowPaths) {
	for i, node := range b.Root.Children {
		if columns.Index(node.Field.Name) >= 0 {
			paths = append(paths, textsOf(b, i))
		}
	}
	return paths
}

// next returns nil for a row that names no file. Spark leaves the path empty where it does not know it.
func (p rowPaths) next() (path []byte) {
	for _, column := range p {
		if text := column.next(); path == nil && len(text) > 0 {
			path = text
		}
	}
	return path
}
