package decode

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/rescue"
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

// doubtfulChange finds a row that had a decider rescued, or whose cells may have shifted. It would change the wrong row, or in the wrong way.
func (d *decoder) doubtfulChange(v *shape.Verdict) *shape.Breach {
	for _, h := range d.fitter.Hits() {
		found := h.Finding()
		// A sequence that is only rounded can at worst tie, and the rounding is reported.
		spoils := func(c shape.Decider) bool {
			return c.Within(found.Column) && (c.Role != shape.ForSequence || found.Reason != rescue.Rounded)
		}
		switch {
		case h.Row < 0 || !v.Fates[h.Row].Stays() || found.Reason == rescue.EmptyObject:
		case found.Reason == rescue.Surplus:
			return &shape.Breach{Row: h.Row, Unusable: &order.Unusable{Fault: order.Shifted}}
		case slices.ContainsFunc(d.Shaping.Deciders, spoils):
			return &shape.Breach{Row: h.Row, Unusable: &order.Unusable{Column: found.Column, Fault: order.Rescued}}
		}
	}
	return nil
}

// lacksDeleteCell reports that a short row ends before a cell that would say whether it is a delete. missing is its first missing cell.
func (d *decoder) lacksDeleteCell(missing []byte) bool {
	headed, isHeaded := d.reader.(format.Headed)
	if !isHeaded || !d.Shaping.Keyed() {
		return false
	}
	cells := headed.CellNames()
	return slices.ContainsFunc(cells[max(0, slices.Index(cells, string(missing))):], func(cell string) bool {
		return slices.ContainsFunc(d.Shaping.Deciders, func(c shape.Decider) bool { return c.Role == shape.ForDelete && fieldmeta.SameColumn(cell, c.Path[0]) })
	})
}

func (d *decoder) remedyFor(b *shape.Breach) string {
	name := schema.FormatPath([]string{b.Unusable.Column})
	retype := func(to string) string { return display.Command("silt", "retype", "TABLE", name+" "+to) }
	wasRescued := slices.ContainsFunc(d.fitter.Hits(), func(h fit.Hit) bool { return h.Row == b.Row && h.Finding().Column == name })
	isKey := slices.ContainsFunc(d.Shaping.Deciders, func(c shape.Decider) bool { return c.Role != shape.ForDelete && c.Within(name) })
	switch t := d.Fit.Type.Child(b.Unusable.Column); {
	case b.Unusable.Fault == order.Shifted:
		return "check --sep and --quote,"
	case b.Unusable.Fault == order.Misspelled:
		return "give the column a type, as with " + retype("TIMESTAMP") + ", say how it is spelled, as with " +
			display.Command("--column-format", name+"=dd/MM/yyyy") + " or --decimal-comma,"
	case wasRescued && isKey && t != nil && t.Scalar() && t.Kind != schema.String:
		return "give the column a type that its value fits, as with " + retype("STRING") + ","
	case b.Unusable.Fault == order.Rescued:
		return "give an option that reads the value, which --cast or --reader-case-sensitive=false may,"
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
