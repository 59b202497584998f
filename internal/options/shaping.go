package options

import (
	"fmt"
	"slices"
	"strings"
)

// Shaping says what is done to rows once they fit their columns. The expressions are Spark SQL.
type Shaping struct {
	Columns []Named
	// Where has the conditions that a row must all meet to be kept.
	Where                              []string
	Expect, ExpectOrDrop, ExpectOrFail []Named
}

// Named is NAME=EXPR.
type Named struct{ Name, Expression string }

// Action is what becomes of a row that breaks an expectation. It is the value of the JSON key action.
type Action string

// The actions of --expect, --expect-or-drop and --expect-or-fail.
const (
	Keep Action = "keep"
	Drop Action = "drop"
	Fail Action = "fail"
)

// Flag is the option that gives expectations this action.
func (a Action) Flag() string {
	if a == Keep {
		return "--expect"
	}
	return "--expect-or-" + string(a)
}

// Expectation is one of any action.
type Expectation struct {
	Named
	Action Action
}

// Expectations lists those that keep, then those that drop, then those that fail.
func (s Shaping) Expectations() (all []Expectation) {
	for i, given := range [][]Named{s.Expect, s.ExpectOrDrop, s.ExpectOrFail} {
		for _, named := range given {
			all = append(all, Expectation{named, []Action{Keep, Drop, Fail}[i]})
		}
	}
	return all
}

// Any reports whether there is anything to do.
func (s Shaping) Any() bool { return len(s.Columns)+len(s.Where)+len(s.Expectations()) > 0 }

func (s Shaping) check() error {
	all := s.Expectations()
	for i, e := range all {
		if slices.ContainsFunc(all[:i], func(earlier Expectation) bool { return strings.EqualFold(earlier.Name, e.Name) }) {
			return Usagef("%s %s: two expectations have this name, and each is counted by its own", e.Action.Flag(), e.Name)
		}
	}
	return nil
}

// An expression may hold commas and line breaks. So in a list each starts a line, and its further lines are indented by a space.

func indent(expression string) string {
	return strings.ReplaceAll(strings.TrimSpace(expression), "\n", "\n ")
}

func splitExpressions(s string) (items []string) {
	for line := range strings.SplitSeq(s, "\n") {
		if len(items) > 0 && (line == "" || line[0] == ' ' || line[0] == '\t') {
			items[len(items)-1] += "\n" + strings.TrimPrefix(line, " ")
		} else if strings.TrimSpace(line) != "" {
			items = append(items, line)
		}
	}
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

func expressions[T any](field *[]T, placeholder string, parse func(string) (T, error), spell func(T) string) value {
	v := listOf(field, placeholder, "\n", splitExpressions, parse, func(item T) string { return indent(spell(item)) })
	v.indents = true
	return v
}

func conditions(field *[]string) value {
	return expressions(field, "EXPR", func(s string) (string, error) { return s, nil }, func(s string) string { return s })
}

func namedExpressions(field *[]Named, example string) value {
	return expressions(field, "NAME=EXPR", func(s string) (Named, error) {
		name, expression, _ := strings.Cut(s, "=")
		name, expression = strings.Trim(strings.TrimSpace(name), "`"), strings.TrimSpace(expression)
		// In "amount >= 0" and "kind == 'a'" the name was left out.
		if name == "" || expression == "" || expression[0] == '=' || strings.ContainsAny(name, "<>!()'\"\n") {
			return Named{}, fmt.Errorf("give a name, '=' and an expression, such as %q", example)
		}
		return Named{name, expression}, nil
	}, func(n Named) string { return n.Name + "=" + n.Expression })
}
