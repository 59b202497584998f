package cli

import (
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
)

// addChanged has a line for what changes did to a keyed table. With nil it has none.
func (f *facts) addChanged(c *table.Changed) {
	if c != nil {
		f.addf(true, "Applied", "%s inserted, %s updated, %s deleted", display.Count(c.Inserted, "row"), display.Number(c.Updated), display.Number(c.Deleted))
	}
}
