// Package syntax parses the text of a Spark SQL expression into a tree. It knows no function and no column.
package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/schema"
)

// The limits of an expression. Each link of a chain such as a + b + c is a level.
const (
	MaxBytes = 64 << 10
	MaxDepth = 200
)

// Kind says what a Node is.
type Kind uint8

// The kinds of node.
const (
	// Literal has a Type, and in Text the string that gives its value when cast to that type. NULL has the type Void.
	Literal Kind = iota
	// Column has its name in Text.
	Column
	// Field is the member of Args[0] that Text names.
	Field
	// Operator has its symbol or keyword in Text, in one spelling and in lower case.
	// "case" has conditions and values in turn, and then the ELSE value if there is one. "like" ends with its escape character.
	Operator
	// Call has the function's name in Text, in lower case.
	Call
	// Cast and TryCast convert Args[0] to Type.
	Cast
	TryCast
)

// Node is a part of an expression.
type Node struct {
	Kind Kind
	Text string
	Type schema.Type
	Args []*Node
	// At is the offset in the source that an error about the node points to.
	At    int
	depth int
}

// Where describes an offset in a source, to start an error with.
func Where(source string, at int) string {
	if at >= len(source) {
		return "at the end"
	}
	return fmt.Sprintf("at character %d (%.24q)", utf8.RuneCountInString(source[:at])+1, source[at:])
}

// Parse reads one expression.
func Parse(source string) (root *Node, err error) {
	switch {
	case len(source) > MaxBytes:
		return nil, fmt.Errorf("the expression has %d bytes, and the limit is %d", len(source), MaxBytes)
	case !utf8.ValidString(source):
		return nil, errors.New("the expression is not valid UTF-8")
	}
	p := &parser{source: source, rest: source}
	defer func() {
		if p.err != nil {
			_ = recover()
			root, err = nil, p.err
		}
	}()
	p.advance()
	root = p.expression()
	if p.token.kind != end {
		p.fail("expected an operator or the end")
	}
	return root, nil
}

// parser descends through Spark's levels of precedence, loosest first.
type parser struct {
	source, rest string
	token        token
	nesting      int
	err          error
}

// fail does not return: it unwinds to Parse.
func (p *parser) fail(format string, args ...any) {
	p.err = fmt.Errorf("%s: %s", Where(p.source, p.token.at), fmt.Sprintf(format, args...))
	panic(p.err)
}

// is reports whether the next token is a symbol or a keyword.
func (p *parser) is(spelling string) bool {
	return (p.token.kind == word || p.token.kind == symbol) && strings.EqualFold(p.token.text, spelling)
}

// takeAny takes one of some symbols or keywords, and returns it. It returns "" if none is next.
func (p *parser) takeAny(spellings ...string) string {
	i := slices.IndexFunc(spellings, p.is)
	if i < 0 {
		return ""
	}
	p.advance()
	return spellings[i]
}

func (p *parser) take(spelling string) bool { return p.takeAny(spelling) != "" }

func (p *parser) expect(spelling string) {
	if !p.take(spelling) {
		p.fail("expected %q", strings.ToUpper(spelling))
	}
}

func (p *parser) node(kind Kind, name string, at int, args ...*Node) *Node {
	n := &Node{Kind: kind, Text: name, At: at, Args: args}
	for _, arg := range args {
		n.depth = max(n.depth, arg.depth+1)
	}
	p.limitDepth(n.depth)
	return n
}

func (p *parser) limitDepth(depth int) {
	if depth > MaxDepth {
		p.fail("the expression is more than %d levels deep; for a long chain of OR, use IN", MaxDepth)
	}
}

// nested applies a rule that can lead back to itself.
func (p *parser) nested(rule func() *Node) *Node {
	p.limitDepth(p.nesting)
	p.nesting++
	n := rule()
	p.nesting--
	return n
}

// chain reads operands with operators between them, which bind from the left.
func (p *parser) chain(operand func() *Node, operators ...string) *Node {
	for left := operand(); ; {
		at := p.token.at
		switch operator := p.takeAny(operators...); operator {
		case "":
			return left
		case "<>", "!=":
			left = p.node(Operator, "not", at, p.node(Operator, "=", at, left, operand()))
		default:
			if usual, found := synonyms[operator]; found {
				operator = usual
			}
			left = p.node(Operator, operator, at, left, operand())
		}
	}
}

