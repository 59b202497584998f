package expr

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// This file has comparisons, logic, and the functions that choose among their arguments.

// ordered casts values to one type that has an order.
func (c *checker) ordered(args ...*node) []*node {
	args = c.unify(args...)
	if contains(args[0].typ, isMap) {
		c.fail("values of the type %s can't be compared, because maps have no order", args[0].typ)
	}
	return args
}

// comparands gives the operands of a comparison one type.
func (c *checker) comparands(args []*node) []*node {
	if a, b := args[0].typ, args[1].typ; a.Nested() && b.Nested() && !alike(a, b) {
		c.fail("%s and %s can't be compared; use CAST on one of them", a, b)
	}
	return c.ordered(c.decimalOperands(args)...)
}

// outcomes has a comparison's result, 0 or 1, for less, equal and greater.
type outcomes [3]int64

var (
	equal   = outcomes{0, 1, 0}
	atLeast = outcomes{0, 1, 1}
	atMost  = outcomes{1, 1, 0}
)

func (o outcomes) build(c *checker, args []*node) *node {
	if o != equal && args[0].literal && args[0].typ.Kind == schema.Decimal && args[1].typ.Integral() {
		return outcomes{o[2], o[1], o[0]}.withLiteral(c, args[1], args[0])
	} else if o != equal && args[1].literal && args[1].typ.Kind == schema.Decimal && args[0].typ.Integral() {
		return o.withLiteral(c, args[0], args[1])
	}
	args = c.comparands(args)
	var run kernel
	switch form := formOf(args[0].typ); {
	case form == ints:
		run = compareNumbers[int64](o)
	case form == floats:
		run = compareNumbers[float64](o)
	case form == decimals:
		run = binaryOf(func(a, b decimal.Int) (int64, mark) { return o[1+decimal.Compare(a, b)], valid })
	case form == texts && o == equal:
		run = binaryOf(func(a, b string) (int64, mark) { return boolean(a == b), valid })
	case form == texts:
		run = binaryOf(func(a, b string) (int64, mark) { return o[1+strings.Compare(a, b)], valid })
	default:
		run = byRow(func(_ *frame, args []*vector, row int) (int64, mark) {
			return o[1+compareRows(args[0], row, args[1], row)], valid
		})
	}
	return c.apply(booleanType, run, args...)
}

// compareNumbers is the commonest kernel, so it makes no call for a row. Only NaN differs from itself, and it is above all else.
func compareNumbers[T int64 | float64](o outcomes) kernel {
	return func(_ *frame, out *vector, args []*vector) {
		inherit(out, args...)
		as, bs, aMask, bMask, results := values[T](args[0]), values[T](args[1]), args[0].mask, args[1].mask, out.ints
		for i := range results {
			a, b := as[i&aMask], bs[i&bMask]
			results[i] = o[1+boolean(a > b)-boolean(a < b)+boolean(a != a)-boolean(b != b)] //nolint:gocritic // This is the test for NaN.
		}
	}
}

// withLiteral orders an integer and a decimal literal as Spark does: by the nearest integer that gives the same answers.
// If that is past the range of BIGINT, the answer is the same for every row, null ones included.
func (o outcomes) withLiteral(c *checker, integer, literal *node) *node {
	rounding := decimal.Ceiling
	if o[0] == o[1] {
		rounding = decimal.Floor
	}
	nearest, _ := literal.value.decimals[0].Rescale(-literal.typ.Scale, rounding, decimal.MaxDigits)
	if bound, small := nearest.Int64(); small {
		return o.build(c, []*node{integer, constant(longType, bound)})
	}
	return constant(booleanType, o[2*boolean(nearest.Hi < 0)])
}

// nullSafeEqual is <=>.
func nullSafeEqual(c *checker, args []*node) *node {
	return c.apply(booleanType, func(_ *frame, out *vector, args []*vector) {
		clear(out.marks)
		inheritErrors(out, args...)
		for i := range out.ints {
			out.ints[i] = boolean(compareRows(args[0], i, args[1], i) == 0)
		}
	}, c.comparands(args)...)
}

func between(c *checker, args []*node) *node {
	return connective(0)(c, []*node{atLeast.build(c, args[:2]), atMost.build(c, []*node{args[0], args[2]})})
}

func in(c *checker, args []*node) *node {
	args = c.ordered(args...)
	if list := args[1:]; !slices.ContainsFunc(list, func(n *node) bool { return n.value == nil }) {
		switch formOf(args[0].typ) {
		case ints:
			return c.apply(booleanType, inConstants[int64](list), args[0])
		case texts:
			return c.apply(booleanType, inConstants[string](list), args[0])
		}
	}
	return c.apply(booleanType, func(_ *frame, out *vector, args []*vector) {
		inherit(out, args[0])
		for i, m := range out.marks {
			if m == valid {
				out.ints[i], out.marks[i] = inList(args[0], args[1:], i)
			}
		}
	}, args...)
}

