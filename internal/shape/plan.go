package shape

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/schema"
)

// Config is what steps are checked against.
type Config struct {
	// Fitted has the columns of the rows that come in, and Table those that the table has so far.
	Fitted, Table schema.Type
	Rules         []rule.Rule
	// PartitionBy names the columns that partition the table.
	PartitionBy []string
	// Widens, if set, says whether a computed column may become wider than the table has it.
	Widens func(from, to schema.Type) bool
	// RescueColumn need not be in Fitted.
	RescueColumn string
	// Zone is Spark's session time zone, and nil for UTC. Now is the value of a default such as current_timestamp().
	Zone *time.Location
	Now  time.Time
}

// Plan is steps with their types, for one schema. It never changes.
type Plan struct {
	// Type has the columns of the shaped rows: the fitted ones, some of them replaced, and then the new ones.
	Type schema.Type
	// AsText are the computed columns that are no strings, but are stored as text because the table has a STRING there.
	AsText []schema.Field
	// DefaultWarnings say why each default that Silt can't compute is left null.
	DefaultWarnings []string
	// Deciders is empty unless the table is keyed.
	Deciders []Decider

	config                                 Config
	columns, filters, expectations, checks []*typedStep
	defaults                               map[string][]byte
	// slots says where each column of Type is.
	slots []slot
	// firstComputed is the slot of the first computing step's result.
	firstComputed slot
	// keyed is nil unless the rows are changes to a keyed table. deletes then has --delete-when, if that is given.
	keyed   *order.Columns
	deletes []*typedStep
}

// slot is a column's place while rows are shaped: first come the fitted batch's columns, and then the result of each computing step.
type slot int

// noSlot is that of a column that batches don't hold, such as one of Spark's void type.
const noSlot slot = -1

type typedStep struct {
	step
	program *expr.Program
	// inputs are the columns that it reads, and slots their places.
	inputs schema.Type
	slots  []slot
	// dependsOn has the step itself, and every step whose result goes into it.
	dependsOn []*typedStep
	// partitionsByTime marks a date or timestamp that partitions the table.
	partitionsByTime bool
}

// Idle reports whether rows are left as they were fitted: there is no step or key, and the table has no rule.
func (s *Steps) Idle(rules []rule.Rule) bool { return !s.Any() && !s.keyed.On() && len(rules) == 0 }

// Check types the steps, and the table's rules after them. It returns nil if there is nothing to do.
func (s *Steps) Check(c Config) (*Plan, error) {
	if s.Idle(c.Rules) {
		return nil, nil
	}
	generated, checks, err := stepsOf(c.Rules, true)
	if err != nil {
		return nil, err
	}
	p := newPlan(c)
	for i, column := range s.columns {
		// A column that is computed twice has to suit the table only the second time.
		if err := p.compute(column, !writes(s.columns[i+1:], column.column)); err != nil {
			return nil, err
		}
	}
	for _, column := range generated {
		if err := p.compute(column, true); err != nil {
			return nil, err
		}
	}
	p.findDefaults()
	if err := p.checkKeys(s); err != nil {
		return nil, err
	}
	return p, p.checkConditions(s.filters, s.expectations, checks)
}

func newPlan(c Config) *Plan {
	p := &Plan{Type: schema.StructOf(slices.Clone(c.Fitted.Fields)...), config: c}
	if p.config.RescueColumn = ""; c.Fitted.Index(c.RescueColumn) >= 0 {
		p.config.RescueColumn = c.Fitted.Fields[c.Fitted.Index(c.RescueColumn)].Name
	}
	next := slot(0)
	for _, f := range c.Fitted.Fields {
		if p.slots = append(p.slots, noSlot); f.Type.Writable() {
			p.slots[len(p.slots)-1] = next
			next++
		}
	}
	p.firstComputed = next
	return p
}

// check types a step against the columns so far.
func (p *Plan) check(s step) (*typedStep, error) {
	program, err := s.expr.Check(expr.Env{Columns: p.Type, Zone: p.config.Zone})
	if err != nil {
		return nil, s.explain(err)
	}
	t := &typedStep{step: s, program: program, inputs: schema.StructOf()}
	t.dependsOn = append(t.dependsOn, t)
	for _, path := range program.Inputs() {
		i := p.Type.Index(path[0])
		if at := p.slots[i]; at != noSlot && !slices.Contains(t.slots, at) {
			t.inputs.Fields, t.slots = append(t.inputs.Fields, p.Type.Fields[i]), append(t.slots, at)
			if at >= p.firstComputed {
				t.dependsOn = withSteps(t.dependsOn, p.columns[at-p.firstComputed].dependsOn)
			}
		}
	}
	return t, nil
}

