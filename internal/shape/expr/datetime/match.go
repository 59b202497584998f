package datetime

import "strings"

// This file reads a text by a pattern, as strictly as Java does for Spark.

// fieldLetters has the letter of each field that a text can give. Every letter for an offset is X.
const fieldLetters = "yMdDHkhKamsSX"

const (
	yearField = iota
	monthField
	dayField
	dayOfYearField
	hourField
	clockHourField
	halfDayClockHourField
	halfDayHourField
	halfDayField
	minuteField
	secondField
	microsField
	offsetField
)

// match is the state of reading a text.
type match struct {
	reader
	values [len(fieldLetters)]int64
	given  [len(fieldLetters)]bool
}

// set records a field, which must agree with any value that it has.
func (m *match) set(field int, value int64) {
	m.require(!m.given[field] || m.values[field] == value)
	m.values[field], m.given[field] = value, true
}

func (m *match) or(field int, absent int64) int64 {
	if m.given[field] {
		return m.values[field]
	}
	return absent
}

// Parse reads a text. The zone is the text's own, or else the given one. What the pattern lacks is as at the start of 1970.
func (p *Pattern) Parse(text string, session Zone) (Clock, Zone, bool) {
	m := match{reader: reader{rest: text}}
	if m.follow(p.steps); m.given[offsetField] {
		session = Zone{fixed: m.values[offsetField]}
	}
	clock := Clock{Seconds: m.days()*SecondsADay + m.secondOfDay(), Micros: m.values[microsField]}
	return clock, session, m.done()
}

func (m *match) days() int64 {
	year := m.or(yearField, 1970)
	if m.given[dayOfYearField] {
		first, ok := DaysOf(year, 1, 1)
		y, month, day := Civil(first + m.values[dayOfYearField] - 1)
		m.require(ok && y == year)
		m.set(monthField, month)
		m.set(dayField, day)
	}
	days, ok := DaysOf(year, m.or(monthField, 1), m.or(dayField, 1))
	m.require(ok)
	return days
}

func (m *match) secondOfDay() int64 {
	if hour := m.values[clockHourField]; m.given[clockHourField] {
		m.require(1 <= hour && hour <= 24)
		m.set(hourField, hour%24)
	}
	if hour := m.values[halfDayClockHourField]; m.given[halfDayClockHourField] {
		m.require(1 <= hour && hour <= 12)
		m.set(halfDayHourField, hour%12)
	}
	m.require(uint64(m.values[halfDayHourField]) < 12 || m.given[hourField] && !m.given[halfDayField])
	inHalfDay := m.values[halfDayField]*12 + m.values[halfDayHourField]
	if m.given[halfDayField] && m.given[halfDayHourField] {
		m.set(hourField, inHalfDay)
	}
	hour, minute, second := m.or(hourField, inHalfDay), m.values[minuteField], m.values[secondField]
	// Java compares the other fields with the hour only if it can make a whole time, which has no gap above its smallest field.
	if given := &m.given; (given[minuteField] || !given[secondField]) && (given[secondField] || !given[microsField]) {
		m.require(m.or(halfDayField, hour/12) == hour/12 && m.or(halfDayHourField, hour%12) == hour%12)
	}
	m.require(uint64(hour) < 24 && uint64(minute) < 60 && uint64(second) < 60)
	return hour*3600 + minute*60 + second
}

func (m *match) follow(steps []step) {
	for i := 0; i < len(steps) && !m.bad; i++ {
		switch s := &steps[i]; {
		case s.letter == 0:
			m.require(m.word(s.literal))
		case s.letter == '[':
			before := *m
			if m.follow(s.optional); m.bad {
				*m = before
			}
		case s.letter == 'S':
			digits := min(m.countDigits(), s.most)
			m.require(digits > 0)
			m.set(microsField, m.micros(digits))
		case s.most > 0:
			m.set(strings.IndexByte(fieldLetters, s.letter), m.numberOf(s))
		case s.letter == 'M':
			m.set(monthField, m.oneOf(s, monthNames)+1)
		case s.letter == 'a':
			m.set(halfDayField, m.oneOf(s, halfDayNames))
		default:
			m.set(offsetField, m.offset(s))
		}
	}
}

// word takes a text, whatever its case.
func (m *match) word(text string) bool {
	if len(m.rest) < len(text) || m.rest[:len(text)] != text && (text[0] >= 0x80 || !strings.EqualFold(m.rest[:len(text)], text)) {
		return false
	}
	m.rest = m.rest[len(text):]
	return true
}

func (m *match) oneOf(s *step, names []string) int64 {
	for i, name := range names {
		if m.word(s.name(name)) {
			return int64(i)
		}
	}
	m.bad = true
	return 0
}

// numberOf reads a number. One of no fixed width may be negative, and a year that is wider than yyyy needs a plus.
func (m *match) numberOf(s *step) int64 {
	wideYear := s.letter == 'y' && s.count >= 4
	plus := wideYear && m.take('+')
	minus := !plus && s.most > 3 && m.take('-')
	digits := max(s.least, min(m.countDigits()-s.reserved, s.most))
	var n int64
	for range digits {
		n = min(n*10+m.number(1, 1), yearLimit)
	}
	switch {
	case minus:
		m.require(n != 0)
		return -n
	case wideYear:
		m.require(plus == (digits > s.count))
	case s.letter == 'y' && s.count == 2:
		return 2000 + n
	}
	return n
}

func (m *match) offset(s *step) int64 {
	count, zulu := s.offsetStyle()
	if zulu && m.word("Z") {
		return 0
	}
	// Java takes the spelling of UTC as soon as it sees it, even where minutes or seconds follow.
	if !zulu && m.word([...]string{"", "+00", "+0000", "+00:00", "+0000", "+00:00"}[count]) {
		return 0
	}
	m.require(m.rest != "" && (m.rest[0] == '+' || m.rest[0] == '-'))
	sign, offset := m.sign(), m.number(2, 2)*3600
	for _, unit := range [...]int64{60, 1} {
		part := m.reader
		part.require(count != 3 && count != 5 || part.take(':'))
		n := part.number(2, 2)
		if part.bad || n > 59 || unit == 1 && count < 4 {
			m.require(unit == 1 || count == 1)
			break
		}
		m.reader, offset = part, offset+n*unit
	}
	m.require(offset <= maxOffset)
	return sign * offset
}
