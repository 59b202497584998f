package fit

import (
	"bytes"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// withheldExample stands in a message for JSON text that is not parsed, and so may hold a protected field anywhere.
const withheldExample = "(withheld: it may hold a protected field)"

// JSONParser reads the text of a field that --parse-json names. A value lasts until the next call.
type JSONParser interface {
	Parse(text []byte) (value.Value, error)
}

// screen is the first thing that the general path does to a record: it parses the fields of --parse-json,
// drops those of --exclude-columns and hashes those of --hash-columns, so that nothing later can see their values.
type screen struct {
	parser   JSONParser
	maxDepth int
	matches  *Matches
	markup   bool
	// hasher is nil without --hash-columns.
	hasher *hasher
	// withheld takes the place of text that could not be parsed, and so may hold a protected field anywhere.
	withheld []byte
	// prunes also drops a member that had nothing but excluded fields.
	prunes bool

	// Of the record in hand:
	result value.Value
	// parsed and texts hold what the parser gave, which it would overwrite with the next field.
	parsed value.Value
	texts  value.Builder
	path   [][]byte
}

// newScreen returns a screen that has no parser yet.
func newScreen(c Config) screen {
	s := screen{maxDepth: c.MaxDepth, matches: c.Matches, markup: c.Traits.Markup, withheld: []byte("(withheld by " + c.Options.Protecting() + ")")}
	if len(c.Options.HashColumns) > 0 {
		s.hasher = newHasher(c.Options.HashKey)
	}
	return s
}

// record returns a record that lasts until the next call.
func (s *screen) record(v value.Value, rule *nameRule) value.Value {
	s.result, s.parsed = s.result[:0], s.parsed[:0]
	s.texts.Reset()
	s.value(v, rule, false, s.maxDepth)
	return s.result
}

// value appends a value that may nest depth levels, and reports whether it has changed. With parses set, its text is JSON.
func (s *screen) value(v value.Value, rule *nameRule, parses bool, depth int) (changed bool) {
	kind := v.Kind()
	isText := kind == value.String || kind == value.Text || kind == value.Binary
	// An XML element with no attributes is bare text, and yet goes into the _VALUE of a column that has some.
	if s.markup && isText && !rule.isHashed() && rule.protectsOwnText() {
		rule = rule.child(textField)
		rule.countMatch()
	}
	switch {
	case rule.isExcluded():
		s.result = append(s.result, value.Node{Name: v.Name(), Size: 1})
		return true
	case isText && parses:
		s.parse(v, rule, depth)
		return true
	case rule.isHashed() && s.hashesWhole(v):
		s.result = append(s.result, s.hashed(v))
		return true
	case isText:
		node := v[0]
		node.HidesProtected = rule.protectsInside() && looksLikeJSON(v.Text()) && s.noteUnparsed(v.Text(), rule)
		s.result = append(s.result, node)
		return false
	case v.Nested() && (parses || rule.isHashed() || rule.reachesInside()):
		return s.items(v, rule, parses, depth)
	}
	s.result = append(s.result, v...)
	return false
}

func (s *screen) items(v value.Value, rule *nameRule, parses bool, depth int) (changed bool) {
	start := len(s.result)
	s.result = append(s.result, v[0])
	for item := range v.Items() {
		if v.Kind() == value.Array {
			changed = s.value(item, rule, parses, depth-1) || changed
			continue
		}
		inner := rule.child(item.Name())
		if inner.countMatch(); inner.isExcluded() {
			changed = true
			continue
		}
		if rule.isHashed() {
			inner = rule
		}
		s.path = append(s.path, item.Name())
		if at := len(s.result); s.value(item, inner, inner.isParsed(), depth-1) {
			if changed = true; s.prunes && len(s.result) == at+1 {
				s.result = s.result[:at]
			}
		}
		s.path = s.path[:len(s.path)-1]
	}
	if changed {
		s.result[start].Size, s.result[start].Text = int32(len(s.result)-start), nil
	}
	return changed
}

// parse appends what a field's text says, or else the text, marked as NotJSON.
func (s *screen) parse(v value.Value, rule *nameRule, depth int) {
	parsed, err := s.parser.Parse(withoutMark(v.Text()))
	if err != nil || nestsDeeper(parsed, depth) {
		node := v[0]
		switch {
		case rule.isHashed():
			node = s.hashed(v)
		case rule.protectsInside():
			node.Kind, node.Text = value.String, s.withheld
		case utf8.Valid(node.Text):
			node.Kind = value.String
		}
		node.NotJSON = true
		s.result = append(s.result, node)
		return
	}
	start := len(s.parsed)
	for _, node := range parsed {
		node.Name = s.texts.Keep(node.Name)
		if node.Kind != value.Object && node.Kind != value.Array {
			node.Text = s.texts.Keep(node.Text)
		}
		s.parsed = append(s.parsed, node)
	}
	kept := s.parsed[start:]
	kept[0].Name, kept[0].Surplus = v.Name(), v[0].Surplus
	// A producer that encodes twice sends a JSON string with the real JSON inside.
	s.value(kept, rule, kept.Kind() == value.String && looksLikeJSON(kept.Text()), depth)
}

// withoutMark drops the byte order mark that .NET puts before UTF-8.
func withoutMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

// looksLikeJSON reports text that starts as an object or an array does, and has a quoted name in it.
func looksLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(withoutMark(text), " \t\r\n\"")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[') && bytes.Contains(text, []byte(`"`)) && bytes.Contains(text, []byte(":"))
}

func nestsDeeper(v value.Value, levels int) bool {
	if !v.Nested() || len(v) <= levels {
		return false
	}
	if levels <= 0 {
		return true
	}
	for item := range v.Items() {
		if nestsDeeper(item, levels-1) {
			return true
		}
	}
	return false
}

// noteUnparsed reports, and records, JSON text that a protecting name was meant to reach into. A path such as
// Body.ssn says so itself. **.ssn is due in every field, so there the text must have the name.
func (s *screen) noteUnparsed(text []byte, rule *nameRule) (found bool) {
	lower := bytes.ToLower(text)
	for _, due := range rule.steps {
		if !due.path.protects() || due.anyDepth || due.next == nil {
			continue
		}
		if quoted := `"` + due.name; due.followsAnyDepth() && !bytes.Contains(lower, []byte(quoted+`"`)) && !bytes.Contains(lower, []byte(quoted+`\`)) {
			continue
		}
		path := make([]string, len(s.path))
		for i, name := range s.path {
			path[i] = string(name)
		}
		s.matches.addUnparsed(Unparsed{Field: schema.FormatPath(path), Name: due.path.Name})
		found = true
	}
	return found
}

// refuseNotJSON puts a null in the place of text that was to be parsed, and could not be.
func (ft *Fitter) refuseNotJSON(s *slot, v value.Value, rep uint8) bool {
	s.node.AppendNull(s.node.Def-1, rep)
	ft.note(s, v, rescue.NotJSON)
	if ft.rescueColumn == nil && ft.misfit == "" {
		ft.misfit = schema.FormatPath(s.path)
	}
	return false
}
