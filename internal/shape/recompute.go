package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/schema"
)

// Retyping is a change to a table's columns, for which its computed ones must be kept true.
type Retyping struct {
	// Config has the table's columns after the change, as both Fitted and Table.
	Config
	// Names reports whether the change names a top-level column, and so may give it another type or other values.
	Names func(column string) bool
	// Mixed says that the table has rows for which other expressions may hold. Only its generated columns are then computed again.
	Mixed bool
}

// Recomputation is what a Retyping asks of the rows that are rewritten.
type Recomputation struct {
	// Plan computes Columns again, and holds the rows to the table's rules. It is nil if there is nothing to do.
	// It has no filter or expectation, since a row that is in the table stays there.
	Plan *Plan
	// Columns have their new types.
	Columns schema.Type
	// Stale are the columns that should be computed again, and can't be from what the table holds.
	Stale []string
}

// Recompute works out which steps must be run again.
func (s *Steps) Recompute(c Retyping) (*Recomputation, error) {
	generated, checks, err := stepsOf(c.Rules, false)
	if err != nil {
		return nil, err
	}
	r := &Recomputation{Plan: newPlan(c.Config), Columns: schema.StructOf()}
	for _, column := range slices.Concat(s.columns, generated) {
		at := find(c.Table, column.column)
		if at < 0 {
			continue // No load has added it yet.
		}
		column.column = c.Table.Fields[at].Name
		inputs := slices.DeleteFunc(slices.Clone(column.expr.Names()), func(name string) bool { return fieldmeta.SameColumn(name, column.column) })
		inputChanges := slices.ContainsFunc(inputs, func(name string) bool { return r.valuesMayChange(c, name) })
		lacksInput := slices.ContainsFunc(inputs, func(name string) bool { return find(c.Table, name) < 0 })
		switch named := c.Names(column.column); {
		case !inputChanges && !named:
		case column.fromTableRule || !c.Mixed && !lacksInput && !s.NeedsFiles(column.column):
			err = r.add(column, named, inputChanges)
		case !slices.Contains(r.Stale, column.column):
			r.Stale = append(r.Stale, column.column)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.Plan.checkConditions(nil, nil, checks); err != nil {
		return nil, err
	}
	if len(r.Plan.steps()) == 0 {
		r.Plan = nil
	}
	return r, nil
}

// valuesMayChange is true of the rescue column in any retype.
func (r *Recomputation) valuesMayChange(c Retyping, name string) bool {
	if at := find(c.Table, name); at >= 0 {
		name = c.Table.Fields[at].Name
		return c.Names(name) || r.Columns.Index(name) >= 0 || slices.Contains(r.Stale, name) || strings.EqualFold(name, c.RescueColumn)
	}
	return false
}

// add has a column computed again.
func (r *Recomputation) add(column step, named, inputChanges bool) error {
	p := r.Plan
	typed, err := p.check(column)
	if err != nil {
		return err
	}
	stored, computed := *p.config.Table.Child(column.column), typed.program.Type()
	suits, onlyAsText := holds(stored, computed), stored.Kind == schema.String && computed.Kind != schema.String
	switch {
	case column.fromTableRule && (!suits || onlyAsText):
		return refusal.Errorf("%s is %s, and its expression (%s) would give %s: Delta lets no writer change that", column.label, stored, column.text, computed)
	case named && !suits && inputChanges:
		return options.Usagef("%s would give %s, which %s can't hold: leave the column out, and it takes that type", column.label, computed, stored)
	case named && !suits:
		// The expression is likely about to change too. Until then the stored values are converted, as any column's are.
		return nil
	}
	// A column that the change does not name keeps its type if that still suits, and otherwise takes the expression's.
	if err := p.compute(column, named || suits && !onlyAsText); err != nil {
		return fmt.Errorf("computing %s again: %w", column.column, err)
	}
	r.Columns.Fields = append(r.Columns.Fields, p.Type.Fields[p.Type.Index(column.column)])
	return nil
}
