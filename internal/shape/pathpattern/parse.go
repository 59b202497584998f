package pathpattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/column"
)

// longest is the most bytes of a pattern. No store has longer keys.
const longest = 4096

// part is one element of a pattern.
type part struct {
	kind       partKind
	expression string
	// spans is set if the part may match a slash.
	spans bool
}

type partKind int

const (
	// literal is plain text, or a choice among such texts.
	literal partKind = iota
	slash
	star
	// wildcard is any other part that matches many texts.
	wildcard
	textCapture
	dateCapture
)

type parser struct {
	text string
	// at is the offset of the next byte to read.
	at       int
	captures []capture
	// nameStart is the offset of the pattern, or of the latest alternative, if that starts a file's or a folder's name.
	nameStart int
}

func (p *parser) atNameStart() bool { return p.at == p.nameStart || p.text[p.at-1] == '/' }

// openStars stands for a ** that ends an alternative, until what follows the braces shows whether it is a whole name.
// No other part's expression has two stars in a row.
const openStars = "**"

// Parse reads a pattern.
func Parse(pattern string) (*Pattern, error) {
	switch {
	case pattern == "":
		return nil, errors.New("the pattern is empty: give one such as '{region}/{day:yyyy/MM/dd}/*'")
	case len(pattern) > longest:
		return nil, fmt.Errorf("the pattern is longer than %d bytes: use wildcards in place of a list of names", longest)
	case !utf8.ValidString(pattern):
		return nil, errors.New("the pattern is not UTF-8: write ? for each byte that is not")
	case strings.HasPrefix(pattern, "/"), strings.HasPrefix(pattern, "./"), strings.HasPrefix(pattern, "../"), strings.Contains(pattern, "://"):
		return nil, errors.New("the pattern is matched to the path below SOURCE: start it with the first name there")
	case strings.HasSuffix(pattern, "/"):
		return nil, errors.New("the pattern ends in a slash, so it matches no file: end it with /* for a folder's files, or /** for all below it")
	}
	p := &parser{text: pattern}
	parts, err := p.sequence(false)
	if err != nil {
		return nil, err
	}
	return compile(pattern, parts, p.captures)
}

func compile(text string, parts []part, captures []capture) (*Pattern, error) {
	p := &Pattern{text: text, captures: captures, nameOnly: !strings.Contains(text, "/"), namedDepth: namedDepth(parts)}
	expression := "(?s:" + join(parts) + ")"
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err == nil {
		p.program, err = syntax.Compile(tree.Simplify())
	}
	if err == nil {
		p.expression, err = regexp.Compile("^" + expression + "$")
	}
	if err != nil {
		return nil, errors.New("the pattern is too intricate: nest fewer braces and brackets")
	}
	return p, nil
}

// join spells parts as one regular expression. A star right before a capture takes as little as it can, or it would eat into the capture.
func join(parts []part) string {
	var out strings.Builder
	for i, part := range parts {
		out.WriteString(part.expression)
		if part.kind == star && i+1 < len(parts) && (parts[i+1].kind == textCapture || parts[i+1].kind == dateCapture) {
			out.WriteByte('?')
		}
	}
	return out.String()
}

// errorAt is a mistake in the part that starts at an offset.
func (p *parser) errorAt(offset int, format string, args ...any) error {
	return fmt.Errorf("at character %d, %s", utf8.RuneCountInString(p.text[:offset])+1, fmt.Sprintf(format, args...))
}

// sequence reads parts up to the pattern's end or, inside braces, up to the end of one alternative.
func (p *parser) sequence(inBraces bool) (parts []part, err error) {
	for p.at < len(p.text) {
		var next part
		switch c := p.text[p.at]; {
		case inBraces && (c == ',' || c == '}'):
			return parts, nil
		case c == '}':
			err = p.errorAt(p.at, `a } has no {: write \} for the character itself`)
		case c == '{':
			next, err = p.braces(inBraces)
		case c == '[':
			next, err = p.class()
		case c == '*':
			next = p.stars(inBraces)
		case c == '?':
			next, p.at = part{kind: wildcard, expression: "[^/]"}, p.at+1
		case c == '/':
			next, p.at = part{kind: slash, expression: "/", spans: true}, p.at+1
		default:
			var r rune
			r, err = p.character()
			next = part{kind: literal, expression: regexp.QuoteMeta(string(r)), spans: r == '/'}
		}
		if err != nil {
			return nil, err
		}
		parts = append(parts, next)
	}
	return parts, nil
}

// character takes one that stands for itself, perhaps after a backslash.
func (p *parser) character() (rune, error) {
	if p.text[p.at] == '\\' {
		if p.at++; p.at == len(p.text) {
			return 0, p.errorAt(p.at-1, `a backslash ends the pattern: write \\ for the character itself`)
		}
	}
	r, size := utf8.DecodeRuneInString(p.text[p.at:])
	p.at += size
	return r, nil
}

// stars reads * or **. As in other globs, ** spans folders only where it is a whole name.
func (p *parser) stars(inBraces bool) part {
	start, startsName := p.at, p.atNameStart()
	rest := strings.TrimLeft(p.text[start:], "*")
	p.at = len(p.text) - len(rest)
	if p.at-start > 1 && startsName {
		if rest == "" {
			return part{kind: wildcard, expression: ".+", spans: true}
		}
		if rest[0] == '/' {
			p.at++
			return part{kind: wildcard, expression: "(?:.*/)?", spans: true}
		}
		if inBraces && (rest[0] == ',' || rest[0] == '}') {
			return part{kind: wildcard, expression: openStars, spans: true}
		}
	}
	return part{kind: star, expression: "[^/]*"}
}

