// Package schema describes a table's columns. It has Spark's types with their DDL and JSON spellings,
// the hints that override inferred types, and a store that keeps each version of a schema.
package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Kind is the outermost part of a type.
type Kind uint8

// The kinds of Delta's type system.
const (
	String Kind = iota
	Boolean
	Byte
	Short
	Integer
	Long
	Float
	Double
	Decimal
	Date
	Timestamp
	TimestampNTZ
	Binary
	Struct
	Array
	Map
	// Void has only nulls: Spark's void, or the null type of Parquet or Avro.
	Void
	// Opaque is a type of another engine's table that Silt keeps but never writes, such as an interval.
	Opaque
	// Variant holds any JSON value, with the type of each of its parts. It has no child types, so it is not Nested.
	Variant
)

// Type is a column's type. A whole schema is a Struct. Types are treated as immutable: Clone before changing one.
type Type struct {
	Kind             Kind
	Precision, Scale int
	Fields           []Field
	// Key is a map's key type.
	Key *Type
	// Element is an array's element type or a map's value type.
	Element         *Type
	ElementRequired bool
	// Spelling is an Opaque type's JSON.
	Spelling json.RawMessage
}

// Field is one member of a struct.
type Field struct {
	Name     string
	Type     Type
	Required bool
	Metadata map[string]json.RawMessage
}

// Nested reports whether the type holds other types.
func (t Type) Nested() bool { return t.Kind == Struct || t.Kind == Array || t.Kind == Map }

// Scalar reports whether the type is one plain value, as a map's key and a partition column must be.
func (t Type) Scalar() bool { return !t.Nested() && t.Kind != Variant }

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 38

// Of returns the type of a kind that takes no parameters.
func Of(kind Kind) Type { return Type{Kind: kind} }

// DecimalOf returns DECIMAL(precision,scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// StructOf returns a struct of the given fields.
func StructOf(fields ...Field) Type { return Type{Kind: Struct, Fields: fields} }

// ArrayOf returns an array whose elements may be null.
func ArrayOf(element Type) Type { return Type{Kind: Array, Element: &element} }

// MapOf returns a map whose values may be null.
func MapOf(key, value Type) Type { return Type{Kind: Map, Key: &key, Element: &value} }

// Clone returns a copy that can be changed at any depth.
func (t Type) Clone() Type {
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		f := &t.Fields[i]
		f.Type, f.Metadata = f.Type.Clone(), maps.Clone(f.Metadata)
	}
	if t.Key != nil {
		t.Key = new(t.Key.Clone())
	}
	if t.Element != nil {
		t.Element = new(t.Element.Clone())
	}
	return t
}

// Equal reports whether two types are the same at every depth, with the same field names. It ignores metadata and NOT NULL.
func (t Type) Equal(other Type) bool {
	if t.Kind != other.Kind {
		return false
	}
	switch t.Kind {
	case Decimal:
		return t.Precision == other.Precision && t.Scale == other.Scale
	case Struct:
		return slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool {
			return a.Name == b.Name && a.Type.Equal(b.Type)
		})
	case Array:
		return t.Element.Equal(*other.Element)
	case Map:
		return t.Key.Equal(*other.Key) && t.Element.Equal(*other.Element)
	case Opaque:
		return bytes.Equal(t.Spelling, other.Spelling)
	}
	return true
}

// Index is the position of a struct's field, whatever the case of its name, or -1.
func (t Type) Index(name string) int {
	for i := range t.Fields {
		if strings.EqualFold(t.Fields[i].Name, name) {
			return i
		}
	}
	return -1
}

// LeafCount is the number of scalar columns that Silt writes for the type.
func (t Type) LeafCount() int {
	switch t.Kind {
	case Struct:
		count := 0
		for i := range t.Fields {
			count += t.Fields[i].Type.LeafCount()
		}
		return count
	case Array:
		return t.Element.LeafCount()
	case Map:
		return t.Key.LeafCount() + t.Element.LeafCount()
	case Void, Opaque:
		return 0
	case Variant:
		return 2 // its metadata and its value
	}
	return 1
}

// Only returns a struct with those of this one's fields for which keep is true.
func (t Type) Only(keep func(name string) bool) Type {
	return StructOf(slices.DeleteFunc(slices.Clone(t.Fields), func(f Field) bool { return !keep(f.Name) })...)
}

// Writable reports whether Silt has values to write for the type.
func (t Type) Writable() bool { return t.Kind != Void && t.Kind != Opaque }

// Content is the broad kind of a column's values, such as numbers. The schema store keeps it for string columns, so that
// even without type inference a new field of amounts is not taken for the rename of a column of names.
type Content string

// The kinds of content.
const (
	// Words are text, bytes, or values of mixed kinds.
	Words    Content = ""
	Numbers  Content = "numbers"
	Booleans Content = "booleans"
	Times    Content = "times"
	Objects  Content = "objects"
	Arrays   Content = "arrays"
)

// Content is what the type itself says of its values.
func (t Type) Content() Content {
	switch t.Kind {
	case Byte, Short, Integer, Long, Float, Double, Decimal:
		return Numbers
	case Boolean:
		return Booleans
	case Date, Timestamp, TimestampNTZ:
		return Times
	case Struct, Map:
		return Objects
	case Array:
		return Arrays
	}
	return Words
}
