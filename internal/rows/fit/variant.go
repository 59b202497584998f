package fit

import (
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
)

// variant is value for a variant column. Rescued data can't point inside a variant, so one with any flaw is rescued whole.
func (ft *Fitter) variant(s *slot, v value.Value, rep uint8) bool {
	whole := false
	switch ft.variants.Append(s.node, s.rules, v, rep) {
	case column.VariantTooLarge:
		return ft.refuse(s, v, rep)
	case column.VariantRounded:
		ft.noteMisfit(s, v, rescue.Rounded)
	case column.VariantRepeatedKey:
		ft.note(s, v, rescue.RepeatedKey)
	default:
		whole = true
	}
	// These parts are stored as their text, but are not what the options or the header promised.
	for i := range v {
		if part := v[i : i+1]; part[0].NotJSON {
			whole = false
			ft.note(s, part, rescue.NotJSON)
		} else if part[0].Surplus {
			whole = false
			ft.note(s, part, rescue.Surplus)
		}
	}
	return whole
}

// wholeRecord fills the column of --single-variant-column. The record is screened already, so options name its fields without that column.
func (ft *Fitter) wholeRecord(record value.Value) {
	s := ft.single
	record[0].Name = ft.singleName
	if s.node.Pad(ft.batch.Rows); !ft.value(s, record, 0) {
		ft.rescued.Put(record.Name(), record.AppendJSON)
	}
}
