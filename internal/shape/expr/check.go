package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/syntax"
	"github.com/silt/silt/schema"
)

// maxSteps bounds an evaluator's memory: each step has a vector as long as a batch.
const maxSteps = 2000

// node is a typed part of a program: a constant, a column, or a kernel with its arguments.
type node struct {
	typ   schema.Type
	value *vector
	// literal marks a constant that was written as one, to which Spark gives the narrowest decimal type.
	literal bool
	path    []string
	run     kernel
	args    []*node
}

// inOrder lists the node and all that it needs, once each, with arguments first.
func (n *node) inOrder() (order []*node) {
	seen := map[*node]bool{}
	var visit func(*node)
	visit = func(n *node) {
		if !seen[n] {
			seen[n] = true
			for _, arg := range n.args {
				visit(arg)
			}
			order = append(order, n)
		}
	}
	visit(n)
	return order
}

// checker turns syntax into nodes.
type checker struct {
	source  string
	columns schema.Type
	zone    datetime.Zone
	// at is the syntax that is being checked. It is nil in CastTo.
	at      *syntax.Node
	checked map[*syntax.Node]*node
	// read has the node of each path that is read, so that it is loaded once.
	read map[string]*node
	// steps and regexSize are totals that have limits.
	steps, regexSize int
	// folding is where constants are computed. Together they have one row's limit on bytes, and as much again for the source's literals.
	folding frame
	err     error
}

// program runs a function that may call fail.
func (c *checker) program(build func() *node) (p *Program, err error) {
	defer func() {
		if c.err != nil {
			_ = recover()
			p, err = nil, c.err
		}
	}()
	c.folding.reset(1)
	c.folding.inputs = []*vector{textConstant(c.source).value}
	return &Program{root: build(), zone: c.zone}, nil
}

// fail does not return: it unwinds to program.
func (c *checker) fail(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if c.at != nil {
		message = syntax.Where(c.source, c.at.At) + ": " + message
	}
	c.failWith(errors.New(message))
}

func (c *checker) failWith(err error) {
	c.err = err
	panic(err)
}

func (c *checker) check(n *syntax.Node) *node {
	if done := c.checked[n]; done != nil {
		return done
	}
	args := make([]*node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = c.check(arg)
	}
	c.at = n
	if passesOn := n.Kind == syntax.Field || n.Text == "[]" || n.Text == "isnull" || n.Text == "isnotnull"; !passesOn {
		for _, arg := range args {
			if contains(arg.typ, isForeign) && (n.Text != "to_json" || arg.typ.Kind != schema.Variant) {
				c.refuseForeign(arg.typ)
			}
		}
	}
	c.checked[n] = c.build(n, args)
	return c.checked[n]
}

func (c *checker) refuseForeign(t schema.Type) {
	c.fail("a value of the type %s can only be copied, or tested with IS NULL; to read inside a VARIANT, write get_json_object(to_json(v), '$.a')", t)
}

func (c *checker) build(n *syntax.Node, args []*node) *node {
	switch n.Kind {
	case syntax.Literal:
		return c.literal(n)
	case syntax.Column:
		return c.field(&node{typ: c.columns, path: []string{}}, n.Text)
	case syntax.Field:
		return c.field(args[0], n.Text)
	case syntax.Operator:
		return operators[n.Text](c, args)
	case syntax.Call:
		return functionNamed()[n.Text].build(c, args)
	case syntax.TryCast:
		return c.tryCast(args[0], n.Type)
	}
	return c.cast(args[0], n.Type)
}

func (c *checker) literal(n *syntax.Node) *node {
	if n.Type.Kind == schema.Void {
		return nullOf(n.Type)
	}
	value := c.tryCast(textConstant(n.Text), n.Type)
	if value.isNull() {
		c.fail("this is not a valid %s", n.Type)
	}
	value.literal = true
	return value
}

func nullOf(t schema.Type) *node {
	v := newVector(t)
	v.extend(1)
	v.mask = 0
	return &node{typ: t, value: v}
}

func constant[T scalar](t schema.Type, value T) *node {
	n := nullOf(t)
	n.value.marks[0], values[T](n.value)[0] = valid, value
	return n
}

func textConstant(s string) *node { return constant(stringType, s) }
func intConstant(i int64) *node   { return constant(intType, i) }

func (n *node) isNull() bool { return n.value != nil && n.value.marks[0] == null }

// apply makes a node that runs a kernel, or the constant that it gives if its arguments are constants.
func (c *checker) apply(t schema.Type, run kernel, args ...*node) *node {
	if slices.ContainsFunc(args, func(arg *node) bool { return arg.value == nil }) {
		if c.steps++; c.steps > maxSteps {
			c.fail("the expression has more than %d operations", maxSteps)
		}
		return &node{typ: t, run: run, args: args}
	}
	out, operands := newVector(t), make([]*vector, len(args))
	for i, arg := range args {
		operands[i] = arg.value
	}
	out.reset(1)
	if run(&c.folding, out, operands); out.marks[0].failed() {
		c.fail("a constant here always fails, with %s", errorClasses[out.marks[0]])
	}
	out.mask = 0
	return &node{typ: t, value: out}
}

// constantText is the value of an argument that must be a constant string. It reports false for NULL.
func (c *checker) constantText(n *node, what string) (string, bool) {
	if n = c.as(n, stringType); n.value == nil {
		c.fail("%s must be a constant", what)
	}
	return n.value.texts[0], !n.isNull()
}

// find is the position of the field that a name means. path leads to the struct, if it is a column.
func (c *checker) find(t schema.Type, path []string, name string) int {
	i := t.Find(name)
	if i < 0 {
		var names []string
		for _, f := range t.Fields {
			names = append(names, f.Name)
		}
		missing := &UnknownColumnError{Path: append(slices.Clone(path), name)}
		if nearest, similar := options.Nearest(name, names); similar {
			missing.Nearest = nearest
		}
		c.failWith(missing)
	}
	return i
}
