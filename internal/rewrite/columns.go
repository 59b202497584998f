package rewrite

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
)

// SchemaOf returns the columns of a table that has some.
func SchemaOf(head *table.Head) (schema.Type, error) {
	if head.Schema == "" {
		return schema.Type{}, errors.New("the table has no columns yet: nothing has been loaded into it")
	}
	return schema.ParseJSON(head.Schema)
}

// Check refuses a table whose files can't be replaced, or not without loss.
func Check(head *table.Head, t schema.Type) error {
	return cmp.Or(head.CheckRewrite(true), datafile.CheckRewrite(t))
}

// PathColumns are those of a table's columns that hold each row's source file. Each source may have named its own.
func (r Rewriter) PathColumns(head *table.Head, t schema.Type) schema.Type {
	names := append(r.Options.Schema.PathColumns(), head.Manifest.PathColumns()...)
	return t.Only(func(name string) bool {
		return t.Child(name).Kind == schema.String && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	})
}

// BatchColumns leaves out the fields that a column batch can't hold, such as Spark's void columns.
func BatchColumns(t schema.Type) schema.Type {
	return schema.StructOf(slices.DeleteFunc(slices.Clone(t.Fields), func(f schema.Field) bool { return !f.Type.Writable() })...)
}

// Texts reads a top-level string column row by row. A nil one has only nulls.
type Texts struct {
	leaf       *column.Leaf
	row, value int
}

// TextsOf reads the column at a position, which may be -1 for none.
func TextsOf(b *column.Batch, position int) *Texts {
	if position < 0 || b.Root.Children[position].Field.Type.Kind != schema.String {
		return nil
	}
	return &Texts{leaf: b.Root.Children[position].Leaf}
}

// Next returns nil for a null.
func (t *Texts) Next() []byte {
	if t == nil {
		return nil
	}
	if t.row++; t.leaf.Def[t.row-1] != t.leaf.MaxDef {
		return nil
	}
	t.value++
	return t.leaf.At(t.value - 1)
}

// RowPaths reads each row's source file, from whichever of the file-path columns has it.
type RowPaths []*Texts

// PathsOf reads those of a column batch's columns that are among the file-path columns.
func PathsOf(b *column.Batch, columns schema.Type) (paths RowPaths) {
	for i, node := range b.Root.Children {
		if columns.Index(node.Field.Name) >= 0 {
			paths = append(paths, TextsOf(b, i))
		}
	}
	return paths
}

// Next returns nil for a row that names no file. Spark leaves the path empty where it does not know it.
func (p RowPaths) Next() (path []byte) {
	for _, column := range p {
		if text := column.Next(); path == nil && len(text) > 0 {
			path = text
		}
	}
	return path
}
