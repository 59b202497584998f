package shape

import (
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// Computed are the columns of --column, for those who need only their names.
type Computed []options.Named

// Has reports whether a top-level column is one of them.
func (c Computed) Has(column string) bool {
	return slices.ContainsFunc(c, func(named options.Named) bool { return fieldmeta.SameColumn(named.Name, column) })
}

// Replace reports whether a finding's column, a dotted path, is in a field whose place one of them takes.
// The table has no column of that field's type, so a retype can't mend its values.
func (c Computed) Replace(path string) bool {
	steps, err := schema.ParsePath(path)
	return err == nil && c.Has(steps[0])
}

// Without returns a struct's other columns.
func (c Computed) Without(columns schema.Type) schema.Type {
	return columns.Only(func(name string) bool { return !c.Has(name) })
}
