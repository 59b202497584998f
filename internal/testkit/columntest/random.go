// Package columntest makes random batches for tests, and compares batches with what outside readers find in a file.
package columntest

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

var scalars = []schema.Type{
	schema.Of(schema.String), schema.Of(schema.Long), schema.Of(schema.Integer), schema.Of(schema.Date),
	schema.Of(schema.Boolean), schema.Of(schema.Byte), schema.Of(schema.Short), schema.Of(schema.Float), schema.Of(schema.Double),
	schema.Of(schema.Timestamp), schema.Of(schema.TimestampNTZ), schema.Of(schema.Binary),
	schema.DecimalOf(9, 2), schema.DecimalOf(18, 0), schema.DecimalOf(38, 10),
}

// Scalars is a struct with a column of every scalar type.
func Scalars() schema.Type {
	t := schema.StructOf()
	for i, scalar := range scalars {
		t.Add(fmt.Sprint("s", i), scalar)
	}
	return t
}

// Struct returns a random struct, nested up to a depth.
func Struct(r *rand.Rand, depth int) schema.Type {
	t := schema.StructOf()
	for i := range 1 + r.IntN(2+depth) {
		t.Add(fmt.Sprint("f", i), anyType(r, depth))
	}
	return t
}

func anyType(r *rand.Rand, depth int) schema.Type {
	switch pick := r.IntN(6); {
	case depth == 0 || pick > 2:
		return scalars[r.IntN(len(scalars))]
	case pick == 0:
		return Struct(r, depth-1)
	case pick == 1:
		return schema.ArrayOf(anyType(r, depth-1))
	}
	return schema.MapOf(scalars[r.IntN(3)], anyType(r, depth-1))
}

// Rows makes rows of one type. Each place in the type has its own habits, which now and then change.
type Rows struct {
	r      *rand.Rand
	t      schema.Type
	habits map[string]*habit
}

type habit struct {
	nulls, repeats float64
	// distinct is the number of different values, or zero for ascending ones.
	distinct, last uint64
	// scattered values cover the whole type; padding is a string's common prefix.
	scattered bool
	padding   string
}

// NewRows returns a source of rows.
func NewRows(r *rand.Rand, t schema.Type) *Rows { return &Rows{r, t, map[string]*habit{}} }

// Batch returns the next rows.
func (g *Rows) Batch(rows int) *column.Batch {
	b := column.NewBatch(g.t, &column.Rules{})
	habits := map[*column.Node]*habit{}
	g.assign(b.Root, "", habits)
	for ; b.Rows < rows; b.Rows++ {
		for _, top := range b.Root.Children {
			g.append(top, 0, habits)
		}
	}
	return b
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (g *Rows) assign(n *column.Node, path string, habits map[*column.Node]*habit) {
	if r := g.r; g.habits[path] == nil || r.IntN(4) == 0 {
		g.habits[path] = &habit{
			nulls: pick(r, 0, 0, 0, 0.02, 0.3, 0.97, 1), repeats: pick(r, 0, 0, 0.9, 0.999),
			distinct: pick[uint64](r, 0, 1, 5, 300, 20_000, 1<<40, math.MaxUint64), scattered: r.IntN(3) == 0,
			padding: pick(r, "", "", "é", "https://example.com/", strings.Repeat("日本\U0010ffff", 12)),
		}
	}
	habits[n] = g.habits[path]
	for i, child := range n.Children {
		g.assign(child, fmt.Sprint(path, ".", i), habits)
	}
}

func (g *Rows) append(n *column.Node, rep uint8, habits map[*column.Node]*habit) {
	h := habits[n]
	switch kind := n.Field.Type.Kind; {
	case g.r.Float64() < h.nulls:
		n.AppendNull(n.Def-1, rep)
	case n.Leaf != nil:
		if h.distinct == 0 {
			h.last += g.r.Uint64N(9)
		} else if g.r.Float64() >= h.repeats {
			h.last = g.r.Uint64N(h.distinct)
		}
		n.Leaf.AppendStored(h.stored(n.Leaf, h.last), rep)
	case kind == schema.Struct:
		for _, child := range n.Children {
			g.append(child, rep, habits)
		}
	default:
		entries := g.r.Uint64N(4)
		if entries == 0 {
			n.AppendNull(n.Def, rep)
		}
		for i := range entries {
			if kind == schema.Map {
				n.Leaves[0].AppendStored(new(habit).stored(n.Leaves[0], i), rep)
			}
			g.append(n.Children[len(n.Children)-1], rep, habits)
			rep = n.Rep
		}
	}
}

// stored turns a number into a value of a leaf's type.
func (h *habit) stored(l *column.Leaf, n uint64) []byte {
	if h.scattered {
		n = bits.RotateLeft64(n*0x9e3779b97f4a7c15, 29)
	}
	switch t := l.Type; t.Kind {
	case schema.String:
		return fmt.Appendf(nil, "%s%.0x", h.padding, n)
	case schema.Binary:
		return binary.LittleEndian.AppendUint64([]byte(h.padding), n)[:len(h.padding)+int(n%9)]
	case schema.Boolean:
		n &= 1
	case schema.Byte:
		n = uint64(int8(n))
	case schema.Short:
		n = uint64(int16(n))
	case schema.Date:
		n = uint64(int64(n) % 100_000)
	case schema.Timestamp, schema.TimestampNTZ:
		n = uint64(int64(n) % 2e15)
	case schema.Float:
		n = uint64(math.Float32bits(float32(h.float(n))))
	case schema.Double:
		n = math.Float64bits(h.float(n))
	case schema.Decimal:
		if l.Width == 16 {
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(int64(n)>>20)), n)
		}
		n = uint64(int64(n) % int64(math.Pow10(t.Precision)))
	}
	return binary.LittleEndian.AppendUint64(nil, n)[:l.Width]
}

func (h *habit) float(n uint64) float64 {
	if special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1)}; h.scattered && n%1000 < 4 {
		return special[n%1000]
	}
	return float64(int64(n)) / 100
}
