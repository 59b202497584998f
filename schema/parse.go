package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/silt/silt/internal/text/spelling"
)

// maxNesting keeps a type's definition levels within a byte: an array or map takes two.
const maxNesting = 100

var ddlAliases = map[string]Kind{
	"BOOL": Boolean, "BYTE": Byte, "SHORT": Short, "INTEGER": Integer, "LONG": Long, "REAL": Float, "TIMESTAMP_LTZ": Timestamp,
}

// ParseDDL reads a list of columns, or one STRUCT<…>, in Spark's DDL.
func ParseDDL(ddl string) (Type, error) {
	return parse(ddl, func(p *parser) Type {
		if p.takeWord("STRUCT") && p.take("<") {
			return p.structRest()
		}
		p.rest = ddl
		return p.fields()
	})
}

// ParseType reads one type in Spark's DDL.
func ParseType(ddl string) (Type, error) { return parse(ddl, (*parser).dataType) }

// ParseHints reads a list of paths and types. An empty list has no hints.
func ParseHints(ddl string) ([]Hint, error) {
	return parse(ddl, func(p *parser) (hints []Hint) {
		for more := !p.atEnd(); more; more = p.take(",") && !p.atEnd() {
			path := p.path(p.name)
			p.take(":")
			h := Hint{Path: path, Type: p.dataType()}
			h.Required, _ = p.attributes()
			hints = append(hints, h)
		}
		return hints
	})
}

// ParsePath splits a dotted path. A name needs backticks only if it has a dot or a backtick, or is padded or empty.
func ParsePath(path string) ([]string, error) {
	return parse(path, func(p *parser) []string {
		return p.path(func() string { return p.nameUntil(func(r rune) bool { return r == '.' }) })
	})
}

func parse[T any](text string, rule func(*parser) T) (result T, err error) {
	if !utf8.ValidString(text) {
		return result, fmt.Errorf("%q is not valid UTF-8", text)
	}
	p := &parser{text: text, rest: text}
	parsed := rule(p)
	if !p.atEnd() {
		p.fail("expected a comma or the end")
	}
	if p.err != nil {
		return result, p.err
	}
	return parsed, nil
}

// parser keeps its first error and then drops the rest of the text, so that the methods that parse need not check for errors.
type parser struct {
	text, rest string
	depth      int
	err        error
}

func (p *parser) fail(format string, args ...any) {
	if p.err != nil {
		return
	}
	where := "at the end"
	if !p.atEnd() {
		where = fmt.Sprintf("at character %d (%.24q)", utf8.RuneCountInString(p.text[:len(p.text)-len(p.rest)])+1, p.rest)
	}
	p.err, p.rest = fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...)), ""
}

// backTo returns to an earlier place, to report an error there.
func (p *parser) backTo(rest string) *parser {
	if p.err == nil {
		p.rest = rest
	}
	return p
}

func (p *parser) atEnd() bool {
	p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
	return p.rest == ""
}

func (p *parser) take(mark string) (found bool) {
	p.atEnd()
	p.rest, found = strings.CutPrefix(p.rest, mark)
	return found
}

func (p *parser) expect(mark string) {
	if !p.take(mark) {
		p.fail("expected %q", mark)
	}
}

func (p *parser) until(stop func(rune) bool) (text string) {
	p.atEnd()
	end := strings.IndexFunc(p.rest, stop)
	if end < 0 {
		end = len(p.rest)
	}
	text, p.rest = p.rest[:end], p.rest[end:]
	return text
}

func (p *parser) word() string {
	return strings.ToUpper(p.until(func(r rune) bool { return !isWordRune(r) }))
}

func (p *parser) takeWord(word string) bool {
	start := p.rest
	if p.word() == word {
		return true
	}
	p.rest = start
	return false
}

// quoted reads up to a closing quote. A doubled quote stands for one.
func (p *parser) quoted(quote string) string {
	var text strings.Builder
	for {
		part, rest, closed := strings.Cut(p.rest, quote)
		if !closed {
			p.fail("the closing %s is missing", quote)
			return ""
		}
		text.WriteString(part)
		var doubled bool
		if p.rest, doubled = strings.CutPrefix(rest, quote); !doubled {
			return text.String()
		}
		text.WriteString(quote)
	}
}

