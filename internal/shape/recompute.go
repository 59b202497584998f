package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/schema"
)

// Retyping is a change to a table's columns, for which its computed ones must be kept true.
type Retyping struct {
	// Config has the table's columns after the change, as both Fitted and Table.
	Config
	// Changes reports whether the change names a top-level column, and so may give it another type or other values.
	Changes func(column string) bool
	// Shared says that the table has rows for which other expressions may hold. Only its generated columns are then computed again.
	Shared bool
}

// Recomputation is what a Retyping asks of the rows that are rewritten.
type Recomputation struct {
	// Plan computes Columns again, and holds the rows to the table's rules. It is nil if there is nothing to do.
	Plan *Plan
	// Columns have their new types.
	Columns schema.Type
	// Stale are the computed columns whose inputs change, and which can't be computed from what the table holds.
	Stale []string
	// Unsuited are the columns that are given a type which can't hold their expression's values. Each has the expression's type.
	Unsuited []schema.Field
}

// Recompute works out which steps must be run again. It fails if an expression does not suit the new columns, since loads would then stop.
func (s *Steps) Recompute(c Retyping) (*Recomputation, error) {
	generated, checks, err := stepsOf(c.Rules, false)
	if err != nil {
		return nil, err
	}
	r := &Recomputation{Plan: newPlan(c.Config), Columns: schema.StructOf()}
	all := slices.Concat(s.columns, generated)
	for i, column := range all {
		if c.Table.Index(column.column) < 0 {
			continue
		}
		inputChanges := slices.ContainsFunc(column.expr.Names(), func(name string) bool {
			at := c.Table.Find(name)
			return !strings.EqualFold(name, column.column) && (at < 0 || r.changes(c, c.Table.Fields[at].Name))
		})
		// In amount=amount*rate, the amount that was read is in no column.
		lost := writes(all[i+1:], column.column) || slices.ContainsFunc(all[i:], func(later step) bool { return column.reads(later.column) })
		switch named := c.Changes(column.column); {
		case !inputChanges && !named:
		case !column.ofTable && (lost || c.Shared):
			if (inputChanges || c.Shared && !lost) && !slices.Contains(r.Stale, column.column) {
				r.Stale = append(r.Stale, column.column)
			}
		default:
			err = r.add(column, named, inputChanges)
		}
		if err != nil {
			return nil, err
		}
	}
	// Rows that are in the table stay there, so filters and expectations are only typed.
	if err := r.Plan.checkConditions(s.filters, s.expectations, checks); err != nil {
		return nil, err
	}
	if r.Plan.filters, r.Plan.expectations = nil, nil; len(r.Plan.steps()) == 0 {
		r.Plan = nil
	}
	return r, nil
}

// changes reports whether a column's values may change. Those of the rescue column do in any retype.
func (r *Recomputation) changes(c Retyping, column string) bool {
	return c.Changes(column) || r.Columns.Index(column) >= 0 || slices.Contains(r.Stale, column) || strings.EqualFold(column, c.RescueColumn)
}

// add has a column computed again. If it is not named in the change, it takes whatever type its expression now needs.
func (r *Recomputation) add(column step, named, inputChanges bool) error {
	p := r.Plan
	typed, err := p.check(column)
	if err != nil {
		return err
	}
	stored, computed := *p.config.Table.Child(column.column), typed.program.Type()
	switch suits := holds(stored, computed); {
	case column.ofTable && (!suits || stored.Kind == schema.String && computed.Kind != schema.String):
		return refusal.Errorf("%s is %s, and its expression (%s) would give %s: Delta lets no writer change that", column.label, stored, column.says, computed)
	case !suits && named && !inputChanges:
		// The expression is likely about to change too. Until then the stored values are converted, as any column's are.
		r.Unsuited = append(r.Unsuited, schema.Field{Name: column.column, Type: computed})
		return nil
	case !suits && named:
		return options.Usagef("%s would give %s, which %s can't hold: leave the column out, and it takes that type", column.label, computed, stored)
	case suits && (named || column.ofTable || stored.Kind != schema.String):
		err = p.compute(column, true)
	default:
		err = p.compute(column, false)
	}
	if err != nil {
		return fmt.Errorf("computing %s again: %w", column.column, err)
	}
	r.Columns.Fields = append(r.Columns.Fields, p.Type.Fields[p.Type.Index(column.column)])
	return nil
}
