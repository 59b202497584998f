// Package dialect says what a table's format makes of columns: which types and ids they get, how they may change, and how they partition it.
// It is apart from package table, which the notifier uses, and so must know nothing of schemas.
package dialect

import (
	"slices"

	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/partition"
	"github.com/silt/silt/schema"
)

// Dialect is one table's rules for its columns. Below, Strict is table.Mapping's, and so means an Iceberg table.
type Dialect struct {
	mapping  table.Mapping
	encoding table.Encoding
}

// Of returns the dialect of a table, which need not exist yet.
func Of(m table.Metadata) Dialect { return Dialect{m.Mapping, m.Encoding} }

// Apply returns a schema as the table would have it: with an id for each new field, and under Strict with the types that it has.
func (d Dialect) Apply(t schema.Type) schema.Type {
	switch {
	case d.mapping.Strict:
		return fieldmeta.AssignAllIDs(d.Types(t), d.mapping.LastID)
	case d.mapping.On:
		return fieldmeta.AssignIDs(t, d.mapping.LastID)
	}
	return t
}

// ApplyRetyped is Apply for a retype, which rewrites every file that has a changed column.
// Under Strict, a column whose type does not merely widen becomes another column, of the same name.
func (d Dialect) ApplyRetyped(before, after schema.Type) schema.Type {
	if d.mapping.Strict {
		after = fieldmeta.WithoutIDsOfChanged(before, d.Types(after), d.CanWiden)
	}
	return d.Apply(after)
}

// CanWiden reports whether the table can widen a column so, and leave its data files as they are.
func (d Dialect) CanWiden(from, to schema.Type) bool {
	sameFamily := from.Integral() && to.Integral() || from.Kind == schema.Float || from.Kind == to.Kind && from.Scale == to.Scale
	return schema.CanWiden(from, to) && (sameFamily || !d.mapping.Strict)
}

// Types returns a copy with only the types that the table has. For a table that has them all, it is no copy.
func (d Dialect) Types(t schema.Type) schema.Type {
	if d.mapping.Strict {
		return withStrictTypes(t.Clone())
	}
	return t
}

// withStrictTypes changes the type in place.
func withStrictTypes(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.Byte, schema.Short:
		return schema.Of(schema.Integer)
	case schema.Void:
		return schema.Of(schema.String)
	default:
	}
	for i := range t.Fields {
		t.Fields[i].Type = withStrictTypes(t.Fields[i].Type)
	}
	for _, inner := range []*schema.Type{t.Key, t.Element} {
		if inner != nil {
			*inner = withStrictTypes(*inner)
		}
	}
	return t
}

// Terms reads a partitioning. Only a table whose files keep their partition columns has transforms.
func (d Dialect) Terms(by []string) (terms []partition.Term, err error) {
	for _, text := range by {
		term := partition.Term{Column: text}
		if d.encoding.KeepsPartitionColumns {
			if term, err = partition.Parse(text); err != nil {
				return nil, err
			}
		}
		terms = append(terms, term)
	}
	return terms, nil
}

// Sources are the columns from which a partitioning that Terms can read takes its values.
func (d Dialect) Sources(by []string) (columns []string) {
	terms, _ := d.Terms(by)
	for _, term := range terms {
		columns = append(columns, term.Column)
	}
	return columns
}

// LeftOut are the partition columns that data files leave out. Delta has their values in its log, as text, and Iceberg leaves out none.
func (d Dialect) LeftOut(by []string) []string {
	if d.encoding.KeepsPartitionColumns {
		return nil
	}
	return by
}

// ForbidsRetype reports that Iceberg would not let a column have another type, because the table is partitioned by it.
func (d Dialect) ForbidsRetype(by []string, column string, from, to schema.Type) bool {
	isColumn := func(name string) bool { return name == column || schema.FormatPath([]string{name}) == column }
	return d.mapping.Strict && slices.ContainsFunc(d.Sources(by), isColumn) && !d.Types(to).Equal(from) && !d.CanWiden(from, to)
}
