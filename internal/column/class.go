package column

import (
	"bytes"

	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/value"
)

// Class is what inference knows of a column's scalars. The zero value has seen only nulls.
type Class uint8

// Within numbers and within times, a later class takes the values of an earlier one.
const (
	longClass Class = iota + 1
	hugeClass
	doubleClass
	dateClass
	timestampClass
	booleanClass
	binaryClass
	stringClass
)

var classKinds = [...]schema.Kind{
	0: schema.String, longClass: schema.Long, hugeClass: schema.Decimal, doubleClass: schema.Double,
	dateClass: schema.Date, timestampClass: schema.Timestamp,
	booleanClass: schema.Boolean, binaryClass: schema.Binary, stringClass: schema.String,
}

// Merge is the class of two sets of values together, in whatever order they came.
func (c Class) Merge(other Class) Class {
	low, high := min(c, other), max(c, other)
	if low == 0 || low == high || high <= doubleClass || low == dateClass && high == timestampClass {
		return high
	}
	return stringClass
}

// IsString reports whether only a string takes every value of the class.
func (c Class) IsString() bool { return c == stringClass }

// Type is the type that takes every value of the class.
func (c Class) Type() schema.Type {
	if c == hugeClass {
		return schema.DecimalOf(schema.MaxPrecision, 0)
	}
	return schema.Of(classKinds[c])
}

// classOf undoes Class.Type. It is zero for a type that inference never gives.
func classOf(t *schema.Type) Class {
	if t.Kind == schema.Decimal && (t.Precision != schema.MaxPrecision || t.Scale != 0) {
		return 0
	}
	for c := longClass; c <= stringClass; c++ {
		if classKinds[c] == t.Kind {
			return c
		}
	}
	return 0
}

// Classify is the class of one value. --cast has no say in it.
func (r *Rules) Classify(kind value.Kind, text []byte) Class {
	switch kind {
	case value.Null:
		return 0
	case value.Bool:
		return booleanClass
	case value.Binary:
		return binaryClass
	case value.Date:
		return dateClass
	case value.Timestamp:
		return timestampClass
	case value.Integer, value.Number:
		return r.classifyNumber(kind, text)
	case value.String:
		if r.inferTimestamp {
			return r.classifyMoment(kind, bytes.TrimSpace(text))
		}
	case value.Text:
		if text = bytes.TrimSpace(text); len(text) == 0 {
			return 0
		}
		if _, ok := parseBool(text); ok {
			return booleanClass
		}
		if class := r.classifyNumber(kind, text); class != stringClass {
			return class
		}
		return r.classifyMoment(kind, text)
	}
	return stringClass
}

func (r *Rules) classifyNumber(kind value.Kind, text []byte) Class {
	if _, ok := plainInteger(text); ok {
		return longClass
	}
	var scratch numberScratch
	n, ok := r.readNumber(kind, text, &scratch)
	switch {
	case !ok:
		if _, ok := nonFinite(text); ok {
			return doubleClass
		}
	case n.padded, n.integral() && text[0] == '+':
		// A postcode or a telephone number.
	case n.integral():
		if s, fit := n.decimal(19, 0); fit == Exact && s.inRange(schema.Long) {
			return longClass
		}
		if len(n.whole) <= schema.MaxPrecision {
			return hugeClass
		}
	case !n.hasExponent && len(text) <= len(scratch):
		return doubleClass
	default:
		if _, fit := n.float(schema.Double); fit == Exact {
			return doubleClass
		}
	}
	return stringClass
}

func (r *Rules) classifyMoment(kind value.Kind, text []byte) Class {
	if r.datePattern == nil && r.timestampPattern == nil {
		if _, _, ok := plainTimestamp(text); ok {
			return timestampClass
		}
	}
	switch m, ok := r.readMoment(schema.Date, kind, text); {
	case !ok:
		return stringClass
	case m.hasTime || m.zoned:
		return timestampClass
	}
	return dateClass
}
