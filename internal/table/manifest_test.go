package table

import (
	"testing"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
)

func TestOnlyAPipelineThatShapesRowsHasFormat3(t *testing.T) {
	sourceWith := func(name, value string) Source {
		o, err := options.Parse(options.Settings{name: value})
		if err != nil {
			t.Fatal(err)
		}
		return Source{Location: name, Options: o.Stored()}
	}
	plain := sourceWith("format", "json")
	for _, c := range []struct {
		name, value string
		want        int
	}{
		{"path-pattern", "{a}/*", 3},
		{"column", "a=1", 3},
		{"where", "a", 3},
		{"expect", "a=b", 3},
		{"expect-or-drop", "a=b", 3},
		{"expect-or-fail", "a=b", 3},
		{"hash-columns", "email", 3},
		{"single-variant-column", "v", 3},
		{"metadata-columns", "file_path,row_number", 3},
		{"hash-columns", "", 1},
		{"metadata-columns", "row_number=file_name", 1},
		{"exclude-columns", "email", 1},
	} {
		source := sourceWith(c.name, c.value)
		alone, earlier := Manifest{Sources: []Source{source}}.stored(), Manifest{Sources: []Source{plain, source}}.stored()
		if alone.Format != c.want || earlier.Format != max(c.want, 2) {
			t.Errorf("--%s %q: format %d, and %d as an earlier source", c.name, c.value, alone.Format, earlier.Format)
		}
	}
	for _, counts := range []state.Shaped{{FilteredRows: 1}, {ExpressionErrors: 1}, {Broken: state.CountsOf(map[string]int64{"a": 1})}} {
		if format := (Manifest{Sources: []Source{plain}, Totals: state.Totals{Shaped: counts}}).stored().Format; format != 3 {
			t.Errorf("with %+v in the ledger: format %d", counts, format)
		}
	}
}
