package expr

import (
	"bytes"
	"unsafe"

	"github.com/silt/silt/internal/rows/column"
)

// Evaluator runs a program. It reuses its memory, and belongs to one goroutine.
type Evaluator struct {
	frame  frame
	steps  []step
	result Result
}

// step computes a node, or loads it if it is a column.
type step struct {
	*node
	out      *vector
	operands []*vector
}

// NewEvaluator returns an evaluator of the program.
func (p *Program) NewEvaluator() *Evaluator {
	root := p.root
	if root.value != nil { // A result has a value for each row.
		root = &node{typ: root.typ, args: []*node{root}, run: copyRows}
	}
	e := &Evaluator{}
	vectors := map[*node]*vector{}
	for _, n := range root.inOrder() {
		if vectors[n] = n.value; n.value != nil {
			continue
		}
		s := step{node: n, out: newVector(n.typ)}
		for _, arg := range n.args {
			s.operands = append(s.operands, vectors[arg])
		}
		if n.path != nil {
			e.frame.inputs = append(e.frame.inputs, s.out)
		}
		vectors[n], e.steps = s.out, append(e.steps, s)
	}
	e.result.values = vectors[root]
	return e
}

// Eval computes the program for each row of a sealed batch. It finds columns by their names, and one that has no node is all null.
// The result lasts until the next call, and while the batch does not change.
func (e *Evaluator) Eval(rows *column.Batch) *Result {
	e.frame.reset(rows.Rows)
	for _, s := range e.steps {
		if s.path != nil {
			n := rows.Root
			for _, name := range s.path {
				n = member(n, name)
			}
			s.out.load(n, s.typ, slots{count: rows.Rows})
		}
	}
	for _, s := range e.steps {
		if s.run != nil {
			s.out.reset(rows.Rows)
			s.run(&e.frame, s.out, s.operands)
		}
	}
	r := &e.result
	r.errors = r.errors[:0]
	if marks := r.values.marks; !noErrors(marks) {
		for row, m := range marks {
			if m.failed() {
				r.errors = append(r.errors, RowError{row, errorClasses[m]})
			}
		}
	}
	return r
}

func countMarks(marks []mark, m mark) int {
	return bytes.Count(unsafe.Slice((*byte)(unsafe.SliceData(marks)), len(marks)), []byte{byte(m)})
}

func noErrors(marks []mark) bool {
	return countMarks(marks, valid)+countMarks(marks, null) == len(marks)
}

// Result has a value for each row. Where Spark would raise an error, the row is null and is among the Errors.
type Result struct {
	values *vector
	errors []RowError
}

// RowError is a row on which Spark would raise an error.
type RowError struct {
	Row int
	// Class is Spark's name for the error, such as CAST_INVALID_INPUT.
	Class string
}

// Errors are in ascending order, with at most one for a row.
func (r *Result) Errors() []RowError { return r.errors }

// IsTrue is for a program of the type BOOLEAN or Void. It is false for null.
func (r *Result) IsTrue(row int) bool { return r.values.marks[row] == valid && r.values.ints[row] != 0 }

// IsNull is true for a row with an error too.
func (r *Result) IsNull(row int) bool { return r.values.marks[row] != valid }

// AppendTo appends a value or a null for each row, to a top-level column of the program's type.
func (r *Result) AppendTo(n *column.Node) { r.values.storeAll(n) }