// inList stops at the first match or error. With no match, a null in the list makes the answer unknown.
func inList(value *vector, list []*vector, row int) (int64, mark) {
	missing := valid
	for _, item := range list {
		switch m := item.mark(row); {
		case m.failed():
			return 0, m
		case m == null:
			missing = null
		case compareRows(value, row, item, row) == 0:
			return 1, valid
		}
	}
	return 0, missing
}

func inConstants[T int64 | string](list []*node) kernel {
	var items []T
	set, missing := map[T]bool{}, valid
	for _, n := range list {
		if n.isNull() {
			missing = null
		} else {
			items = append(items, values[T](n.value)[0])
			set[items[len(items)-1]] = true
		}
	}
	const short = 8 // Up to here a search is faster than a hash.
	return unary(func(value T) (int64, mark) {
		if len(items) <= short && slices.Contains(items, value) || len(items) > short && set[value] {
			return 1, valid
		}
		return 0, missing
	})
}

// connective makes AND, which a false operand decides, or OR, which a true one does.
func connective(decisive int64) builder {
	return func(c *checker, args []*node) *node {
		if args[0].typ.Kind != schema.Boolean && args[1].typ.Kind != schema.Boolean && (args[0].typ.Kind != schema.Void || args[1].typ.Kind != schema.Void) {
			c.fail("expected BOOLEAN on both sides, not %s and %s", args[0].typ, args[1].typ)
		}
		return c.apply(booleanType, func(_ *frame, out *vector, args []*vector) {
			a, b, marks, results := *args[0], *args[1], out.marks, out.ints
			for i := range marks {
				m, value := a.mark(i), a.int(i)
				if other := b.mark(i); m == valid && value != decisive || m == null && (other != valid || b.int(i) == decisive) {
					m, value = other, b.int(i)
				}
				marks[i], results[i] = m, value
			}
		}, c.each(args, booleanType, booleanType)...)
	}
}

func not(c *checker, args []*node) *node {
	return c.apply(booleanType, unary(func(a int64) (int64, mark) { return 1 - a, valid }), c.as(args[0], booleanType))
}

// isMarked makes IS NULL and IS NOT NULL.
func isMarked(wanted mark) builder {
	return func(c *checker, args []*node) *node {
		return c.apply(booleanType, func(_ *frame, out *vector, args []*vector) {
			clear(out.marks)
			inheritErrors(out, args...)
			results := out.ints
			for i, m := range args[0].marks {
				results[i] = boolean(m == wanted)
			}
		}, args...)
	}
}

func ifElse(c *checker, args []*node) *node {
	if args[0].typ.Kind == schema.Void {
		args[0] = c.cast(args[0], booleanType)
	}
	return caseWhen(c, args)
}

// caseWhen has conditions and values in turn, and may end with a value for the other rows.
func caseWhen(c *checker, args []*node) *node {
	if len(args)%2 == 0 {
		args = append(args, nullOf(schema.Of(schema.Void)))
	}
	var conditions, results []*node
	for i, arg := range args {
		if i%2 == 1 || i == len(args)-1 {
			results = append(results, arg)
		} else if conditions = append(conditions, arg); arg.typ.Kind != schema.Boolean {
			c.fail("a condition must be BOOLEAN, not %s", arg.typ)
		}
	}
	results = c.unify(results...)
	count := len(conditions)
	return c.apply(results[0].typ, func(_ *frame, out *vector, args []*vector) {
		for i := range out.marks {
			k := 0
			for k < count && !args[k].isTrue(i) && !args[k].mark(i).failed() {
				k++
			}
			if k < count && args[k].mark(i).failed() {
				out.marks[i] = args[k].mark(i)
			} else {
				out.set(i, args[count+k], i)
			}
		}
	}, slices.Concat(conditions, results)...)
}

func coalesce(c *checker, args []*node) *node {
	args = c.unify(args...)
	return c.apply(args[0].typ, func(_ *frame, out *vector, args []*vector) {
		for i := range out.marks {
			k := 0
			for k < len(args)-1 && args[k].mark(i) == null {
				k++
			}
			out.set(i, args[k], i)
		}
	}, args...)
}

func nullIf(c *checker, args []*node) *node {
	return caseWhen(c, []*node{equal.build(c, args), nullOf(args[0].typ), args[0]})
}

// extreme makes greatest, with the direction 1, and least, with -1. They pass over nulls.
func extreme(direction int) builder {
	return func(c *checker, args []*node) *node {
		unified := c.ordered(args...)
		for _, arg := range args {
			if convertsText(arg.typ, unified[0].typ) {
				c.fail("%s does not mix STRING with other types; use CAST", c.at.Text)
			}
		}
		return c.apply(unified[0].typ, func(_ *frame, out *vector, args []*vector) {
			for i := range out.marks {
				best := args[0]
				for _, arg := range args[1:] {
					if best.mark(i) != valid || arg.mark(i) == valid && compareRows(arg, i, best, i) == direction {
						best = arg
					}
				}
				out.set(i, best, i)
			}
			inheritErrors(out, args...)
		}, unified...)
	}
}
