package schema

import (
	"fmt"
	"slices"
	"strings"
)

// The steps of a path that lead into an array or a map.
const (
	elementStep = "element"
	keyStep     = "key"
	valueStep   = "value"
)

// Hint sets the type at one path.
type Hint struct {
	Path []string
	Type Type
	// Required is NOT NULL.
	Required bool
}

// String spells the hint's path and type as ParseHints reads them. It leaves out NOT NULL.
func (h Hint) String() string { return FormatPath(h.Path) + " " + h.Type.String() }

// Find is the position of the field that a user means by a name: a column's own, or else its source's. It is -1 if there is none.
func (t Type) Find(name string) int {
	if i := t.Index(name); i >= 0 {
		return i
	}
	return slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.SourceName(), name) })
}

// Child is the type one step of a path below this one, or nil. It points into t.
func (t Type) Child(step string) *Type {
	switch {
	case t.Kind == Struct:
		if i := t.Find(step); i >= 0 {
			return &t.Fields[i].Type
		}
	case t.Kind == Array && strings.EqualFold(step, elementStep), t.Kind == Map && strings.EqualFold(step, valueStep):
		return t.Element
	case t.Kind == Map && strings.EqualFold(step, keyStep):
		return t.Key
	}
	return nil
}

// At is the type at the end of a path, or nil. It points into t.
func (t Type) At(path []string) *Type {
	at := &t
	for _, step := range path {
		if at = at.Child(step); at == nil {
			return nil
		}
	}
	return at
}

// ApplyHints returns a struct with the hinted columns set, and made if they are missing.
//
// A step called element, key or value leads into an array or map, unless the parent
// is a struct with such a field or the other hints show it to be a struct.
func ApplyHints(t Type, hints []Hint) (Type, error) {
	t = t.Clone()
	t.Kind = Struct
	for i, h := range hints {
		if len(h.Path) == 0 || len(h.Path) > maxNesting {
			return Type{}, fmt.Errorf("hint %.80q: a path has 1 to %d names", h, maxNesting)
		}
		at := &t
		for depth, step := range h.Path {
			if !at.Writable() {
				return Type{}, fmt.Errorf("hint %q: %s is %s, which Silt does not write", h, FormatPath(h.Path[:depth]), at)
			}
			if at.Kind == Variant {
				return Type{}, fmt.Errorf("hint %q: %s is a VARIANT, whose parts have no types to set", h, FormatPath(h.Path[:depth]))
			}
			parent := at
			at = at.descend(step, depth == 0 || impliesStruct(hints, h.Path[:depth]))
			if at == parent.Key && (!h.Type.Scalar() || depth < len(h.Path)-1) {
				return Type{}, fmt.Errorf("hint %q: a map's key can't be a struct, array, map or variant", h)
			}
			if h.Required && depth == len(h.Path)-1 {
				parent.requireChild(step)
			}
		}
		*at = h.Type.Clone()
		// A hint for a parent must not undo an earlier one for its child.
		if j := slices.IndexFunc(hints[:i], func(earlier Hint) bool { return hasPrefix(earlier.Path, h.Path) }); j >= 0 {
			if len(hints[j].Path) > len(h.Path) {
				return Type{}, fmt.Errorf("hint %q would undo %q: put it first", h, hints[j])
			}
			if !hints[j].Type.Equal(h.Type) {
				return Type{}, fmt.Errorf("hints %q and %q give one column two types", hints[j], h)
			}
		}
	}
	return t, nil
}

// descend returns the child for a step. If t has none, it first makes t a struct, array or map that has one.
func (t *Type) descend(step string, isStruct bool) *Type {
	if child := t.Child(step); child != nil {
		return child
	}
	switch {
	case isStruct || !isContainerStep(step):
		if t.Kind != Struct {
			*t = StructOf()
		}
		return &t.Add(step, Of(String)).Type
	case !strings.EqualFold(step, elementStep):
		*t = MapOf(Of(String), Of(String))
	case t.Kind == Struct:
		// XML can't tell one element from an array of one.
		*t = ArrayOf(*t)
	default:
		*t = ArrayOf(Of(String))
	}
	return t.Child(step)
}

func impliesStruct(hints []Hint, path []string) bool {
	return slices.ContainsFunc(hints, func(h Hint) bool {
		switch {
		case !hasPrefix(h.Path, path):
			return false
		case len(h.Path) == len(path):
			return h.Type.Kind == Struct
		}
		return !isContainerStep(h.Path[len(path)])
	})
}

func isContainerStep(step string) bool {
	return slices.Contains([]string{elementStep, keyStep, valueStep}, strings.ToLower(step))
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.EqualFunc(path[:len(prefix)], prefix, strings.EqualFold)
}

// requireChild makes one step below the type NOT NULL. A map's key always is.
func (t *Type) requireChild(step string) {
	if t.Kind == Struct {
		t.Fields[t.Find(step)].Required = true
	} else if t.Child(step) == t.Element {
		t.ElementRequired = true
	}
}
