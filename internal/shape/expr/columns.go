package expr

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// This file moves values between vectors and a batch's columns, which have Parquet's levels.

// view and viewBytes share memory with their argument, which must not change while the result is in use.
func view(b []byte) string      { return unsafe.String(unsafe.SliceData(b), len(b)) }
func viewBytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// member is a struct node's child, or nil if the node is nil or has no such child.
func member(n *column.Node, name string) *column.Node {
	if n != nil {
		for _, child := range n.Children {
			if child.Field.Name == name {
				return child
			}
		}
	}
	return nil
}

// slots picks out the levels of a leaf that each stand for one row of a vector: those that are defined at
// least as far as the nearest enclosing list's entries, and that do not repeat anything deeper than that list.
type slots struct {
	count    int
	def, rep uint8
}

// load fills the vector from a node. Without one, every row is null.
func (v *vector) load(n *column.Node, t schema.Type, s slots) {
	if n == nil || len(n.Leaves) == 0 || v.form == nulls {
		v.reset(0)
		v.extend(s.count)
		return
	}
	v.resize(s.count)
	entries := v.loadMarks(n, s)
	switch v.form {
	case records:
		for i, f := range stored(t).Fields {
			v.children[i].load(member(n, f.Name), f.Type, s)
		}
	case lists:
		for i, part := range parts(t) {
			v.children[i].load(n.Children[i], part, slots{entries, n.Def + 1, n.Rep})
		}
	default:
		v.loadValues(n.Leaf)
	}
}

// loadMarks also sets a list's spans, and returns the number of its entries.
func (v *vector) loadMarks(n *column.Node, s slots) (entries int) {
	l := n.Leaves[0]
	if l.MaxRep == 0 {
		if n.Leaf != nil && l.Count() == s.count {
			clear(v.marks)
			return 0
		}
		marks, defined := v.marks, n.Def
		for i, def := range l.Def[:len(marks)] {
			marks[i] = null * mark(boolean(def < defined))
		}
		return 0
	}
	row := -1
	for i, def := range l.Def {
		if l.Rep[i] <= s.rep && def >= s.def {
			row++
			if v.marks[row] = null.unless(def >= n.Def); v.form == lists {
				v.spans[row] = span{entries, entries}
			}
		}
		if v.form == lists && l.Rep[i] <= n.Rep && def > n.Def {
			entries++
			v.spans[row].to = entries
		}
	}
	return entries
}

func (v *vector) loadValues(l *column.Leaf) {
	switch {
	case v.form == texts:
		texts, data, ends, next, start := v.texts, view(l.Data), l.Ends, 0, uint32(0)
		for i, m := range v.marks {
			if m == valid {
				texts[i], next, start = data[start+4:ends[next]], next+1, ends[next]
			}
		}
	case v.form == decimals:
		next := 0
		for i, m := range v.marks {
			if m == valid {
				v.decimals[i], next = storedDecimal(l.At(next)), next+1
			}
		}
	case v.form == floats && l.Width == 4:
		spread(v.floats, v.marks, column.View[float32](l.Data))
	case v.form == floats:
		spread(v.floats, v.marks, column.View[float64](l.Data))
	case l.Width == 1:
		spread(v.ints, v.marks, l.Data)
	case l.Width == 4:
		spread(v.ints, v.marks, column.View[int32](l.Data))
	default:
		spread(v.ints, v.marks, column.View[int64](l.Data))
	}
}

// spread puts a leaf's values, which leave out nulls, in their rows.
func spread[T int64 | float64, S column.Number | byte](rows []T, marks []mark, packed []S) {
	if len(packed) == len(rows) {
		for i, value := range packed {
			rows[i] = T(value)
		}
		return
	}
	next := 0
	for i, m := range marks {
		if m == valid {
			rows[i], next = T(packed[next]), next+1
		}
	}
}

func storedDecimal(b []byte) decimal.Int {
	switch len(b) {
	case 4:
		return decimal.Of(int64(int32(binary.LittleEndian.Uint32(b))))
	case 8:
		return decimal.Of(int64(binary.LittleEndian.Uint64(b)))
	}
	return decimal.FromBytes(b)
}

// storeAll appends every row to a top-level column. Scalars take short cuts.
func (v *vector) storeAll(n *column.Node) {
	switch l := n.Leaf; {
	case l == nil || v.form == decimals || l.Width == 1:
		for row := range v.marks {
			v.store(n, row, 0)
		}
	case v.form == texts:
		for row, m := range v.marks {
			if m == valid {
				l.AppendText(viewBytes(v.texts[row]), 0)
			} else {
				l.AppendLevel(l.MaxDef-1, 0)
			}
		}
	case v.form == floats && l.Width == 4:
		pack[float32](l, v.floats, v.marks)
	case v.form == floats:
		pack[float64](l, v.floats, v.marks)
	case l.Width == 4:
		pack[int32](l, v.ints, v.marks)
	default:
		pack[int64](l, v.ints, v.marks)
	}
}

// pack is the reverse of spread, and appends the levels too. It has no branch on a mark, which a processor could not foresee.
func pack[S column.Number, T int64 | float64](l *column.Leaf, rows []T, marks []mark) {
	start, first := len(l.Data), len(l.Def)
	l.Data, l.Def = sized(l.Data, start+l.Width*len(rows)), sized(l.Def, first+len(rows))
	packed, levels, nullLevel, next := column.View[S](l.Data[start:]), l.Def[first:], l.MaxDef-1, 0
	for i, m := range marks {
		present := boolean(m == valid)
		packed[next], levels[i] = S(rows[i]), nullLevel+uint8(present)
		next += int(present)
	}
	l.Data = l.Data[:start+l.Width*next]
}

// store appends one row to a node of the vector's type. A row with an error becomes null.
func (v *vector) store(n *column.Node, row int, rep uint8) {
	switch {
	case v.marks[row] != valid:
		n.AppendNull(n.Def-1, rep)
	case v.form == texts:
		n.Leaf.AppendText(viewBytes(v.texts[row]), rep)
	case v.form == records:
		nodes := n.Children
		for _, child := range v.children {
			if child.form != nulls { // A field that can only be null has no node.
				child.store(nodes[0], row, rep)
				nodes = nodes[1:]
			}
		}
	case v.form == lists:
		s := v.spans[row]
		if s.from == s.to {
			n.AppendNull(n.Def, rep)
		}
		for i := s.from; i < s.to; i, rep = i+1, n.Rep {
			for k, child := range v.children {
				child.store(n.Children[k], i, rep)
			}
		}
	default:
		v.storeNumber(n.Leaf, row)
		n.Leaf.AppendLevel(n.Def, rep)
	}
}

func (v *vector) storeNumber(l *column.Leaf, row int) {
	var bits uint64
	switch {
	case v.form == ints:
		bits = uint64(v.ints[row])
	case v.form == decimals:
		bits = v.decimals[row].Lo
	case l.Width == 4:
		bits = uint64(math.Float32bits(float32(v.floats[row])))
	default:
		bits = math.Float64bits(v.floats[row])
	}
	switch l.Width {
	case 1:
		l.Data = append(l.Data, byte(bits))
	case 4:
		l.Data = binary.LittleEndian.AppendUint32(l.Data, uint32(bits))
	case 8:
		l.Data = binary.LittleEndian.AppendUint64(l.Data, bits)
	default:
		l.Data = v.decimals[row].AppendBytes(l.Data)
	}
}
