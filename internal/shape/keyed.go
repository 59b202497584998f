package shape

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/internal/text/display"
)

// For a keyed table each shaped row is a change. It must have a key and a sequence, and it gets the columns of order.WithChange.
// A delete often has nothing but those, and adds no row. So only a filter that is false leaves it out, and nothing else judges it.

// AddKeys has the steps make changes for a keyed table, if the options ask for one.
func (s *Steps) AddKeys(k options.Keyed) (err error) {
	if s.keyed = k; k.DeleteWhen == "" {
		return nil
	}
	s.deleteWhen = &step{label: "--delete-when", text: k.DeleteWhen}
	if s.deleteWhen.expr, err = expr.Parse(k.DeleteWhen); err != nil {
		return options.Usagef("--delete-when: %w", err)
	}
	return nil
}

// checkKeys finds the key and sequence columns among the shaped ones.
func (p *Plan) checkKeys(s *Steps) error {
	if !s.keyed.On() {
		return nil
	}
	for i, name := range slices.Concat(s.keyed.Keys, s.keyed.SequenceBy) {
		flag := "--keys"
		if i >= len(s.keyed.Keys) {
			flag = "--sequence-by"
		}
		if order.Index(p.Type, name) < 0 {
			return p.explainMissing(flag, name)
		}
	}
	columns, err := order.Find(p.Type, s.keyed.Keys, s.keyed.SequenceBy)
	if p.keyed = &columns; err == nil && s.deleteWhen != nil {
		p.deletes, err = p.typeConditions([]step{*s.deleteWhen})
	}
	p.findDeciders()
	return err
}

// explainMissing reads the name as an expression, whose error has the nearest column.
func (p *Plan) explainMissing(flag, name string) error {
	if parsed, err := expr.Parse(name); err == nil {
		if _, err := p.check(step{expr: parsed, label: flag}); UnknownColumn(err) != nil {
			return err
		}
	}
	if strings.Contains(name, ".") {
		own := strings.ReplaceAll(name, ".", "_")
		return options.Usagef("%s takes only top-level columns. For %s, give %s, and name %s in its place (in JSON and XML it also takes --infer-column-types)",
			flag, name, display.Command("--column", own+"="+name), own)
	}
	return options.Usagef("%s: there is no column %s", flag, name)
}

// Keyed reports whether the shaped rows are changes to a keyed table. A nil plan makes none.
func (p *Plan) Keyed() bool { return p != nil && p.keyed != nil }

// changes is a shaper's state for a keyed table.
type changes struct {
	reader *order.Reader
	// columns are those that order.WithChange adds.
	columns *column.Batch
	// place counts the rows that have been shaped.
	place uint64
	// unusable has what is wrong with each row's key or sequence, or nil.
	unusable []error
	scratch  []byte
}

// findChanges runs once the columns are computed.
func (s *Shaper) findChanges(part int64) {
	c, v := s.changes, &s.verdict
	var keyed []*column.Node
	for i, f := range s.plan.Type.Fields {
		if s.plan.keyed.Has(f.Name) {
			node := s.slots[s.plan.slots[i]]
			node.Pad(s.rows)
			keyed = append(keyed, node)
		}
	}
	c.reader.Start(keyed)
	var condition *expr.Result
	for _, step := range s.plan.deletes {
		condition = s.eval(step)
	}
	c.columns.Truncate(0)
	c.unusable, v.deleting = c.unusable[:0], v.deleting[:0]
	for row := range s.rows {
		var err error
		if c.scratch, err = c.reader.AppendKey(c.scratch[:0], row); err == nil {
			c.scratch, err = c.reader.AppendSequence(c.scratch, row)
		}
		deletes := err == nil && condition != nil && condition.IsTrue(row)
		c.unusable, v.deleting, c.place = append(c.unusable, err), append(v.deleting, deletes), c.place+1
		c.add(deletes, uint64(part))
	}
	s.slots = append(s.slots, c.columns.Root.Children...)
}

func (c *changes) add(deletes bool, part uint64) {
	leaves := c.columns.Root.Leaves
	if c.scratch = append(c.scratch[:0], 0); deletes {
		c.scratch[0] = 1
	}
	leaves[0].AppendStored(c.scratch, 0)
	leaves[1].AppendStored(binary.LittleEndian.AppendUint64(c.scratch[:0], part), 0)
	leaves[2].AppendStored(binary.LittleEndian.AppendUint64(c.scratch[:0], c.place), 0)
}

// holdToKeys makes a breach of the first row that stays and is no usable change. It also counts the deletes.
func (s *Shaper) holdToKeys() {
	v := &s.verdict
	for row, err := range s.changes.unusable {
		if v.deleting[row] && v.Fates[row].Stays() {
			v.Deletes++
		}
		if err != nil && v.Fates[row].Stays() {
			unusable, _ := errors.AsType[*order.Unusable](err)
			if v.Breach == nil || row <= v.Breach.Row {
				v.Breach = &Breach{Row: row, Unusable: unusable}
			}
			break
		}
	}
	// If --delete-when fails on a row, nobody knows whether that is a delete.
	for _, step := range s.plan.deletes {
		for _, e := range v.Errors {
			if e.step == step && v.Fates[e.Row].Stays() {
				s.breach(step, e.Row)
			}
		}
	}
}

// IsDelete reports whether a row is a delete that has its key and its sequence.
func (v *Verdict) IsDelete(row int) bool { return len(v.deleting) > 0 && v.deleting[row] }
