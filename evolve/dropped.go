package evolve

import (
	"github.com/silt/silt/schema"
)

// WithoutDropped takes out of the stored schema the fields, at any depth, that the table lacks,
// except those that are uncommitted: stored, and yet to be committed. To Silt, which matches columns
// by name, a column that another engine has renamed is one dropped and one added.
func WithoutDropped(stored, table schema.Type, uncommitted func(column string) bool) (schema.Type, []schema.Change) {
	stored = stored.Clone()
	var dropped []schema.Change
	var prune func(t *schema.Type, table schema.Type, path []string)
	prune = func(t *schema.Type, table schema.Type, path []string) {
		switch {
		case t.Kind != table.Kind:
		case t.Kind == schema.Array:
			prune(t.Element, *table.Element, below(path, "element"))
		case t.Kind == schema.Map:
			prune(t.Key, *table.Key, below(path, "key"))
			prune(t.Element, *table.Element, below(path, "value"))
		case t.Kind == schema.Struct:
			columns := indexFields(table)
			var kept []schema.Field
			for _, f := range t.Fields {
				i, merged := columns.match(f)
				column := schema.FormatPath(below(path, f.Name))
				if i >= 0 {
					prune(&f.Type, table.Fields[i].Type, below(path, table.Fields[i].Name))
				} else if !merged && !uncommitted(column) {
					dropped = append(dropped, schema.Change{Kind: schema.Dropped, Column: column, From: f.Type.String()})
					continue
				}
				kept = append(kept, f)
			}
			t.Fields = kept
		}
	}
	prune(&stored, table, nil)
	return stored, dropped
}
