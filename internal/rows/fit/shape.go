package fit

import (
	"cmp"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// TextField holds the text of an XML element that also has attributes or children.
const TextField = "_VALUE"

// Shape is what was seen at one place in the records, under the source's names.
// A plan records only what its schema does not already account for.
type Shape struct {
	Name string
	// Comment is what a typed file's reader says of the field, such as its unit.
	Comment string
	// Class sums up the scalars seen here.
	Class    column.Class
	Spelling Spelling
	// Scalar is the type that a typed file declares, and Wider one that the column must have to hold a value.
	Scalar, Wider *schema.Type
	Object, Array bool
	// Declared marks a struct that a typed file states, whose keys can't be data.
	Declared bool
	// LeadsToJSON marks a field of --parse-json, and what encloses one.
	LeadsToJSON bool
	// Fields are an object's members, in the order first seen.
	Fields []*Shape
	// Key is set for a declared map.
	Key *schema.Type
	// Element is what an array or map held.
	Element *Shape
	// Overflow reports more members than were worth recording.
	Overflow bool
	// RenamedFrom is the column that went null as this field appeared.
	RenamedFrom string

	index map[string]*Shape
}

// Empty reports whether nothing was recorded below the shape.
func (s *Shape) Empty() bool { return len(s.Fields) == 0 && !s.Overflow }

// Content is the broad kind of what was seen.
func (s *Shape) Content() schema.Content {
	switch scalar := s.Class != 0; {
	case s.Object && !s.Array && !scalar:
		return schema.Objects
	case s.Array && !s.Object && !scalar:
		return schema.Arrays
	case s.Object || s.Array:
		return schema.Words
	}
	return s.Class.Type().Content()
}

// Field returns the member of exactly that name, adding it if need be.
func (s *Shape) Field(name string) *Shape {
	f := s.index[name]
	if f == nil {
		if s.index == nil {
			s.index = map[string]*Shape{}
		}
		f = &Shape{Name: name}
		s.index[name], s.Fields, s.Object = f, append(s.Fields, f), true
	}
	return f
}

func (s *Shape) element() *Shape {
	if s.Element == nil {
		s.Element = &Shape{LeadsToJSON: s.LeadsToJSON}
	}
	return s.Element
}

// Merge adds what another shape saw. The two share no memory afterwards.
func (s *Shape) Merge(other *Shape) {
	s.Class = s.Class.Merge(other.Class)
	s.Spelling.merge(other.Spelling)
	s.Scalar, s.Wider, s.Key = widest(s.Scalar, other.Scalar), widest(s.Wider, other.Wider), widest(s.Key, other.Key)
	s.Object, s.Array, s.Overflow = s.Object || other.Object, s.Array || other.Array, s.Overflow || other.Overflow
	s.Declared, s.LeadsToJSON = s.Declared || other.Declared, s.LeadsToJSON || other.LeadsToJSON
	s.Comment, s.RenamedFrom = cmp.Or(s.Comment, other.Comment), cmp.Or(s.RenamedFrom, other.RenamedFrom)
	for _, f := range other.Fields {
		s.Field(f.Name).Merge(f)
	}
	if other.Element != nil {
		s.element().Merge(other.Element)
	}
}

func widest(a, b *schema.Type) *schema.Type {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return new(schema.Widest(*a, *b))
}

// declare records a type that a file states.
func (s *Shape) declare(t schema.Type, names *nameRule) {
	switch t.Kind {
	case schema.Struct:
		s.Object, s.Declared = true, true
		for _, f := range t.Fields {
			source := f.SourceName()
			if rule := names.child([]byte(source)); !rule.isExcluded() {
				member := s.Field(rule.columnFor(source))
				member.Comment = cmp.Or(member.Comment, f.Comment())
				member.declare(f.Type, rule)
			}
		}
	case schema.Array:
		s.Array = true
		s.element().declare(*t.Element, names)
	case schema.Map:
		s.Key = t.Key
		s.element().declare(*t.Element, names.mapValues())
	case schema.Opaque:
		// Parquet's null type says nothing of the column.
	default:
		// What a field of JSON text holds is known only from its values.
		if !names.isParsed() || t.Kind != schema.String && t.Kind != schema.Binary {
			s.Scalar = &t
		}
	}
}

// observer records values in shapes, in bounded memory whatever their keys are.
type observer struct {
	rules   *column.Rules
	maxKeys int
	// budget is how many more members may be recorded below the top level.
	budget int
}

func (o *observer) observe(s *Shape, v value.Value, names *nameRule) {
	// Where a file has declared a type, its values have nothing to add.
	if v[0].NotJSON || s.Scalar != nil || s.Key != nil {
		return
	}
	switch v.Kind() {
	case value.Null:
	case value.Object:
		s.Object = true
		for member := range v.Items() {
			rule := names.child(member.Name())
			if f := o.member(s, member.Name(), rule, min(o.maxKeys, len(s.Fields)+o.budget)); f != nil {
				o.observe(f, member, rule)
			}
		}
	case value.Array:
		s.Array = true
		for item := range v.Items() {
			o.observe(s.element(), item, names)
		}
	default:
		class := o.rules.Classify(v.Kind(), v.Text())
		if s.Class = s.Class.Merge(class); class != 0 {
			s.Spelling.observe(v, class)
		}
	}
}

// member returns the shape of an object's member, or nil if the object already has `limit` others.
func (o *observer) member(s *Shape, name []byte, rule *nameRule, limit int) *Shape {
	f := s.index[string(name)]
	switch {
	case rule != nil && rule.renameTo != "":
		f = s.Field(rule.renameTo)
	case f != nil:
	case len(s.Fields) >= limit:
		s.Overflow = true
		return nil
	default:
		o.budget--
		f = s.Field(string(name))
	}
	f.LeadsToJSON = f.LeadsToJSON || rule.leadsToJSON()
	return f
}