// class reads [abc], [a-z], [!a-z] or [^a-z]. None matches a slash.
func (p *parser) class() (part, error) {
	start := p.at
	p.at++
	negated := p.take('!') || p.take('^')
	var ranges strings.Builder
	add := func(low, high rune) {
		if low <= high {
			fmt.Fprintf(&ranges, `\x{%x}-\x{%x}`, low, high)
		}
	}
	for !p.take(']') {
		if p.at == len(p.text) {
			return part{}, p.errorAt(start, `a [ is not closed: write \[ for the character itself`)
		}
		low, err := p.character()
		high := low
		if rest := p.text[p.at:]; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			p.at++
			high, err = p.character()
		}
		if err != nil {
			return part{}, err
		}
		if low > high {
			return part{}, p.errorAt(start, "the range %c-%c is backwards: write %c-%c", low, high, high, low)
		}
		add(low, min(high, '/'-1))
		add(max(low, '/'+1), high)
	}
	switch {
	case ranges.Len() == 0:
		return part{}, p.errorAt(start, "the brackets match no character of a name: list some, as in [0-9]")
	case negated:
		return part{kind: wildcard, expression: "[^/" + ranges.String() + "]"}, nil
	}
	return part{kind: wildcard, expression: "[" + ranges.String() + "]"}, nil
}

func (p *parser) take(c byte) bool {
	found := p.at < len(p.text) && p.text[p.at] == c
	if found {
		p.at++
	}
	return found
}

// captureStart is "{name}" or "{name:".
var captureStart = regexp.MustCompile(`^\{([\pL_][\pL\pN_]*)([:}])`)

func (p *parser) braces(nested bool) (part, error) {
	found := captureStart.FindStringSubmatch(p.text[p.at:])
	switch {
	case found == nil:
		return p.alternatives(nested)
	case nested:
		return part{}, p.errorAt(p.at, "the capture %s is inside alternatives, where some files would have no value for it: move it out", found[1])
	case slices.ContainsFunc(p.captures, func(c capture) bool { return strings.EqualFold(c.name, found[1]) }):
		return part{}, p.errorAt(p.at, "a second capture is named %s, and each is a column: rename one, or write * in its place", found[1])
	}
	start := p.at
	p.at += len(found[0])
	if found[2] == ":" {
		return p.date(start, found[1])
	}
	p.captures = append(p.captures, capture{name: found[1], from: start, to: p.at})
	return part{kind: textCapture, expression: "([^/]+?)"}, nil
}

// date reads what follows "{name:", up to a closing brace that is not in quotes.
func (p *parser) date(start int, name string) (part, error) {
	from, quoted := p.at, false
	for ; p.at < len(p.text) && (quoted || p.text[p.at] != '}'); p.at++ {
		quoted = quoted != (p.text[p.at] == '\'')
	}
	text := p.text[from:p.at]
	if quoted {
		return part{}, p.errorAt(start, "in the capture %s, a quote is not closed: write '' for the character itself", name)
	}
	if !p.take('}') {
		return part{}, p.errorAt(start, "the capture %s is not closed: end it with }", name)
	}
	date, err := column.CompilePathDate(text)
	if err != nil {
		return part{}, p.errorAt(start, "in the capture %s, %v. For text, write {%s}", name, err, name)
	}
	p.captures = append(p.captures, capture{name, date, start, p.at})
	return part{kind: dateCapture, expression: "(" + date.Regexp + ")"}, nil
}

// alternatives reads {a,b}.
func (p *parser) alternatives(nested bool) (part, error) {
	start, startsName := p.at, p.atNameStart()
	p.at++
	var choices []string
	whole := part{kind: literal}
	for more := true; more; more = p.take(',') {
		if startsName {
			p.nameStart = p.at
		}
		parts, err := p.sequence(true)
		if err != nil {
			return part{}, err
		}
		choices = append(choices, join(parts))
		for _, inner := range parts {
			if whole.spans = whole.spans || inner.spans; inner.kind != literal {
				whole.kind = wildcard
			}
		}
	}
	if !p.take('}') {
		return part{}, p.errorAt(start, `a { is not closed: write \{ for the character itself`)
	}
	if len(choices) == 1 {
		return part{}, p.errorAt(start, "%q is neither a capture nor alternatives: name a capture with letters, digits and _, as in {region}, or put commas between alternatives",
			p.text[start:p.at])
	}
	whole.expression = "(?:" + strings.Join(choices, "|") + ")"
	switch rest := p.text[p.at:]; {
	case !strings.Contains(whole.expression, openStars):
	case rest == "":
		whole.expression = strings.ReplaceAll(whole.expression, openStars, ".+")
	case rest[0] == '/':
		return part{}, p.errorAt(start, "an alternative ends in **, and its slash is outside the braces: move the slash into each alternative, as in {a/**/,b/}*")
	case nested && (rest[0] == ',' || rest[0] == '}'): // The outer braces decide.
	default:
		whole.expression = strings.ReplaceAll(whole.expression, openStars, "[^/]*")
	}
	return whole, nil
}
