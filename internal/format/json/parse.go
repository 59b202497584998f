package json

import (
	"errors"
	"fmt"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/rows/value"
)

// parser builds a value from JSON text: the general path.
type parser struct {
	tree    value.Builder
	scratch []byte
	// tooDeep says why the last parse failed, if it was for that.
	tooDeep bool
	// nonFinite counts NaNs and infinities, around which the source's text is not valid JSON.
	nonFinite int
	// A trial keeps no more than input.TrialNodes, and counts the others as dropped.
	trial   bool
	dropped int
	room    format.Room
}

// parse reads one value that may nest `depth` levels.
func (p *parser) parse(b []byte, i, depth int) int {
	p.reset()
	p.trial, p.dropped = true, 0
	end := p.value(b, i, nil, depth)
	if p.trial = false; end >= 0 && p.dropped > 0 {
		count := p.dropped + p.tree.Len()
		p.room.AwaitValues(count)
		p.reset()
		p.tree.Grow(count)
		return p.value(b, i, nil, depth)
	}
	return end
}

func (p *parser) reset() {
	p.tree.Reset()
	p.scratch, p.tooDeep = p.scratch[:0], false
}

func (p *parser) value(b []byte, i int, name []byte, depth int) int {
	switch at(b, i) {
	case '"':
		text, end := scanString(b, i+1, &p.scratch)
		p.tree.Add(name, value.String, text)
		return end
	case '{':
		return p.container(b, i, name, value.Object, depth)
	case '[':
		return p.container(b, i, name, value.Array, depth)
	}
	kind, end := scanBare(b, i)
	if end >= 0 {
		p.tree.Add(name, kind, b[i:end])
		if kind == value.Number && value.NonFinite(b[i:end]) {
			p.nonFinite++
		}
	}
	return end
}

func (p *parser) container(b []byte, start int, name []byte, kind value.Kind, depth int) int {
	if depth == 0 {
		p.tooDeep = true
		return ^start
	}
	handle, nonFinite, closer := p.tree.Open(name, kind), p.nonFinite, closerOf(b[start])
	i := skipSpace(b, start+1)
	for more := at(b, i) != closer; more; {
		var key []byte
		if kind == value.Object {
			if key, i = scanKey(b, i, &p.scratch); i < 0 {
				return i
			}
		}
		if i = p.value(b, i, key, depth-1); i < 0 {
			return i
		}
		if p.tree.Len() > input.TrialNodes && p.trial {
			p.dropped += p.tree.Len() - (handle + 1)
			p.tree.Truncate(handle + 1)
		}
		if i, more = afterItem(b, i); !more && at(b, i) != closer {
			return ^i
		}
	}
	source := b[start : i+1]
	if p.nonFinite != nonFinite {
		source = nil
	}
	p.tree.Close(handle, source)
	return i + 1
}

// closerOf turns { into } and [ into ].
func closerOf(opener byte) byte { return opener + 2 }

// scanKey reads a member's name and colon, up to its value.
func scanKey(b []byte, i int, scratch *[]byte) (name []byte, end int) {
	if at(b, i) != '"' {
		return nil, ^i
	}
	if name, i = scanString(b, i+1, scratch); i < 0 {
		return nil, i
	}
	if i = skipSpace(b, i); at(b, i) != ':' {
		return nil, ^i
	}
	return name, skipSpace(b, i+1)
}

// afterItem moves to the next item if a comma says that there is one, and else to what should be the closing bracket.
func afterItem(b []byte, i int) (next int, more bool) {
	if at(b, i) != ',' {
		if i = skipSpace(b, i); at(b, i) != ',' {
			return i, false
		}
	}
	return skipSpace(b, i+1), true
}

// Parser reads JSON that is already in memory, such as rescued data. The zero value is ready to use.
type Parser struct{ parser parser }

// maxStoredDepth is far past any record that was let in, and keeps the stack small.
const maxStoredDepth = 10_000

// Parse reads text that holds exactly one value, which lasts until the next call.
func (p *Parser) Parse(text []byte) (value.Value, error) {
	end := p.parser.parse(text, skipSpace(text, 0), maxStoredDepth)
	if end < 0 {
		return nil, fmt.Errorf("not valid JSON at byte %d", ^end+1)
	}
	if skipSpace(text, end) < len(text) {
		return nil, errors.New("more follows the JSON value")
	}
	return p.parser.tree.Value(), nil
}
