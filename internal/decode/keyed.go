package decode

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// A keyed table has no place for a record that is no usable change, so such a record fails its file.

func (d *decoder) refuseCorrupt(reason string) error {
	if !d.knowsLine() {
		return format.ErrBadSplit
	}
	return fmt.Errorf("line %d: %s. A keyed table can't keep such a record: mend the file, or load its other records with %s",
		d.reader.Line(), reason, replay(d.unit.file, "--mode", "DROPMALFORMED"))
}

// doubtfulChange finds a row whose key, or the input of --delete-when, had a value rescued. It would change the wrong row, or in the wrong way.
func (d *decoder) doubtfulChange(v *shape.Verdict) *shape.Breach {
	for _, h := range d.fitter.Hits() {
		if found := h.Finding(); h.Row >= 0 && v.Fates[h.Row].Stays() && d.Shaping.Decides(found.Column) {
			return &shape.Breach{Row: h.Row, Unusable: &order.Unusable{Column: found.Column, Fault: order.Rescued}}
		}
	}
	return nil
}

func (d *decoder) remedyFor(b *shape.Breach) string {
	name := schema.FormatPath([]string{b.Unusable.Column})
	switch {
	case b.Unusable.Fault == order.Rescued:
		return "give an option that reads that value, such as --cast or --reader-case-sensitive=false,"
	case b.Unusable.Fault == order.Misspelled:
		return "give the column a type, as with " + display.Command("silt", "retype", "TABLE", name+" TIMESTAMP") +
			", say how it is spelled, as with " + display.Command("--column-format", name+"=dd/MM/yyyy") + " or --decimal-comma,"
	case slices.ContainsFunc(d.fitter.Hits(), func(h fit.Hit) bool { return h.Row == b.Row && h.Finding().Column == name }):
		return "give the column a type that its value fits, as with " + display.Command("silt", "retype", "TABLE", name+" STRING") + ","
	}
	return "drop such rows with " + display.Command("--expect-or-drop", "usable="+name+" IS NOT NULL")
}

// deletesFromEnd says of each row that stays, counted from the last, whether it is a delete. It is nil if none is.
func deletesFromEnd(v *shape.Verdict) func(rowsAfter int) bool {
	if v.Deletes == 0 {
		return nil
	}
	var deletes []bool
	for row, fate := range slices.Backward(v.Fates) {
		if fate.Stays() {
			deletes = append(deletes, v.IsDelete(row))
		}
	}
	return func(rowsAfter int) bool { return deletes[rowsAfter] }
}
