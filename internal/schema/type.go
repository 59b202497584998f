// Package schema holds Delta's types, their DDL and JSON spellings, hints and the versioned store.
package schema

import "encoding/json"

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
	// Opaque is a type of another engine's table that Silt keeps but never writes, such as variant.
	Opaque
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
