package table

import (
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table/partition"
	"github.com/silt/silt/schema"
)

// Mapping is a table's column mapping, under which each field has an id.
type Mapping struct {
	On bool
	// ByID has a reader find a field in a file by its id, and not by its physical name.
	ByID bool
	// Strict is Iceberg's kind. Elements, keys and values have ids too, and no field has a physical name.
	// An id keeps its type, but for a few widenings, and there is no BYTE, SHORT or VOID.
	Strict bool
	// LastID is the highest that any field has ever had.
	LastID int
}

// Apply returns a schema as the table would have it: with an id for each new field, and under Strict with the types that it has.
func (m Mapping) Apply(t schema.Type) schema.Type {
	switch {
	case m.Strict:
		return fieldmeta.AssignAllIDs(m.Types(t), m.LastID)
	case m.On:
		return fieldmeta.AssignIDs(t, m.LastID)
	}
	return t
}

// ApplyRetyped is Apply for a retype, which rewrites every file that has a changed column.
// Under Strict, a column whose type does not merely widen becomes another column, of the same name.
func (m Mapping) ApplyRetyped(before, after schema.Type) schema.Type {
	if m.Strict {
		after = fieldmeta.WithoutIDsOfChanged(before, m.Types(after), m.CanWiden)
	}
	return m.Apply(after)
}

// CanWiden reports whether the table can widen a column so, and leave its data files as they are.
func (m Mapping) CanWiden(from, to schema.Type) bool {
	sameFamily := from.Integral() && to.Integral() || from.Kind == schema.Float || from.Kind == to.Kind && from.Scale == to.Scale
	return schema.CanWiden(from, to) && (sameFamily || !m.Strict)
}

// Types returns a copy with only the types that the table has. For a table that has them all, it is no copy.
func (m Mapping) Types(t schema.Type) schema.Type {
	if m.Strict {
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
func (e Encoding) Terms(by []string) (terms []partition.Term, err error) {
	for _, text := range by {
		term := partition.Term{Column: text}
		if e.KeepsPartitionColumns {
			if term, err = partition.Parse(text); err != nil {
				return nil, err
			}
		}
		terms = append(terms, term)
	}
	return terms, nil
}

// Sources are the columns from which a partitioning that Terms can read takes its values.
func (e Encoding) Sources(by []string) (columns []string) {
	terms, _ := e.Terms(by)
	for _, term := range terms {
		columns = append(columns, term.Column)
	}
	return columns
}

// LeftOut are those columns, if their values are in the log, as text, and not in the data files.
func (e Encoding) LeftOut(by []string) []string {
	if e.KeepsPartitionColumns {
		return nil
	}
	return by
}
