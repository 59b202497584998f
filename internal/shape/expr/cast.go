package expr

import (
	"math"
	"strconv"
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

// bounds is the largest value of an integer type.
type bounds int64

func boundsOf(t schema.Type) bounds {
	return map[schema.Kind]bounds{schema.Byte: math.MaxInt8, schema.Short: math.MaxInt16, schema.Integer: math.MaxInt32, schema.Long: math.MaxInt64}[t.Kind]
}

func (b bounds) hold(n int64) bool { return ^int64(b) <= n && n <= int64(b) }

// truncate is Spark's checked cast of a double. The largest BIGINT rounds up as a double, so 2^63 passes.
func (b bounds) truncate(f float64) (int64, mark) {
	return saturate(f), castOverflow.unless(math.Floor(f) <= float64(b) && math.Ceil(f) >= float64(^b))
}

// saturate converts as Java does: to the nearest end of the range, and NaN to zero.
func saturate(f float64) int64 {
	switch {
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	case math.IsNaN(f):
		return 0
	}
	return int64(f)
}

func floatSize(t schema.Type) int {
	if t.Kind == schema.Float {
		return 32
	}
	return 64
}

// narrow rounds to a float of 32 or 64 bits.
func narrow(f float64, size int) float64 {
	if size == 32 {
		return float64(float32(f))
	}
	return f
}

func fromTimestamp(to schema.Type) kernel {
	bounds, size := boundsOf(to), floatSize(to)
	switch formOf(to) {
	case ints:
		return unary(func(micros int64) (int64, mark) {
			seconds := datetime.FloorDiv(micros, datetime.Second)
			return seconds, castOverflow.unless(bounds.hold(seconds))
		})
	case floats:
		return unary(func(micros int64) (float64, mark) { return narrow(float64(micros)/datetime.Second, size), valid })
	}
	return unary(func(micros int64) (decimal.Int, mark) { return floatToDecimal(float64(micros)/datetime.Second, to) })
}

func fromInteger(to schema.Type) kernel {
	switch to.Kind {
	case schema.Boolean:
		return unary(func(n int64) (int64, mark) { return boolean(n != 0), valid })
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		bounds := boundsOf(to)
		return unary(func(n int64) (int64, mark) { return n, castOverflow.unless(bounds.hold(n)) })
	case schema.Float:
		return unary(func(n int64) (float64, mark) { return float64(float32(n)), valid })
	case schema.Double:
		return unary(func(n int64) (float64, mark) { return float64(n), valid })
	case schema.Decimal:
		return unary(func(n int64) (decimal.Int, mark) {
			return inRange(decimal.Of(n).Rescale(to.Scale, decimal.HalfUp, to.Precision))
		})
	case schema.Timestamp:
		return unary(func(seconds int64) (int64, mark) {
			if micros, ok := multiplyExactly(seconds, datetime.Second); ok {
				return micros, valid
			}
			return saturate(float64(seconds) * math.MaxInt64), valid
		})
	}
	return nil
}

func inRange(n decimal.Int, fits bool) (decimal.Int, mark) { return n, outOfRange.unless(fits) }

func isFinite(f float64) bool { return f-f == 0 }

func fromFloat(to schema.Type) kernel {
	switch to.Kind {
	case schema.Boolean:
		return unary(func(f float64) (int64, mark) { return boolean(f != 0), valid })
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return unary(boundsOf(to).truncate)
	case schema.Float, schema.Double:
		size := floatSize(to)
		return unary(func(f float64) (float64, mark) { return narrow(f, size), valid })
	case schema.Decimal:
		return unary(func(f float64) (decimal.Int, mark) { return floatToDecimal(f, to) })
	case schema.Timestamp:
		return unary(func(seconds float64) (int64, mark) {
			if !isFinite(seconds) {
				return 0, badCast
			}
			return bounds(math.MaxInt64).truncate(seconds * datetime.Second)
		})
	}
	return nil
}

// floatToDecimal goes by the double's shortest spelling, so that 0.1 is exactly that.
func floatToDecimal(f float64, to schema.Type) (decimal.Int, mark) {
	if !isFinite(f) {
		return decimal.Int{}, null
	}
	var buffer [32]byte
	n, outcome := decimal.Parse(view(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64)), to.Precision, to.Scale)
	return inRange(n, outcome == decimal.Parsed)
}

func fromDecimal(from, to schema.Type) kernel {
	scale := from.Scale
	switch to.Kind {
	case schema.Boolean:
		return unary(func(n decimal.Int) (int64, mark) { return boolean(n != decimal.Int{}), valid })
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		bounds := boundsOf(to)
		if to.Kind != schema.Long && from.Precision > 18 { // Spark goes through a double here, which may round up.
			return unary(func(n decimal.Int) (int64, mark) { return bounds.truncate(n.Float(scale, 64)) })
		}
		return unary(func(n decimal.Int) (int64, mark) {
			n, _ = n.Rescale(-scale, decimal.Down, decimal.MaxDigits)
			whole, small := n.Int64()
			return whole, castOverflow.unless(small && bounds.hold(whole))
		})
	case schema.Float, schema.Double:
		size := floatSize(to)
		return unary(func(n decimal.Int) (float64, mark) { return n.Float(scale, size), valid })
	case schema.Decimal:
		return unary(func(n decimal.Int) (decimal.Int, mark) {
			return inRange(n.Rescale(to.Scale-scale, decimal.HalfUp, to.Precision))
		})
	case schema.Timestamp:
		return unary(func(seconds decimal.Int) (int64, mark) { // Spark keeps the low 64 bits of what does not fit.
			n, _ := seconds.Rescale(min(6-scale, 0), decimal.Down, decimal.MaxDigits)
			return int64(n.Lo) * int64(math.Pow10(max(6-scale, 0))), valid
		})
	}
	return nil
}