func (p *parser) name() string {
	return p.nameUntil(func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(".,:<>()`'\"", r) })
}

func (p *parser) nameUntil(stop func(rune) bool) string {
	if p.take("`") {
		return p.quoted("`")
	}
	name := strings.TrimSpace(p.until(stop))
	if name == "" {
		p.fail("expected a column's name; one with spaces or punctuation goes in `backticks`")
	}
	return name
}

func (p *parser) path(name func() string) []string {
	path := []string{name()}
	for p.take(".") {
		path = append(path, name())
	}
	return path
}

func (p *parser) fields() Type {
	t := StructOf()
	seen := map[string]bool{}
	for more := true; more; more = p.take(",") && !p.atEnd() {
		start := p.rest
		name := p.name()
		if seen[strings.ToLower(name)] {
			p.backTo(start).fail("%s is named twice; names that differ only by case are one column", quoteName(name))
		}
		seen[strings.ToLower(name)] = true
		if p.take(".") {
			p.backTo(start).fail("a nested field is written parent STRUCT<child: TYPE> here, and a name with a dot goes in `backticks`")
		}
		p.take(":")
		f := t.Add(name, p.dataType())
		var comment string
		if f.Required, comment = p.attributes(); comment != "" {
			f.Set(commentKey, spelling.JSON(comment))
		}
	}
	return t
}

// attributes reads what may follow a column's type: NOT NULL, and a comment.
func (p *parser) attributes() (required bool, comment string) {
	for {
		switch {
		case p.takeWord("NOT"):
			if required = p.takeWord("NULL"); !required {
				p.fail("expected NULL")
			}
		case !p.takeWord("COMMENT"):
			return required, comment
		case p.take(`"`):
			comment = p.quoted(`"`)
		default:
			p.expect("'")
			comment = p.quoted("'")
		}
	}
}

func (p *parser) dataType() Type {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxNesting {
		p.fail("types nest more than %d deep", maxNesting)
	}
	start := p.rest
	word := p.word()
	switch word {
	case "":
		p.fail("expected a type, such as STRING or BIGINT")
		return Type{}
	case "DECIMAL", "DEC", "NUMERIC":
		return p.decimalRest()
	case "VARCHAR", "CHAR":
		if p.take("(") {
			p.number()
			p.expect(")")
		}
		return Of(String)
	case "STRUCT":
		p.expect("<")
		return p.structRest()
	case "ARRAY":
		p.expect("<")
		defer p.expect(">")
		return ArrayOf(p.dataType())
	case "MAP":
		p.expect("<")
		defer p.expect(">")
		key := p.dataType()
		if !key.Scalar() {
			p.backTo(start).fail("a map's key can't be a struct, array, map or variant")
		}
		p.expect(",")
		return MapOf(key, p.dataType())
	}
	if kind, ok := ddlAliases[word]; ok {
		return Of(kind)
	}
	if kind := slices.Index(ddlNames, word); kind >= 0 {
		return Of(Kind(kind))
	}
	p.backTo(start).fail("%s is not a type that Silt writes (STRING, BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, FLOAT, DOUBLE, "+
		"DECIMAL(p,s), DATE, TIMESTAMP, TIMESTAMP_NTZ, BINARY, VARIANT, STRUCT<…>, ARRAY<…>, MAP<…>); a name with spaces goes in `backticks`", word)
	return Type{}
}

func (p *parser) structRest() Type {
	if p.take(">") {
		p.fail("a struct needs a field, because Parquet can't store an empty one")
	}
	defer p.expect(">")
	return p.fields()
}

func (p *parser) decimalRest() Type {
	t, start := DecimalOf(10, 0), p.rest
	if p.take("(") {
		t.Precision = p.number()
		if p.take(",") {
			t.Scale = p.number()
		}
		p.expect(")")
	}
	if t.Precision < 1 || t.Precision > MaxPrecision || t.Scale > t.Precision {
		p.backTo(start).fail("a decimal has 1 to %d digits, and no more places than digits", MaxPrecision)
	}
	return t
}

func (p *parser) number() int {
	start := p.rest
	n, err := strconv.Atoi(p.word())
	if err != nil {
		p.backTo(start).fail("expected a number")
	}
	return n
}