func withSteps(steps, more []*typedStep) []*typedStep {
	for _, s := range more {
		if !slices.Contains(steps, s) {
			steps = append(steps, s)
		}
	}
	return steps
}

// compute adds a step that gives a column. With mustSuitTable, its type is settled against the table's.
func (p *Plan) compute(s step, mustSuitTable bool) error {
	i, field := find(p.Type, s.column), schema.Field{}
	switch stored := find(p.config.Table, s.column); {
	case i >= 0:
		field = p.Type.Fields[i]
	case stored >= 0:
		field = p.config.Table.Fields[stored]
	default:
		field = *new(schema.StructOf()).Add(s.column, schema.Type{})
	}
	s.column = field.Name
	t, err := p.check(s)
	if err == nil && mustSuitTable {
		err = p.suitTable(t)
	}
	if err != nil {
		return err
	}
	if field.Type = t.program.Type(); !field.Type.Writable() {
		return options.Usagef("%s is always null, and so has no type: write CAST(NULL AS STRING), with the type that you mean", s.label)
	}
	if i < 0 {
		i, p.Type.Fields, p.slots = len(p.slots), append(p.Type.Fields, field), append(p.slots, noSlot)
	}
	t.partitionsByTime = field.Type.Temporal() && slices.ContainsFunc(p.config.PartitionBy, func(name string) bool { return fieldmeta.SameColumn(name, s.column) })
	p.Type.Fields[i], p.slots[i] = field, p.firstComputed+slot(len(p.columns))
	p.columns = append(p.columns, t)
	return nil
}

func (p *Plan) checkConditions(filters, expectations, checks []step) (err error) {
	lists := []*[]*typedStep{&p.filters, &p.expectations, &p.checks}
	for i, steps := range [][]step{filters, expectations, checks} {
		if *lists[i], err = p.typeConditions(steps); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) typeConditions(steps []step) (typed []*typedStep, err error) {
	for _, s := range steps {
		t, err := p.check(s)
		if err != nil {
			return nil, err
		}
		if kind := t.program.Type().Kind; kind != schema.Boolean && kind != schema.Void {
			return nil, s.explain(fmt.Errorf("%s is %s, and a condition must be BOOLEAN: compare it with something", s.text, t.program.Type()))
		}
		typed = append(typed, t)
	}
	return typed, nil
}

// explain turns what is wrong with a step's expression into a message for the user.
func (s step) explain(err error) error {
	if s.fromTableRule {
		return refusal.Errorf("Silt can't write to this table, because it can't honour %s (%s): %v. Remove that, or use another table", s.label, s.text, err)
	}
	return options.Usagef("%s: %w", s.label, err)
}

// UnknownColumn returns the path that an error of Check found no column for, or nil if it is another error.
func UnknownColumn(err error) []string {
	if unknown, ok := errors.AsType[*expr.UnknownColumnError](err); ok {
		return unknown.Path
	}
	return nil
}

// Alike reports whether another plan, which may be nil, gives every row the same values and the same fate.
// Both must be of the same steps. Columns that no step reads don't count.
func (p *Plan) Alike(other *Plan) bool {
	if p == nil || other == nil {
		return p == other
	}
	return slices.EqualFunc(p.steps(), other.steps(), func(a, b *typedStep) bool {
		return a.program.Type().Equal(b.program.Type()) && a.partitionsByTime == b.partitionsByTime && slices.EqualFunc(a.program.Inputs(), b.program.Inputs(), func(x, y []string) bool {
			have, had := a.inputs.At(x), b.inputs.At(y)
			return have == had || have != nil && had != nil && have.Equal(*had)
		})
	})
}

func (p *Plan) steps() []*typedStep {
	return slices.Concat(p.columns, p.deletes, p.filters, p.expectations, p.checks)
}

// Formula is the expression that gives a column its values, or empty if the files do.
func (p *Plan) Formula(column string) string {
	if p != nil {
		if i := p.Type.Index(column); i >= 0 && p.slots[i] >= p.firstComputed {
			return p.columns[p.slots[i]-p.firstComputed].text
		}
	}
	return ""
}
