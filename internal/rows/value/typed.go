package value

import "github.com/silt/silt/schema"

// Form is a type that a source can declare and a variant can keep, but that a value's kind and spelling do not tell.
type Form uint8

// The forms. Float, Double and Decimal go with a Number or an Integer, and UUID with a String.
const (
	Float Form = iota + 1
	Double
	Decimal
	UUID
)

// Typed is what a source declared of one value.
type Typed struct {
	Form Form
	// Metadata and Value, if set, are the bytes of the variant that the value was read from.
	Metadata, Value []byte
	// Column, if set, is the type for a new column, from a record that carries its own schema.
	Column *schema.Type
}

var typed = [...]Typed{Float: {Form: Float}, Double: {Form: Double}, Decimal: {Form: Decimal}, UUID: {Form: UUID}}

// Typed declares just the form. The result is shared, and must not be changed.
func (f Form) Typed() *Typed { return &typed[f] }

// Form is zero if the source declared none.
func (v Value) Form() Form {
	if v[0].Typed == nil {
		return 0
	}
	return v[0].Typed.Form
}

// IsJSONNull reports a null that is spelled out, as JSON's and a variant's is. In a variant column it is a value.
func (v Value) IsJSONNull() bool { return v[0].Kind == Null && len(v[0].Text) > 0 }

// IsMissing reports any other null, such as Parquet's or an empty cell's.
func (v Value) IsMissing() bool { return v[0].Kind == Null && len(v[0].Text) == 0 }
