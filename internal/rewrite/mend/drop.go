package mend

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// A retype drops columns before it does anything else: it reads the data files without them, and takes their
// fields out of the rescued data. The rest of the retype never sees them.

// drops are the fields that a retype takes out of one version of the table's schema.
type drops struct {
	// whole is that schema, and rest is what they leave of it.
	whole, rest schema.Type
	fields      []droppedField
	// matches notes which of their names are found in the rescued data.
	matches *fit.Matches
}

type droppedField struct {
	// path leads there by columns' names, as far as there are any.
	path []string
	// column is nil for a field that can only be in the rescued data. siblings are then the names that may have been meant.
	column   *schema.Field
	siblings []string
	// sources are its names in the files, as --exclude-columns spells them.
	sources []string
}

func (f droppedField) String() string { return schema.FormatPath(f.path) }

// findDrops takes dotted names out of a schema.
func findDrops(whole schema.Type, names []string) (d *drops, err error) {
	d = &drops{whole: whole, rest: whole.Clone()}
	for _, name := range names {
		f, err := findDropped(&whole, name)
		if err != nil {
			return nil, options.Usagef("--drop %s: %w", name, err)
		}
		d.fields = append(d.fields, f)
	}
	// A field goes with its struct, so naming both is no mistake.
	slices.SortStableFunc(d.fields, func(a, b droppedField) int { return len(a.path) - len(b.path) })
	var outermost []droppedField
	for _, f := range d.fields {
		if !slices.ContainsFunc(outermost, func(outer droppedField) bool { return slices.Equal(outer.path, f.path[:len(outer.path)]) }) {
			outermost = append(outermost, f)
		}
	}
	d.fields = outermost
	for _, f := range d.columns() {
		parent := f.path[:len(f.path)-1]
		holder := &d.rest
		if len(parent) > 0 {
			holder = d.rest.At(parent)
		}
		holder.Fields = slices.DeleteFunc(holder.Fields, func(sibling schema.Field) bool { return sibling.Name == f.column.Name })
		if len(holder.Fields) == 0 {
			return nil, options.Usagef("--drop %s would leave no field beside it, and Parquet has no empty struct: drop the column that it is in", f)
		}
	}
	d.matches, err = fit.NewMatches(options.Schema{ExcludeColumns: d.sources()})
	return d, err
}

func findDropped(root *schema.Type, name string) (f droppedField, err error) {
	typed, err := schema.ParsePath(name)
	if err != nil {
		return f, err
	} else if slices.Contains(typed, anyDepth) {
		return f, options.Usagef("name each field in full, as silt schema and silt rescued show it")
	}
	at := place{typ: root}
	var source []string
	for i, step := range typed {
		parent := at.inside(step)
		next, found := parent.child(step)
		switch isStruct := parent.typ.Kind == schema.Struct; {
		case !isStruct && (!found || i == len(typed)-1):
			return f, options.Usagef("%s is %s, which has no field to drop. Drop all of it, or retype it to a STRUCT first", at, at.typ)
		case !found:
			for _, sibling := range parent.typ.Fields {
				f.siblings = append(f.siblings, schema.FormatPath(below(parent.path, sibling.Name)))
			}
			f.path, f.sources = slices.Concat(parent.path, typed[i:]), []string{schema.FormatPath(slices.Concat(source, typed[i:]))}
			return f, nil
		case isStruct:
			source = append(source, excludedAs(*next.field))
		case parent.typ.Kind == schema.Map:
			source = append(source, anyDepth) // It stands for the map's keys.
		}
		at = next
	}
	f.path, f.column, f.sources = at.path, at.field, []string{schema.FormatPath(source)}
	for _, alias := range fieldmeta.Aliases(*at.field) {
		f.sources = append(f.sources, schema.FormatPath(below(source[:len(source)-1], alias)))
	}
	return f, nil
}

const anyDepth = "**"

