package datetime

import "strings"

// This file reads the spellings that a cast from STRING takes.

// reader takes a text from the left. Once a required part is missing, it stays bad.
type reader struct {
	rest string
	bad  bool
}

func (r *reader) done() bool { return !r.bad && r.rest == "" }

func (r *reader) require(ok bool) { r.bad = r.bad || !ok }

func (r *reader) take(c byte) bool {
	if r.rest == "" || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

// sign takes a plus or minus if there is one.
func (r *reader) sign() int64 {
	if !r.take('+') && r.take('-') {
		return -1
	}
	return 1
}

func (r *reader) countDigits() int {
	i := 0
	for i < len(r.rest) && r.rest[i]-'0' <= 9 {
		i++
	}
	return i
}

func (r *reader) number(least, most int) (n int64) {
	i := 0
	for ; i < most && i < len(r.rest) && r.rest[i]-'0' <= 9; i++ {
		n = n*10 + int64(r.rest[i]-'0')
	}
	r.rest = r.rest[i:]
	r.require(i >= least)
	return n
}

// micros takes some digits of a second's fraction, of which the first six count.
func (r *reader) micros(digits int) (n int64) {
	for i := range 6 {
		if n *= 10; i < digits {
			n += int64(r.rest[i] - '0')
		}
	}
	r.rest = r.rest[digits:]
	return n
}

// Trim removes the spaces and control characters that a cast from STRING ignores.
func Trim(s string) string {
	for s != "" && (s[0] <= ' ' || s[0] == 0x7f) {
		s = s[1:]
	}
	for s != "" && (s[len(s)-1] <= ' ' || s[len(s)-1] == 0x7f) {
		s = s[:len(s)-1]
	}
	return s
}

// pair reads two digits. It is negative if they are not.
func pair(tens, ones byte) int64 {
	if tens-'0' > 9 || ones-'0' > 9 {
		return -1_000_000
	}
	return int64(tens-'0')*10 + int64(ones-'0')
}

// date takes a year, and then a month and a day if they are there. Only a whole date may have more after it, from a space or T on.
func (r *reader) date(yearDigits int) int64 {
	year, month, day := int64(-1), int64(1), int64(1)
	if s := r.rest; len(s) >= 10 && s[4] == '-' && s[7] == '-' {
		if y, m, d := pair(s[0], s[1])*100+pair(s[2], s[3]), pair(s[5], s[6]), pair(s[8], s[9]); y|m|d >= 0 {
			year, month, day, r.rest = y, m, d, s[10:]
		}
	}
	if year < 0 {
		if year = r.sign() * r.number(4, yearDigits); r.rest != "" {
			r.require(r.take('-'))
			if month = r.number(1, 2); r.rest != "" {
				r.require(r.take('-'))
				day = r.number(1, 2)
			}
		}
	}
	days, ok := DaysOf(year, month, day)
	r.require(ok && (r.rest == "" || r.rest[0] == ' ' || r.rest[0] == 'T'))
	return days
}

// ParseDate reads a date, and ignores any time and zone after it.
func ParseDate(s string) (days int64, ok bool) {
	r := reader{rest: Trim(s)}
	days = r.date(7)
	return days, !r.bad && days == int64(int32(days))
}

// ParseClock reads a date with an optional time. zone is the one that follows the seconds, or else the given one.
func ParseClock(s string, session Zone) (c Clock, zone Zone, ok bool) {
	r := reader{rest: Trim(s)}
	if c = Midnight(r.date(6)); r.bad || r.rest == "" {
		return c, session, !r.bad
	}
	r.rest = r.rest[1:]
	if c.Seconds += r.time(); r.take('.') {
		c.Micros = r.micros(r.countDigits())
	}
	switch r.rest {
	case "":
		return c, session, !r.bad
	case "Z":
		return c, Zone{}, !r.bad
	}
	zone, ok = ParseZone(strings.TrimLeftFunc(r.rest, func(c rune) bool { return c <= ' ' }))
	return c, zone, ok && !r.bad
}

// time takes an hour, and then a minute and a second if they are there, as seconds. Only a whole time may have more after it.
func (r *reader) time() int64 {
	hour, minute, second := int64(-1), int64(0), int64(0)
	if s := r.rest; len(s) >= 8 && s[2] == ':' && s[5] == ':' {
		if h, m, sec := pair(s[0], s[1]), pair(s[3], s[4]), pair(s[6], s[7]); h|m|sec >= 0 {
			hour, minute, second, r.rest = h, m, sec, s[8:]
		}
	}
	if hour < 0 {
		if hour = r.number(1, 2); r.rest != "" {
			r.require(r.take(':'))
			if minute = r.number(1, 2); r.rest != "" {
				r.require(r.take(':'))
				second = r.number(1, 2)
			}
		}
	}
	r.require(hour < 24 && minute < 60 && second < 60)
	return hour*3600 + minute*60 + second
}
