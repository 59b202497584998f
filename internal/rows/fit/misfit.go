package fit

import (
	"slices"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// adviceRows is how many of a column's misfits in one file have a say in the flag that is advised.
const adviceRows = 1000

// noteMisfit also works out what would have held the value.
func (ft *Fitter) noteMisfit(s *slot, v value.Value, reason rescue.Reason) {
	t := ft.note(s, v, reason)
	f := &t.finding
	if v.Nested() || s.node.Leaf == nil {
		t.holds, f.Castable = schema.Of(schema.String), false
		return
	}
	own := s.node.Leaf.Type
	f.Castable = f.Castable && s.rules.Castable(own, v.Kind(), v.Text())
	if reason == rescue.TypeMismatch && f.Rows <= adviceRows {
		s.advise(t, v)
	}
	if t.holds.Kind == schema.String {
		return
	}
	if needed := s.rules.Holder(own, v.Kind(), v.Text()); t.holds.Equal(own) {
		t.holds = needed
	} else if !needed.Equal(own) {
		t.holds = advice.Type(t.holds, needed)
	}
}

// advise sets the flag that would have read a tally's values. --cast alone is told by Castable, and only if it reads them all.
func (s *slot) advise(t *tally, v value.Value) {
	if s.advised != t {
		s.advice, s.advised = column.Advice{}, t
	}
	own, before := s.node.Leaf.Type, s.advice
	if s.advice.Add(s.rules, own, v.Kind(), v.Text()); s.advice == before {
		return
	}
	if t.finding.Flag = s.advice.Flag(s.rules, own, s.path); t.finding.Flag == "--cast" {
		t.finding.Flag = ""
	}
}

// typeForMisfits is the type to advise for a column, once a file's misfits are all counted.
func (ft *Fitter) typeForMisfits(t *tally) schema.Type {
	path := t.slot.path
	if len(path) == 1 && slices.Contains(ft.config.PartitionBy, path[0]) && !advice.CanRetypePartition(t.slot.node.Field.Type, t.holds) {
		return schema.Of(schema.String)
	}
	return t.holds
}
