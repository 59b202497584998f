package shape

import (
	"slices"

	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/schema"
)

// Needing names a step, or one of a table's rules, that reads the field at a path of its columns. It is empty if none does.
// A step that computes a column for which goes is true does not count.
func (s *Steps) Needing(path []string, columns schema.Type, rules []rule.Rule, goes func(column string) bool) (label string, err error) {
	_, checks, err := stepsOf(rules, false)
	if err != nil {
		return "", err
	}
	if s.deleteWhen != nil {
		checks = append(checks, *s.deleteWhen)
	}
	computing := slices.DeleteFunc(slices.Clone(s.columns), func(c step) bool { return goes(c.column) })
	for _, reader := range slices.Concat(computing, s.filters, s.expectations, checks) {
		if reader.readsField(path, columns) {
			return reader.label, nil
		}
	}
	return "", nil
}

// readsField is also true of a step that reads a struct around the field, or a part of it.
func (s step) readsField(path []string, columns schema.Type) bool {
	program, err := s.expr.Check(expr.Env{Columns: columns})
	if err != nil || len(path) == 1 {
		return s.reads(path[0])
	}
	return slices.ContainsFunc(program.Inputs(), func(input []string) bool {
		shared := min(len(input), len(path))
		return slices.Equal(input[:shared], path[:shared])
	})
}
