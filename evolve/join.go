package evolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// joiner adds to one schema the fields that only another has.
type joiner struct {
	changes []schema.Change
	// matched, if set, sees each pair of fields that are one column, and added each field that is new.
	matched func(have, other schema.Field, path []string)
	added   func(f schema.Field, path []string)
	// gone, if set, sees each field of the other schema whose name is now only an alias, because a retype merged it into a column.
	gone func(path []string)
	// differ sees each place where the types disagree.
	differ func(d difference)
}

// difference is a place where two schemas' types disagree. field and otherField are the nearest struct fields around it,
// and steps lead from those to it: for the elements of an array a, path is [a element] and steps is [element].
type difference struct {
	path, steps []string
	field       *schema.Field
	otherField  schema.Field
	have, other *schema.Type
}

func (j *joiner) join(base, other schema.Type) schema.Type {
	base = base.Clone()
	base.Kind = schema.Struct
	j.fields(&base, other, nil)
	return base
}

func (j *joiner) fields(t *schema.Type, other schema.Type, path []string) {
	columns := indexFields(*t)
	for _, o := range other.Fields {
		i, merged := columns.match(o)
		if merged {
			if j.gone != nil {
				j.gone(below(path, o.Name))
			}
			continue
		}
		if i < 0 {
			t.Fields = append(t.Fields, schema.StructOf(o).Clone().Fields[0])
			j.changes = append(j.changes, schema.Change{Kind: schema.Added, Column: schema.FormatPath(below(path, o.Name)), To: o.Type.String()})
			if j.added != nil {
				j.added(o, below(path, o.Name))
			}
			continue
		}
		f := &t.Fields[i]
		if j.matched != nil {
			j.matched(*f, o, below(path, f.Name))
		}
		j.types(difference{path: below(path, f.Name), field: f, otherField: o, have: &f.Type, other: &o.Type})
	}
}

// fieldIndex finds a struct's fields by their names in lower case.
type fieldIndex struct {
	names, sources map[string]int
	aliases        map[string]bool
}

func indexFields(t schema.Type) fieldIndex {
	x := fieldIndex{map[string]int{}, map[string]int{}, map[string]bool{}}
	for i, f := range t.Fields {
		x.names[strings.ToLower(f.Name)], x.sources[strings.ToLower(f.SourceName())] = i, i
		for _, alias := range fieldmeta.Aliases(f) {
			x.aliases[strings.ToLower(alias)] = true
		}
	}
	return x
}

// match returns the position of the column with f's name, or else with its source name. If there is none it returns -1,
// and merged reports whether the source name is an alias of some column.
func (x fieldIndex) match(f schema.Field) (position int, merged bool) {
	if i, ok := x.names[strings.ToLower(f.Name)]; ok {
		return i, false
	}
	source := strings.ToLower(f.SourceName())
	if i, ok := x.sources[source]; ok && !x.aliases[source] {
		return i, false
	}
	return -1, x.aliases[source]
}

func (j *joiner) types(d difference) {
	have, other := d.have, d.other
	step := func(name string, have, other *schema.Type) {
		j.types(difference{below(d.path, name), below(d.steps, name), d.field, d.otherField, have, other})
	}
	switch {
	case have.Kind != other.Kind || !have.Nested():
		if !have.Equal(*other) {
			j.differ(d)
		}
	case have.Kind == schema.Struct:
		j.fields(have, *other, d.path)
	case have.Kind == schema.Array:
		step("element", have.Element, other.Element)
	default:
		step("key", have.Key, other.Key)
		step("value", have.Element, other.Element)
	}
}

func (d difference) change(kind schema.ChangeKind) schema.Change {
	return schema.Change{Kind: kind, Column: schema.FormatPath(d.path), From: d.have.String(), To: d.other.String()}
}

// Union adds to base the fields, at any depth, that only other has. Base's types stay.
// The changes are those that would make base hold other: additions, and types that differ.
func Union(base, other schema.Type) (schema.Type, []schema.Change) {
	j := &joiner{}
	j.differ = func(d difference) {
		kind := schema.Retyped
		if fieldmeta.Widenings(d.otherField) != "" && schema.CanWiden(*d.have, *d.other) {
			kind = schema.Widened
		}
		j.changes = append(j.changes, d.change(kind))
	}
	base = j.join(base, other)
	return base, j.changes
}

// Widen is Union for a table's schema, in which other's wider types win and are recorded as Delta requires.
func Widen(table, other schema.Type) (schema.Type, []schema.Change) {
	j := &joiner{}
	j.differ = func(d difference) {
		if schema.CanWiden(*d.have, *d.other) {
			j.changes = append(j.changes, d.change(schema.Widened))
			d.widen()
		}
	}
	table = j.join(table, other)
	return table, j.changes
}

func (d difference) widen() {
	fieldmeta.RecordWidening(d.field, *d.have, *d.other, strings.Join(d.steps, "."))
	*d.have = *d.other
}

// CanRead reports whether data files written under the schema written can be committed under t, with no change to t.
func CanRead(t, written schema.Type) bool {
	_, changed, err := Rebase(t, written)
	return err == nil && !changed
}

// Rebase joins the schema that files were written under to a table's, which may have moved
// on since. It fails if the files can't be read under any schema that follows the table's.
func Rebase(table, written schema.Type) (t schema.Type, changed bool, err error) {
	lastID := fieldmeta.MaxID(table)
	j := &joiner{}
	j.matched = func(have, other schema.Field, path []string) {
		haveID, _ := fieldmeta.ID(have)
		otherID, _ := fieldmeta.ID(other)
		if fieldmeta.PhysicalName(have) != fieldmeta.PhysicalName(other) || haveID != otherID || have.SourceName() != other.SourceName() {
			err = fmt.Errorf("column %s was added or replaced by another writer", schema.FormatPath(path))
		}
		if have.Required && !other.Required {
			err = fmt.Errorf("column %s was made NOT NULL by another writer", schema.FormatPath(path))
		}
	}
	j.gone = func(path []string) {
		err = fmt.Errorf("column %s has been merged into another", schema.FormatPath(path))
	}
	j.added = func(f schema.Field, path []string) {
		// Under column mapping a new column needs an id above all of the table's. Without it, it must have none.
		if id, mapped := fieldmeta.ID(f); mapped != (lastID > 0) || mapped && id <= lastID {
			err = fmt.Errorf("the id of new column %s was taken by another writer", schema.FormatPath(path))
		}
		if f.Required || fieldmeta.HasRequired(f.Type) {
			err = fmt.Errorf("new column %s is NOT NULL, and another writer has added rows without it", schema.FormatPath(path))
		}
	}
	j.differ = func(d difference) {
		// Only a widening that the written schema records, and the table's does not, may change the table's type.
		widened := !slices.Contains([]string{"", fieldmeta.Widenings(*d.field)}, fieldmeta.Widenings(d.otherField))
		if !widened || !schema.CanWiden(*d.have, *d.other) {
			err = fmt.Errorf("column %s is now %s, not %s", schema.FormatPath(d.path), d.have, d.other)
			return
		}
		changed = true
		d.widen()
	}
	t = j.join(table, written)
	return t, changed || len(j.changes) > 0, err
}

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
