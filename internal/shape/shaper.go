package shape

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/schema"
)

// Fate is what becomes of a row.
type Fate uint8

// The fates of a row.
const (
	Kept Fate = iota
	// Unjudged is a row that holds only the text of a corrupt record. No filter or expectation can judge it, so it stays.
	Unjudged
	Filtered
	Dropped
)

// Stays reports whether the row goes into the table.
func (f Fate) Stays() bool { return f <= Unjudged }

// Input is rows to shape.
type Input struct {
	// Rows have the plan's fitted columns, and need not be sealed.
	Rows *column.Batch
	// Corrupt are the rows that are Unjudged.
	Corrupt []int
	// File names a row's source file, for its rescued data. It is asked of rows in ascending order.
	File func(row int) []byte
	// Part is where in their file the part starts that the rows come from.
	Part int64
}

// Verdict is what came of shaping a batch. It lasts until the next.
type Verdict struct {
	Counts
	Fates []Fate
	// deleting is empty unless the table is keyed: see IsDelete.
	deleting []bool
	// Errors are the expressions that failed, in the order of their rows. Those that changed nothing are left out.
	Errors []ExprError
	// Breach, if set, means that the rows must not be written. Nothing was added to the output.
	Breach *Breach
}

// Breach is a row that breaks --expect-or-fail or one of the table's rules, or that a keyed table can't take.
type Breach struct {
	Row int
	// Rule names what it breaks, with the expression.
	Rule string
	// Expectation reports that it is --expect-or-fail.
	Expectation bool
	// Cause is Spark's name for the error, if the expression failed.
	Cause string
	// Unusable, if set, takes the place of Rule.
	Unusable *order.Unusable
}

// Shaper applies a plan. It belongs to one goroutine.
type Shaper struct {
	plan *Plan
	out  *column.Batch
	// from has the slot for each column of out.
	from       []slot
	evaluators map[*typedStep]*expr.Evaluator
	computed   []*column.Node
	rescuer    rescuer
	// changes is nil unless the table is keyed.
	changes *changes

	// Of the batch in hand:
	verdict Verdict
	rows    int
	slots   []*column.Node
	// results has those of the conditions, which say why a row was left out.
	results map[*typedStep]*expr.Result
	staying column.Choice
	view    column.Node
}

// NewShaper returns a shaper that appends to a batch with the columns of the plan's Type, in any order.
// For a keyed table it must have those of order.WithChange too.
func (p *Plan) NewShaper(out *column.Batch) *Shaper {
	s := &Shaper{plan: p, out: out, evaluators: map[*typedStep]*expr.Evaluator{}, results: map[*typedStep]*expr.Result{}}
	slots := make(map[string]slot, len(p.slots))
	for i, f := range p.Type.Fields {
		slots[f.Name] = p.slots[i]
	}
	if p.Keyed() {
		s.changes = &changes{reader: p.keyed.NewReader(), columns: column.NewBatch(order.WithChange(schema.StructOf()), nil)}
		for i, node := range s.changes.columns.Root.Children {
			slots[node.Field.Name] = p.firstComputed + slot(len(p.columns)+i)
		}
	}
	for _, node := range out.Root.Children {
		s.from = append(s.from, slots[node.Field.Name])
	}
	for _, step := range p.steps() {
		s.evaluators[step] = step.program.NewEvaluator()
	}
	for _, step := range p.columns {
		s.computed = append(s.computed, newColumn(step.column, step.program.Type()))
	}
	s.rescuer.slot = noSlot
	if name := p.config.RescueColumn; name != "" {
		s.rescuer.slot, s.rescuer.column = slots[name], newColumn(name, schema.Of(schema.String))
	}
	return s
}

func newColumn(name string, t schema.Type) *column.Node {
	return column.NewBatch(schema.StructOf(schema.Field{Name: name, Type: t}), nil).Root.Children[0]
}

// Shape appends to the output the rows that stay.
func (s *Shaper) Shape(in Input) *Verdict {
	v := &s.verdict
	s.rows, s.slots = in.Rows.Rows, append(s.slots[:0], in.Rows.Root.Children...)
	*v = Verdict{Fates: append(v.Fates[:0], make([]Fate, s.rows)...), deleting: v.deleting[:0], Errors: v.Errors[:0], Counts: Counts{Broken: v.Broken[:0]}}
	for _, row := range in.Corrupt {
		v.Fates[row] = Unjudged
	}
	for i, step := range s.plan.columns {
		s.computed[i].Truncate(0)
		s.eval(step).AppendTo(s.computed[i])
		s.slots = append(s.slots, s.computed[i])
		// A partition value is text in the log, where a year such as 20244 would keep readers from opening the table.
		if step.partitionsByTime {
			s.nullFarYears(step, s.computed[i].Leaf)
		}
	}
	if s.changes != nil {
		s.findChanges(in.Part)
	}
	s.filter()
	s.expect()
	if s.holdToRules(); s.changes != nil {
		s.holdToKeys()
	}
	if v.Breach != nil {
		return v
	}
	s.rescueInputs(in.File)
	s.copyStaying()
	return v
}

