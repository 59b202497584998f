package fit

import (
	"slices"

	"github.com/silt/silt/internal/rescue"
	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/value"
)

const castFlag = "--cast"

// noteMisfit also works out what would have held the value.
func (p *Plan) noteMisfit(s *slot, v value.Value, reason rescue.Reason) {
	t, rules := p.note(s, v, reason), p.config.Rules
	f := &t.finding
	if v.Nested() || s.node.Leaf == nil {
		t.holds, f.Castable = schema.Of(schema.String), false
		return
	}
	if f.Castable || f.Rows == 1 {
		flag := rules.Advise(s.node.Leaf.Type, v.Kind(), v.Text())
		f.Castable = f.Castable && flag == castFlag
		if flag != castFlag {
			f.Flag = flag
		}
	}
	if t.holds.Kind == schema.String {
		return
	}
	needed, ok := rules.Widen(s.node.Leaf.Type, v.Kind(), v.Text())
	if !ok {
		needed = rules.Classify(v.Kind(), v.Text()).Type()
	}
	t.holds = schema.Widest(t.holds, needed)
}

// typeForMisfits is the type to advise for a column, once a file's misfits are all counted.
func (p *Plan) typeForMisfits(t *tally) schema.Type {
	path := t.slot.path
	if len(path) == 1 && slices.Contains(p.config.PartitionBy, path[0]) && !schema.CanRetypePartition(t.slot.node.Field.Type, t.holds) {
		return schema.Of(schema.String)
	}
	return t.holds
}
