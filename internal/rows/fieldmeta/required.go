package fieldmeta

import (
	"slices"

	"github.com/silt/silt/schema"
)

// HasRequired reports whether anything inside the type is NOT NULL.
func HasRequired(t schema.Type) bool {
	return t.ElementRequired || t.Element != nil && HasRequired(*t.Element) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return f.Required || HasRequired(f.Type) })
}

// Nullable returns the type with no NOT NULL in it.
func Nullable(t schema.Type) schema.Type {
	t = t.Clone()
	dropRequired(&t)
	return t
}

func dropRequired(t *schema.Type) {
	if t.Element != nil {
		t.ElementRequired = false
		dropRequired(t.Element)
	}
	for i := range t.Fields {
		t.Fields[i].Required = false
		dropRequired(&t.Fields[i].Type)
	}
}

// Require returns the type with NOT NULL wherever another has it, and the paths that lacked it. It
// goes inside arrays and maps only if told to, because Delta's writers refuse a NOT NULL there.
func Require(t schema.Type, like schema.Type, insideLists bool) (_ schema.Type, added []string) {
	var walk func(t *schema.Type, like schema.Type, path []string)
	mark := func(required *bool, wanted bool, path []string) {
		if wanted && !*required {
			*required, added = true, append(added, schema.FormatPath(path))
		}
	}
	walk = func(t *schema.Type, like schema.Type, path []string) {
		if t.Kind == like.Kind && t.Element != nil && insideLists {
			inside := append(slices.Clip(path), map[schema.Kind]string{schema.Array: "element", schema.Map: "value"}[t.Kind])
			mark(&t.ElementRequired, like.ElementRequired, inside)
			walk(t.Element, *like.Element, inside)
		}
		for _, f := range like.Fields {
			if i := t.Find(f.SourceName()); i >= 0 {
				inside := append(slices.Clip(path), t.Fields[i].Name)
				mark(&t.Fields[i].Required, f.Required, inside)
				walk(&t.Fields[i].Type, f.Type, inside)
			}
		}
	}
	t = t.Clone()
	walk(&t, like, nil)
	return t, added
}
