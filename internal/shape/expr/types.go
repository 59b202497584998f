package expr

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// This file has the rules by which Spark, in ANSI mode, casts values without being asked.

var (
	stringType    = schema.Of(schema.String)
	binaryType    = schema.Of(schema.Binary)
	booleanType   = schema.Of(schema.Boolean)
	intType       = schema.Of(schema.Integer)
	longType      = schema.Of(schema.Long)
	doubleType    = schema.Of(schema.Double)
	dateType      = schema.Of(schema.Date)
	timestampType = schema.Of(schema.Timestamp)
	ntzType       = schema.Of(schema.TimestampNTZ)
)

func isNumeric(t schema.Type) bool { return t.Content() == schema.Numbers }
func isMap(t schema.Type) bool     { return t.Kind == schema.Map }

// isForeign reports a type, such as VARIANT, that expressions can't look into.
func isForeign(t schema.Type) bool { return formOf(t) == nulls && t.Kind != schema.Void }

// stored is the type itself, or for a variant, the struct that a batch keeps it as.
func stored(t schema.Type) schema.Type {
	if t.Kind != schema.Variant {
		return t
	}
	t = schema.StructOf()
	for _, part := range column.VariantParts {
		t.Fields = append(t.Fields, schema.Field{Name: part, Type: binaryType})
	}
	return t
}

// parts are the types directly inside a type, in the order of a vector's children.
func parts(t schema.Type) (inner []schema.Type) {
	if t.Key != nil {
		inner = append(inner, *t.Key)
	}
	if t.Element != nil {
		inner = append(inner, *t.Element)
	}
	for _, f := range t.Fields {
		inner = append(inner, f.Type)
	}
	return inner
}

// withParts is a nested type with other parts, and with no metadata or NOT NULL of its own.
func withParts(t schema.Type, inner []schema.Type) schema.Type {
	switch t.Kind {
	case schema.Array:
		return schema.ArrayOf(inner[0])
	case schema.Map:
		return schema.MapOf(inner[0], inner[1])
	case schema.Struct:
		fields := make([]schema.Field, len(inner))
		for i := range fields {
			fields[i] = schema.Field{Name: t.Fields[i].Name, Type: inner[i]}
		}
		return schema.StructOf(fields...)
	}
	return t
}

// bare is a type without what belongs to the column that it was read from, such as ids and NOT NULL.
func bare(t schema.Type) schema.Type {
	inner := parts(t)
	for i := range inner {
		inner[i] = bare(inner[i])
	}
	return withParts(t, inner)
}

func contains(t schema.Type, is func(schema.Type) bool) bool {
	return is(t) || slices.ContainsFunc(parts(t), func(part schema.Type) bool { return contains(part, is) })
}

// asDecimal is the decimal type that holds an integer type.
func asDecimal(t schema.Type) schema.Type {
	if t.Kind == schema.Decimal {
		return t
	}
	return schema.DecimalOf(map[schema.Kind]int{schema.Byte: 3, schema.Short: 5, schema.Integer: 10, schema.Long: 20}[t.Kind], 0)
}

// wider is Spark's least common type of two.
func wider(a, b schema.Type) (schema.Type, bool) {
	switch {
	case a.Equal(b) || b.Kind == schema.Void:
		return a, true
	case a.Kind == schema.Void:
		return b, true
	case a.Nested() || b.Nested():
		return widerNested(a, b)
	case b.Kind == schema.String:
		return wider(b, a)
	case a.Kind == schema.String && b.Integral():
		return longType, true
	case a.Kind == schema.String && isNumeric(b):
		return doubleType, true
	case a.Kind == schema.String:
		return b, true
	case a.Temporal() && b.Temporal():
		if a.Kind == schema.Timestamp || b.Kind == schema.Timestamp {
			return timestampType, true
		}
		return ntzType, true
	case !isNumeric(a) || !isNumeric(b):
		return a, false
	case a.Integral() && b.Integral():
		return schema.Of(max(a.Kind, b.Kind)), true
	case formOf(a) == floats || formOf(b) == floats:
		return doubleType, true
	}
	a, b = asDecimal(a), asDecimal(b)
	whole := max(wholeDigits(a), wholeDigits(b))
	scale := min(max(a.Scale, b.Scale), schema.MaxPrecision-whole)
	return schema.DecimalOf(whole+scale, scale), true
}