// excludedAs prefers the column's name, which also matches a field that --rename reads into it.
func excludedAs(f schema.Field) string {
	if fieldmeta.SameColumn(f.SourceName(), f.Name) {
		return f.Name
	}
	return f.SourceName()
}

// columns are the fields that the schema has.
func (d *drops) columns() []droppedField {
	return slices.DeleteFunc(slices.Clone(d.fields), func(f droppedField) bool { return f.column == nil })
}

// touch reports whether a top-level column is dropped, or has a field that is.
func (d *drops) touch(column string) bool {
	return slices.ContainsFunc(d.fields, func(f droppedField) bool { return f.path[0] == column })
}

func (d *drops) sources() (names []string) {
	for _, f := range d.fields {
		names = append(names, f.sources...)
	}
	return names
}

// planDrops refuses to drop what the table or its loads need, and adds the rest to the revision.
func (t *retyping) planDrops() error {
	for _, f := range t.drops.fields {
		need, err := t.needOf(f)
		if err != nil {
			return err
		} else if need != "" {
			return options.Usagef("%s can't be dropped, because %s. Nothing was changed", f, need)
		}
		if t.cover(f.path); f.column == nil {
			continue
		}
		t.changes = append(t.changes, schema.Change{Kind: schema.Dropped, Column: f.String(), From: f.column.Type.String()})
		for _, alias := range append(fieldmeta.Aliases(*f.column), f.column.SourceName()) {
			t.cover(below(f.path[:len(f.path)-1], alias))
		}
	}
	whole := retyping{head: t.head, revision: &revision{before: t.drops.whole, after: t.after}}
	_, err := whole.findKeys()
	return err
}

// needOf says why a field must stay, or is empty.
func (t *retyping) needOf(f droppedField) (string, error) {
	top := f.path[0]
	isWithin := func(column string) bool { return strings.HasPrefix(column+".", f.String()+".") }
	switch {
	case t.ownColumn(top) || t.PathColumns(t.head, t.drops.whole).Index(top) >= 0 || top == rescue.CorruptRecordKey || top == rescue.FilePathKey:
		return "it is a column of Silt's own", nil
	case slices.ContainsFunc(dialect.Of(t.head.Metadata).Sources(t.head.PartitionBy), isWithin):
		return "the table is partitioned by it: load a new table without it", nil
	case slices.ContainsFunc(t.head.ClusterBy, isWithin):
		return "the table is clustered by it: change that first, with the engine that set it", nil
	case f.column == nil:
		return "", nil
	}
	loads := []options.Options{t.Options}
	for _, source := range t.head.Manifest.Sources {
		o, err := options.Parse(source.Options)
		if err != nil {
			return "", err
		}
		loads = append(loads, o)
	}
	goes := func(column string) bool {
		return slices.ContainsFunc(t.drops.columns(), func(other droppedField) bool {
			return len(other.path) == 1 && fieldmeta.SameColumn(other.path[0], column)
		})
	}
	for _, o := range loads {
		steps, err := shape.Parse(o.Shaping)
		if err == nil {
			err = steps.AddKeys(o.Keyed)
		}
		if err != nil {
			return "", err
		}
		if reader, err := steps.Needing(f.path, t.drops.whole, t.head.Rules, goes); reader != "" || err != nil {
			return reader + " reads it: first run the load without that option, or take that rule off the table", err
		}
	}
	return "", nil
}

// newExcluder returns nil if nothing is dropped.
func (t *retyping) newExcluder() (*fit.Excluder, error) {
	if len(t.drops.fields) == 0 {
		return nil, nil
	}
	o := t.Options.Schema
	o.ExcludeColumns = t.drops.sources()
	return fit.NewExcluder(fit.Config{Type: t.drops.whole, Options: o, Traits: t.traits, Matches: t.drops.matches})
}

