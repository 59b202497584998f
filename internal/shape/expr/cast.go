package expr

import (
	"unicode/utf8"

	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

func (c *checker) cast(n *node, to schema.Type) *node { return c.convert(n, to, caster{zone: c.zone}) }

func (c *checker) tryCast(n *node, to schema.Type) *node {
	return c.convert(n, to, caster{zone: c.zone, try: true})
}

func (c *checker) convert(n *node, to schema.Type, by caster) *node {
	if n.typ.Equal(to) {
		if n.literal { // A cast literal no longer counts as one.
			return &node{typ: to, value: n.value}
		}
		return n
	}
	run := by.kernel(n.typ, to)
	if run == nil {
		c.fail("%s can't be cast to %s", n.typ, to)
	}
	return c.apply(to, run, n)
}

// caster makes the kernels of CAST, or of TRY_CAST.
type caster struct {
	zone datetime.Zone
	try  bool
}

// kernel is nil if Spark refuses the cast.
func (c caster) kernel(from, to schema.Type) kernel {
	switch {
	case from.Equal(to), from.Kind == schema.Void:
		return copyRows
	case to.Nested():
		return c.nested(from, to)
	case contains(from, isForeign):
		return nil
	case c.try:
		return lenient(c.scalar(from, to))
	}
	return c.scalar(from, to)
}

// lenient turns a kernel's own errors into nulls. Those of its arguments stand.
func lenient(run kernel) kernel {
	if run == nil {
		return nil
	}
	return func(f *frame, out *vector, args []*vector) {
		if run(f, out, args); noErrors(out.marks) {
			return
		}
		for i, m := range out.marks {
			if m.failed() && args[0].mark(i) == valid {
				out.marks[i] = null
			}
		}
	}
}

func (c caster) nested(from, to schema.Type) kernel {
	sources, targets := parts(from), parts(to)
	if from.Kind != to.Kind || len(sources) != len(targets) || c.try && isMap(to) && !neverNull(*from.Key, *to.Key) {
		return nil
	}
	kernels := make([]kernel, len(sources))
	for i := range kernels {
		if kernels[i] = c.kernel(sources[i], targets[i]); kernels[i] == nil {
			return nil
		}
	}
	return eachElement(kernels...)
}

func (c caster) scalar(from, to schema.Type) kernel {
	switch {
	case to.Kind == schema.String:
		return c.toString(from)
	case from.Kind == schema.String:
		return c.fromString(to)
	case from.Temporal() && to.Temporal():
		return c.betweenTimes(from.Kind, to.Kind)
	case from.Kind == schema.Timestamp && isNumeric(to):
		return fromTimestamp(to)
	case from.Integral(), from.Kind == schema.Boolean && isNumeric(to):
		return fromInteger(to)
	case formOf(from) == floats:
		return fromFloat(to)
	case from.Kind == schema.Decimal:
		return fromDecimal(from, to)
	}
	return nil
}

func (c caster) toString(from schema.Type) kernel {
	if from.Kind == schema.Binary {
		return unary(func(s string) (string, mark) { return s, badUTF8.unless(utf8.ValidString(s)) })
	}
	spell, nested := spellerOf(from, c.zone), from.Nested()
	// A cast may run on a list's elements, which are not rows, so it is not counted against the rows' limit. It grows a value only so much.
	return byRow(func(f *frame, args []*vector, row int) (string, mark) {
		text := spell(f.room(), args[0], row&args[0].mask)
		return f.keep(text), badUTF8.unless(!nested || utf8.Valid(text))
	})
}

func (c caster) fromString(to schema.Type) kernel {
	switch to.Kind {
	case schema.Binary:
		return copyRows
	case schema.Boolean:
		return unary(parseBoolean)
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		bounds := boundsOf(to)
		return unary(func(s string) (int64, mark) {
			n, ok := parseInteger(s)
			return n, badCast.unless(ok && bounds.hold(n))
		})
	case schema.Float, schema.Double:
		size := floatSize(to)
		return unary(func(s string) (float64, mark) { return parseFloat(s, size) })
	case schema.Decimal:
		return unary(func(s string) (decimal.Int, mark) {
			n, outcome := decimal.Parse(javaTrim(s), to.Precision, to.Scale)
			return n, parseMarks[outcome]
		})
	case schema.Date:
		return unary(func(s string) (int64, mark) {
			days, ok := datetime.ParseDate(s)
			return days, badCast.unless(ok)
		})
	case schema.Timestamp, schema.TimestampNTZ:
		return unary(func(s string) (int64, mark) {
			clock, zone, ok := datetime.ParseClock(s, c.zone)
			if to.Kind == schema.TimestampNTZ {
				zone = datetime.Zone{}
			}
			micros, fits := zone.Instant(clock)
			return micros, badCast.unless(ok && fits)
		})
	}
	return nil
}

var parseMarks = [...]mark{decimal.NotANumber: badCast, decimal.TooLarge: outOfRange, decimal.Huge: outOfAnyRange}

// zoneFor is the zone whose clocks a type's values are read on. Only a TIMESTAMP is an instant.
func zoneFor(kind schema.Kind, session datetime.Zone) datetime.Zone {
	if kind == schema.Timestamp {
		return session
	}
	return datetime.Zone{}
}

func instant(zone datetime.Zone, clock datetime.Clock) (int64, mark) {
	micros, ok := zone.Instant(clock)
	return micros, timeOverflow.unless(ok)
}

func (c caster) betweenTimes(from, to schema.Kind) kernel {
	source, target := zoneFor(from, c.zone), zoneFor(to, c.zone)
	switch {
	case from == schema.Date:
		return unary(func(days int64) (int64, mark) { return instant(target, datetime.Midnight(days)) })
	case to == schema.Date:
		return unary(func(micros int64) (int64, mark) { return source.Clock(micros).Days(), valid })
	}
	return unary(func(micros int64) (int64, mark) { return instant(target, source.Clock(micros)) })
}
