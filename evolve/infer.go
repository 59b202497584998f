package evolve

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/silt/silt/schema"
)

// inferrer turns shapes into types.
type inferrer struct {
	Policy
	Inference
	// closed are the paths whose whole type a hint gives.
	closed map[string]bool
	// crowded says whether an object at a path may not gain that many fields.
	crowded func(path []string, shape *Shape, keys int) bool
	// room is how many more columns there may be.
	room int
}

// Infer gives a sample its schema. Given is what hints and folders have settled already.
func (p Policy) Infer(sample *Shape, given schema.Type, hints []schema.Hint) Inference {
	in := &inferrer{Policy: p, closed: map[string]bool{}, room: p.room(given), Inference: Inference{
		Why: map[string]Reason{}, Notes: map[string]Note{}, Crowded: map[string]bool{}, Contents: map[string]schema.Content{},
	}}
	in.crowded = func(path []string, shape *Shape, keys int) bool {
		if p.tooManyKeys(path, shape, keys) {
			in.Crowded[schema.FormatPath(path)] = true
			return true
		}
		return false
	}
	for _, h := range hints {
		in.closed[foldedPath(h.Path)] = true
	}
	in.Type = in.conform(sample, given, nil)
	return in.Inference
}

func (p Policy) tooManyKeys(path []string, shape *Shape, keys int) bool {
	return len(path) > 0 && !shape.Declared && (shape.Overflow || keys > cmp.Or(p.MaxNewKeys, math.MaxInt))
}

func foldedPath(path []string) string {
	var b strings.Builder
	for _, name := range path {
		b.WriteString(strings.ToLower(schema.CleanName(name)) + ".")
	}
	return b.String()
}

func below(path []string, name string) []string { return append(slices.Clip(path), name) }

// conform returns the given type with the other fields of shape added, at any depth. A type that a hint gives whole is left as it is.
func (in *inferrer) conform(shape *Shape, given schema.Type, path []string) schema.Type {
	switch {
	case shape == nil || in.closed[foldedPath(path)]:
		return given
	case given.Kind == schema.Array:
		return schema.ArrayOf(in.conform(in.elementOf(shape), *given.Element, below(path, "element")))
	case given.Kind != schema.Struct:
		return given
	}
	members := in.members(shape)
	return in.structOf(members, given.Fields, in.crowded(path, shape, len(members)-len(given.Fields)), path)
}

// structOf has the given fields, and unless it is crowded one for each other member.
func (in *inferrer) structOf(members []*Shape, given []schema.Field, crowded bool, path []string) schema.Type {
	t, left := schema.StructOf(), slices.Clone(given)
	for _, m := range members {
		if i := in.givenFor(m, left, path); i >= 0 {
			f := t.Add(m.Name, left[i].Type, in.reservedAt(path)...)
			f.Type = in.conform(m, left[i].Type, below(path, f.Name))
			left = slices.Delete(left, i, i+1)
		} else if !crowded {
			in.add(&t, m, path)
		}
	}
	for _, f := range left {
		t.Add(f.SourceName(), f.Type)
	}
	return t
}

// givenFor returns the index of the given field that has a member's name, or else its cleaned name (unit_price for "unit price"), or -1.
func (in *inferrer) givenFor(m *Shape, given []schema.Field, path []string) int {
	if len(given) == 0 || len(path) == 0 && in.isReserved(m.Name) {
		return -1
	}
	if i := slices.IndexFunc(given, func(f schema.Field) bool { return strings.EqualFold(f.SourceName(), m.Name) }); i >= 0 {
		return i
	}
	clean := schema.CleanName(m.Name)
	return slices.IndexFunc(given, func(f schema.Field) bool { return strings.EqualFold(f.SourceName(), clean) })
}

func (p Policy) reservedAt(path []string) []string {
	if len(path) == 0 {
		return p.Reserved
	}
	return nil
}

// members returns an object's fields, with one for names that differ only by case: the first seen, into which IgnoreCase
// merges the others. Under Markup, the element's own text becomes the field TextField.
func (p Policy) members(shape *Shape) []*Shape {
	fields := shape.Fields
	if p.Markup && shape.Values != nil {
		withText := &Shape{}
		withText.Merge(shape)
		withText.Field(TextField).Merge(&Shape{Values: shape.Values})
		fields = withText.Fields
	}
	var members []*Shape
	places := make(map[string]int, len(fields))
	for _, f := range fields {
		folded := strings.ToLower(f.Name)
		i, seen := places[folded]
		if !seen {
			places[folded], members = len(members), append(members, f)
		} else if p.IgnoreCase {
			both := &Shape{Name: members[i].Name}
			both.Merge(members[i])
			both.Merge(f)
			members[i] = both
		}
	}
	return members
}

