package column

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// pattern is a compiled datetime pattern of Spark's. A nil one matches nothing.
type pattern []step

// step is a run of one letter, a literal, or with the letter '[' an optional section.
type step struct {
	letter   byte
	count    int
	literal  []byte
	optional pattern
	// packed is set where numbers touch, so that each must have its full width.
	packed bool
}

func (s *step) numeric() bool {
	return strings.IndexByte("ydDHkhKmsS", s.letter) >= 0 || s.letter == 'M' && s.count <= 2
}

func compilePattern(text string) (pattern, error) {
	if text == "" {
		return nil, nil
	}
	letters := map[byte]bool{}
	p, rest, err := compileSection(text, letters)
	switch {
	case err != nil:
		return nil, err
	case rest != "":
		return nil, errors.New("a ] has no [")
	case !letters['y']:
		return nil, errors.New("a pattern needs a year, as in dd/MM/yyyy HH:mm:ss")
	case letters['D'] && letters['M']:
		return nil, errors.New("the letter D is the day of the year: the day of the month is d")
	case letters['d'] && !letters['M'], letters['m'] && !letters['H'] && !letters['k'] && !letters['h'] && !letters['K']:
		return nil, errors.New("the letter M is the month, and m the minute of an hour H")
	case (letters['h'] || letters['K']) && !letters['a']:
		return nil, errors.New("the letter h is the hour from 1 to 12 and needs an a for AM or PM: the hour from 0 to 23 is H")
	}
	return p, nil
}

// compileSection stops before a closing bracket, and notes the letters that it meets.
func compileSection(text string, letters map[byte]bool) (p pattern, rest string, err error) {
	for text != "" && text[0] != ']' {
		var s step
		switch c := text[0]; {
		case c == '[':
			if s.optional, text, err = compileSection(text[1:], letters); err != nil {
				return nil, "", err
			}
			s.letter, text = c, strings.TrimPrefix(text, "]")
		case c == '\'':
			literal, after, closed := strings.Cut(text[1:], "'")
			if !closed {
				return nil, "", errors.New("a quote is not closed")
			}
			if literal == "" || strings.HasPrefix(after, "'") {
				literal += "'"
			}
			s.literal, text = []byte(literal), after
		case c == '%':
			return nil, "", errors.New("this is not a strftime format: write it with letters, as in dd/MM/yyyy HH:mm:ss")
		case (c|0x20)-'a' >= 26:
			s.literal, text = []byte{c}, text[1:]
		case c == 'Y':
			return nil, "", errors.New("the letter Y is the year of a week: the year is y")
		case !strings.ContainsRune("yuMLdDHkhKmsSaEXxZzOV", rune(c)):
			return nil, "", fmt.Errorf("the letter %c is not one of y M d D H k h K m s S a E X Z z V: put plain text in 'quotes'", c)
		default:
			after := strings.TrimLeft(text, text[:1])
			s.letter, s.count, text = strings.NewReplacer("u", "y", "L", "M").Replace(text[:1])[0], len(text)-len(after), after
			letters[s.letter] = true
		}
		if last := len(p) - 1; last >= 0 && s.numeric() && p[last].numeric() {
			s.packed, p[last].packed = true, true
		}
		p = append(p, s)
	}
	return p, text, nil
}

func (p pattern) onlyDigits() bool {
	return p != nil && !slices.ContainsFunc(p, func(s step) bool { return !s.numeric() && s.letter != '[' })
}

// hasTime reports an hour or a zone, which a date has no room for.
func (p pattern) hasTime() bool {
	return slices.ContainsFunc(p, func(s step) bool { return strings.IndexByte("HkhKsSXxZzOV", s.letter) >= 0 || s.optional.hasTime() })
}

// match is the state of reading a text by a pattern.
type match struct {
	cursor
	reading
	dayOfYear int
	zone      *time.Location
}

func (p pattern) parse(text []byte) (moment, bool) {
	if p == nil {
		return moment{}, false
	}
	m := match{cursor: cursor{rest: text}, reading: reading{month: 1, day: 1}}
	m.follow(p)
	if m.dayOfYear != 0 {
		year, month, day := time.Date(m.year, time.January, m.dayOfYear, 0, 0, 0, 0, time.UTC).Date()
		m.require(year == m.year)
		m.month, m.day = int(month), day
	}
	result, ok := m.moment()
	if m.zone != nil {
		result.offset = int(result.seconds - InstantIn(m.zone, result.seconds))
	}
	return result, ok && m.done() && m.year > 0
}

func (m *match) follow(p pattern) {
	for i := 0; i < len(p) && !m.bad; i++ {
		switch s := &p[i]; {
		case s.letter == 0:
			if m.require(bytes.HasPrefix(m.rest, s.literal)); !m.bad {
				m.skip(len(s.literal))
			}
		case s.letter == '[':
			before := *m
			if m.follow(s.optional); m.bad {
				*m = before
			}
		case s.numeric():
			m.numberField(s)
		default:
			m.wordField(s)
		}
	}
}

func (m *match) numberField(s *step) {
	// People leave out a leading zero that the pattern has, which is plain enough between separators.
	least := 1
	if s.packed {
		least = s.count
	}
	switch s.letter {
	case 'y':
		if s.count == 2 {
			m.year = 2000 + m.number(2, 2)
		} else {
			m.year = m.number(4, 4)
		}
	case 'M':
		m.month = m.number(least, 2)
	case 'd':
		m.day = m.number(least, 2)
	case 'D':
		m.dayOfYear = m.number(least, 3)
		m.require(m.dayOfYear > 0)
	case 'm':
		m.minute = m.number(least, 2)
	case 's':
		m.second = m.number(least, 2)
	case 'S':
		m.nanos = m.takeNanos()
	default:
		if m.hour, m.hasTime = m.number(least, 2), true; s.letter == 'k' && m.hour == 24 {
			m.hour = 0
		}
	}
}

func (m *match) wordField(s *step) {
	switch s.letter {
	case 'M':
		m.month = m.name(monthNames)
	case 'E':
		m.weekday = m.name(weekdayNames)
		m.require(m.weekday != 0)
	case 'a':
		m.halfDay = m.name(halfDayNames)
		m.require(m.halfDay != 0)
	default:
		if m.offset, m.zoned = m.takeOffset(); !m.zoned && s.letter == 'z' {
			m.offset, m.zoned = m.mailZone()
		}
		if !m.zoned && (s.letter == 'z' || s.letter == 'V') {
			m.zone = m.regionZone()
			m.zoned = m.zone != nil
		}
		m.require(m.zoned)
	}
}

// regionZone takes a name such as Europe/Paris.
func (c *cursor) regionZone() *time.Location {
	end := bytes.IndexAny(c.rest, " ])")
	if end < 0 {
		end = len(c.rest)
	}
	name := string(c.rest[:end])
	c.skip(end)
	return LoadRegion(name)
}
