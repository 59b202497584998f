package delta

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/shape/rule"
)

// rules lists the table's generated columns, defaults, invariants and CHECK constraints.
func (s *Snapshot) rules() (rules []rule.Rule) {
	columns, _ := s.log.columns(s.Metadata.SchemaString) // CheckWrite reports a schema that can't be read.
	for _, c := range columns {
		if len(c.Metadata) == 0 {
			continue
		}
		if text, has := c.text("delta.generationExpression"); has {
			rules = append(rules, rule.Rule{Kind: rule.Generated, Name: c.path, Expression: text})
		}
		if text, has := c.text("CURRENT_DEFAULT"); has && len(c.physical) == 1 {
			rules = append(rules, rule.Rule{Kind: rule.Default, Name: c.path, Expression: text})
		}
		if text, has := c.text("delta.invariants"); has {
			var invariant struct{ Expression struct{ Expression string } }
			_ = json.Unmarshal([]byte(text), &invariant) // A rule with no expression is refused, as any that does not parse is.
			rules = append(rules, rule.Rule{Kind: rule.Check, Name: "on column " + c.path, Expression: invariant.Expression.Expression})
		}
	}
	for _, property := range slices.Sorted(maps.Keys(s.Metadata.Configuration)) {
		if name, ok := strings.CutPrefix(property, "delta.constraints."); ok {
			rules = append(rules, rule.Rule{Kind: rule.Check, Name: name, Expression: s.Metadata.Configuration[property]})
		}
	}
	return rules
}

// text returns the string under a key of the column's metadata. It is empty if the key has something else.
func (c column) text(key string) (text string, has bool) {
	raw, has := c.Metadata[key]
	if has {
		_ = json.Unmarshal(raw, &text)
	}
	return text, has
}