// elementOf is the shape of an array's elements. Under Markup it includes values that came alone, which are arrays of one.
func (p Policy) elementOf(shape *Shape) *Shape {
	element := &Shape{}
	if p.Markup {
		element.Merge(&Shape{Values: shape.Values, Object: shape.Object, Fields: shape.Fields, Overflow: shape.Overflow, Opened: shape.Opened})
	}
	if shape.Element != nil {
		element.Merge(shape.Element)
	}
	return element
}

// add gives a member a column if it can have one, and returns it.
func (in *inferrer) add(t *schema.Type, m *Shape, path []string) *schema.Field {
	if in.room <= 0 {
		return nil
	}
	f := t.Add(m.Name, schema.Type{}, in.reservedAt(path)...)
	var ok bool
	if f.Type, ok = in.typeOf(m, below(path, f.Name)); !ok {
		t.Fields = t.Fields[:len(t.Fields)-1]
		return nil
	}
	f.SetComment(m.Comment)
	return f
}

// deepestColumn is how many structs, arrays and maps may enclose a column. It is well below two hard limits: with 45 structs
// delta-rs can't open the table, and past 125 arrays a Parquet definition level no longer fits in a byte.
const deepestColumn = 24

// typeOf reports false for an object with no field that could be a column, since Parquet has no empty struct.
func (in *inferrer) typeOf(shape *Shape, path []string) (schema.Type, bool) {
	text := schema.Of(schema.String)
	scalar := shape.Values != nil || shape.Scalar != nil
	if in.TypeAt != nil && !shape.Object && !shape.Array && shape.Key == nil {
		if t, ok := in.TypeAt(path); ok {
			return in.leaf(t, path, "given by --column-format")
		}
	}
	// If an option names a field inside this object, as --column-format a.b=... does, it is a struct even without InferTypes.
	opened := !scalar && (shape.Opened || in.Opens != nil && in.Opens(path))
	switch {
	case !in.InferTypes && !opened && !shape.Declared:
		in.noteContent(path, shape.Content())
		return in.leaf(text, path, "text is the default; --infer-column-types infers")
	case !in.Markup && countTrue(scalar, shape.Object, shape.Array, shape.Key != nil) > 1:
		return in.leaf(text, path, "the values are of mixed kinds")
	case len(path) > deepestColumn && (shape.Object || shape.Array || shape.Key != nil):
		return in.leaf(text, path, "it is nested more deeply than Delta's readers can follow")
	case shape.Key != nil:
		element, ok := in.typeOf(in.elementOf(shape), below(path, "value"))
		return schema.MapOf(*shape.Key, element), ok
	case shape.Array:
		element, ok := in.typeOf(in.elementOf(shape), below(path, "element"))
		return schema.ArrayOf(element), ok
	case shape.Object:
		members := in.members(shape)
		if in.crowded(path, shape, len(members)) {
			in.noteContent(path, schema.Objects)
			return in.leaf(text, path, "it has more keys than --max-new-keys, so it is kept as JSON text")
		}
		t := in.structOf(members, nil, false, path)
		return t, len(t.Fields) > 0
	case shape.Scalar != nil:
		return in.leaf(*shape.Scalar, path, "the widest type that the files declare")
	case !scalar:
		return in.leaf(text, path, OnlyNulls)
	case shape.Values.Type().Kind == schema.String:
		if shape.Note != nil && in.Notes != nil {
			in.Notes[schema.FormatPath(path)] = shape.Note
		}
		return in.leaf(text, path, HasText)
	}
	return in.leaf(shape.Values.Type(), path, AllFit)
}

func (in *inferrer) noteContent(path []string, content schema.Content) {
	if content != schema.Words && in.Contents != nil {
		in.Contents[schema.FormatPath(path)] = content
	}
}

func countTrue(conditions ...bool) (n int) {
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}

// TypeOf is the type that a new field would get, if it could get one.
func (p Policy) TypeOf(shape *Shape) (schema.Type, bool) {
	in := &inferrer{Policy: p, crowded: p.tooManyKeys, room: p.room(schema.StructOf())}
	return in.typeOf(shape, []string{shape.Name})
}

func (in *inferrer) leaf(t schema.Type, path []string, why Reason) (schema.Type, bool) {
	in.room--
	if in.Why != nil {
		in.Why[schema.FormatPath(path)] = why
	}
	return t, true
}
