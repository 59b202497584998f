package expr

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"

	jsonformat "github.com/silt/silt/internal/format/json"
)

func must[T any](t testing.TB) func(T, error) T {
	return func(result T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
}

// sample is a column, and its values as JSON.
type sample struct {
	field  schema.Field
	values []string
}

// parseSample reads a column in DDL, " = ", and a JSON array.
func parseSample(t testing.TB, line string) sample {
	t.Helper()
	ddl, list, _ := strings.Cut(line, " = ")
	s := sample{field: must[schema.Type](t)(schema.ParseDDL(ddl)).Fields[0]}
	var raw []json.RawMessage
	if err := json.Unmarshal([]byte(list), &raw); err != nil {
		t.Fatalf("%s: %v", ddl, err)
	}
	for _, v := range raw {
		s.values = append(s.values, string(v))
	}
	return s
}

// batchOf makes a sealed batch from columns of one length.
func batchOf(t testing.TB, samples []sample) *column.Batch {
	t.Helper()
	columns := schema.StructOf()
	for _, s := range samples {
		columns.Fields = append(columns.Fields, s.field)
	}
	b := column.NewBatch(columns, must[*column.Rules](t)(column.NewRules(options.Default().Schema)))
	var parser jsonformat.Parser
	for i, s := range samples {
		for _, text := range s.values {
			appendValue(t, b.Root.Children[i], must[value.Value](t)(parser.Parse([]byte(text))), 0)
		}
		b.Rows = len(s.values)
	}
	return b
}

// appendValue takes a struct's fields in their order.
func appendValue(t testing.TB, n *column.Node, v value.Value, rep uint8) {
	switch kind := n.Field.Type.Kind; {
	case v.Kind() == value.Null:
		n.AppendNull(n.Def-1, rep)
	case n.Leaf != nil:
		appendScalar(t, n.Leaf, v.Kind(), v.Text(), rep)
	case v.Empty():
		n.AppendNull(n.Def, rep)
	default:
		i := 0
		for item := range v.Items() {
			if kind == schema.Struct {
				appendValue(t, n.Children[i], item, rep)
				i++
				continue
			}
			if kind == schema.Map {
				appendScalar(t, n.Children[0].Leaf, value.Text, item.Name(), rep)
			}
			appendValue(t, n.Children[len(n.Children)-1], item, rep)
			rep = n.Rep
		}
	}
}

func appendScalar(t testing.TB, l *column.Leaf, kind value.Kind, text []byte, rep uint8) {
	switch {
	case l.Type.Kind == schema.Date:
		kind = value.Date
	case l.Type.Temporal():
		kind = value.Timestamp
	case isNumeric(l.Type) && kind == value.String:
		kind = value.Number
	}
	if l.Append(kind, text, 0, rep) == column.Misfit {
		t.Fatalf("%s is no %s", strconv.Quote(string(text)), l.Type)
	}
}

// compile parses and checks an expression.
func compile(text string, env Env) (*Program, error) {
	e, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return e.Check(env)
}

// evaluate returns a batch whose one column, unless the program's type is Void, has its results.
func evaluate(e *Evaluator, t schema.Type, rows *column.Batch) (*column.Batch, []RowError) {
	result := e.Eval(rows)
	out := column.NewBatch(schema.StructOf(schema.Field{Name: "x", Type: t}), nil)
	for _, n := range out.Root.Children {
		result.AppendTo(n)
	}
	out.Rows = rows.Rows
	return out, result.Errors()
}
