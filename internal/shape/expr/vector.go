package expr

import (
	"cmp"
	"slices"

	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// form is how a vector holds its values.
type form uint8

const (
	// nulls have no values.
	nulls form = iota
	// ints are integers, booleans as 0 and 1, dates and timestamps.
	ints
	// floats are doubles, and floats widened.
	floats
	// texts are strings and binary.
	texts
	decimals
	// lists are arrays and maps: each row has a span of the children, which are the elements, or the keys and the values.
	lists
	// records are structs: the children are the fields, row for row.
	records
)

func formOf(t schema.Type) form {
	switch t.Kind {
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return ints
	case schema.Float, schema.Double:
		return floats
	case schema.String, schema.Binary:
		return texts
	case schema.Decimal:
		return decimals
	case schema.Array, schema.Map:
		return lists
	case schema.Struct:
		return records
	}
	return nulls
}

type span struct{ from, to int }

// vector has a mark for each row, and in the slice of its form a value for each row that is valid.
type vector struct {
	form form
	// mask turns a row into an index. It is zero for a constant, whose one value stands for every row, and otherwise all ones.
	mask     int
	marks    []mark
	ints     []int64
	floats   []float64
	texts    []string // These are views of a batch's or an evaluator's memory.
	decimals []decimal.Int
	spans    []span
	children []*vector
}

func newVector(t schema.Type) *vector {
	t = stored(t)
	v := &vector{form: formOf(t), mask: -1}
	for _, part := range parts(t) {
		v.children = append(v.children, newVector(part))
	}
	return v
}

// scalar is a type in which a vector has its values.
type scalar interface {
	int64 | float64 | string | decimal.Int
}

func values[T scalar](v *vector) (slice []T) {
	switch p := any(&slice).(type) {
	case *[]int64:
		*p = v.ints
	case *[]float64:
		*p = v.floats
	case *[]string:
		*p = v.texts
	case *[]decimal.Int:
		*p = v.decimals
	}
	return slice
}

func (v *vector) mark(row int) mark   { return v.marks[row&v.mask] }
func (v *vector) int(row int) int64   { return v.ints[row&v.mask] }
func (v *vector) text(row int) string { return v.texts[row&v.mask] }
func (v *vector) span(row int) span   { return v.spans[row&v.mask] }

// isTrue is for a boolean.
func (v *vector) isTrue(row int) bool { return v.mark(row) == valid && v.int(row) != 0 }

func sized[T any](s []T, n int) []T { return slices.Grow(s, max(n-len(s), 0))[:n] }

// resize keeps the rows that there are, and leaves what is in any new ones to the caller.
func (v *vector) resize(rows int) {
	v.marks = sized(v.marks, rows)
	switch v.form {
	case ints:
		v.ints = sized(v.ints, rows)
	case floats:
		v.floats = sized(v.floats, rows)
	case texts:
		v.texts = sized(v.texts, rows)
	case decimals:
		v.decimals = sized(v.decimals, rows)
	case lists:
		v.spans = sized(v.spans, rows)
	}
}

// reset readies the vector for a kernel, which must mark every row. A struct's fields start as null, and a list's children as empty.
func (v *vector) reset(rows int) {
	v.resize(rows)
	for _, child := range v.children {
		if child.reset(0); v.form == records {
			child.extend(rows)
		}
	}
}

// extend adds null rows, and returns their span.
func (v *vector) extend(rows int) span {
	added := span{len(v.marks), len(v.marks) + rows}
	v.resize(added.to)
	for i := added.from; i < added.to; i++ {
		v.marks[i] = null
	}
	if v.form == records {
		for _, child := range v.children {
			child.extend(rows)
		}
	}
	return added
}

// set copies a row, with all that is in it, from a vector of the same type.
func (v *vector) set(i int, from *vector, row int) {
	row &= from.mask
	if v.marks[i] = from.marks[row]; v.marks[i] != valid {
		return
	}
	switch v.form {
	case ints:
		v.ints[i] = from.ints[row]
	case floats:
		v.floats[i] = from.floats[row]
	case texts:
		v.texts[i] = from.texts[row]
	case decimals:
		v.decimals[i] = from.decimals[row]
	case lists:
		for k, child := range v.children {
			v.spans[i] = child.appendSpan(from.children[k], from.spans[row])
		}
	case records:
		for k, child := range v.children {
			child.set(i, from.children[k], row)
		}
	}
}

func (v *vector) appendSpan(from *vector, s span) span {
	added := v.extend(s.to - s.from)
	for k := range s.to - s.from {
		v.set(added.from+k, from, s.from+k)
	}
	return added
}

// size is roughly the bytes that a row's value takes.
func (v *vector) size(row int) int {
	row &= v.mask
	total := 8
	switch {
	case v.marks[row] != valid:
	case v.form == texts:
		total += len(v.texts[row])
	case v.form == records:
		for _, child := range v.children {
			total += child.size(row)
		}
	case v.form == lists:
		for _, child := range v.children {
			for i := v.spans[row].from; i < v.spans[row].to; i++ {
				total += child.size(i)
			}
		}
	}
	return total
}

// compareFloats has Spark's order, in which NaN equals itself and is above all else.
func compareFloats(a, b float64) int { return cmp.Compare(-b, -a) }

// compareRows orders values of one type that has no map in it. Null comes first.
func compareRows(a *vector, i int, b *vector, j int) int {
	i, j = i&a.mask, j&b.mask
	if a.marks[i] != valid || b.marks[j] != valid {
		return cmp.Compare(b.marks[j], a.marks[i])
	}
	switch a.form {
	case ints:
		return cmp.Compare(a.ints[i], b.ints[j])
	case floats:
		return compareFloats(a.floats[i], b.floats[j])
	case texts:
		return cmp.Compare(a.texts[i], b.texts[j])
	case decimals:
		return decimal.Compare(a.decimals[i], b.decimals[j])
	case lists:
		x, y := a.spans[i], b.spans[j]
		for k := range min(x.to-x.from, y.to-y.from) {
			if order := compareRows(a.children[0], x.from+k, b.children[0], y.from+k); order != 0 {
				return order
			}
		}
		return cmp.Compare(x.to-x.from, y.to-y.from)
	}
	for k := range a.children {
		if order := compareRows(a.children[k], i, b.children[k], j); order != 0 {
			return order
		}
	}
	return 0
}
