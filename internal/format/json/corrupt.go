package json

import (
	"bytes"
	"fmt"
	"regexp"
	"unicode/utf8"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/rows/value"
)

// corrupt passes over the record that failed to parse at an offset, and returns the error for it.
func (r *reader) corrupt(failedAt int) error {
	w := &r.window
	distance := failedAt - w.Pos
	reason := fmt.Sprintf("not valid JSON at byte %d of the record", distance+1)
	if c, size := utf8.DecodeRune(w.Buf[failedAt:]); size == 0 {
		if r.cutShort() {
			return format.ErrBadSplit
		}
		reason = "the file ends inside the record"
	} else if c == utf8.RuneError && size == 1 || c == 0 && distance == 1 {
		reason = input.NotUTF8
	}
	indent := r.indentAt(w.Pos)
	tooDeep := r.parser.tooDeep
	end, err := r.scan(func(b []byte, i int) int {
		if !tooDeep {
			if next := r.nextOnLine(b, i, i+distance); next != none {
				return next
			}
		}
		return r.brokenEnd(b, i, indent)
	})
	if err != nil {
		return err
	}
	if end < 0 {
		end = len(w.Buf)
	}
	// Many lines that are each cut short also look deep, but only when read together.
	if tooDeep && end-w.Pos > distance {
		return input.TooDeep(r.options.MaxDepth)
	}
	return r.spoil(end, reason)
}

// notObject passes over a value that parsed but is no record.
func (r *reader) notObject(end int, kind value.Kind) error {
	w := &r.window
	if !r.inArray {
		length := end - w.Pos
		var err error
		end, err = r.scan(func(b []byte, i int) int {
			if next := r.nextOnLine(b, i, i+length); next != none {
				return next
			}
			return lineEnd(b, i+length)
		})
		if err != nil {
			return err
		}
		if end < 0 {
			end = len(w.Buf)
		}
	}
	if kind == value.Array {
		return r.spoil(end, format.ArrayRecord)
	}
	return r.spoil(end, "the record is not a JSON object")
}

func (r *reader) spoil(end int, reason string) error {
	w := &r.window
	text := bytes.TrimRight(w.Buf[w.Pos:end], " \t\r\n")
	if r.inArray {
		text = bytes.TrimSuffix(text, []byte{','})
	}
	w.Pos, r.broken = end, true
	return &format.Corrupt{Text: text, Reason: reason, Spreads: joinedObjects.Match(text)}
}

var joinedObjects = regexp.MustCompile(`\}[ \t]*\{`)

func skipBlanks(b []byte, i int) int { return len(b) - len(bytes.TrimLeft(b[i:], " \t")) }

func lineEnd(b []byte, i int) int {
	if n := bytes.IndexAny(b[i:], "\r\n"); n >= 0 {
		return i + n
	}
	return ^len(b)
}

// brokenEnd finds where reading resumes after a broken record that starts at i.
func (r *reader) brokenEnd(b []byte, i, indent int) int {
	if b[i] == '{' {
		if end := balancedEnd(b, i); end >= 0 {
			if c := at(b, skipBlanks(b, end)); c == '{' || r.inArray && (c == ',' || c == ']') {
				return end
			}
		}
	}
	end := lineEnd(b, i)
	if end < 0 || b[i] != '{' {
		return end
	}
	indented := len(bytes.TrimSpace(b[i:end])) == 1
	for {
		next := skipSpace(b, end)
		if next == len(b) {
			return ^len(b)
		}
		depth := next - end - len(bytes.TrimRight(b[end:next], " \t"))
		// An object set deeper than the broken one is part of it, if that spreads over lines.
		inner := depth > indent && (indented || bytes.ContainsAny(b[end-1:end], "[,"))
		if b[next] == '{' && !inner || b[next] == '[' && depth <= indent || b[next] == ']' && r.inArray && depth < max(indent, 1) {
			return end
		}
		if end = lineEnd(b, next); end < 0 {
			return end
		}
	}
}

// balancedEnd finds, on the same line, the brace that closes the one at i, whatever is wrong between them.
func balancedEnd(b []byte, i int) int {
	depth, quoted := 0, false
	for ; i < len(b) && b[i] != '\n' && b[i] != '\r'; i++ {
		switch c := b[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\' && at(b, i+1) >= ' ':
			i++
		case !quoted && c == '{':
			depth++
		case !quoted && c == '}':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return ^i
}
