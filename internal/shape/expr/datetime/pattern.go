package datetime

import (
	"errors"
	"fmt"
	"strings"
)

// Use is what a pattern is compiled for. Spark allows some letters only in formatting.
type Use uint8

// The uses of a pattern.
const (
	ForFormatting Use = iota
	ForParsing
)

// Pattern is a compiled datetime pattern of Spark's.
type Pattern struct{ steps []step }

// step is a run of one letter, a literal with the letter 0, or an optional section with the letter '['.
type step struct {
	letter   byte
	count    int
	literal  string
	optional []step
	// least and most are the digits of a number. They are zero for any other step.
	least, most int
	// reserved is the digits of the fixed-width numbers that directly follow this one, which it leaves for them.
	reserved int
}

// longestRuns has the letters that Silt knows, and how many times each may be repeated.
var longestRuns = map[byte]int{
	'y': 6, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'Q': 4, 'q': 4, 'E': 4, 'a': 1, 'H': 2, 'k': 2, 'h': 2, 'K': 2, 'm': 2, 's': 2, 'S': 9,
	'X': 5, 'x': 5, 'Z': 5,
}

const deepestSection = 20

// Compile reads a pattern.
func Compile(text string, use Use) (*Pattern, error) {
	steps, rest, err := compileSection(text, use, 0)
	if err == nil && rest != "" {
		err = errors.New("a ] has no [")
	}
	if err == nil && use == ForParsing && strings.Contains(text, "S") && (strings.HasSuffix(text, "''") || strings.Contains(text, "'''")) {
		err = errors.New("Silt does not support '' at the end of a pattern with S, or beside another quote, where Spark misreads it") //nolint:staticcheck // Silt is a name.
	}
	return &Pattern{steps}, err
}

// compileSection stops before a closing bracket.
func compileSection(text string, use Use, depth int) (steps []step, rest string, err error) {
	for text != "" && text[0] != ']' {
		var s step
		switch c := text[0]; {
		case c == '[' && depth == deepestSection:
			err = fmt.Errorf("optional sections nest more than %d deep", deepestSection)
		case c == '[':
			s.optional, text, err = compileSection(text[1:], use, depth+1)
			s.letter, text = c, strings.TrimPrefix(text, "]")
		case c == '\'':
			s.literal, text, err = cutQuoted(text[1:])
		case c == '{' || c == '}' || c == '#':
			err = fmt.Errorf("%c is reserved: put it in 'quotes'", c)
		case c|0x20-'a' >= 26:
			s.literal, text = text[:1], text[1:]
		default:
			after := strings.TrimLeft(text, text[:1])
			s, err = letterStep(c, len(text)-len(after), use)
			text = after
		}
		if err != nil {
			return nil, "", err
		}
		steps = append(steps, s)
	}
	reserveDigits(steps)
	return steps, text, nil
}

// reserveDigits lets yyyyMMdd be read. As in Java, it does nothing if another number of no fixed width comes next, unless that is a fraction.
func reserveDigits(steps []step) {
	reserved, possible := 0, true
	for i := len(steps) - 1; i >= 0; i-- {
		s := &steps[i]
		if possible {
			s.reserved = reserved
		}
		if s.most > 0 && s.least == s.most {
			reserved += s.most
		} else {
			reserved, possible = 0, s.most == 0 || s.letter == 'S'
		}
	}
}

// cutQuoted reads from after an opening quote. Two quotes stand for one, inside quotes or out.
func cutQuoted(text string) (literal, rest string, err error) {
	for end := 0; end < len(text); end++ {
		if strings.HasPrefix(text[end:], "''") {
			end++
		} else if text[end] == '\'' && end == 0 {
			return "'", text[1:], nil
		} else if text[end] == '\'' {
			return strings.ReplaceAll(text[:end], "''", "'"), text[end+1:], nil
		}
	}
	return "", "", errors.New("a quote is not closed")
}

