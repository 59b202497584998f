package expr

import (
	"math"
	"math/bits"
	"slices"

	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// arithmetic is an operator's rule for each kind of number.
type arithmetic struct {
	ints     func(a, b int64) (int64, bool)
	floats   func(a, b float64) float64
	decimals func(o decimal.Operation, a, b decimal.Int) (decimal.Int, bool)
	// digits are those that an exact result of decimals has before and after its point.
	digits func(a, b schema.Type) (whole, scale int)
	// byZero is the error of an operator that divides.
	byZero mark
}

func wholeDigits(t schema.Type) int { return t.Precision - t.Scale }

func sumDigits(a, b schema.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

func multiplyExactly(a, b int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(a), uint64(b))
	return int64(lo), int64(hi)-(a>>63&b)-(b>>63&a) == int64(lo)>>63
}

// leastScale is how many places Spark keeps when it must cut a decimal down to 38 digits.
const leastScale = 6

var (
	addition = arithmetic{
		ints:     func(a, b int64) (int64, bool) { return a + b, a+b > a == (b > 0) },
		floats:   func(a, b float64) float64 { return a + b },
		decimals: decimal.Operation.Add, digits: sumDigits,
	}
	subtraction = arithmetic{
		ints:     func(a, b int64) (int64, bool) { return a - b, a-b < a == (b > 0) },
		floats:   func(a, b float64) float64 { return a - b },
		decimals: decimal.Operation.Subtract, digits: sumDigits,
	}
	multiplication = arithmetic{
		ints:     multiplyExactly,
		floats:   func(a, b float64) float64 { return a * b },
		decimals: decimal.Operation.Multiply,
		digits:   func(a, b schema.Type) (int, int) { return wholeDigits(a) + wholeDigits(b) + 1, a.Scale + b.Scale },
	}
	division = arithmetic{
		floats:   func(a, b float64) float64 { return a / b },
		decimals: func(o decimal.Operation, a, b decimal.Int) (decimal.Int, bool) { return o.Divide(a, b, decimal.HalfUp) },
		digits: func(a, b schema.Type) (int, int) {
			return wholeDigits(a) + b.Scale, max(leastScale, a.Scale+b.Precision+1)
		},
		byZero: divideByZero,
	}
	remainder = arithmetic{
		ints:     func(a, b int64) (int64, bool) { return a % b, true },
		floats:   math.Mod,
		decimals: decimal.Operation.Remainder,
		digits:   func(a, b schema.Type) (int, int) { return min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale) },
		byZero:   remainderByZero,
	}
)

// decimalOperands turns an integer beside a decimal into a decimal: a literal into the narrowest that holds it.
func (c *checker) decimalOperands(args []*node) []*node {
	args = slices.Clone(args)
	for i, n := range args {
		if n.typ.Integral() && args[1-i].typ.Kind == schema.Decimal {
			t := asDecimal(n.typ)
			if n.literal && n.typ.Kind != schema.Byte {
				t.Precision = len(decimal.Of(n.value.ints[0]).Abs().Append(nil, 0))
			}
			args[i] = c.cast(n, t)
		}
	}
	return args
}

// numbers gives an operator's operands one numeric type, except that two decimals keep their own.
func (c *checker) numbers(args []*node) []*node {
	if args = c.decimalOperands(args); args[0].typ.Kind == schema.Decimal && args[1].typ.Kind == schema.Decimal {
		return args
	}
	switch unified := c.unify(args...); {
	case unified[0].typ.Kind == schema.Void:
		return c.each(unified, doubleType, doubleType)
	case isNumeric(unified[0].typ):
		return unified
	}
	c.fail("%s needs numbers, not %s and %s; use CAST", c.at.Text, args[0].typ, args[1].typ)
	return nil
}

func (op arithmetic) build(c *checker, args []*node) *node {
	if op.ints == nil && args[0].typ.Kind == schema.Void && isNumeric(args[1].typ) {
		args[0] = c.cast(args[0], doubleType)
	}
	args = c.numbers(args)
	t := args[0].typ
	switch {
	case t.Kind == schema.Decimal:
		whole, scale := op.digits(t, args[1].typ)
		scale = min(scale, max(schema.MaxPrecision-whole, leastScale))
		o := decimal.Operation{Left: t.Scale, Right: args[1].typ.Scale, Precision: min(whole+scale, schema.MaxPrecision), Scale: scale}
		return calculate(c, schema.DecimalOf(o.Precision, scale), args, op.byZero, func(a, b decimal.Int) (decimal.Int, mark) {
			return inRange(op.decimals(o, a, b))
		})
	case t.Integral() && op.ints != nil:
		bounds, failure := boundsOf(t), overflow
		if t.Kind < schema.Integer {
			failure = smallOverflow
		}
		return calculate(c, t, args, op.byZero, func(a, b int64) (int64, mark) {
			n, ok := op.ints(a, b)
			return n, failure.unless(ok && bounds.hold(n))
		})
	case op.ints == nil:
		t, args = doubleType, c.each(args, doubleType, doubleType)
	}
	size := floatSize(t)
	return calculate(c, t, args, op.byZero, func(a, b float64) (float64, mark) { return narrow(op.floats(a, b), size), valid })
}

// calculate applies an operator. Spark evaluates a divisor first, so a null one hides an error in the dividend.
func calculate[T, R scalar](c *checker, t schema.Type, args []*node, byZero mark, fn func(a, b T) (R, mark)) *node {
	if byZero == valid {
		return c.apply(t, binaryOf(fn), args...)
	}
	return c.apply(t, binaryOf(func(divisor, dividend T) (result R, _ mark) {
		var zero T
		if divisor == zero {
			return result, byZero
		}
		return fn(dividend, divisor)
	}), args[1], args[0])
}

