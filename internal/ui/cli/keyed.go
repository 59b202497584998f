package cli

import (
	"context"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

// addChanged has a line for what changes did to a keyed table. With nil it has none.
func (f *facts) addChanged(c *table.Changed) {
	if c != nil {
		f.addf(true, "Applied", "%s", report.Applied(*c))
	}
}

// addKeyed has a keyed table's lines of a status.
func (f *facts) addKeyed(k *report.Keyed) {
	if k != nil {
		f.addf(true, "Keyed", "%s", k.Rule())
		f.addChanged(&k.Changed)
		f.addf(true, "Behind", "%s: %s", k.Behind(), k.Newest())
	}
}

// plannedKeyed is what a plan says of a keyed table.
type plannedKeyed struct {
	table.Keying
	// Deletes counts the records read that are deletes.
	Deletes int64 `json:"deletes"`
}

func (f *facts) addPlannedKeyed(k *plannedKeyed) {
	if k != nil {
		f.addf(true, "Keyed", "%s", report.Describe(k.Keying))
		f.addf(true, "Deletes", "%s of those read; the rows below are the other changes, as they came", display.Count(k.Deletes, "record"))
	}
}

// hashesKeys is false of a table that can't be read, which the work that follows reports.
func hashesKeys(ctx context.Context, t *table.Table) bool {
	head, err := t.Head(ctx)
	return err == nil && len(head.Manifest.Keyed.HashedKeys) > 0
}
