package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	quotedName
	number
	text
	symbol
)

// token has its value in text: a string or a quoted name is without its quotes and escapes.
type token struct {
	kind tokenKind
	text string
	at   int
}

// symbols has each symbol before any that it starts with.
var symbols = strings.Fields("<=> <= >= <> != !< !> == || :: < > = ! + - * / % ( ) [ ] , . :")

// advance reads the next token into p.token.
func (p *parser) advance() {
	p.skipSpace()
	p.token = token{at: len(p.source) - len(p.rest)}
	switch rest := p.rest; {
	case rest == "":
	case rest[0] == '`':
		p.token.kind, p.token.text = quotedName, p.quoted(true, false)
	case rest[0] == '\'' || rest[0] == '"':
		p.token.kind, p.token.text = text, p.quoted(true, true)
	case rest[0]|0x20 == 'r' && len(rest) > 1 && (rest[1] == '\'' || rest[1] == '"'):
		p.rest = rest[1:]
		p.token.kind, p.token.text = text, p.quoted(false, false)
	case numberLength(rest) > 0:
		p.cut(number, numberLength(rest))
	case wordLength(rest) > 0:
		p.cut(word, wordLength(rest))
	default:
		for _, s := range symbols {
			if strings.HasPrefix(rest, s) {
				p.cut(symbol, len(s))
				return
			}
		}
		p.fail("this is no part of an expression; a name with punctuation goes in `backticks`")
	}
}

func (p *parser) cut(kind tokenKind, length int) {
	p.token.kind, p.token.text, p.rest = kind, p.rest[:length], p.rest[length:]
}

func (p *parser) skipSpace() {
	for {
		switch p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace); {
		case strings.HasPrefix(p.rest, "--"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case strings.HasPrefix(p.rest, "/*"):
			p.skipComment()
		default:
			return
		}
	}
}

// skipComment passes a /* comment */, which may hold others.
func (p *parser) skipComment() {
	p.token.at = len(p.source) - len(p.rest)
	for open := 0; ; {
		switch {
		case p.rest == "":
			p.fail("the comment has no closing */")
		case strings.HasPrefix(p.rest, "/*"):
			open, p.rest = open+1, p.rest[2:]
		case strings.HasPrefix(p.rest, "*/"):
			if open, p.rest = open-1, p.rest[2:]; open == 0 {
				return
			}
		default:
			p.rest = p.rest[1:]
		}
	}
}

func wordLength(s string) int {
	return len(s) - len(strings.TrimLeftFunc(s, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || '0' <= r && r <= '9' }))
}

func afterDigits(s string) string { return strings.TrimLeft(s, "0123456789") }

// numberLength measures a number with its suffix. It is zero for a name that starts with a digit, such as 2nd.
func numberLength(s string) int {
	rest := afterDigits(s)
	whole := true
	if fraction, found := strings.CutPrefix(rest, "."); found {
		rest, whole = afterDigits(fraction), false
	}
	if mantissa := s[:len(s)-len(rest)]; mantissa == "" || mantissa == "." {
		return 0
	}
	if len(rest) > 1 && rest[0]|0x20 == 'e' {
		exponent := rest[1:]
		if exponent[0] == '+' || exponent[0] == '-' {
			exponent = exponent[1:]
		}
		if after := afterDigits(exponent); after != exponent {
			rest, whole = after, false
		}
	}
	switch suffix := strings.ToUpper(rest[:wordLength(rest)]); {
	case suffix == "", suffix == "D", suffix == "F", suffix == "BD", whole && (suffix == "L" || suffix == "S" || suffix == "Y"):
		return len(s) - len(rest) + wordLength(rest)
	}
	return 0
}

// quoted reads from an opening quote to its closing one.
func (p *parser) quoted(doubling, escapes bool) string {
	quote, rest := p.rest[0], p.rest[1:]
	var value []byte
	for rest != "" {
		switch c := rest[0]; {
		case c == quote && doubling && len(rest) > 1 && rest[1] == quote:
			value, rest = append(value, c), rest[2:]
		case c == quote:
			p.rest = rest[1:]
			return string(value)
		case c == '\\' && escapes && len(rest) > 1:
			value, rest = unescape(value, rest[1:])
		default:
			value, rest = append(value, c), rest[1:]
		}
	}
	p.fail("the closing %c is missing", quote)
	return ""
}

// unescape appends what follows a backslash. As in Spark, an unknown escape loses its backslash, so '\d' is d.
func unescape(value []byte, s string) (longer []byte, rest string) {
	if r, ok := codePoint(s, "u", 4, 16); ok {
		if low, ok := codePoint(s[5:], `\u`, 4, 16); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
			return utf8.AppendRune(value, utf16.DecodeRune(r, low)), s[11:]
		}
		return appendCharacter(value, r), s[5:]
	}
	if r, ok := codePoint(s, "U", 8, 16); ok {
		return appendCharacter(value, r), s[9:]
	}
	if r, ok := codePoint(s, "", 3, 8); ok && r < utf8.RuneSelf {
		return append(value, byte(r)), s[3:]
	}
	if i := strings.IndexByte("0bnrtZ", s[0]); i >= 0 {
		return append(value, "\x00\b\n\r\t\x1a"[i]), s[1:]
	}
	if s[0] == '%' || s[0] == '_' { // These keep the backslash, for LIKE.
		value = append(value, '\\')
	}
	return append(value, s[0]), s[1:]
}

func codePoint(s, prefix string, digits, base int) (rune, bool) {
	s, found := strings.CutPrefix(s, prefix)
	if !found || len(s) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(s[:digits], base, 32)
	return rune(n), err == nil
}

// appendCharacter writes half a surrogate pair as Java does.
func appendCharacter(value []byte, r rune) []byte {
	if !utf8.ValidRune(r) {
		r = '?'
	}
	return utf8.AppendRune(value, r)
}
