package cdc

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// connectType is a type in a schema of Kafka Connect's JSON converter.
type connectType struct {
	Type string `json:"type"`
	// Name, if set, says what the values mean, such as io.debezium.time.Date.
	Name       string            `json:"name"`
	Parameters map[string]string `json:"parameters"`
	// Field is its name as a member of a struct.
	Field  string        `json:"field"`
	Fields []connectType `json:"fields"`
	Items  *connectType  `json:"items"`
	Keys   *connectType  `json:"keys"`
	Values *connectType  `json:"values"`

	// typed has the column's type, or none if that is left to inference. convert is nil if the values need no change.
	typed   value.Typed
	convert converter
	byName  map[string]*connectType
}

// connectSchemas remembers the last record's schema, which most records share.
type connectSchemas struct {
	text []byte
	row  *connectType
}

// rowType returns the type of an envelope's rows, or nil if the record has no schema.
func (s *connectSchemas) rowType(envelope value.Value) (*connectType, error) {
	if envelope == nil || envelope.Kind() == value.Null {
		return nil, nil
	}
	if !bytes.Equal(envelope.Text(), s.text) {
		var t connectType
		if err := json.Unmarshal(envelope.Text(), &t); err != nil {
			return nil, err
		}
		t.compile()
		s.text, s.row = bytes.Clone(envelope.Text()), t.byName["after"]
	}
	return s.row, nil
}

var plainKinds = map[string]schema.Kind{
	"boolean": schema.Boolean, "int8": schema.Byte, "int16": schema.Short, "int32": schema.Integer, "int64": schema.Long,
	"float": schema.Float, "double": schema.Double, "string": schema.String, "bytes": schema.Binary,
}

// anyNumeric is the column for numbers that have no fixed scale. One that does not fit is rescued.
var anyNumeric = schema.DecimalOf(schema.MaxPrecision, 18)

// compile sets typed, convert and byName at every depth, and returns the column's type or nil.
func (t *connectType) compile() *schema.Type {
	if t == nil {
		return nil
	}
	kind, isPlain := plainKinds[t.Type]
	temporal, isTemporal := temporalTypes[t.Name]
	var column *schema.Type
	switch {
	case isTemporal:
		column, t.convert = new(schema.Of(temporal.kind)), temporal.convert
	case t.Name == "org.apache.kafka.connect.data.Decimal":
		scale, _ := strconv.Atoi(t.Parameters["scale"])
		column, t.convert, t.typed.Form = new(decimalType(t.Parameters["connect.decimal.precision"], scale)), fixedDecimal(scale), value.Decimal
	case t.Name == "io.debezium.data.VariableScaleDecimal":
		column, t.convert, t.typed.Form = &anyNumeric, variableDecimal, value.Decimal
	case kind == schema.Float || kind == schema.Double:
		column, t.convert = new(schema.Of(kind)), nonFinite
	case isPlain:
		column = new(schema.Of(kind))
	case t.Type == "array":
		if item := t.Items.compile(); item != nil {
			column = new(schema.ArrayOf(*item))
		}
	case t.Type == "map":
		// A map with other keys is written as an array of pairs.
		if item := t.Values.compile(); item != nil && t.Keys != nil && t.Keys.Type == "string" {
			column = new(schema.MapOf(schema.Of(schema.String), *item))
		}
	case t.Type == "struct":
		column, t.byName = new(schema.StructOf()), map[string]*connectType{}
		for i := range t.Fields {
			f := &t.Fields[i]
			if t.byName[f.Field] = f; f.compile() != nil {
				column.Add(f.Field, *f.typed.Column)
			}
		}
	}
	t.typed.Column = column
	return column
}

// decimalType is STRING for numbers that no DECIMAL can hold all of.
func decimalType(precisionText string, scale int) schema.Type {
	precision, err := strconv.Atoi(precisionText)
	if err != nil {
		precision = schema.MaxPrecision
	}
	// PostgreSQL allows a scale below zero, and one above the precision.
	if precision = max(precision-min(scale, 0), scale, 1); precision > schema.MaxPrecision {
		return schema.Of(schema.String)
	}
	return schema.DecimalOf(precision, max(scale, 0))
}

// field returns the type of a struct's member. Both may be nil.
func (t *connectType) field(name []byte) *connectType {
	if t == nil {
		return nil
	}
	return t.byName[string(name)]
}

// add puts a value in a row, spelled as its type means it. With no type, or a value that is not of it, the value stays as it is.
func (t *connectType) add(r *row, name []byte, v value.Value) {
	if t != nil && t.convert != nil && v.Kind() != value.Null {
		if kind, text, ok := t.convert(r.scratch[:0], v); ok {
			r.addSpelled(name, kind, text)
			return
		}
	}
	if t == nil || t.convert != nil || !v.Nested() {
		r.Copy(name, v)
		return
	}
	container := r.Open(name, v.Kind())
	for item := range v.Items() {
		inner := t.field(item.Name())
		switch {
		case t.Type == "array":
			inner = t.Items
		case t.Type == "map" && v.Kind() == value.Object:
			inner = t.Values
		}
		inner.add(r, item.Name(), item)
	}
	r.Close(container, nil)
}
