// Package pathpattern matches files' keys to a glob with captures, such as logs/{region}/{day:yyyy/MM/dd}/*.json.
// docs/discovery.md has the syntax. A pattern becomes one regular expression, so matching takes linear time.
package pathpattern

import (
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// Pattern is a parsed --path-pattern. It is safe for concurrent use.
type Pattern struct {
	text string
	// expression has a group for each of captures.
	expression *regexp.Regexp
	captures   []capture
	// nameOnly is set for a pattern with no slash, which is matched to a file's name.
	nameOnly bool
	// program is the same expression, in the form in which Enters can stop part of the way through.
	program *syntax.Prog
	// namedDepth is how many levels of folders are worth listing one by one: see Prunes.
	namedDepth int
}

type capture struct {
	name string
	// date is nil for a STRING.
	date *column.PathDate
	// from and to bound it in the pattern's text, braces included.
	from, to int
}

func (c capture) kinds() (schema.Kind, value.Kind) {
	switch {
	case c.date == nil:
		return schema.String, value.String
	case c.date.HasTime():
		return schema.Timestamp, value.Timestamp
	}
	return schema.Date, value.Date
}

// Columns has a field for each capture, in order.
func (p *Pattern) Columns() []schema.Field {
	fields := make([]schema.Field, len(p.captures))
	for i, c := range p.captures {
		kind, _ := c.kinds()
		fields[i] = schema.Field{Name: c.name, Type: schema.Of(kind)}
	}
	return fields
}

// Match returns the value of each capture in a key below SOURCE, if the key matches. A date or time is spelled as in ISO 8601,
// with an offset only if the key has one. Text is spelled by spelling.Path, so that different folders give different values.
func (p *Pattern) Match(key string) ([]value.Node, bool) {
	texts, matches := p.Texts(key)
	if !matches {
		return nil, false
	}
	nodes := make([]value.Node, len(p.captures))
	for i, c := range p.captures {
		_, kind := c.kinds()
		nodes[i] = value.Node{Name: []byte(c.name), Kind: kind, Size: 1}
		var exists bool
		if c.date == nil {
			nodes[i].Text = []byte(spelling.Path(texts[i]))
		} else if nodes[i].Text, exists = c.date.ISO(texts[i]); !exists {
			return nil, false
		}
	}
	return nodes, true
}

// Texts returns the part of a key that each capture takes. Unlike Match, it does not check that a date exists.
func (p *Pattern) Texts(key string) ([]string, bool) {
	if p.nameOnly {
		key = key[strings.LastIndexByte(key, '/')+1:]
	}
	groups := p.expression.FindStringSubmatch(key)
	if groups == nil {
		return nil, false
	}
	return groups[1:], true
}

// With spells the pattern with text in place of some captures, given by their position: {schema}/{table}/** may become shop/orders/**.
func (p *Pattern) With(texts map[int]string) string {
	var out strings.Builder
	done := 0
	for i, c := range p.captures {
		if text, given := texts[i]; given {
			out.WriteString(p.text[done:c.from] + stores.EscapeGlob(text))
			done = c.to
		}
	}
	return out.String() + p.text[done:]
}

// Matches is Match for a caller that needs no values.
func (p *Pattern) Matches(key string) bool {
	_, matches := p.Match(key)
	return matches
}
