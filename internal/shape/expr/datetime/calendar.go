// Package datetime reads, writes and converts dates and times exactly as Spark SQL's functions do.
//
// A date is a count of days from 1970. A timestamp is a count of microseconds: an instant, or what a wall clock reads.
// Package column reads the dates in files by other rules, which are meant to be forgiving.
package datetime

import (
	"math"
	"time"
)

// Lengths of time.
const (
	Second      = 1_000_000
	SecondsADay = 24 * 60 * 60
)

// FloorDiv divides by a positive number, rounding down.
func FloorDiv(n, by int64) int64 {
	if n < 0 {
		return (n+1)/by - 1
	}
	return n / by
}

// FloorMod is what FloorDiv leaves over.
func FloorMod(n, by int64) int64 { return n - FloorDiv(n, by)*by }

// Clock is what a wall clock reads: whole seconds from 1970, and the microseconds after them. It can't overflow.
type Clock struct{ Seconds, Micros int64 }

// ClockOf splits a count of microseconds.
func ClockOf(micros int64) Clock { return Clock{FloorDiv(micros, Second), FloorMod(micros, Second)} }

// Midnight is the start of a day.
func Midnight(days int64) Clock { return Clock{Seconds: days * SecondsADay} }

// Days is the clock's date.
func (c Clock) Days() int64 { return FloorDiv(c.Seconds, SecondsADay) }

// SecondOfDay counts from the clock's last midnight.
func (c Clock) SecondOfDay() int64 { return FloorMod(c.Seconds, SecondsADay) }

// Timestamp is the clock in microseconds, if they fit.
func (c Clock) Timestamp() (int64, bool) {
	micros := c.Seconds*Second + c.Micros
	const safe = math.MaxInt64/Second - 1
	return micros, -safe < c.Seconds && c.Seconds < safe || ClockOf(micros) == c
}

// Civil is the year, month and day of a date.
func Civil(days int64) (year, month, day int64) {
	y, m, d := time.Unix(days*SecondsADay, 0).UTC().Date()
	return int64(y), int64(m), int64(d)
}

var monthLengths = [...]int64{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

// yearLimit is the first year that Java does not have.
const yearLimit = 1_000_000_000

// DaysOf is the date of a year, month and day, if there is one.
func DaysOf(year, month, day int64) (int64, bool) {
	if month < 1 || month > 12 || day < 1 || day > monthLengths[month] && (day != 29 || year%4 != 0 || year%100 == 0 && year%400 != 0) {
		return 0, false
	}
	// Years start in March, so that a leap day comes last, and are shifted by whole cycles to be positive.
	const cycles, daysACycle, daysTo1970 = yearLimit / 400, 146_097, 719_468
	y, m := uint64(year+400*cycles), uint64(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	return int64(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5) + day - 1 - cycles*daysACycle - daysTo1970, -yearLimit < year && year < yearLimit
}

// Weekday is 0 for Monday.
func Weekday(days int64) int64 { return FloorMod(days+3, 7) }

// DayOfYear is 1 for the first of January.
func DayOfYear(days int64) int64 { return int64(time.Unix(days*SecondsADay, 0).UTC().YearDay()) }

// AppendDate spells a date as a cast to STRING does.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Civil(days)
	dst = appendYear(dst, year, 4)
	dst = appendPadded(append(dst, '-'), month, 2)
	return appendPadded(append(dst, '-'), day, 2)
}

// Append spells a clock as a cast to STRING does.
func (c Clock) Append(dst []byte) []byte {
	second := c.SecondOfDay()
	dst = appendPadded(append(AppendDate(dst, c.Days()), ' '), second/3600, 2)
	dst = appendPadded(append(dst, ':'), second/60%60, 2)
	dst = appendPadded(append(dst, ':'), second%60, 2)
	if c.Micros != 0 {
		for dst = appendPadded(append(dst, '.'), c.Micros, 6); dst[len(dst)-1] == '0'; {
			dst = dst[:len(dst)-1]
		}
	}
	return dst
}

// appendYear marks with a plus a year that outgrows a width of four or more, as Java does.
func appendYear(dst []byte, year int64, width int) []byte {
	if year < 0 {
		return appendPadded(append(dst, '-'), -year, width)
	}
	if width >= 4 && float64(year) >= math.Pow10(width) {
		dst = append(dst, '+')
	}
	return appendPadded(dst, year, width)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	var digits [20]byte
	start := len(digits)
	for ; n > 0 || len(digits)-start < width; n /= 10 {
		start--
		digits[start] = '0' + byte(n%10)
	}
	return append(dst, digits[start:]...)
}
