package cli

import (
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/text/display"
)

// addShaping has a line for the rows that were left out, and for each expectation.
func (f *facts) addShaping(s account.Shaping) {
	f.addf(s.FilteredRows > 0, "Filtered", "%s, by --where", display.Count(s.FilteredRows, "row"))
	f.addf(s.DroppedRows > 0, "Dropped", "%s, by --expect-or-drop", display.Count(s.DroppedRows, "row"))
	for _, e := range s.Expectations {
		f.addf(true, "Expectation", "%s: %s", e.Name, e.Outcome())
	}
}
