// Package display spells things for people: at a terminal, where no name or
// value from a file may act as a control sequence, and in commands to paste.
package display

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Unsafe reports whether a terminal could act on a character instead of showing it.
func Unsafe(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Safe spells out control characters, line breaks among them, and bytes that are not UTF-8.
func Safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Unsafe) {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		if Unsafe(r) || r == utf8.RuneError && size == 1 {
			char = strings.Trim(strconv.QuoteToASCII(char), `"`)
		}
		out.WriteString(char)
		text = text[size:]
	}
	return out.String()
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_@%+:,./-][A-Za-z0-9_@%+:,./=-]*$`)

// Command joins words into a line that a POSIX shell splits into the same words, and that is Safe.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case plainWord.MatchString(word):
			quoted[i] = word
		case Safe(word) == word:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			quoted[i] = `"$(printf '` + octal(word) + `')"`
		}
	}
	return strings.Join(quoted, " ")
}

// octal spells text as a format for printf(1), inside single quotes.
func octal(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`'%\-`, b) >= 0 {
			fmt.Fprintf(&out, `\%03o`, b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

// JSONWriter escapes the Unsafe characters that JSON allows inside strings. Each Write must hold whole characters.
type JSONWriter struct{ io.Writer }

func (w JSONWriter) Write(encoded []byte) (int, error) {
	out := make([]byte, 0, len(encoded))
	for rest := encoded; len(rest) > 0; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && Unsafe(r) })
		if at < 0 {
			out = append(out, rest...)
			break
		}
		r, size := utf8.DecodeRune(rest[at:])
		out, rest = fmt.Appendf(append(out, rest[:at]...), `\u%04x`, r), rest[at+size:]
	}
	if _, err := w.Writer.Write(out); err != nil {
		return 0, err
	}
	return len(encoded), nil
}
