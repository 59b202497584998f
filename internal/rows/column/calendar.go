package column

import "bytes"

// This file reads the spellings of dates and times that can mean only one thing.

var (
	monthNames   = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	halfDayNames = []string{"am", "pm"}
	// mailZones are the hours by which the zones of RFC 822 lead UTC. Outside it, CST is ambiguous.
	mailZones = map[string]int{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
)

// reading holds the fields of a date and time, not yet checked.
type reading struct {
	year, month, day, hour, minute, second, nanos, offset int
	// halfDay is 1 for AM and 2 for PM, and weekday is 1 for Monday. Zero means that none was given.
	halfDay, weekday int
	zoned, hasTime   bool
	// cut is as in a moment.
	cut bool
}

func (f *reading) moment() (moment, bool) {
	days, ok := civilDays(f.year, f.month, f.day)
	hour := f.hour
	if f.halfDay != 0 {
		ok = ok && (hour <= 12 || f.halfDay == 2 && hour <= 23)
		hour = hour%12 + 12*(f.halfDay-1)
	}
	const thursday = 4 // The first of January 1970.
	ok = ok && (f.weekday == 0 || (days+thursday-int64(f.weekday))%7 == 0)
	return moment{
		seconds: days*secondsADay + int64(hour*3600+f.minute*60+f.second),
		nanos:   f.nanos, offset: f.offset, zoned: f.zoned, hasTime: f.hasTime, cut: f.cut,
	}, ok && hour <= 23 && f.minute <= 59 && f.second <= 59
}

// cursor reads a text from the left. Once a required part is missing, it stays bad.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) done() bool { return !c.bad && len(c.rest) == 0 }

func (c *cursor) require(ok bool) { c.bad = c.bad || !ok }

func (c *cursor) atDigit() bool { return len(c.rest) > 0 && c.rest[0]-'0' <= 9 }

func (c *cursor) take(mark byte) bool {
	if len(c.rest) == 0 || c.rest[0] != mark {
		return false
	}
	c.skip(1)
	return true
}

func (c *cursor) skip(n int) { c.rest = c.rest[n:] }

func (c *cursor) spaces() (found bool) {
	for c.take(' ') {
		found = true
	}
	return found
}

func (c *cursor) number(least, most int) (n int) {
	count := 0
	for ; count < most && c.atDigit(); count++ {
		n = n*10 + int(c.rest[0]-'0')
		c.skip(1)
	}
	c.require(count >= least)
	return n
}

// takeNanos reads up to nine digits of a second's fraction.
func (c *cursor) takeNanos() int {
	before := len(c.rest)
	n := c.number(1, 9)
	return n * int(powersOfTen[9-(before-len(c.rest))])
}

func (c *cursor) peekWord() []byte {
	i := 0
	for i < len(c.rest) && (c.rest[i]|0x20)-'a' < 26 {
		i++
	}
	return c.rest[:i]
}

// name takes one of the names, whole or cut to at least three letters, and returns its position from 1, or 0.
func (c *cursor) name(names []string) int {
	word := c.peekWord()
	for i, name := range names {
		if len(word) >= min(3, len(name)) && len(word) <= len(name) && equalFold(word, name[:len(word)]) {
			c.skip(len(word))
			return i + 1
		}
	}
	return 0
}

// takeOffset takes Z, UTC, GMT or an offset in hours and minutes.
func (c *cursor) takeOffset() (seconds int, found bool) {
	switch word := c.peekWord(); {
	case equalFold(word, "z"):
		c.skip(1)
		return 0, true
	case equalFold(word, "utc"), equalFold(word, "gmt"), equalFold(word, "ut"):
		c.skip(len(word))
		seconds, _ = c.signedOffset()
		return seconds, true
	}
	return c.signedOffset()
}

func (c *cursor) signedOffset() (seconds int, found bool) {
	sign := 1
	if c.take('-') {
		sign = -1
	} else if !c.take('+') {
		return 0, false
	}
	before := len(c.rest)
	hours, minutes := c.number(1, 2), 0
	if c.take(':') || c.atDigit() && before-len(c.rest) == 2 {
		minutes = c.number(2, 2)
	}
	c.require(hours <= 18 && minutes <= 59)
	return sign * (hours*3600 + minutes*60), true
}

// mailZone takes an American zone's abbreviation.
func (c *cursor) mailZone() (seconds int, found bool) {
	word := c.peekWord()
	hours, found := mailZones[string(word)]
	if found {
		c.skip(len(word))
	}
	return hours * 3600, found
}

// parseMoment reads a date with an optional time and zone. Only a typed source may have a year outside 1 to 9999.
func parseMoment(text []byte, typed bool) (moment, bool) {
	c := cursor{rest: text}
	var f reading
	if f.weekday = c.name(weekdayNames); f.weekday != 0 {
		c.take(',')
		c.require(c.spaces())
	}
	switch digits, _ := leadingDigits(c.rest); {
	case typed:
		negative := !c.take('+') && c.take('-')
		if f.year = c.number(4, 7); negative {
			f.year = -f.year
		}
		c.monthAndDay(&f)
	case len(digits) == 4:
		f.year = c.number(4, 4)
		c.monthAndDay(&f)
	case len(digits) == 8:
		c.compactDateAndTime(&f)
	default:
		c.namedMonthDate(&f)
	}
	if !f.hasTime && !c.done() {
		if !c.take('T') && !c.take('t') {
			c.take(',')
			c.require(c.spaces())
		}
		c.clock(&f)
	}
	c.spaces()
	if f.offset, f.zoned = c.takeOffset(); !f.zoned && f.weekday != 0 {
		f.offset, f.zoned = c.mailZone()
	}
	m, ok := f.moment()
	return m, ok && c.done() && (typed || f.year > 0)
}

func (c *cursor) monthAndDay(f *reading) {
	separator := byte('-')
	if !c.take(separator) {
		separator = '/'
		c.require(c.take(separator))
	}
	f.month = c.number(1, 2)
	c.require(c.take(separator))
	f.day = c.number(1, 2)
}

// compactDateAndTime reads 20260304T050607. Without its time it would be only a number.
func (c *cursor) compactDateAndTime(f *reading) {
	f.year, f.month, f.day = c.number(4, 4), c.number(2, 2), c.number(2, 2)
	c.require(c.take('T'))
	f.hour, f.minute, f.second, f.hasTime = c.number(2, 2), c.number(2, 2), c.number(2, 2), true
	c.fraction(f)
}

// namedMonthDate reads 4 Mar 2026, 04-Mar-2026 and March 4, 2026.
func (c *cursor) namedMonthDate(f *reading) {
	if c.atDigit() {
		f.day = c.number(1, 2)
		c.require(c.take('-') || c.spaces())
		f.month = c.name(monthNames)
	} else {
		f.month = c.name(monthNames)
		c.take('.')
		c.require(c.spaces())
		f.day = c.number(1, 2)
	}
	if !c.take('-') {
		comma := c.take(',')
		c.require(c.spaces() || comma)
	}
	f.year = c.number(4, 4)
}

func (c *cursor) clock(f *reading) {
	f.hour, f.hasTime = c.number(1, 2), true
	c.require(c.take(':'))
	f.minute = c.number(2, 2)
	if c.take(':') {
		f.second = c.number(2, 2)
		c.fraction(f)
	}
	c.spaces()
	f.halfDay = c.name(halfDayNames)
}

func (c *cursor) fraction(f *reading) {
	if c.take('.') || c.take(',') {
		f.nanos = c.takeNanos()
		surplus, _ := leadingDigits(c.rest)
		c.skip(len(surplus))
		f.cut = len(bytes.TrimLeft(surplus, "0")) > 0
	}
}
