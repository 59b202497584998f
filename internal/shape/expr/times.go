package expr

import (
	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

func castTo(t schema.Type) builder {
	return func(c *checker, args []*node) *node { return c.cast(args[0], t) }
}

func toDate(c *checker, args []*node) *node {
	if args[0] = c.as(args[0], stringType, dateType, timestampType, ntzType); len(args) == 2 {
		return c.cast(toTimestamp(false)(c, args), dateType)
	}
	return c.cast(args[0], dateType)
}

// toTimestamp makes to_timestamp, and try_to_timestamp, for which a text that can't be read is null.
func toTimestamp(try bool) builder {
	return func(c *checker, args []*node) *node {
		value := args[0]
		if !isNumeric(value.typ) {
			value = c.as(value, stringType, dateType, timestampType, ntzType)
		}
		switch text := value.typ.Kind == schema.String; {
		case len(args) == 1 && try && formOf(value.typ) == floats:
			return timestampSeconds(c, args)
		case len(args) == 1:
			return c.convert(value, timestampType, caster{zone: c.zone, try: try && text})
		case isNumeric(value.typ):
			c.fail("a pattern is for reading text; use CAST(… AS STRING) on the number")
		case !text: // Spark ignores the pattern, and takes a TIMESTAMP_NTZ to be in UTC.
			if c.as(args[1], stringType); value.typ.Kind == schema.TimestampNTZ {
				return c.apply(timestampType, copyRows, value)
			}
			return c.cast(value, timestampType)
		}
		pattern, present := c.timePattern(args[1], datetime.ForParsing)
		if !present {
			return c.nullAfter(timestampType, value)
		}
		zone, failure := c.zone, badTimestamp
		if try {
			failure = null
		}
		return c.apply(timestampType, unary(func(s string) (int64, mark) {
			clock, zone, ok := pattern.Parse(s, zone)
			if !ok {
				return 0, failure
			}
			return instant(zone, clock)
		}), value)
	}
}

// nullAfter is a function with a constant argument that is NULL. The arguments before that one are still evaluated.
func (c *checker) nullAfter(t schema.Type, args ...*node) *node {
	return c.apply(t, func(_ *frame, out *vector, args []*vector) { inherit(out, args...) }, append(args, nullOf(t))...)
}

func (c *checker) timePattern(n *node, use datetime.Use) (_ *datetime.Pattern, present bool) {
	text, present := c.constantText(n, "a pattern")
	pattern, err := datetime.Compile(text, use)
	if err != nil {
		c.fail("in the pattern %.100q, %v", text, err)
	}
	return pattern, present
}

func dateFormat(c *checker, args []*node) *node {
	value, zone := c.as(args[0], timestampType), c.zone
	pattern, present := c.timePattern(args[1], datetime.ForFormatting)
	if !present {
		return c.nullAfter(stringType, value)
	}
	return c.apply(stringType, writing(func(_ *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		return pattern.Append(dst, args[0].int(row), zone), valid
	}), value)
}

// addDays makes date_add, with the sign 1, and date_sub, with -1. As in Spark, a sum past the range of 32 bits wraps around.
func addDays(sign int64) builder {
	return func(c *checker, args []*node) *node {
		if t := args[1].typ; isNumeric(t) && (!t.Integral() || t.Kind == schema.Long) {
			c.fail("a number of days must be an INT, not %s; use CAST", t)
		}
		return c.apply(dateType, binaryOf(func(date, days int64) (int64, mark) { return int64(int32(date + sign*days)), valid }),
			c.each(args, dateType, intType)...)
	}
}

func dateDiff(c *checker, args []*node) *node {
	return c.apply(intType, binaryOf(func(end, start int64) (int64, mark) { return int64(int32(end - start)), valid }), c.each(args, dateType, dateType)...)
}

func datePart(pick func(year, month, day int64) int64) builder {
	return func(c *checker, args []*node) *node {
		return c.apply(intType, unary(func(days int64) (int64, mark) { return pick(datetime.Civil(days)), valid }), c.as(args[0], dateType))
	}
}

// timePart counts units of some seconds, which start again at a limit.
func timePart(unit, limit int64) builder {
	return func(c *checker, args []*node) *node {
		value := c.as(args[0], timestampType, ntzType)
		zone := zoneFor(value.typ.Kind, c.zone)
		return c.apply(intType, unary(func(micros int64) (int64, mark) { return zone.Clock(micros).SecondOfDay() / unit % limit, valid }), value)
	}
}

// startOfPeriod is the first day of a date's week, month, quarter or year. It is null for any other unit.
func startOfPeriod(days int64, unit string) (int64, mark) {
	year, month, _ := datetime.Civil(days)
	switch {
	case isOneOf(unit, "month", "mon", "mm"):
	case isOneOf(unit, "year", "yyyy", "yy"):
		month = 1
	case isOneOf(unit, "quarter"):
		month -= (month - 1) % 3
	case isOneOf(unit, "week"):
		return int64(int32(days - datetime.Weekday(days))), valid
	default:
		return 0, null
	}
	days, _ = datetime.DaysOf(year, month, 1)
	// Before the first date that 32 bits hold, Spark wraps around, except for a quarter.
	return int64(int32(days)), timeOverflow.unless(days == int64(int32(days)) || !isOneOf(unit, "quarter"))
}

func trunc(c *checker, args []*node) *node {
	args = c.each(args, dateType, stringType)
	if unit := args[1].value; unit != nil && !isPeriod(unit.texts[0]) {
		return nullOf(dateType)
	}
	return c.apply(dateType, binaryOf(startOfPeriod), args...)
}

func isPeriod(unit string) bool {
	_, m := startOfPeriod(0, unit)
	return m == valid
}

// unitLength is the microseconds in a unit of up to a day, and zero for any other.
func unitLength(unit string) int64 {
	switch {
	case isOneOf(unit, "day", "dd"):
		return datetime.SecondsADay * datetime.Second
	case isOneOf(unit, "hour"):
		return 3600 * datetime.Second
	case isOneOf(unit, "minute"):
		return 60 * datetime.Second
	case isOneOf(unit, "second"):
		return datetime.Second
	case isOneOf(unit, "millisecond"):
		return 1000
	}
	return boolean(isOneOf(unit, "microsecond"))
}

func dateTrunc(c *checker, args []*node) *node {
	args, zone := c.each(args, stringType, timestampType), c.zone
	if args[0].value == nil {
		return c.apply(timestampType, binaryOf(func(unit string, micros int64) (int64, mark) {
			return startOfUnit(micros, unit, unitLength(unit), zone)
		}), args...)
	}
	unit := args[0].value.texts[0]
	length := unitLength(unit)
	if length == 0 && !isPeriod(unit) {
		return nullOf(timestampType)
	}
	return c.apply(timestampType, unary(func(micros int64) (int64, mark) { return startOfUnit(micros, unit, length, zone) }), args[1])
}

func startOfUnit(micros int64, unit string, length int64, zone datetime.Zone) (int64, mark) {
	switch clock := zone.Clock(micros); {
	case length == 0:
		days, m := startOfPeriod(clock.Days(), unit)
		if m != valid {
			return 0, m
		}
		return instant(zone, datetime.Midnight(days))
	case length <= datetime.Second:
		return micros - clock.Micros%length, valid
	default:
		start, ok := zone.InstantNear(datetime.Clock{Seconds: clock.Seconds - clock.SecondOfDay()%(length/datetime.Second)}, micros)
		return start, timeOverflow.unless(ok)
	}
}

// fromEpoch makes a timestamp from a count of units, each of so many microseconds.
// Unlike Spark it takes text, since that is what a column of numbers is without type inference.
func fromEpoch(unit int64) builder {
	return func(c *checker, args []*node) *node {
		if args[0].typ.Kind == schema.String {
			args[0] = c.cast(args[0], longType)
		}
		return c.apply(timestampType, unary(func(n int64) (int64, mark) {
			micros, ok := multiplyExactly(n, unit)
			return micros, timeOverflow.unless(ok)
		}), c.integral(args[0]))
	}
}

func timestampSeconds(c *checker, args []*node) *node {
	if args[0].typ.Kind == schema.String {
		args[0] = c.cast(args[0], schema.DecimalOf(19, 6))
	}
	n := c.numeric(args[0])
	switch formOf(n.typ) {
	case floats:
		return c.apply(timestampType, unary(func(seconds float64) (int64, mark) {
			return saturate(seconds * datetime.Second), null.unless(isFinite(seconds))
		}), n)
	case decimals:
		places := 6 - n.typ.Scale
		return c.apply(timestampType, unary(func(seconds decimal.Int) (int64, mark) {
			floor, fits := seconds.Rescale(places, decimal.Floor, decimal.MaxDigits)
			ceiling, _ := seconds.Rescale(places, decimal.Ceiling, decimal.MaxDigits)
			micros, small := floor.Int64()
			return micros, timeOverflow.unless(fits && small && floor == ceiling)
		}), n)
	}
	return fromEpoch(datetime.Second)(c, args)
}

// shiftZone makes from_utc_timestamp and to_utc_timestamp.
func shiftZone(fromUTC bool) builder {
	shift := func(micros int64, zone datetime.Zone) (int64, mark) {
		if fromUTC {
			return instant(datetime.Zone{}, zone.Clock(micros))
		}
		return instant(zone, datetime.ClockOf(micros))
	}
	return func(c *checker, args []*node) *node {
		if args = c.each(args, timestampType, stringType); args[1].isNull() {
			return nullOf(timestampType)
		}
		if args[1].value != nil {
			zone, known := datetime.ParseZone(args[1].value.texts[0])
			if !known {
				c.fail("%.100q is not a time zone, such as 'Europe/Paris' or '+01:00'", args[1].value.texts[0])
			}
			return c.apply(timestampType, unary(func(micros int64) (int64, mark) { return shift(micros, zone) }), args[0])
		}
		return c.apply(timestampType, binaryOf(func(micros int64, name string) (int64, mark) {
			if zone, known := datetime.ParseZone(name); known {
				return shift(micros, zone)
			}
			return 0, badZone
		}), args...)
	}
}
