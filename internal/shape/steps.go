// Package shape does to fitted rows what a few lines of Spark do between a read and a write. In order, it computes
// columns, filters, tests expectations, and holds what is left to the table's own rules. It works on column batches.
//
// Parse reads the options once. Steps.Check types them for one schema, and gives a Plan, which decoders share.
// Each of them then has a Shaper of its own.
package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/schema"
)

// Steps are a pipeline's expressions, parsed but not yet typed.
type Steps struct {
	columns, filters, expectations []step
	// These are set by AddKeys.
	keyed      options.Keyed
	deleteWhen *step
}

// step is one expression.
type step struct {
	expr *expr.Expr
	// column is the name of the column that it computes, if it does.
	column string
	action options.Action
	// label names the step in a message, as the user gave it: "--expect positive".
	label string
	// text is the expression as the user or the table has it.
	text string
	// fromTableRule marks a step that comes from one of the table's rules.
	fromTableRule bool
}

// subject is the step's name in a finding.
func (s step) subject() string {
	if s.column != "" {
		return schema.FormatPath([]string{s.column})
	}
	return s.label
}

// Parse reads the expressions of the options. Its errors are usage errors.
func Parse(o options.Shaping) (*Steps, error) {
	var errs []error
	parse := func(s step, text string) step {
		var err error
		s.text = text
		if s.expr, err = expr.Parse(text); err != nil {
			errs = append(errs, options.Usagef("%s: %w", s.label, err))
		}
		return s
	}
	s := &Steps{}
	for _, c := range o.Columns {
		s.columns = append(s.columns, parse(step{column: c.Name, label: "--column " + c.Name}, c.Expression))
	}
	for _, condition := range o.Where {
		s.filters = append(s.filters, parse(step{label: "--where"}, condition))
	}
	for _, e := range o.Expectations() {
		s.expectations = append(s.expectations, parse(step{action: e.Action, label: e.Action.Flag() + " " + e.Name}, e.Expression))
	}
	if len(errs) > 0 {
		return nil, errs[0]
	}
	return s, nil
}

// Any reports whether there is a step.
func (s *Steps) Any() bool { return len(s.columns)+len(s.filters)+len(s.expectations) > 0 }

// find returns the position of the column that a step's name means, or -1.
func find(columns schema.Type, name string) int {
	if i := columns.Find(name); i >= 0 {
		return i
	}
	return columns.Index(schema.CleanName(name))
}

func writes(steps []step, column string) bool {
	return slices.ContainsFunc(steps, func(s step) bool { return fieldmeta.SameColumn(s.column, column) })
}

func (s step) reads(column string) bool {
	return slices.ContainsFunc(s.expr.Names(), func(name string) bool { return fieldmeta.SameColumn(name, column) })
}

// Reads reports whether the files' field of a name is read before a computed column takes its place.
func (s *Steps) Reads(field string) bool {
	for _, c := range s.columns {
		if c.reads(field) {
			return true
		} else if fieldmeta.SameColumn(c.column, field) {
			break
		}
	}
	return false
}

// NeedsFiles reports that a column can't be computed from a table's rows, because an input is overwritten:
// after amount=amount*rate, the amount that was read is in no column.
func (s *Steps) NeedsFiles(column string) bool {
	for i, c := range s.columns {
		if fieldmeta.SameColumn(c.column, column) {
			return writes(s.columns[i+1:], column) || slices.ContainsFunc(s.columns[i:], func(later step) bool { return c.reads(later.column) })
		}
	}
	return false
}

// AsRead returns a table's columns as the files fill them: without the computed ones, but with the files' fields that those replace.
func (s *Steps) AsRead(table, fields schema.Type) schema.Type {
	read := schema.StructOf()
	for _, f := range table.Fields {
		if !writes(s.columns, f.Name) {
			read.Fields = append(read.Fields, f)
		} else if i := fields.Index(f.Name); i >= 0 {
			read.Fields = append(read.Fields, fields.Fields[i])
		}
	}
	return read
}

// stepsOf turns a table's generated columns and constraints into steps: those that compute, and those that must be true.
// With keepGiven, a record's own value for a generated column is kept, and so must agree.
func stepsOf(rules []rule.Rule, keepGiven bool) (columns, checks []step, err error) {
	for _, r := range rules {
		if r.Kind == rule.Default {
			continue
		}
		s := step{label: r.String(), text: r.Expression, fromTableRule: true}
		if s.expr, err = expr.Parse(r.Expression); err != nil {
			return nil, nil, s.explain(err)
		}
		if r.Kind == rule.Generated {
			// The line break ends a comment that the expression may end with.
			name, value := "`"+strings.ReplaceAll(r.Name, "`", "``")+"`", "("+r.Expression+"\n)"
			generate := s
			if generate.column = r.Name; keepGiven {
				generate.expr, err = expr.Parse(fmt.Sprintf("coalesce(%s, %s)", name, value))
			}
			if columns = append(columns, generate); err == nil {
				s.expr, err = expr.Parse(name + " <=> " + value)
			}
			if err != nil {
				return nil, nil, s.explain(err)
			}
		}
		checks = append(checks, s)
	}
	return columns, checks, nil
}
