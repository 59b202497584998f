package schema

import (
	"encoding/json"
	"maps"
)

// Integral reports whether the type is one of the four integer types.
func (t Type) Integral() bool { return t.Kind >= Byte && t.Kind <= Long }

// AsDecimal is the narrowest decimal to which Delta lets an integer or decimal type widen.
func (t Type) AsDecimal() (Type, bool) {
	switch t.Kind {
	case Byte, Short, Integer:
		return DecimalOf(10, 0), true
	case Long:
		return DecimalOf(20, 0), true
	}
	return t, t.Kind == Decimal
}

// CanWiden reports whether Delta's typeWidening feature allows the change. Staying the same is no change.
func CanWiden(from, to Type) bool {
	switch {
	case to.Integral():
		return from.Integral() && from.Kind < to.Kind
	case to.Kind == Double:
		return from.Kind == Float || from.Integral() && from.Kind != Long
	case to.Kind == TimestampNTZ:
		return from.Kind == Date
	case to.Kind == Decimal:
		least, ok := from.AsDecimal()
		return ok && !from.Equal(to) && to.Scale >= least.Scale && to.Precision-to.Scale >= least.Precision-least.Scale
	}
	return false
}

// roomyDecimals are the decimals that Silt chooses from, the best first. The first two take any BIGINT.
// As the order is fixed, more values that fit the chosen one never change the choice.
var roomyDecimals = []Type{DecimalOf(29, 9), DecimalOf(38, 18), DecimalOf(38, 9), DecimalOf(38, 28), DecimalOf(38, 4)}

// RoomyDecimal is a decimal for numbers with so many whole digits and places, and if it can be, for somewhat longer ones.
func RoomyDecimal(whole, places int) (Type, bool) {
	for _, t := range roomyDecimals {
		if whole <= t.Precision-t.Scale && places <= t.Scale {
			return t, true
		}
	}
	return DecimalOf(MaxPrecision, places), whole+places <= MaxPrecision
}

// WithRoomFor is a decimal for an integer or decimal type's values, and for numbers like one with so many
// whole digits and places: after 10.5 comes 19.99. It is the type itself if there is none.
func (t Type) WithRoomFor(whole, places int) Type {
	least, exact := t.AsDecimal()
	whole = max(whole, least.Precision-least.Scale)
	switch roomy, ok := RoomyDecimal(whole, max(places, least.Scale)); {
	case !exact || !ok:
		return t
	case places > least.Scale:
		return roomy
	}
	// The scale has been enough so far, and says what the numbers are: cents, say.
	for _, room := range []int{20, 29} {
		if whole < room {
			return DecimalOf(min(room+least.Scale, MaxPrecision), least.Scale)
		}
	}
	return DecimalOf(MaxPrecision, least.Scale)
}

// Advised is the type to advise for a column, when some of its misfits need one type and some another.
// It is Widest, but that numbers stay numbers where only a double takes them all.
func Advised(a, b Type) Type {
	if a.Kind == Double && b.Kind == Decimal || a.Kind == Decimal && b.Kind == Double {
		return Of(Double)
	}
	return Widest(a, b)
}

// CanRetypePartition allows only a type that reads every value of the old one as the log spells it.
// Readers parse the partition values of files that were removed long ago, and fail on one that does not fit.
func CanRetypePartition(from, to Type) bool {
	return to.Equal(from) || to.Kind == String || to.Integral() && CanWiden(from, to)
}

// Widest is the type for a scalar column on which typed files disagree: one that
// takes the values of both, or else string. A long meets a double in a double,
// as it does in JSON: the rare integer that this rounds is rescued too.
func Widest(a, b Type) Type {
	switch {
	case a.Equal(b), CanWiden(b, a):
		return a
	case CanWiden(a, b):
		return b
	case a.fitsDouble() && b.floating(), b.fitsDouble() && a.floating():
		return Of(Double)
	case a.Temporal() && b.Temporal():
		return Of(Timestamp)
	}
	x, xExact := a.AsDecimal()
	y, yExact := b.AsDecimal()
	scale := max(x.Scale, y.Scale)
	if precision := max(x.Precision-x.Scale, y.Precision-y.Scale) + scale; xExact && yExact && precision <= MaxPrecision {
		return DecimalOf(precision, scale)
	}
	return Of(String)
}

func (t Type) floating() bool { return t.Kind == Float || t.Kind == Double }

// Temporal reports whether the type is a date or a timestamp.
func (t Type) Temporal() bool { return t.Kind == Date || t.Kind == Timestamp || t.Kind == TimestampNTZ }

func (t Type) fitsDouble() bool {
	const digitsOfADouble = 15
	return t.Integral() || t.Kind == Decimal && t.Precision <= digitsOfADouble
}

// RecordWidening notes a type change where Delta's readers look for it. fieldPath is
// empty for the field itself, and else its element, key or value steps joined by dots.
func (f *Field) RecordWidening(from, to Type, fieldPath string) {
	var changes []json.RawMessage
	if json.Unmarshal(f.Metadata[typeChangesKey], &changes) != nil {
		changes = nil
	}
	change := marshal(struct {
		From      string `json:"fromType"`
		To        string `json:"toType"`
		FieldPath string `json:"fieldPath,omitempty"`
	}{from.jsonName(), to.jsonName(), fieldPath})
	f.set(typeChangesKey, marshal(append(changes, change)))
}

// ForgetWidenings drops a field's record of type changes, once no file has an earlier type.
func (f *Field) ForgetWidenings() {
	f.Metadata = maps.Clone(f.Metadata)
	delete(f.Metadata, typeChangesKey)
}