func (s *Shaper) eval(step *typedStep) *expr.Result {
	result := s.evaluators[step].Eval(s.inputsOf(step))
	for _, e := range result.Errors() {
		s.verdict.Errors = append(s.verdict.Errors, ExprError{Row: e.Row, Cause: e.Class, step: step})
	}
	s.results[step] = result
	return result
}

func (s *Shaper) nullFarYears(step *typedStep, leaf *column.Leaf) {
	v := &s.verdict
	first := len(v.Errors) - len(s.results[step].Errors())
	for _, row := range leaf.NullFarYears() {
		v.Errors = append(v.Errors, ExprError{Row: row, Cause: "a year outside 1 to 9999", step: step})
	}
	slices.SortFunc(v.Errors[first:], byRow)
}

// inputsOf seals only the columns that a step reads. The others may stay as runs, or unpadded.
func (s *Shaper) inputsOf(step *typedStep) *column.Batch {
	s.view = column.Node{Field: schema.Field{Type: step.inputs}, Children: s.view.Children[:0], Leaves: s.view.Leaves[:0]}
	for _, at := range step.slots {
		node := s.slots[at]
		node.Pad(s.rows)
		s.view.Children, s.view.Leaves = append(s.view.Children, node), append(s.view.Leaves, node.Leaves...)
	}
	return &column.Batch{Root: &s.view, Rows: s.rows}
}

func (s *Shaper) filter() {
	v := &s.verdict
	for _, step := range s.plan.filters {
		result := s.eval(step)
		for row, fate := range v.Fates {
			if !result.IsTrue(row) && fate == Kept && !(v.IsDelete(row) && result.IsNull(row)) {
				v.Fates[row] = Filtered
				v.Filtered++
			}
		}
	}
}

// expect counts each expectation over all the rows that passed the filters, even those that another expectation drops.
func (s *Shaper) expect() {
	v := &s.verdict
	for _, step := range s.plan.expectations {
		result, broken := s.eval(step), int64(0)
		for row, fate := range v.Fates {
			if result.IsTrue(row) || fate == Filtered || fate == Unjudged || v.IsDelete(row) {
				continue
			}
			if broken++; step.action == options.Fail {
				s.breach(step, row)
			} else if step.action == options.Drop && fate == Kept {
				v.Fates[row] = Dropped
				v.Dropped++
			}
		}
		v.Broken = append(v.Broken, broken)
	}
}

func (s *Shaper) holdToRules() {
	for _, step := range s.plan.checks {
		result := s.eval(step)
		for row, fate := range s.verdict.Fates {
			if !result.IsTrue(row) && fate.Stays() && !s.verdict.IsDelete(row) {
				s.breach(step, row)
				break
			}
		}
	}
}

// breach keeps the one in the earliest row.
func (s *Shaper) breach(step *typedStep, row int) {
	v := &s.verdict
	if v.Breach != nil && v.Breach.Row <= row {
		return
	}
	v.Breach = &Breach{Row: row, Rule: fmt.Sprintf("%s (%s)", step.label, step.text), Expectation: step.action == options.Fail}
	if i := slices.IndexFunc(v.Errors, func(f ExprError) bool { return f.Row == row && slices.Contains(step.dependsOn, f.step) }); i >= 0 {
		v.Breach.Cause = v.Errors[i].Cause
	}
}

func (s *Shaper) copyStaying() {
	s.staying.Reset()
	start := 0
	if v := &s.verdict; v.Filtered+v.Dropped > 0 {
		for row, fate := range v.Fates {
			if !fate.Stays() {
				s.staying.Add(start, row)
				start = row + 1
			}
		}
	}
	if s.staying.Add(start, s.rows); s.staying.Rows == 0 {
		return
	}
	for i, node := range s.out.Root.Children {
		node.AppendChosen(s.out.Rows, s.slots[s.from[i]], s.rows, &s.staying)
	}
	s.out.Rows += s.staying.Rows
}

// DroppedBy names the expectations that drop a row of the last batch, with their expressions.
func (s *Shaper) DroppedBy(row int) (rules []string) {
	for _, step := range s.plan.expectations {
		if step.action == options.Drop && !s.results[step].IsTrue(row) {
			rules = append(rules, fmt.Sprintf("%s (%s)", step.label, step.text))
		}
	}
	return rules
}