var synonyms = map[string]string{"==": "=", "!<": ">=", "!>": "<="}

func (p *parser) expression() *Node {
	return p.nested(func() *Node { return p.chain(p.conjunction, "or") })
}

func (p *parser) conjunction() *Node { return p.chain(p.negation, "and") }

func (p *parser) negation() *Node {
	if at := p.token.at; p.takeAny("not", "!") != "" {
		return p.node(Operator, "not", at, p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) predicate() *Node {
	value := p.comparison()
	at := p.token.at
	is := p.take("is")
	negated := p.take("not")
	var test *Node
	if is {
		test = p.isTest(value, at)
	} else if test = p.test(value, at); test == nil && negated {
		p.fail("expected IN, BETWEEN, LIKE, ILIKE or RLIKE")
	} else if test == nil {
		return value
	}
	if negated {
		return p.node(Operator, "not", at, test)
	}
	return test
}

func (p *parser) isTest(value *Node, at int) *Node {
	switch what := p.takeAny("null", "true", "false", "distinct"); what {
	case "null":
		return p.node(Call, "isnull", at, value)
	case "true", "false":
		return p.node(Operator, "<=>", at, value, literal(schema.Boolean, what, at))
	case "distinct":
		p.expect("from")
		return p.node(Operator, "not", at, p.node(Operator, "<=>", at, value, p.comparison()))
	}
	p.fail("expected NULL, TRUE, FALSE or DISTINCT FROM")
	return nil
}

func (p *parser) test(value *Node, at int) *Node {
	switch operator := p.takeAny("between", "in", "like", "ilike", "rlike", "regexp"); operator {
	case "between":
		lower := p.comparison()
		p.expect("and")
		return p.node(Operator, operator, at, value, lower, p.comparison())
	case "in":
		p.expect("(")
		return p.node(Operator, operator, at, p.listRest(value, p.expression())...)
	case "like", "ilike":
		pattern, escape := p.comparison(), literal(schema.String, `\`, at)
		if p.take("escape") {
			if p.token.kind != text || utf8.RuneCountInString(p.token.text) != 1 {
				p.fail("expected one character in quotes")
			}
			escape = p.primary()
		}
		return p.node(Operator, operator, at, value, pattern, escape)
	case "rlike", "regexp":
		return p.node(Operator, "rlike", at, value, p.comparison())
	}
	return nil
}

// listRest reads the rest of a list in brackets.
func (p *parser) listRest(items ...*Node) []*Node {
	for p.take(",") {
		items = append(items, p.expression())
	}
	p.expect(")")
	return items
}

func (p *parser) comparison() *Node {
	return p.chain(p.sum, "=", "==", "<=>", "<>", "!=", "<", "<=", ">", ">=", "!<", "!>")
}

func (p *parser) sum() *Node { return p.chain(p.product, "+", "-", "||") }

func (p *parser) product() *Node { return p.chain(p.signed, "*", "/", "%", "div") }

func (p *parser) signed() *Node {
	at := p.token.at
	switch sign := p.takeAny("-", "+"); {
	case sign == "":
		return p.suffixes(p.primary())
	case sign == "-" && p.token.kind == number: // The minus is part of the literal, so that -2147483648 is an INT.
		return p.suffixes(p.number(sign, at))
	default:
		return p.node(Operator, "unary "+sign, at, p.nested(p.signed))
	}
}

func (p *parser) suffixes(value *Node) *Node {
	for {
		at := p.token.at
		switch p.takeAny(".", "[", "::") {
		case ".":
			if p.token.kind != word && p.token.kind != quotedName {
				p.fail("expected a field's name")
			}
			value = p.node(Field, p.token.text, p.token.at, value)
			p.advance()
		case "[":
			value = p.node(Operator, "[]", at, value, p.expression())
			p.expect("]")
		case "::":
			value = p.cast(Cast, value, at)
		default:
			return value
		}
	}
}
