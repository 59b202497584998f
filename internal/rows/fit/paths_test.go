package fit

import (
	"testing"

	"github.com/silt/silt/internal/options"
)

func TestElementIsAFieldAtTheStartOfAPath(t *testing.T) {
	for _, c := range []struct {
		name, fields string
		want         bool
	}{
		{"lines.element.qty", "lines/qty", true},
		{"lines.element.qty", "lines/element/qty", true},
		{"element.id", "id", false},
		{"element.element.id", "element/id", true},
		{"element.id.code", "element/id/code", true},
		{"element.id.code", "id/code", false},
		{"element.ids.element.code", "element/ids/code", true},
		{"element", "element", true},
	} {
		if got := ruleAt(t, options.Schema{ExcludeColumns: []string{c.name}}, c.fields).isExcluded(); got != c.want {
			t.Errorf("%s at %s: excluded %t", c.name, c.fields, got)
		}
	}
}
