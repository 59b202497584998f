package iceberg

import (
	"cmp"
	"strconv"

	ice "github.com/apache/iceberg-go"
)

// counts has what a commit adds and removes, by the names that a version's summary has for them.
type counts map[string]int64

// totals names each total of a summary, and the counts that raise and lower it.
var totals = []struct{ total, added, removed string }{
	{"total-data-files", "added-data-files", "deleted-data-files"},
	{"total-records", "added-records", "deleted-records"},
	{"total-files-size", "added-files-size", "removed-files-size"},
	{"total-delete-files", "added-delete-files", "removed-delete-files"},
	{"total-position-deletes", "added-position-deletes", "removed-position-deletes"},
	{"total-equality-deletes", "added-equality-deletes", "removed-equality-deletes"},
}

func (c counts) count(status ice.ManifestEntryStatus, f fileRecord) {
	size := *cmp.Or(f.Length, &f.Size)
	// In the order of totals.
	amounts := []int64{1, f.Rows, size}
	switch f.Content {
	case ice.EntryContentPosDeletes:
		amounts = []int64{0, 0, size, 1, f.Rows}
	case ice.EntryContentEqDeletes:
		amounts = []int64{0, 0, size, 1, 0, f.Rows}
	default:
	}
	for i, amount := range amounts {
		if status == ice.EntryStatusADDED && amount > 0 {
			c[totals[i].added] += amount
		} else if status == ice.EntryStatusDELETED && amount > 0 {
			c[totals[i].removed] += amount
		}
	}
}

// summary is for the table's history, and for engines that estimate its size. Silt reads none of it back, but the operation.
func (c *commit) summary() map[string]string {
	summary := map[string]string{"operation": "overwrite", "engine-name": "silt", "silt.operation": c.Operation, "silt.pipeline": c.Pipeline.Name}
	switch {
	case c.SameRows:
		summary["operation"] = "replace"
	case len(c.Remove) == 0:
		summary["operation"] = "append"
	case c.counts["added-data-files"] == 0:
		summary["operation"] = "delete"
	}
	for name, n := range c.counts {
		summary[name] = strconv.FormatInt(n, 10)
	}
	for _, t := range totals {
		before, err := int64(0), error(nil)
		if parent := c.base.current(); parent != nil {
			before, err = strconv.ParseInt(parent.Summary[t.total], 10, 64)
		}
		if err == nil {
			summary[t.total] = strconv.FormatInt(before+c.counts[t.added]-c.counts[t.removed], 10)
		}
	}
	return summary
}
