package xml

import (
	"bytes"
	stdxml "encoding/xml"
	"errors"
	"regexp"
	"strconv"
	"unicode/utf8"

	"github.com/silt/silt/internal/format/input"
)

// A reference takes three bytes at least, so these bound how much larger than its file the text can get.
const (
	maxEntityBytes = 256
	maxEntities    = 10_000
)

var errEntity = errors.New("an & starts no entity that can be used: write it as &amp;, " +
	"and note that an entity is never fetched and may stand only for 256 bytes of plain text")

var predefined = map[string]string{"lt": "<", "gt": ">", "amp": "&", "quot": `"`, "apos": "'"}

var internalEntity = regexp.MustCompile(`^ENTITY\s+([^\s%]+)\s+(?:"([^"<]*)"|'([^'<]*)')\s*$`)

// entities are those that a file declares, already expanded.
type entities map[string]string

// declare keeps an entity that stands for short, plain text. A row that uses any other is corrupt.
func (e entities) declare(declaration []byte) {
	match := internalEntity.FindSubmatch(declaration)
	if match == nil || len(e) >= maxEntities {
		return
	}
	text, err := e.appendExpanded(nil, append(bytes.Clone(match[2]), match[3]...), maxEntityBytes)
	if _, known := e[string(match[1])]; err == nil && !known && utf8.Valid(text) {
		e[string(match[1])] = string(text)
	}
}

// appendExpanded appends text with its references replaced, as long as dst stays within the limit.
func (e entities) appendExpanded(dst, raw []byte, limit int64) ([]byte, error) {
	for {
		plain, rest, found := bytes.Cut(raw, []byte("&"))
		if dst = appendLines(dst, plain); int64(len(dst)) > limit {
			return dst, input.TooLong(limit)
		}
		if !found {
			return dst, nil
		}
		reference, after, closed := bytes.Cut(rest, []byte(";"))
		text, known := e.lookUp(reference)
		if !closed || !known {
			return dst, errEntity
		}
		dst, raw = append(dst, text...), after
	}
}

func (e entities) lookUp(reference []byte) (string, bool) {
	if digits, numeric := bytes.CutPrefix(reference, []byte("#")); numeric {
		base := 10
		if hex, isHex := bytes.CutPrefix(digits, []byte("x")); isHex {
			digits, base = hex, 16
		}
		code, err := strconv.ParseUint(string(digits), base, 21)
		return string(rune(code)), err == nil && utf8.ValidRune(rune(code))
	}
	// HTML's names are not XML's, but people write them, and they can mean nothing else.
	for _, table := range [...]map[string]string{predefined, e, stdxml.HTMLEntity} {
		if text, known := table[string(reference)]; known {
			return text, true
		}
	}
	return "", false
}

// appendLines appends text with every line end as \n, as XML requires.
func appendLines(dst, text []byte) []byte {
	for {
		line, rest, found := bytes.Cut(text, []byte("\r"))
		if dst = append(dst, line...); !found {
			return dst
		}
		dst, text = append(dst, '\n'), bytes.TrimPrefix(rest, []byte("\n"))
	}
}
