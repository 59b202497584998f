package schema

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

// Widest is the type for a scalar column on which typed files disagree: one that takes the values of both, or else string.
// BIGINT and DOUBLE give DOUBLE, as they do in JSON. The rare integer that this rounds is also kept in the rescued data.
func Widest(a, b Type) Type {
	switch {
	case a.Equal(b), CanWiden(b, a), a.Kind == Variant:
		return a
	case CanWiden(a, b), b.Kind == Variant:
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