func widerNested(a, b schema.Type) (_ schema.Type, ok bool) {
	if a.Kind != b.Kind || !slices.EqualFunc(a.Fields, b.Fields, func(x, y schema.Field) bool { return strings.EqualFold(x.Name, y.Name) }) {
		return a, false
	}
	inner := parts(a)
	for i, other := range parts(b) {
		if inner[i], ok = wider(inner[i], other); !ok {
			return a, false
		}
	}
	if isMap(a) && (!neverNull(*a.Key, inner[0]) || !neverNull(*b.Key, inner[0])) {
		return a, false
	}
	return withParts(a, inner), true
}

// alike reports whether Spark compares two types inside arrays or structs, where it converts no text and makes no new decimal type.
func alike(a, b schema.Type) bool {
	switch common, ok := wider(a, b); {
	case !ok, a.Kind == schema.Void, b.Kind == schema.Void, a.Equal(b):
		return ok
	case a.Nested():
		return slices.EqualFunc(parts(a), parts(b), alike)
	case a.Kind == schema.Decimal || b.Kind == schema.Decimal:
		return a.Integral() && common.Equal(b) || b.Integral() && common.Equal(a)
	}
	return a.Kind != schema.String && b.Kind != schema.String
}

// convertsText reports whether a type has a STRING where a wider type has something else.
func convertsText(t, wide schema.Type) bool {
	if t.Nested() {
		return !slices.EqualFunc(parts(t), parts(wide), func(a, b schema.Type) bool { return !convertsText(a, b) })
	}
	return t.Kind == schema.String && wide.Kind != schema.String
}

// neverNull reports whether Spark trusts a cast to give a value, as a map's key needs.
func neverNull(from, to schema.Type) bool {
	switch {
	case from.Equal(to), to.Kind == schema.String:
		return true
	case from.Kind == schema.String:
		return to.Kind == schema.Binary
	case to.Kind == schema.Decimal && formOf(from) != floats:
		from = asDecimal(from)
		return wholeDigits(to) >= wholeDigits(from) && to.Scale >= from.Scale
	}
	return isNumeric(from) && (formOf(to) == floats || from.Integral() && to.Integral() && to.Kind > from.Kind)
}

// unify casts values to their least common type.
func (c *checker) unify(args ...*node) []*node {
	common := args[0].typ
	for _, arg := range args[1:] {
		t, ok := wider(common, arg.typ)
		if !ok {
			c.fail("%s and %s have no common type; use CAST on one of them", common, arg.typ)
		}
		common = t
	}
	unified := make([]*node, len(args))
	for i, arg := range args {
		unified[i] = c.cast(arg, common)
	}
	return unified
}

// assignable reports whether Spark casts an argument of one type to a parameter of another.
func assignable(from, to schema.Type) bool {
	switch {
	case from.Kind == schema.Void || from.Equal(to):
		return true
	case from.Nested() || to.Nested():
		return from.Kind == to.Kind && slices.EqualFunc(parts(from), parts(to), assignable)
	}
	return from.Kind == schema.String || to.Kind == schema.String || isNumeric(from) && isNumeric(to) || from.Temporal() && to.Temporal()
}

// as fits an argument to a parameter that takes some types: as it is if it has one of them, or else cast to the first that will do.
func (c *checker) as(n *node, accepted ...schema.Type) *node {
	if slices.ContainsFunc(accepted, n.typ.Equal) {
		return n
	}
	var names []string
	for _, t := range accepted {
		if assignable(n.typ, t) {
			return c.cast(n, t)
		}
		names = append(names, t.String())
	}
	c.fail("expected %s, not %s", strings.Join(names, " or "), n.typ)
	return nil
}

// each fits arguments to parameters of one type each. There may be fewer arguments.
func (c *checker) each(args []*node, types ...schema.Type) []*node {
	fitted := make([]*node, len(args))
	for i, arg := range args {
		fitted[i] = c.as(arg, types[i])
	}
	return fitted
}

// numeric fits an argument to a parameter that takes any number.
func (c *checker) numeric(n *node) *node {
	if isNumeric(n.typ) {
		return n
	}
	return c.as(n, doubleType)
}

// integral fits an argument to a parameter that takes any integer.
func (c *checker) integral(n *node) *node {
	if n.typ.Integral() {
		return n
	}
	if n.typ.Kind != schema.Void {
		c.fail("expected an integer, not %s; use CAST", n.typ)
	}
	return c.cast(n, longType)
}

// withDefaults adds the values of the optional parameters that a call left out. total is the number of parameters.
func withDefaults(args []*node, total int, defaults ...*node) []*node {
	return slices.Concat(args, defaults[len(defaults)-(total-len(args)):])
}
