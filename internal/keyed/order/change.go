package order

import (
	"slices"

	"github.com/silt/silt/schema"
)

// The columns that a row has while it is a change, and not yet in the table. No table's column has a name with a
// semicolon. Part and Place say where in its file it was: by the offset of its part, and then by a count that only rises.
const (
	DeletesColumn = "change;deletes"
	PartColumn    = "change;part"
	PlaceColumn   = "change;place"
)

// WithChange returns a type with those columns, in that order, after its own.
func WithChange(t schema.Type) schema.Type {
	return schema.StructOf(slices.Concat(t.Fields, []schema.Field{
		{Name: DeletesColumn, Type: schema.Of(schema.Boolean)}, {Name: PartColumn, Type: schema.Of(schema.Long)}, {Name: PlaceColumn, Type: schema.Of(schema.Long)},
	})...)
}