func letterStep(letter byte, count int, use Use) (step, error) {
	s := step{letter: letter, count: count}
	switch longest, known := longestRuns[letter]; {
	case letter == 'Y':
		return s, errors.New("the letter Y is the year of a week: the year is y")
	case !known:
		return s, fmt.Errorf("the letter %c is not one of y M L d D Q q E a H k h K m s S X x Z: put plain text in 'quotes'", letter)
	case count > longest, letter == 'Z' && count == 4:
		return s, fmt.Errorf("the letter %c can't be repeated %d times", letter, count)
	case use == ForParsing && strings.IndexByte("EQq", letter) >= 0:
		return s, fmt.Errorf("the letter %c is only for date_format", letter)
	}
	const unlimited = 19
	switch letter {
	case 'L':
		s.letter = 'M'
	case 'q':
		s.letter = 'Q'
	}
	switch {
	case strings.IndexByte("EaXxZ", letter) >= 0, count > 2 && (s.letter == 'M' || s.letter == 'Q'):
	case letter == 'S':
		s.least, s.most = 1, count
	case letter == 'D' && count == 2:
		s.least, s.most = 2, 3
	case count == 1, letter == 'y' && count > 2:
		s.least, s.most = count, unlimited
	default:
		s.least, s.most = count, count
	}
	return s, nil
}

// offsetStyle is how a step spells a zone's offset: with the number of letters that X would have, and the text for UTC if it has one.
func (s *step) offsetStyle() (count int, zulu bool) {
	if s.letter == 'Z' && s.count < 4 {
		return 2, false
	}
	return s.count, s.letter != 'x'
}

var (
	monthNames   = strings.Fields("January February March April May June July August September October November December")
	weekdayNames = strings.Fields("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
	quarterNames = []string{"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}
	halfDayNames = []string{"AM", "PM"}
)

// name is a month's or a weekday's, in full for four letters.
func (s *step) name(full string) string {
	if s.count == 4 {
		return full
	}
	return full[:min(3, len(full))]
}

// Append spells an instant as a zone's clocks show it.
func (p *Pattern) Append(dst []byte, instant int64, zone Zone) []byte {
	m := moment{clock: zone.Clock(instant)}
	m.offset = m.clock.Seconds - FloorDiv(instant, Second)
	m.year, m.month, m.day = Civil(m.clock.Days())
	return m.append(dst, p.steps)
}

type moment struct {
	clock                    Clock
	year, month, day, offset int64
}

func (m *moment) append(dst []byte, steps []step) []byte {
	for i := range steps {
		switch s := &steps[i]; {
		case s.letter == 0:
			dst = append(dst, s.literal...)
		case s.letter == '[':
			dst = m.append(dst, s.optional)
		case s.letter == 'y' && s.count == 2:
			dst = appendPadded(dst, max(m.year, -m.year)%100, 2)
		case s.letter == 'y':
			dst = appendYear(dst, m.year, s.count)
		case s.letter == 'S':
			dst = appendPadded(dst, m.clock.Micros*1000, 9)
			dst = dst[:len(dst)-9+s.count]
		case s.most > 0:
			dst = appendPadded(dst, m.number(s.letter), s.count)
		case s.letter == 'M':
			dst = append(dst, s.name(monthNames[m.month-1])...)
		case s.letter == 'E':
			dst = append(dst, s.name(weekdayNames[Weekday(m.clock.Days())])...)
		case s.letter == 'a':
			dst = append(dst, halfDayNames[m.number('H')/12]...)
		case s.letter == 'Q' && s.count == 3:
			dst = appendPadded(append(dst, 'Q'), m.number('Q'), 1)
		case s.letter == 'Q':
			dst = append(dst, quarterNames[m.number('Q')-1]...)
		default:
			dst = s.appendOffset(dst, m.offset)
		}
	}
	return dst
}

func (m *moment) number(letter byte) int64 {
	second := m.clock.SecondOfDay()
	switch hour := second / 3600; letter {
	case 'M':
		return m.month
	case 'd':
		return m.day
	case 'D':
		return DayOfYear(m.clock.Days())
	case 'Q':
		return (m.month + 2) / 3
	case 'H':
		return hour
	case 'k':
		return (hour+23)%24 + 1
	case 'K':
		return hour % 12
	case 'h':
		return (hour+11)%12 + 1
	case 'm':
		return second / 60 % 60
	}
	return second % 60
}

func (s *step) appendOffset(dst []byte, offset int64) []byte {
	count, zulu := s.offsetStyle()
	if count < 4 {
		offset -= offset % 60
	}
	sign := byte('+')
	if offset == 0 && zulu {
		return append(dst, 'Z')
	} else if offset < 0 {
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), offset/3600, 2)
	for i, part := range [...]int64{offset / 60 % 60, offset % 60} {
		if part != 0 || i == 0 && count > 1 {
			if count == 3 || count == 5 {
				dst = append(dst, ':')
			}
			dst = appendPadded(dst, part, 2)
		}
	}
	return dst
}
