package column

import (
	"bytes"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Class is what inference knows of a column's scalars. The zero value has seen only nulls.
// Its bytes are a family, and for numbers the most whole digits, the most places, and the bit tooLong.
type Class uint32

// The families. Within numbers and within times, a later one takes the values of an earlier one.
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

const (
	// tooLong marks a number that would not come back from a double.
	tooLong Class = 1 << 24
	// beyondDecimal stands for any count of digits that no decimal has.
	beyondDecimal = schema.MaxPrecision + 1
)

var classKinds = [...]schema.Kind{
	0: schema.String, longClass: schema.Long, hugeClass: schema.Decimal, doubleClass: schema.Double,
	dateClass: schema.Date, timestampClass: schema.Timestamp,
	booleanClass: schema.Boolean, binaryClass: schema.Binary, stringClass: schema.String,
}

func (c Class) family() Class { return c & 0xff }

func (c Class) digits() (whole, places int) { return int(c >> 8 & 0xff), int(c >> 16 & 0xff) }

func (c Class) withDigits(whole, places int) Class {
	return c | Class(min(max(whole, 0), beyondDecimal))<<8 | Class(min(max(places, 0), beyondDecimal))<<16
}

// Merge is the class of two sets of values together, in whatever order they came.
func (c Class) Merge(other Class) Class {
	switch low, high := min(c.family(), other.family()), max(c.family(), other.family()); {
	case high <= doubleClass:
		whole, places := c.digits()
		otherWhole, otherPlaces := other.digits()
		return high.withDigits(max(whole, otherWhole), max(places, otherPlaces)) | (c|other)&tooLong
	case low == 0, low == high, low == dateClass && high == timestampClass:
		return high
	}
	return stringClass
}

// With is Merge, for a shape.
func (c Class) With(others evolve.Values) evolve.Values { return c.Merge(others.(Class)) }

// IsString reports whether only a string takes every value of the class.
func (c Class) IsString() bool { return c == stringClass }

// Type is the type that takes every value of the class. Numbers that no type holds together get a double, which rounds some.
func (c Class) Type() schema.Type {
	switch {
	case c.family() == hugeClass:
		return schema.DecimalOf(schema.MaxPrecision, 0)
	case c.family() == doubleClass && c&tooLong != 0:
		whole, places := c.digits()
		if t, ok := roomyDecimal(whole, max(places, 1)); ok {
			return t
		}
	}
	return schema.Of(classKinds[c.family()])
}

// familyOf undoes Class.Type. It is zero for a type that inference never gives.
func familyOf(t *schema.Type) Class {
	if t.Kind == schema.Decimal && t.Scale > 0 {
		return doubleClass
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
	var scratch numberScratch
	n, ok := r.readNumber(kind, text, &scratch)
	if !ok {
		if _, ok := nonFinite(text); ok {
			return doubleClass.withDigits(beyondDecimal, 0)
		}
		return stringClass
	}
	class := doubleClass
	switch {
	case n.padded, n.integral() && text[0] == '+', n.isCode(kind):
		// A postcode, a telephone number or a part's number.
		return stringClass
	case !n.integral():
	case len(n.whole) > schema.MaxPrecision:
		return stringClass
	case n.fitsLong():
		class = longClass
	default:
		class = hugeClass
	}
	if !n.alwaysComesBack(schema.Double) {
		switch f, fit := n.float(schema.Double); {
		case fit == Misfit, f == 0:
			return stringClass
		case fit == Rounded:
			class |= tooLong
		}
	}
	return class.withDigits(n.size())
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

// roomyDecimals are the decimals that Silt chooses from, the best first. The first two take any BIGINT.
// As the order is fixed, more values that fit the chosen one never change the choice.
var roomyDecimals = []schema.Type{schema.DecimalOf(29, 9), schema.DecimalOf(38, 18), schema.DecimalOf(38, 9), schema.DecimalOf(38, 28), schema.DecimalOf(38, 4)}

// roomyDecimal is a decimal for numbers with so many whole digits and places, and if it can be, for somewhat longer ones.
func roomyDecimal(whole, places int) (schema.Type, bool) {
	for _, t := range roomyDecimals {
		if whole <= t.Precision-t.Scale && places <= t.Scale {
			return t, true
		}
	}
	return schema.DecimalOf(schema.MaxPrecision, places), whole+places <= schema.MaxPrecision
}

// withRoomFor is a decimal for an integer or decimal type's values, and for numbers like one with so many
// whole digits and places: after 10.5 comes 19.99. It is the type itself if there is none.
func withRoomFor(t schema.Type, whole, places int) schema.Type {
	least, exact := t.AsDecimal()
	whole = max(whole, least.Precision-least.Scale)
	switch roomy, ok := roomyDecimal(whole, max(places, least.Scale)); {
	case !exact || !ok:
		return t
	case places > least.Scale:
		return roomy
	}
	// The scale has been enough so far, and says what the numbers are: cents, say.
	for _, room := range []int{20, 29} {
		if whole < room {
			return schema.DecimalOf(min(room+least.Scale, schema.MaxPrecision), least.Scale)
		}
	}
	return schema.DecimalOf(schema.MaxPrecision, least.Scale)
}
