// Package expr evaluates Spark SQL expressions over batches of rows, with the types and values that Spark gives in ANSI mode.
//
// Parse makes a syntax tree. Check turns it into a graph of typed nodes: it adds the casts that Spark would, picks a kernel
// for each node, and folds constants. An Evaluator runs each kernel once for a batch, over whole vectors.
//
// Every branch is computed for every row, and Spark's laziness is kept by the marks instead: where Spark would throw, a kernel
// marks the row with an error, and a kernel such as CASE's passes on only the marks of operands that Spark would have evaluated.
package expr

import (
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/syntax"
	"github.com/silt/silt/schema"
)

// Expr is an expression that is well formed and calls only known functions. It is immutable.
type Expr struct {
	text  string
	root  *syntax.Node
	names []string
}

// Parse reads an expression. Its errors say where in the text they are.
func Parse(text string) (*Expr, error) {
	root, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	e := &Expr{text: text, root: root}
	if err := e.survey(root, map[*syntax.Node]bool{}); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	e.names = slices.DeleteFunc(e.names, func(name string) (repeat bool) {
		repeat, seen[name] = seen[name], true
		return repeat
	})
	return e, nil
}

// survey collects the columns' names and checks the calls. The subject of a CASE is in the tree once for each WHEN.
func (e *Expr) survey(n *syntax.Node, seen map[*syntax.Node]bool) error {
	if seen[n] {
		return nil
	}
	seen[n] = true
	if n.Kind == syntax.Column {
		e.names = append(e.names, n.Text)
	}
	if n.Kind == syntax.Call {
		if err := checkCall(n.Text, len(n.Args)); err != nil {
			return fmt.Errorf("%s: %w", syntax.Where(e.text, n.At), err)
		}
	}
	for _, arg := range n.Args {
		if err := e.survey(arg, seen); err != nil {
			return err
		}
	}
	return nil
}

// String is the text as it was given.
func (e *Expr) String() string { return e.text }

// Names are the top-level columns that the expression mentions, as it spells them.
func (e *Expr) Names() []string { return slices.Clone(e.names) }

// Env is what an expression is checked against.
type Env struct {
	// Columns is a struct of the columns that the expression may read.
	Columns schema.Type
	// Zone is Spark's session time zone. Nil is UTC.
	Zone *time.Location
}

// UnknownColumnError is a name that matches no column, or no field of a struct.
type UnknownColumnError struct {
	// Path ends with the missing name, as the expression spells it.
	Path []string
	// Nearest is the name that was probably meant in place of the last, if there is one.
	Nearest string
}

func (e *UnknownColumnError) Error() string {
	message := "there is no column " + schema.FormatPath(e.Path)
	if e.Nearest == "" {
		return message
	}
	meant := append(slices.Clone(e.Path[:len(e.Path)-1]), e.Nearest)
	return fmt.Sprintf("%s; did you mean %s?", message, schema.FormatPath(meant))
}

// Program is an expression whose types are checked. It is immutable, and goroutines may share it.
type Program struct {
	root *node
	zone datetime.Zone
}

// Check resolves the expression's names and types. A missing column or field is an *UnknownColumnError.
func (e *Expr) Check(env Env) (*Program, error) {
	c := &checker{source: e.text, columns: env.Columns, zone: datetime.ZoneOf(env.Zone), checked: map[*syntax.Node]*node{}, read: map[string]*node{}}
	return c.program(func() *node { return c.check(e.root) })
}

// Type is the type of the result: Void for an untyped NULL. Everything in it may be null, and its fields have no metadata.
func (p *Program) Type() schema.Type { return bare(p.root.typ) }

// Inputs are the paths that the program reads, down through struct fields only, as Env.Columns spells them.
func (p *Program) Inputs() [][]string {
	var paths [][]string
	for _, n := range p.root.inOrder() {
		if n.path != nil {
			paths = append(paths, slices.Clone(n.path))
		}
	}
	return paths
}

// CastTo returns the program inside a CAST, or the program itself if it has that type.
func (p *Program) CastTo(t schema.Type) (*Program, error) {
	if p.root.typ.Equal(t) {
		return p, nil
	}
	c := &checker{zone: p.zone}
	return c.program(func() *node { return c.cast(p.root, t) })
}
