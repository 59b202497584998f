package jsonpath

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/silt/silt/internal/shape/expr/decimal"
)

// maxDepth is Spark's own.
const maxDepth = 1000

// scanner drops the rest of its text at the first mistake.
type scanner struct {
	rest  string
	out   []byte
	depth int
	bad   bool
	// escapeAstral writes a character past U+FFFF as two escapes, as Spark does everywhere but inside the outermost [*].
	escapeAstral bool
}

func (s *scanner) require(ok bool) {
	if !ok {
		s.rest, s.bad = "", true
	}
}

// peek passes over space. It is zero at the end.
func (s *scanner) peek() byte {
	for ; s.rest != ""; s.rest = s.rest[1:] {
		if c := s.rest[0]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

// open takes an opening bracket, and reports whether an entry follows.
func (s *scanner) open(closing byte) bool {
	if s.rest = s.rest[1:]; s.take(closing) {
		s.require(s.depth < maxDepth)
		return false
	}
	s.depth++
	s.require(s.depth <= maxDepth)
	return !s.bad
}

// next takes a comma, or else the closing bracket.
func (s *scanner) next(closing byte) bool {
	if s.take(',') {
		return true
	}
	s.depth--
	s.require(s.take(closing))
	return false
}

func (s *scanner) write(on bool, c byte) {
	if on {
		s.out = append(s.out, c)
	}
}

// value reads a value, and writes it without space if asked to.
func (s *scanner) value(write bool) {
	switch c := s.peek(); c {
	case '{', '[':
		closing := c + 2
		s.write(write, c)
		for more := s.open(closing); more; s.write(write && more, ',') {
			if c == '{' {
				s.string(write)
				s.require(s.take(':'))
				s.write(write, ':')
			}
			s.value(write)
			more = s.next(closing)
		}
		s.write(write, closing)
	case '"', '\'':
		s.string(write)
	default:
		s.word(write)
	}
}

func (s *scanner) string(write bool) {
	start := len(s.out)
	text := s.appendString(s.out)
	if s.out = text[:start]; write {
		// The quoted text goes after the plain one, and is then moved over it.
		plain := len(text)
		text = AppendQuoted(text, unsafe.String(unsafe.SliceData(text[start:]), plain-start), s.escapeAstral)
		s.out = slices.Delete(text, start, plain)
	}
}

// nameIs reads a member's name and colon.
func (s *scanner) nameIs(name string) bool {
	start := len(s.out)
	text := s.appendString(s.out)
	s.out = text[:start]
	s.require(s.take(':'))
	return string(text[start:]) == name
}

// appendString reads a string and appends it without its quotes and escapes.
func (s *scanner) appendString(dst []byte) []byte {
	quote := s.peek()
	s.require(s.take('"') || s.take('\''))
	for !s.bad {
		i := 0
		for i < len(s.rest) && s.rest[i] != quote && s.rest[i] != '\\' {
			i++
		}
		if dst, s.rest = append(dst, s.rest[:i]...), s.rest[i:]; s.take(quote) {
			break
		}
		r := s.escape()
		if utf16.IsSurrogate(r) && strings.HasPrefix(s.rest, `\u`) {
			rest := s.rest
			if r = utf16.DecodeRune(r, s.escape()); r == unicode.ReplacementChar && !s.bad {
				s.rest = rest
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
	return dst
}

func (s *scanner) escape() rune {
	if len(s.rest) >= 6 && s.rest[1] == 'u' {
		n, err := strconv.ParseUint(s.rest[2:6], 16, 16)
		s.rest = s.rest[6:]
		s.require(err == nil)
		return rune(n)
	}
	if len(s.rest) >= 2 {
		if i := strings.IndexByte(`"'\/bfnrt`, s.rest[1]); i >= 0 {
			s.rest = s.rest[2:]
			return rune("\"'\\/\b\f\n\r\t"[i])
		}
	}
	s.require(false)
	return 0
}

// word reads a number, true, false or null. A number with a fraction or an exponent is written as the nearest double.
func (s *scanner) word(write bool) {
	end := 0
	for end < len(s.rest) && (s.rest[end]|0x20-'a' < 26 || s.rest[end]-'0' <= 9 || strings.IndexByte("+-.", s.rest[end]) >= 0) {
		end++
	}
	word := s.rest[:end]
	s.rest = s.rest[end:]
	keyword := word == "true" || word == "false" || word == "null"
	// A number at the top has nothing to end it but space.
	s.require(keyword || isNumber(word) && (s.depth > 0 || s.rest == "" || s.rest[0] <= ' '))
	switch {
	case !write:
	case word == "-0":
		s.out = append(s.out, '0')
	case keyword || !strings.ContainsAny(word, ".eE"):
		s.out = append(s.out, word...)
	default:
		f, _ := strconv.ParseFloat(word, 64) // Out of range is infinite.
		s.out = AppendFloat(s.out, f, 64)
	}
}

func isNumber(s string) bool {
	digits := func() int {
		before := len(s)
		for s != "" && s[0]-'0' <= 9 {
			s = s[1:]
		}
		return before - len(s)
	}
	take := func(a, b byte) bool {
		if s == "" || s[0] != a && s[0] != b {
			return false
		}
		s = s[1:]
		return true
	}
	take('-', '-')
	ok := (take('0', '0') || digits() > 0) && (!take('.', '.') || digits() > 0)
	if take('e', 'E') {
		take('+', '-')
		ok = ok && digits() > 0
	}
	return ok && s == ""
}

// AppendFloat writes a float of 32 or 64 bits as Spark's JSON has it, which is in quotes unless it is finite.
func AppendFloat(dst []byte, f float64, size int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(decimal.AppendFloat(append(dst, '"'), f, size), '"')
	}
	return decimal.AppendFloat(dst, f, size)
}

// AppendQuoted writes a string with the escapes that Spark chooses.
func AppendQuoted(dst []byte, s string, escapeAstral bool) []byte {
	const hex = "0123456789ABCDEF"
	unit := func(r rune) { dst = append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15]) }
	dst = append(dst, '"')
	for _, r := range s {
		if r >= ' ' && r != '"' && r != '\\' && (r <= 0xFFFF || !escapeAstral) {
			dst = utf8.AppendRune(dst, r)
		} else if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[i])
		} else if r < ' ' {
			unit(r)
		} else {
			high, low := utf16.EncodeRune(r)
			unit(high)
			unit(low)
		}
	}
	return append(dst, '"')
}