// add is +, which also adds days to a date.
func add(c *checker, args []*node) *node {
	switch a, b := args[0], args[1]; {
	case a.typ.Kind == schema.Date && b.typ.Integral():
		return addDays(1)(c, args)
	case b.typ.Kind == schema.Date && a.typ.Integral():
		return addDays(1)(c, []*node{b, a})
	}
	return addition.build(c, args)
}

func subtract(c *checker, args []*node) *node {
	if args[0].typ.Kind == schema.Date && args[1].typ.Integral() {
		return addDays(-1)(c, args)
	}
	return subtraction.build(c, args)
}

// integralDivide is DIV.
func integralDivide(c *checker, args []*node) *node {
	if args[0].typ.Kind == schema.Void && args[1].typ.Kind == schema.Void {
		return nullOf(longType)
	}
	if args = c.numbers(args); formOf(args[0].typ) == floats {
		c.fail("DIV needs integers or decimals; use CAST")
	}
	if args[0].typ.Integral() {
		return calculate(c, longType, args, divideByZero, func(a, b int64) (int64, mark) {
			return a / b, overflow.unless(a != math.MinInt64 || b != -1)
		})
	}
	o := decimal.Operation{Left: args[0].typ.Scale, Right: args[1].typ.Scale, Precision: decimal.MaxDigits}
	return calculate(c, longType, args, divideByZero, func(a, b decimal.Int) (int64, mark) {
		n, fits := o.Divide(a, b, decimal.Down)
		return int64(n.Lo), outOfRange.unless(fits) // Spark keeps the low 64 bits.
	})
}

// changeSign makes unary minus, or abs, which changes only the sign of a negative number.
func changeSign(always bool) builder {
	return func(c *checker, args []*node) *node {
		n := c.numeric(args[0])
		switch bounds := boundsOf(n.typ); formOf(n.typ) {
		case ints:
			return c.apply(n.typ, unary(func(a int64) (int64, mark) {
				if always || a < 0 {
					return -a, overflow.unless(a != ^int64(bounds))
				}
				return a, valid
			}), n)
		case floats:
			return c.apply(n.typ, unary(func(a float64) (float64, mark) {
				if always {
					return -a, valid
				}
				return math.Abs(a), valid
			}), n)
		}
		return c.apply(n.typ, unary(func(a decimal.Int) (decimal.Int, mark) {
			if always {
				return a.Neg(), valid
			}
			return a.Abs(), valid
		}), n)
	}
}

func unaryPlus(c *checker, args []*node) *node {
	n := c.numeric(args[0])
	return c.cast(n, n.typ)
}

// toWhole makes floor and ceil.
func toWhole(rounding decimal.Rounding, ofFloat func(float64) float64) builder {
	return func(c *checker, args []*node) *node {
		n := args[0]
		switch t := n.typ; {
		case t.Integral(), t.Kind == schema.Decimal && t.Scale == 0:
			if t.Integral() {
				t = longType
			}
			return c.cast(n, t)
		case t.Kind == schema.Decimal:
			precision := wholeDigits(t) + 1
			return c.apply(schema.DecimalOf(precision, 0), unary(func(a decimal.Int) (decimal.Int, mark) {
				return inRange(a.Rescale(-t.Scale, rounding, precision))
			}), n)
		}
		return c.apply(longType, unary(func(a float64) (int64, mark) { return saturate(ofFloat(a)), valid }), c.as(n, doubleType))
	}
}

func round(c *checker, args []*node) *node {
	args = withDefaults(args, 2, intConstant(0))
	n, digits := c.numeric(args[0]), c.as(args[1], intType)
	if digits.value == nil {
		c.fail("the number of places must be a constant")
	}
	t, places := n.typ, int(digits.value.ints[0])
	if t.Kind == schema.Decimal {
		scale := max(min(t.Scale, places), 0)
		t = schema.DecimalOf(min(max(wholeDigits(t)+1+scale, 1-places), schema.MaxPrecision), scale)
	}
	switch {
	case digits.isNull():
		return nullOf(t)
	case formOf(t) == floats:
		size := floatSize(t)
		return c.apply(t, unary(func(a float64) (float64, mark) { return roundFloat(a, places, size), valid }), n)
	case t.Integral():
		bounds := boundsOf(t)
		return c.apply(t, unary(func(a int64) (int64, mark) {
			rounded, _ := roundDecimal(decimal.Of(a), 0, places, decimal.MaxDigits)
			whole, small := rounded.Int64()
			return whole, overflow.unless(small && bounds.hold(whole))
		}), n)
	}
	return c.apply(t, unary(func(a decimal.Int) (decimal.Int, mark) {
		return inRange(roundDecimal(a, n.typ.Scale, places, t.Precision))
	}), n)
}

// roundDecimal gives a result with at most so many places, and with none if that number is negative.
func roundDecimal(a decimal.Int, scale, places, precision int) (decimal.Int, bool) {
	a, _ = a.Rescale(min(places-scale, 0), decimal.HalfUp, decimal.MaxDigits)
	return a.Rescale(max(-places, 0), decimal.HalfUp, precision)
}

// roundFloat rounds the double's shortest spelling half up, so that 1.005 becomes 1.01 although the double is a little less.
func roundFloat(f float64, places, size int) float64 {
	if !isFinite(f) {
		return f
	}
	if 0 <= places && places <= 15 && size == 64 {
		// Away from a half, the error of one multiplication can't change which way the number goes.
		unit := math.Pow10(places)
		if scaled := f * unit; math.Abs(scaled) < 1e11 && math.Abs(math.Abs(scaled-math.Trunc(scaled))-0.5) > 1e-3 {
			return math.Round(scaled)/unit + 0
		}
	}
	return decimal.RoundFloat(f, places, size)
}
