// Package javaregex runs Java's regular expressions, which Spark has, on Go's engine, which takes linear time.
// A pattern is translated so that it matches exactly what Java would, or it is refused.
package javaregex

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"
)

// Java's ^ and $ look at text that a match does not take, which Go's engine can't do. So a pattern is compiled for each situation.
//
// A search that goes on after a match is given only the rest of the text, and there ^ must never match.
//
// Java's $ matches at the end, and also before a line terminator that ends the text. For a text with such an ending, $ becomes
// an optional terminator and then the end. The terminator is captured, so that it can be cut off the match again.
const (
	// These stand for ^ and $ in a translation, where every literal character is escaped.
	startMark, endMark = "\x01", "\x02"

	terminators = `\n\r\x{85}\x{2028}\x{2029}`
)

var (
	starts  = [...]string{`\A`, `[^\x00-\x{10FFFF}]`}
	endings = [...]string{`\z`, `(?:(?P<_>[` + terminators + `])?\z)`, `(?:(?P<_>\r\n)?\z)`}
)

// endingOf is an index into endings.
func endingOf(s string) int {
	switch last, _ := utf8.DecodeLastRuneInString(s); {
	case strings.HasSuffix(s, "\r\n"):
		return 2
	case last == '\n', last == '\r', last == 0x85, last == 0x2028, last == 0x2029:
		return 1
	}
	return 0
}

// Regexp is a compiled pattern. Goroutines may share it.
type Regexp struct {
	// Size counts characters and classes, each as often as a {count} repeats it.
	Size int

	variants [len(starts)][len(endings)]*regexp.Regexp
	// names has an entry for each group, from group 0 on.
	names []string
	// literal is the pattern's text, if it is nothing more.
	literal string
}

// Compile translates a pattern. An error names the feature that is refused, or the mistake.
func Compile(pattern string) (*Regexp, error) {
	t := translator{rest: pattern, names: []string{""}}
	whole := t.alternatives(flags{})
	if t.rest != "" {
		t.fail("a ) has no (")
	}
	if t.err != nil {
		return nil, t.err
	}
	r, compiled := &Regexp{Size: whole.size, names: t.names}, map[string]*regexp.Regexp{}
	for i, start := range starts {
		for j, ending := range endings {
			text := strings.NewReplacer(startMark, start, endMark, ending).Replace(whole.text)
			if compiled[text] == nil {
				var err error
				if compiled[text], err = regexp.Compile(text); err != nil {
					return nil, explain(err)
				}
			}
			r.variants[i][j] = compiled[text]
		}
	}
	if prefix, complete := r.variants[0][0].LiteralPrefix(); complete && whole.plain {
		r.literal = prefix
	}
	return r, nil
}

// explain leaves out the translation, which the user never wrote.
func explain(err error) error {
	if refusal, ok := errors.AsType[*syntax.Error](err); ok {
		return errors.New(refusal.Code.String())
	}
	return err
}

// Groups is the number of capturing groups.
func (r *Regexp) Groups() int { return len(r.names) - 1 }

// Matches reports whether the pattern is found anywhere in a text.
func (r *Regexp) Matches(s string) bool {
	if r.literal != "" {
		return strings.Contains(s, r.literal)
	}
	return r.variants[0][endingOf(s)].MatchString(s)
}

// Matcher finds the matches in a text one after another. As in Java, an empty match may directly follow another match.
type Matcher struct {
	regexp *Regexp
	text   string
	next   int
	// Start and End are those of the latest match.
	Start, End int
	bounds     []int
}

// Matcher returns a matcher before the first match.
func (r *Regexp) Matcher(s string) Matcher { return Matcher{regexp: r, text: s} }

// Find moves to the next match, if there is one.
func (m *Matcher) Find() bool {
	from := m.next
	if from > len(m.text) {
		return false
	}
	if literal := m.regexp.literal; literal != "" {
		i := strings.Index(m.text[from:], literal)
		m.Start, m.End, m.next = from+i, from+i+len(literal), from+i+len(literal)
		return i >= 0
	}
	variant := m.regexp.variants[min(from, 1)][endingOf(m.text)]
	found := variant.FindStringSubmatchIndex(m.text[from:])
	if found == nil {
		return false
	}
	end := found[1]
	m.bounds = found[:0]
	for i, name := range variant.SubexpNames() {
		if name == "" {
			m.bounds = append(m.bounds, found[2*i], found[2*i+1])
		} else if found[2*i] >= 0 {
			end = found[2*i]
		}
	}
	for i, bound := range m.bounds {
		if bound >= 0 {
			m.bounds[i] = from + min(bound, end)
		}
	}
	if m.Start, m.End, m.next = m.bounds[0], m.bounds[1], m.bounds[1]; m.Start == m.End {
		_, size := utf8.DecodeRuneInString(m.text[m.End:])
		m.next += max(size, 1)
	}
	return true
}

// Group is what a group took in the latest match. It is empty if the group had no part in it.
func (m *Matcher) Group(i int) string {
	switch {
	case i == 0:
		return m.text[m.Start:m.End]
	case m.bounds[2*i] < 0:
		return ""
	}
	return m.text[m.bounds[2*i]:m.bounds[2*i+1]]
}

// Piece reads the start of a replacement: plain text, a character after a backslash, or a group such as $1 or ${name}.
// It returns what that stands for in the latest match, and reports false where Java would throw.
func (m *Matcher) Piece(replacement string) (piece, rest string, ok bool) {
	switch special := strings.IndexAny(replacement, `\$`); {
	case special < 0:
		return replacement, "", true
	case special > 0:
		return replacement[:special], replacement[special:], true
	case len(replacement) == 1:
		return "", "", false
	case replacement[0] == '\\':
		return replacement[1:2], replacement[2:], true
	case replacement[1] == '{':
		name, rest, closed := strings.Cut(replacement[2:], "}")
		for i, candidate := range m.regexp.names {
			if closed && name != "" && name == candidate {
				return m.Group(i), rest, true
			}
		}
		return "", "", false
	}
	// The number has as many digits as still make it a group's.
	group, rest := 0, replacement[1:]
	for rest != "" && rest[0]-'0' <= 9 && group*10+int(rest[0]-'0') <= m.regexp.Groups() {
		group, rest, ok = group*10+int(rest[0]-'0'), rest[1:], true
	}
	return m.Group(group), rest, ok
}