// withoutDropped returns a row's rescued data without the dropped fields. That is nil if it had only those.
func (f *refitter) withoutDropped(text []byte) (_ []byte, changed bool) {
	if f.excluder == nil || text == nil {
		return text, false
	}
	rescued, err := f.parser.Parse(text)
	if err != nil || rescued.Kind() != value.Object {
		return text, false
	}
	rest, changed := f.excluder.Without(rescued)
	if !changed {
		return text, false
	}
	if f.undropped = mergeRescued(f.undropped[:0], rest, nil, nil); len(f.undropped) == 0 {
		return nil, true
	}
	return f.undropped, true
}

// hasDropped reports whether a data file has a dropped column. It also says so of one with deleted rows, whose rescued data no reader gives.
func (t *retyping) hasDropped(ctx context.Context, reader *datafile.Reader, file table.DataFile) (bool, error) {
	columns := t.drops.columns()
	if hides := file.Marked > 0 && len(t.drops.fields) > 0; hides || len(columns) == 0 {
		return hides, nil
	}
	opened, err := reader.Open(ctx, file)
	return err == nil && slices.ContainsFunc(columns, func(f droppedField) bool { return opened.Has(f.path) }), err
}

// checkFound refuses a name that is no column, and was in no row's rescued data.
func (d *drops) checkFound() error {
	_, unmatched := d.matches.Divide()
	for _, f := range d.fields {
		at := slices.IndexFunc(unmatched, func(u fit.Unmatched) bool { return u.Path == f.sources[0] })
		if f.column != nil || at < 0 {
			continue
		}
		advice := "silt schema and silt rescued list what there is"
		if near, similar := options.Nearest(f.String(), append(f.siblings, unmatched[at].Nearest)); similar && near != "" {
			advice = "did you mean " + near + "?"
		}
		return options.Usagef("--drop %s: the table has no such column, and no rescued value of that name, so nothing was changed; %s", f, advice)
	}
	return nil
}

// forget returns a version of the schema store without the dropped columns.
func (d *drops) forget(v schema.Version) schema.Version {
	stays := func(column string) bool {
		return !slices.ContainsFunc(d.columns(), func(f droppedField) bool { return strings.HasPrefix(column+".", f.String()+".") })
	}
	v.Data, _ = evolve.WithoutDropped(v.Data, d.rest, stays)
	v.Contents = maps.Clone(v.Contents)
	maps.DeleteFunc(v.Contents, func(column string, _ schema.Content) bool { return !stays(column) })
	return v
}

// KeepOut says how a load is to be changed, so that dropped fields do not come back.
type KeepOut struct {
	// ExcludeColumns is all of that option's new value, since giving it replaces the stored one. It is empty if there is nothing to add.
	ExcludeColumns []string `json:"exclude_columns,omitempty"`
	// Declared are the dropped columns that an option would make again.
	Declared []Declared `json:"-"`
}

// Declared is a column, and the flag that names it.
type Declared struct{ Column, Flag string }

func (t *retyping) keepOut() (k KeepOut) {
	o := t.Options.Schema
	var added []string
	for _, f := range t.drops.fields {
		if t.computed.Has(f.path[0]) {
			k.Declared = append(k.Declared, Declared{f.String(), "--column"})
			continue
		}
		added = append(added, f.sources...)
		for flag, ddl := range map[string]string{"--schema": o.Pinned, "--schema-hints": o.Hints} {
			if declares(ddl, f.path) {
				k.Declared = append(k.Declared, Declared{f.String(), flag})
			}
		}
	}
	if added = slices.DeleteFunc(added, func(name string) bool { return slices.Contains(o.ExcludeColumns, name) }); len(added) > 0 {
		k.ExcludeColumns = slices.Concat(o.ExcludeColumns, added)
	}
	return k
}

func declares(ddl string, path []string) bool {
	hints, _ := schema.ParseHints(ddl) // It was checked before it was stored.
	declared, err := schema.ApplyHints(schema.StructOf(), hints)
	return err == nil && declared.At(path) != nil
}
