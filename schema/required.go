package schema

import "slices"

// HasRequired reports whether anything inside the type is NOT NULL.
func (t Type) HasRequired() bool {
	return t.ElementRequired || t.Element != nil && t.Element.HasRequired() ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Required || f.Type.HasRequired() })
}

// Nullable returns the type with no NOT NULL in it.
func (t Type) Nullable() Type {
	t = t.Clone()
	t.dropRequired()
	return t
}

func (t *Type) dropRequired() {
	if t.Element != nil {
		t.ElementRequired = false
		t.Element.dropRequired()
	}
	for i := range t.Fields {
		t.Fields[i].Required = false
		t.Fields[i].Type.dropRequired()
	}
}

// Require returns the type with NOT NULL wherever another has it, and the paths that lacked it. It
// goes inside arrays and maps only if told to, because Delta's writers refuse a NOT NULL there.
func (t Type) Require(like Type, insideLists bool) (_ Type, added []string) {
	var walk func(t *Type, like Type, path []string)
	mark := func(required *bool, wanted bool, path []string) {
		if wanted && !*required {
			*required, added = true, append(added, FormatPath(path))
		}
	}
	walk = func(t *Type, like Type, path []string) {
		if t.Kind == like.Kind && t.Element != nil && insideLists {
			inside := append(slices.Clip(path), map[Kind]string{Array: elementStep, Map: valueStep}[t.Kind])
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

// requireChild makes one step below the type NOT NULL. A map's key always is.
func (t *Type) requireChild(step string) {
	if t.Kind == Struct {
		t.Fields[t.Find(step)].Required = true
	} else if t.Child(step) == t.Element {
		t.ElementRequired = true
	}
}
