package expr

import (
	"math"
	"strconv"

	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// This file has the casts from and to numbers.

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
