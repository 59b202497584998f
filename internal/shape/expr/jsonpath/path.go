// Package jsonpath is Spark's get_json_object.
//
// It has its own scanner, because Spark's takes more than JSON (single quotes, raw control characters, anything after the value),
// and spells what it finds in its own way.
package jsonpath

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
)

// step is a member's name, or if that is empty, an index.
type step struct {
	name  string
	index int
}

// every is the index of [*].
const every = -1

// Path is a compiled path.
type Path []step

var stepSyntax = regexp.MustCompile(`^(?:\.([^.\[*\s][^.\[]*)|\['([^'?*\s][^'?]*)'\]|\[(\d{1,9})\]|\[\*\])`)

// Compile reads a path such as $.items[0]['unit price'].
func Compile(text string) (Path, error) {
	malformed := errors.New("a path is $ and then steps such as .name, ['name'], [0] or [*]")
	if text == "" || text[0] != '$' {
		return nil, malformed
	}
	var path Path
	for text = text[1:]; text != ""; {
		found := stepSyntax.FindStringSubmatch(text)
		if found == nil {
			return nil, malformed
		}
		index, err := strconv.Atoi(found[3])
		if err != nil {
			index = every
		}
		path, text = append(path, step{found[1] + found[2], index}), text[len(found[0]):]
	}
	return path, nil
}

func (p Path) startsWithEvery() bool { return len(p) > 0 && p[0] == step{index: every} }

// style is how a value at the end of a path is written.
type style uint8

const (
	// raw writes a string without quotes.
	raw style = iota
	quoted
	// flat writes an array's elements in place of the array.
	flat
)

// Extract appends what a path leads to, to an empty dst. It reports false if there is nothing there, or the text is malformed.
func (p Path) Extract(dst []byte, json string) ([]byte, bool) {
	s := scanner{rest: json, out: dst, escapeAstral: true}
	found := s.follow(p, raw)
	return s.out, found && !s.bad
}

// follow reads one value, and writes what a path leads to in it.
func (s *scanner) follow(path Path, style style) (found bool) {
	switch c := s.peek(); {
	case len(path) == 0 && style == raw && (c == '"' || c == '\''):
		s.out = s.appendString(s.out)
		return true
	case len(path) == 0 && style == flat && c == '[':
		return s.followEach(nil, flat) > 0
	case len(path) == 0:
		s.separate()
		s.value(true)
		return true
	case c == '{' && path[0].name != "":
		for more := s.open('}'); more; more = s.next('}') {
			// A member that is null counts as missing.
			if s.nameIs(path[0].name) && !found && s.peek() != 'n' {
				found = s.follow(path[1:], style)
			} else {
				s.value(false)
			}
		}
	case c == '[' && path.startsWithEvery():
		return s.followEvery(path[1:], style)
	case c == '[' && path[0].name == "":
		if path[1:].startsWithEvery() {
			style = quoted
		}
		for i, more := 0, s.open(']'); more; i, more = i+1, s.next(']') {
			if i == path[0].index {
				found = s.follow(path[1:], style)
			} else {
				s.value(false)
			}
		}
	default:
		s.value(false)
	}
	return found
}

// followEach follows a path in each element of an array, and counts those in which it leads somewhere.
func (s *scanner) followEach(path Path, style style) (count int) {
	for more := s.open(']'); more; more = s.next(']') {
		if s.follow(path, style) {
			count++
		}
	}
	return count
}

// followEvery is [*]. It writes an array, but the outermost one is left out around a single value, and [*][*] flattens.
func (s *scanner) followEvery(path Path, style style) bool {
	before, escapeAstral := len(s.out), s.escapeAstral
	s.separate()
	start := len(s.out)
	unwrap := style != quoted && !path.startsWithEvery()
	if path.startsWithEvery() {
		path, style = path[1:], flat
	}
	s.out, s.escapeAstral = append(s.out, '['), escapeAstral && !unwrap
	count := s.followEach(path, max(style, quoted))
	switch s.escapeAstral = escapeAstral; {
	case unwrap && count == 0:
		s.out = s.out[:before]
	case unwrap && count == 1:
		s.out = slices.Delete(s.out, start, start+1)
	default:
		s.out = append(s.out, ']')
	}
	return count > 0
}

// separate writes a comma if a value came before in the same array.
func (s *scanner) separate() {
	if len(s.out) > 0 && s.out[len(s.out)-1] != '[' {
		s.out = append(s.out, ',')
	}
}
