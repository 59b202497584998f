package expr

import (
	"fmt"
	"slices"

	"github.com/silt/silt/internal/shape/expr/syntax"
	"github.com/silt/silt/schema"
)

// This file reaches into structs, arrays and maps.

// field is a.b: a struct's field, that field of each of an array's structs, or a map's value.
func (c *checker) field(of *node, name string) *node {
	t := of.typ
	switch {
	case t.Kind == schema.Struct && of.path != nil:
		f := t.Fields[c.find(t, of.path, name)]
		path := append(slices.Clone(of.path), f.Name)
		key := fmt.Sprintf("%q", path)
		if c.read[key] == nil {
			c.read[key] = &node{typ: f.Type, path: path}
		}
		return c.read[key]
	case t.Kind == schema.Struct:
		i := c.find(t, c.pathTo(c.at.Args[0]), name)
		return c.apply(t.Fields[i].Type, fieldKernel(i), of)
	case t.Kind == schema.Array && t.Element.Kind == schema.Struct:
		i := c.find(*t.Element, append(c.pathTo(c.at.Args[0]), "element"), name)
		return c.apply(schema.ArrayOf(t.Element.Fields[i].Type), eachElement(fieldKernel(i)), of)
	case t.Kind == schema.Map:
		return c.mapValue(of, textConstant(name))
	case isForeign(t):
		c.refuseForeign(t)
	case t.Kind == schema.String:
		c.fail("a STRING has no fields; to read JSON text, use get_json_object, or give the column a STRUCT type")
	}
	c.fail("a value of the type %s has no fields", t)
	return nil
}

// pathTo names checked syntax for an error, with the steps that a hint would have. It is empty for a function's result.
func (c *checker) pathTo(n *syntax.Node) []string {
	if path := c.checked[n].path; path != nil {
		return slices.Clone(path)
	}
	if n.Kind != syntax.Field && n.Text != "[]" {
		return nil
	}
	switch parent := c.pathTo(n.Args[0]); {
	case c.checked[n.Args[0]].typ.Kind == schema.Map:
		return append(parent, "value")
	case n.Kind == syntax.Field:
		return append(parent, n.Text)
	default:
		return append(parent, "element")
	}
}

func fieldKernel(i int) kernel {
	return func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		for row, m := range out.marks {
			if m == valid {
				out.set(row, args[0].children[i], row&args[0].mask)
			}
		}
	}
}

// eachElement runs a kernel over the children of a list or a struct, one kernel for each. A row with an error in it has that error.
func eachElement(kernels ...kernel) kernel {
	return func(f *frame, out *vector, args []*vector) {
		in := args[0]
		inherit(out, in)
		copy(out.spans, in.spans)
		for k, child := range out.children {
			child.reset(len(in.children[k].marks))
			if kernels[k](f, child, in.children[k:k+1]); noErrors(child.marks) {
				continue
			}
			for row := range out.marks {
				inside := span{row, row + 1}
				if out.form == lists {
					inside = out.spans[row]
				}
				for i := inside.from; out.marks[row] == valid && i < inside.to; i++ {
					if child.marks[i].failed() {
						out.marks[row] = child.marks[i]
					}
				}
			}
		}
	}
}

// subscript is a[b].
func subscript(c *checker, args []*node) *node {
	of, key := args[0], args[1]
	switch {
	case of.typ.Kind == schema.Map:
		return c.mapValue(of, key)
	case key.literal && key.typ.Kind == schema.String:
		return c.field(of, key.value.texts[0])
	case isForeign(of.typ):
		c.refuseForeign(of.typ)
	case of.typ.Kind != schema.Array:
		c.fail("[ ] needs an array or a map, not %s", of.typ)
	}
	return c.apply(*of.typ.Element, func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		for row, m := range out.marks {
			if m != valid {
				continue
			}
			if s, i := args[0].span(row), int(int32(args[1].int(row))); i < 0 || i >= s.to-s.from {
				out.marks[row] = badIndex
			} else {
				out.set(row, args[0].children[0], s.from+i)
			}
		}
	}, of, c.integral(key))
}

func (c *checker) mapValue(of, key *node) *node {
	return c.apply(*of.typ.Element, func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		keys, values := args[0].children[0], args[0].children[1]
		for row, m := range out.marks {
			if m != valid {
				continue
			}
			out.marks[row] = null
			for s := args[0].span(row); s.from < s.to; s.from++ {
				if compareRows(keys, s.from, args[1], row) == 0 {
					out.set(row, values, s.from)
					break
				}
			}
		}
	}, of, c.as(key, *of.typ.Key))
}

func size(c *checker, args []*node) *node {
	if form := formOf(args[0].typ); form != lists && form != nulls {
		c.fail("size needs an array or a map, not %s", args[0].typ)
	}
	return c.apply(intType, byRow(func(_ *frame, args []*vector, row int) (int64, mark) {
		s := args[0].span(row)
		return int64(s.to - s.from), valid
	}), args...)
}

func concatArrays(f *frame, out *vector, args []*vector) {
	inherit(out, args...)
	for row := range out.marks {
		from := len(out.children[0].marks)
		for _, arg := range args {
			if out.marks[row] == valid {
				out.marks[row] = f.spend(row, arg.size(row))
			}
			if out.marks[row] == valid {
				out.spans[row] = span{from, out.children[0].appendSpan(arg.children[0], arg.span(row)).to}
			}
		}
	}
}
