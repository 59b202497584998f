package column

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// PathDate is a datetime pattern of Spark's, for a date that is part of a file's path.
type PathDate struct {
	steps pattern
	// Regexp finds text that has the pattern's form, and has no group that captures. Only ISO tells whether there is such a date.
	Regexp string
}

// CompilePathDate reads a pattern such as yyyy/MM/dd.
func CompilePathDate(text string) (*PathDate, error) {
	steps, err := compilePattern(text)
	if err != nil {
		return nil, err
	}
	if steps == nil {
		return nil, errors.New("the date's pattern is missing: give one such as yyyy-MM-dd")
	}
	expression, err := steps.asRegexp()
	return &PathDate{steps, expression}, err
}

// HasTime reports whether the pattern has more than a DATE can hold.
func (d *PathDate) HasTime() bool { return d.steps.hasTime() }

// ISO spells the date or time in a text, with an offset only if the text has one.
func (d *PathDate) ISO(text string) ([]byte, bool) {
	m, ok := d.steps.parse([]byte(text))
	if !ok {
		return nil, false
	}
	switch reading := time.Unix(m.seconds, int64(m.nanos)).UTC(); {
	case !d.HasTime():
		return reading.AppendFormat(nil, time.DateOnly), true
	case m.zoned:
		instant := reading.Add(-time.Duration(m.offset) * time.Second)
		return instant.In(time.FixedZone("", m.offset)).AppendFormat(nil, time.RFC3339Nano), true
	default:
		return reading.AppendFormat(nil, "2006-01-02T15:04:05.999999999"), true
	}
}

func (p pattern) asRegexp() (string, error) {
	var out strings.Builder
	var literal []byte // A character of several bytes is several steps.
	for i, s := range p {
		switch {
		case s.letter == 0:
			if literal = append(literal, s.literal...); i+1 == len(p) || p[i+1].letter != 0 {
				out.WriteString(regexp.QuoteMeta(string(literal)))
				literal = nil
			}
		case s.letter == '[':
			section, err := s.optional.asRegexp()
			if err != nil {
				return "", err
			}
			out.WriteString("(?:" + section + ")?")
		case s.numeric():
			out.WriteString(s.digits())
		case s.letter == 'a':
			out.WriteString("[AaPp][Mm]")
		case s.letter == 'M' || s.letter == 'E':
			if out.WriteString("[A-Za-z]{3}"); s.count > 3 {
				out.WriteString("[A-Za-z]{0,6}")
			}
		case s.letter == 'z' || s.letter == 'V':
			return "", fmt.Errorf("the letter %c is a zone's name, which a path can't give: use X for an offset, or --time-zone", s.letter)
		default:
			const offset = `[-+]\d\d?(?::?\d\d)?`
			out.WriteString("(?:[Zz]|(?:UTC|GMT)(?:" + offset + ")?|" + offset + ")")
		}
	}
	return out.String(), nil
}

// digits is the form of a number. Where numbers touch, only the range of a month and a day tells a date from other digits in a name.
func (s *step) digits() string {
	switch {
	case s.letter == 'y' && s.count == 2:
		return `\d\d`
	case s.letter == 'y':
		return `\d{4}`
	case s.letter == 'S':
		return `\d{1,9}`
	case s.letter == 'D' && s.packed && s.count >= 3:
		return `\d{3}`
	case s.letter == 'D':
		return `\d{1,3}`
	case !s.packed || s.count == 1:
		return `\d\d?`
	case s.letter == 'M':
		return `(?:0[1-9]|1[0-2])`
	case s.letter == 'd':
		return `(?:0[1-9]|[12]\d|3[01])`
	}
	return `\d\d`
}
