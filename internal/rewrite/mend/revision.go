package mend

import (
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// revision is a retype's change to one version of the table's schema.
type revision struct {
	before, after schema.Type
	// targets are the columns whose values are fitted again, by their names in after.
	// A path stops at an array or map, because those are rescued whole.
	targets [][]string
	// covers spells the targets, and the fields that went into them, as findings do.
	covers  []string
	changes []schema.Change
	// stale are the columns that are retyped or dropped: no live file may still have one.
	stale      [][]string
	lookalikes []options.Rename
}

// revise applies hints and then renames to a schema.
func revise(before schema.Type, hints []schema.Hint, renames []options.Rename) (*revision, error) {
	r := &revision{before: before, after: before.Clone()}
	for _, h := range hints {
		if err := r.set(h); err != nil {
			return nil, err
		}
	}
	for _, rename := range renames {
		if err := r.merge(rename); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// place is somewhere in a schema.
type place struct {
	typ *schema.Type
	// field is the nearest struct field, and path leads there by columns' names.
	field *schema.Field
	path  []string
	// structs counts the steps of path before the first array or map.
	structs int
}

// inside passes through the arrays that a path leaves out before a step, as lines.qty does.
func (p place) inside(step string) place {
	for p.typ.Kind == schema.Array && p.typ.Child(step) == nil {
		p.typ, p.path = p.typ.Element, below(p.path, "element")
	}
	return p
}

func (p place) child(step string) (place, bool) {
	p = p.inside(step)
	child := p.typ.Child(step)
	if child == nil {
		return p, false
	}
	name := strings.ToLower(step)
	if p.typ.Kind == schema.Struct {
		p.field = &p.typ.Fields[p.typ.Find(step)]
		if name = p.field.Name; p.structs == len(p.path) {
			p.structs++
		}
	}
	p.typ, p.path = child, below(p.path, name)
	return p, true
}

func below(path []string, name string) []string { return append(slices.Clip(path), name) }

func (p place) String() string { return schema.FormatPath(p.path) }

func (r *revision) set(h schema.Hint) error {
	at, added := place{typ: &r.after}, false
	for i, step := range h.Path {
		next, found := at.child(step)
		if !found {
			if err := r.add(next, schema.Hint{Path: h.Path[i:], Type: h.Type}); err != nil {
				return err
			}
			next, _ = at.child(step)
			added = true
		}
		if at.typ.Key == next.typ && !h.Type.Scalar() {
			return options.Usagef("%s: a map's key can't be a struct, array, map or variant", h)
		}
		at = next
	}
	if h.Required && (added || !at.field.Required) || fieldmeta.HasRequired(h.Type) {
		return options.Usagef("%s: retype can't make a column NOT NULL. To fail files that have a null there, give the load --schema-hints with NOT NULL", at)
	}
	switch wanted := inherit(h.Type, *at.typ); {
	case added:
		r.changes = append(r.changes, schema.Change{Kind: schema.Added, Column: at.String(), To: h.Type.String()})
	case !wanted.Equal(*at.typ):
		r.changes = append(r.changes, schema.Change{Kind: schema.Retyped, Column: at.String(), From: at.typ.String(), To: wanted.String()})
		r.stale, *at.typ = append(r.stale, at.path), wanted
		fieldmeta.ForgetWidenings(at.field)
	}
	r.target(at)
	return nil
}

// add gives a struct the field that a hint starts with.
func (r *revision) add(parent place, h schema.Hint) error {
	name := h.Path[0]
	if parent.typ.Kind != schema.Struct {
		return options.Usagef("%s is %s, and has no field %s: give the whole of its new type, as in '%s STRUCT<%s: %s>'",
			parent, parent.typ, name, parent, name, h.Type)
	}
	if i := slices.IndexFunc(parent.typ.Fields, func(f schema.Field) bool { return fieldmeta.HasAlias(f, name) }); i >= 0 {
		return options.Usagef("%s was merged into %s: retype that", name, schema.FormatPath(below(parent.path, parent.typ.Fields[i].Name)))
	}
	made, err := schema.ApplyHints(schema.StructOf(), []schema.Hint{h})
	if err != nil {
		return options.Usagef("%v", err)
	}
	var siblings []string
	for _, f := range parent.typ.Fields {
		siblings = append(siblings, f.Name)
	}
	if like, near := options.Nearest(name, siblings); near {
		r.lookalikes = append(r.lookalikes, options.Rename{From: schema.FormatPath(below(parent.path, name)), To: schema.FormatPath([]string{like})})
	}
	parent.typ.Add(name, made.Fields[0].Type)
	r.cover(below(parent.path, name), h.Path[1:]...)
	return nil
}

// inherit gives a wanted type's fields the names and metadata of the fields that they replace.
func inherit(wanted, old schema.Type) schema.Type {
	wanted = wanted.Clone()
	switch {
	case wanted.Kind != old.Kind:
	case wanted.Element != nil:
		*wanted.Element, wanted.ElementRequired = inherit(*wanted.Element, *old.Element), old.ElementRequired
	case wanted.Kind == schema.Struct:
		taken := map[int]bool{}
		for i, f := range wanted.Fields {
			if j := old.Find(f.SourceName()); j >= 0 && !taken[j] {
				taken[j] = true
				wanted.Fields[i] = old.Fields[j]
				wanted.Fields[i].Type = inherit(f.Type, old.Fields[j].Type)
				if !wanted.Fields[i].Type.Equal(old.Fields[j].Type) {
					fieldmeta.ForgetWidenings(&wanted.Fields[i])
				}
			}
		}
	}
	return wanted
}

// merge drops a renamed column, and leaves its name as an alias of the one that takes its values.
func (r *revision) merge(rename options.Rename) error {
	parent, from, to, err := findRename(&r.after, rename)
	if err != nil {
		return err
	}
	name := to.field.Name
	change := schema.Change{Kind: schema.Merged, Column: to.String(), To: to.typ.String(), RenamedFrom: schema.FormatPath(below(parent.path, from))}
	known := fieldmeta.HasAlias(*to.field, from)
	r.cover(below(parent.path, from))
	if i := parent.typ.Find(from); i >= 0 && parent.typ.Fields[i].Name != name {
		dropped := parent.typ.Fields[i]
		for _, alias := range append(fieldmeta.Aliases(dropped), dropped.SourceName()) {
			fieldmeta.AddAlias(to.field, alias)
		}
		r.cover(below(parent.path, dropped.Name))
		r.stale = append(r.stale, below(parent.path, dropped.Name))
		change.From, known = dropped.Type.String(), false
		parent.typ.Fields = slices.Delete(parent.typ.Fields, i, i+1)
	} else {
		fieldmeta.AddAlias(to.field, from)
	}
	if !known {
		r.changes = append(r.changes, change)
	}
	r.target(to)
	return nil
}

// findRename returns the struct in which a rename happens, the name that it reads, and the field that it fills.
func findRename(root *schema.Type, rename options.Rename) (parent place, from string, to place, err error) {
	fromPath, err := schema.ParsePath(rename.From)
	if err != nil {
		return parent, "", to, options.Usagef("--rename %s: %v", rename.From, err)
	}
	toPath, err := schema.ParsePath(rename.To)
	if err != nil {
		return parent, "", to, options.Usagef("--rename %s: %v", rename.To, err)
	}
	from, name := fromPath[len(fromPath)-1], toPath[len(toPath)-1]
	parent = place{typ: root}
	var found bool
	for _, step := range fromPath[:len(fromPath)-1] {
		if parent, found = parent.child(step); !found {
			return parent, "", to, options.Usagef("--rename %s=%s: the table has no column %s", rename.From, rename.To, schema.FormatPath(below(parent.path, step)))
		}
	}
	parent = parent.inside(name)
	if to, found = parent.child(name); !found || parent.typ.Kind != schema.Struct {
		column := schema.FormatPath(below(parent.path, name))
		return parent, "", to, options.Usagef("--rename %s=%s: the table has no column %s; to make it, also give '%s TYPE'", rename.From, rename.To, column, column)
	}
	return parent, from, to, nil
}

func (r *revision) target(at place) {
	path := at.path[:at.structs]
	// An XML element with only text is rescued as that text, under the name of its struct.
	if last := len(path) - 1; last > 0 && path[last] == evolve.TextField {
		path = path[:last]
	}
	r.targets = append(r.targets, path)
	r.cover(path)
}

func (r *revision) cover(path []string, more ...string) {
	if column := schema.FormatPath(slices.Concat(path, more)); !slices.Contains(r.covers, column) {
		r.covers = append(r.covers, column)
	}
}

// involves reports whether a top-level column is dropped, or has values fitted again.
func (r *revision) involves(column string) bool {
	return r.after.Index(column) < 0 || slices.ContainsFunc(r.targets, func(path []string) bool { return path[0] == column })
}
