package syntax

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"github.com/silt/silt/schema"
)

func literal(kind schema.Kind, spelling string, at int) *Node {
	return &Node{Kind: Literal, Type: schema.Of(kind), Text: spelling, At: at}
}

func (p *parser) primary() *Node {
	first := p.token
	switch {
	case first.kind == number:
		return p.number("", first.at)
	case first.kind == text:
		var joined strings.Builder
		for ; p.token.kind == text; p.advance() {
			joined.WriteString(p.token.text)
		}
		return literal(schema.String, joined.String(), first.at)
	case first.kind == quotedName:
		p.advance()
		return p.node(Column, first.text, first.at)
	case first.kind == word:
		p.advance()
		return p.afterWord(first)
	case !p.take("("):
		p.fail("expected a value")
	}
	inner := p.expression()
	p.expect(")")
	return inner
}

var typedLiterals = map[string]schema.Kind{
	"date": schema.Date, "timestamp": schema.Timestamp, "timestamp_ltz": schema.Timestamp, "timestamp_ntz": schema.TimestampNTZ, "x": schema.Binary,
}

// afterWord reads what starts with a word. As in Spark, hardly any word is reserved: a column can be called date or end.
func (p *parser) afterWord(first token) *Node {
	name := strings.ToLower(first.text)
	kind, typed := typedLiterals[name]
	switch {
	case name == "null":
		return literal(schema.Void, "", first.at)
	case name == "true", name == "false":
		return literal(schema.Boolean, name, first.at)
	case name == "case" && p.token.kind != end && (p.token.kind != symbol || p.is("(") || p.is("-")):
		return p.caseRest(first.at)
	case name == "interval" && (p.token.kind == number || p.token.kind == text):
		p.token = first
		p.fail("Silt has no intervals; date_add adds days to a date")
	case typed && p.token.kind == text:
		return p.typedLiteral(kind, first.at)
	case p.take("("):
		return p.callRest(name, first.at)
	case name == "current_timestamp", name == "current_date":
		return p.node(Call, name, first.at)
	}
	return p.node(Column, first.text, first.at)
}

func (p *parser) typedLiteral(kind schema.Kind, at int) *Node {
	spelling := p.token.text
	if kind == schema.Binary {
		decoded, err := hex.DecodeString(strings.Repeat("0", len(spelling)%2) + spelling)
		if err != nil {
			p.fail("expected hexadecimal digits")
		}
		spelling = string(decoded)
	}
	p.advance()
	return literal(kind, spelling, at)
}

var suffixKinds = map[string]schema.Kind{"Y": schema.Byte, "S": schema.Short, "L": schema.Long, "F": schema.Float, "D": schema.Double, "BD": schema.Decimal}

func (p *parser) number(sign string, at int) *Node {
	spelled := strings.ToUpper(p.token.text)
	digits := strings.TrimRight(spelled, "YSLFBD")
	kind, suffixed := suffixKinds[spelled[len(digits):]]
	n := literal(kind, sign+digits, at)
	if !suffixed {
		switch whole, err := strconv.ParseInt(n.Text, 10, 64); {
		case strings.Contains(digits, "E"):
			n.Type.Kind = schema.Double
		case err != nil:
			n.Type.Kind = schema.Decimal
		case whole == int64(int32(whole)):
			n.Type.Kind = schema.Integer
		default:
			n.Type.Kind = schema.Long
		}
	}
	switch f, _ := strconv.ParseFloat(digits, 64); n.Type.Kind { // Out of range is infinite.
	case schema.Decimal:
		n.Type = p.decimalType(digits)
	case schema.Float, schema.Double:
		if math.IsInf(f, 0) || n.Type.Kind == schema.Float && f > math.MaxFloat32 {
			p.fail("the number is too large for %s", n.Type)
		}
	}
	p.advance()
	return n
}

// decimalType is the narrowest that has all of a literal's places.
func (p *parser) decimalType(spelled string) schema.Type {
	mantissa, exponentText, _ := strings.Cut(spelled, "E")
	exponent, _ := strconv.ParseInt(exponentText, 10, 16) // None is zero, and too large a one is the largest.
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits, scale := max(len(strings.TrimLeft(whole+fraction, "0")), 1), len(fraction)-int(exponent)
	t := schema.DecimalOf(max(digits, scale, digits-scale), max(scale, 0))
	if t.Precision > schema.MaxPrecision {
		p.fail("a decimal has at most %d digits; a number that ends in D is a DOUBLE", schema.MaxPrecision)
	}
	return t
}

func (p *parser) caseRest(at int) *Node {
	var subject *Node
	if !p.is("when") {
		subject = p.expression()
	}
	var args []*Node
	for p.expect("when"); ; {
		condition := p.expression()
		if subject != nil {
			condition = p.node(Operator, "=", condition.At, subject, condition)
		}
		p.expect("then")
		if args = append(args, condition, p.expression()); !p.take("when") {
			break
		}
	}
	if p.take("else") {
		args = append(args, p.expression())
	}
	p.expect("end")
	return p.node(Operator, "case", at, args...)
}

var trimSides = map[string]string{"both": "trim", "leading": "ltrim", "trailing": "rtrim"}

// callRest reads a call from after its opening bracket, with the forms that have keywords in place of commas.
func (p *parser) callRest(name string, at int) *Node {
	if p.take(")") {
		return p.node(Call, name, at)
	}
	if name == "trim" {
		if side := p.takeAny("both", "leading", "trailing"); side != "" {
			name = trimSides[side]
			if p.take("from") {
				return p.node(Call, name, at, p.listRest(p.expression())...)
			}
		}
	}
	args := []*Node{p.expression()}
	switch name {
	case "cast", "try_cast":
		p.expect("as")
		n := p.cast(map[string]Kind{"cast": Cast, "try_cast": TryCast}[name], args[0], at)
		p.expect(")")
		return n
	case "trim", "ltrim", "rtrim":
		if p.take("from") {
			args = append(args, p.expression())
		}
	case "substring", "substr":
		for _, keyword := range []string{"from", "for"} {
			if !p.take(keyword) {
				break
			}
			args = append(args, p.expression())
		}
	}
	return p.node(Call, name, at, p.listRest(args...)...)
}

// cast reads a type. It only finds the type's end, and leaves the rest to package schema.
func (p *parser) cast(kind Kind, value *Node, at int) *Node {
	first := p.token
	if first.kind != word {
		p.fail("expected a type, such as STRING or BIGINT")
	}
	opening, closing := "(", ")"
	if p.is("array") || p.is("map") || p.is("struct") {
		opening, closing = "<", ">"
	}
	stop := first.at + len(first.text)
	p.advance()
	for open := 0; p.token.kind != end && (open > 0 || p.is(opening)); p.advance() {
		stop = len(p.source) - len(p.rest)
		if p.is(opening) {
			open++
		} else if p.is(closing) {
			if open--; open == 0 {
				p.advance()
				break
			}
		}
	}
	n := p.node(kind, "", at, value)
	var err error
	if n.Type, err = schema.ParseType(p.source[first.at:stop]); err != nil {
		p.token = first
		p.fail("in this type, %v", err)
	}
	return n
}
