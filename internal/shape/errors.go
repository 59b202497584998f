package shape

import (
	"cmp"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// ExprError is an expression that failed on a row, where Spark would have raised an error.
type ExprError struct {
	Row int
	// Subject is the computed column, or names the filter or the expectation.
	Subject string
	// Cause is Spark's name for the error, such as CAST_INVALID_INPUT.
	Cause string
	// Inputs has the values that the expression read, as a JSON object under the source's names.
	Inputs []byte
	// Rescued reports that the row stays, and has Inputs in its rescued data.
	Rescued bool

	step *typedStep
}

func byRow(a, b ExprError) int { return cmp.Compare(a.Row, b.Row) }

// rescuer puts errors' inputs into rows' rescued data.
type rescuer struct {
	// slot is that of the rescue column, or noSlot. column takes its place in a batch that has errors.
	slot   slot
	column *column.Node
	record value.Builder
	// had and added parse the two objects that are joined.
	had, added json.Parser
}

// rescueInputs completes the verdict's errors, and rescues their inputs.
func (s *Shaper) rescueInputs(file func(row int) []byte) {
	v := &s.verdict
	if len(v.Errors) == 0 {
		return
	}
	reported := v.Errors[:0]
	var cursor *column.Cursor
	for _, f := range v.Errors {
		// An error in a row that is left out is reported only if it may be the cause.
		stays, blamed := v.Fates[f.Row].Stays(), f.step
		if v.Fates[f.Row] == Unjudged && f.step.column == "" {
			continue
		} else if !stays {
			if blamed = s.blame(f.Row, func(needed *typedStep) bool { return needed == f.step }); blamed == nil {
				continue
			}
		}
		if len(reported) == 0 || reported[len(reported)-1].step != f.step {
			cursor = s.inputsOf(f.step).Cursor()
		}
		f.Subject, f.Rescued = blamed.subject(), stays && s.rescuer.slot != noSlot
		f.Inputs = s.appendInputs(nil, f.step.inputs, cursor.Record(&s.rescuer.record, f.Row), f.step.program.Inputs())
		reported = append(reported, f)
	}
	v.Errors = reported
	slices.SortStableFunc(v.Errors, byRow)
	if s.rescuer.slot != noSlot {
		s.slots[s.rescuer.slot] = s.rescuer.add(s.slots[s.rescuer.slot], s.rows, v.Errors, file)
	}
}

// blame returns the first condition that leaves a row out, if all that do depend on a suspect step. Otherwise the row would be left out anyway.
func (s *Shaper) blame(row int, suspect func(*typedStep) bool) (first *typedStep) {
	conditions := s.plan.filters
	if s.verdict.Fates[row] == Dropped {
		conditions = s.plan.expectations
	}
	for _, step := range conditions {
		if step.action == options.Keep || s.results[step].IsTrue(row) {
			continue
		} else if !slices.ContainsFunc(step.dependsOn, suspect) {
			return nil
		}
		first = cmp.Or(first, step)
	}
	return first
}

// LeftOutFor names the condition that left a row of the last batch out, if the row's value in a column may be the cause.
// The column is spelled as in a finding.
func (s *Shaper) LeftOutFor(row int, column string) (subject string) {
	blamed := s.blame(row, func(step *typedStep) bool {
		return slices.ContainsFunc(step.program.Inputs(), func(path []string) bool {
			read := schema.FormatPath(path) + "."
			return strings.HasPrefix(column+".", read) || strings.HasPrefix(read, column+".")
		})
	})
	if blamed == nil {
		return ""
	}
	return blamed.subject()
}

// appendInputs appends the parts of a struct's value that some paths lead to, without nulls.
func (s *Shaper) appendInputs(dst []byte, t schema.Type, v value.Value, paths [][]string) []byte {
	start := len(dst)
	for member := range v.Items() {
		field := t.Fields[t.Index(string(member.Name()))]
		var below [][]string
		for _, path := range paths {
			if path[0] == field.Name {
				below = append(below, path[1:])
			}
		}
		if len(below) == 0 || member.Kind() == value.Null || start == 0 && field.Name == s.plan.config.RescueColumn {
			continue
		}
		dst = append(value.AppendQuoted(append(dst, ','), []byte(field.SourceName())), ':')
		if slices.ContainsFunc(below, func(rest []string) bool { return len(rest) == 0 }) {
			dst = member.AppendJSON(dst)
		} else {
			dst = s.appendInputs(dst, field.Type, member, below)
		}
	}
	return asObject(dst, start)
}

// asObject makes an object of the members from start on, each of which has a comma before it.
func asObject(json []byte, start int) []byte {
	if len(json) == start {
		return append(json, "{}"...)
	}
	json[start] = '{'
	return append(json, '}')
}

// add returns a copy of the rescue column, with the inputs of the Rescued errors. Those are in the order of their rows.
func (r *rescuer) add(rescued *column.Node, rows int, errs []ExprError, file func(row int) []byte) *column.Node {
	rescued.Pad(rows)
	r.column.Truncate(0)
	from, next := rescued.Leaf, 0
	for row, def := range from.Def {
		var text []byte
		if def == from.MaxDef {
			text = from.At(next)
			next++
		}
		for ; len(errs) > 0 && errs[0].Row == row; errs = errs[1:] {
			if !errs[0].Rescued {
				continue
			}
			if text == nil {
				text = append(value.AppendQuoted([]byte(`{"`+rescue.FilePathKey+`":`), file(row)), '}')
			}
			text = r.join(text, errs[0].Inputs)
		}
		if text != nil {
			r.column.Leaf.Pad(row)
			r.column.Leaf.AppendStored(text, 0)
		}
	}
	return r.column
}

// join adds inputs to a row's rescued data. Text that is no object, which another writer may have put there, stays as it is.
func (r *rescuer) join(rescued, inputs []byte) []byte {
	had, err := r.had.Parse(rescued)
	added, addedErr := r.added.Parse(inputs)
	if err != nil || addedErr != nil || had.Kind() != value.Object {
		return rescued
	}
	return appendUnion(nil, had, added)
}

// appendUnion appends an object with the members of two. Where both have a value, had's stays: it is the source's own spelling.
func appendUnion(dst []byte, had, added value.Value) []byte {
	start := len(dst)
	key := func(m value.Value) []byte { return append(value.AppendQuoted(append(dst, ','), m.Name()), ':') }
	for m := range added.Items() {
		if had.Member(m.Name()) == nil {
			dst = m.AppendJSON(key(m))
		}
	}
	for m := range had.Items() {
		if other := added.Member(m.Name()); other != nil && other.Kind() == value.Object && m.Kind() == value.Object {
			dst = appendUnion(key(m), m, other)
		} else {
			dst = m.AppendJSON(key(m))
		}
	}
	return asObject(dst, start)
}
