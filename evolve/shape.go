package evolve

import (
	"cmp"

	"github.com/silt/silt/schema"
)

// TextField holds the text of an XML element that also has attributes or children.
const TextField = "_VALUE"

// Shape is what was seen at one place in some records, under the source's names. For the records
// {"id": 1} and {"id": 2, "tags": ["a"]}, it has the Fields id and tags, and tags has an Element.
type Shape struct {
	Name string
	// Comment becomes the column's.
	Comment string
	// Values sums up the scalars that were seen here. It is nil if there were none, or only nulls.
	Values Values
	// Note is extra data that the caller attaches. Infer returns it in Inference.Notes if the values make the column a string.
	Note Note
	// Scalar is the type that a file declares, as Parquet does. Wider is one that an existing column needs to hold a value.
	Scalar, Wider *schema.Type
	Object, Array bool
	// Declared marks a type that a file states, which is used even if the policy infers none. An object's fields are then columns, however many.
	Declared bool
	// Opened marks an object whose fields become columns even if the policy infers no types.
	Opened bool
	// Fields are an object's members, in the order first seen. Add to them with Field.
	Fields []*Shape
	// Key is set for a declared map.
	Key *schema.Type
	// Element is what an array or map held.
	Element *Shape
	// Overflow reports that the object had more members than Fields records.
	Overflow bool
	// RenamedFrom is the column that went null as this field appeared.
	RenamedFrom string

	index map[string]*Shape
}

// Values is a summary of scalars, such as "whole numbers of up to 12 digits".
type Values interface {
	// Type holds them all.
	Type() schema.Type
	// With sums up these and others of the same implementation, and changes neither.
	With(others Values) Values
}

// Note is anything else that a caller wants summed up as shapes are merged.
type Note interface {
	// With returns a new note for this one and another, which may be nil.
	With(other Note) Note
}

// Content is the broad kind of what was seen.
func (s *Shape) Content() schema.Content {
	switch scalar := s.Values != nil; {
	case s.Object && !s.Array && !scalar:
		return schema.Objects
	case s.Array && !s.Object && !scalar:
		return schema.Arrays
	case s.Object || s.Array || !scalar:
		return schema.Words
	}
	return s.Values.Type().Content()
}

// Find returns the member of exactly that name, or nil.
func (s *Shape) Find(name string) *Shape { return s.index[name] }

// Elements returns Element, which it makes if need be.
func (s *Shape) Elements() *Shape {
	if s.Element == nil {
		s.Element = &Shape{Opened: s.Opened}
	}
	return s.Element
}

// Empty reports whether no member was seen: there are no Fields and no Overflow. It does not look at Values or Element.
func (s *Shape) Empty() bool { return len(s.Fields) == 0 && !s.Overflow }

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

// Merge adds what another shape saw. It copies Fields and Element, so a later Merge into one leaves the other unchanged.
func (s *Shape) Merge(other *Shape) {
	if s.Values == nil {
		s.Values = other.Values
	} else if other.Values != nil {
		s.Values = s.Values.With(other.Values)
	}
	if s.Note != nil {
		s.Note = s.Note.With(other.Note)
	} else if other.Note != nil {
		s.Note = other.Note.With(nil)
	}
	s.Scalar, s.Wider, s.Key = widest(s.Scalar, other.Scalar), widest(s.Wider, other.Wider), widest(s.Key, other.Key)
	s.Object, s.Array, s.Overflow = s.Object || other.Object, s.Array || other.Array, s.Overflow || other.Overflow
	s.Declared, s.Opened = s.Declared || other.Declared, s.Opened || other.Opened
	s.Comment, s.RenamedFrom = cmp.Or(s.Comment, other.Comment), cmp.Or(s.RenamedFrom, other.RenamedFrom)
	for _, f := range other.Fields {
		s.Field(f.Name).Merge(f)
	}
	if other.Element != nil {
		s.Elements().Merge(other.Element)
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
