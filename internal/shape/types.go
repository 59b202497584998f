package shape

import (
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape/expr"
	"github.com/silt/silt/internal/shape/rule"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// suitTable settles between an expression's type and that of its column in the table, which differ once the expression or an input has changed.
// The values are cast if that loses nothing, or else the column grows as any other would. No value is ever narrowed.
func (p *Plan) suitTable(t *typedStep) error {
	i := p.config.Table.Index(t.column)
	if i < 0 {
		return nil
	}
	stored, computed := p.config.Table.Fields[i].Type, t.program.Type()
	if t.fromTableRule || holds(stored, computed) {
		if stored.Kind == schema.String && computed.Kind != schema.String && computed.Writable() && !t.fromTableRule {
			p.AsText = append(p.AsText, schema.Field{Name: t.column, Type: computed})
		}
		cast, err := t.program.CastTo(stored)
		if err != nil {
			return t.explain(err)
		}
		t.program = cast
		return nil
	}
	inStruct := func(t schema.Type) schema.Type { return schema.StructOf(schema.Field{Name: "column", Type: t}) }
	grown, changes := evolve.Widen(inStruct(stored), inStruct(computed))
	widened := slices.ContainsFunc(changes, func(c schema.Change) bool { return c.Kind == schema.Widened })
	if grown.Equal(inStruct(computed)) && (!widened || p.config.Widens != nil && fieldmeta.Carries(stored, computed, p.config.Widens)) {
		return nil
	}
	return options.Usagef("%s gives %s, and the table's column is %s, which can't hold every such value. To change the column: %s. To keep it, write CAST(%s AS %[3]s)",
		t.label, computed, stored, display.Command("silt", "retype", "TABLE", t.subject()+" "+computed.String()), t.text)
}

// holds reports whether a column of one type can take every value of another, with nothing lost.
func holds(column, values schema.Type) bool {
	asText := column.Kind == schema.String && values.Scalar() && values.Kind != schema.Binary
	return column.Equal(values) || values.Kind == schema.Void || schema.CanWiden(values, column) || asText
}

// findDefaults computes the table's defaults. One that can't be computed is no error, because a null breaks no rule.
func (p *Plan) findDefaults() {
	p.defaults = map[string][]byte{}
	for _, r := range p.config.Rules {
		i := p.config.Fitted.Index(r.Name)
		if r.Kind != rule.Default || i < 0 {
			continue
		}
		field := p.config.Fitted.Fields[i]
		stored, err := p.constant(r.Expression, field)
		if err != nil {
			p.DefaultWarnings = append(p.DefaultWarnings, fmt.Sprintf("Silt can't compute %s (%s), so a record without that field gets a null: %v", r, r.Expression, err))
		}
		p.defaults[field.Name] = stored
	}
}

// constant returns the value of an expression that reads no column, as a leaf stores it. It is nil for a null.
func (p *Plan) constant(text string, field schema.Field) ([]byte, error) {
	now := fmt.Sprintf("timestamp_micros(%dL)", p.config.Now.UnixMicro())
	switch strings.ToLower(strings.NewReplacer(" ", "", "(", "", ")", "").Replace(text)) {
	case "current_timestamp", "now":
		text = now
	case "current_date":
		text = "to_date(" + now + ")"
	}
	if !field.Type.Scalar() || !field.Type.Writable() {
		return nil, fmt.Errorf("the column is %s", field.Type)
	}
	parsed, err := expr.Parse(text)
	if err != nil {
		return nil, err
	}
	program, err := parsed.Check(expr.Env{Columns: schema.StructOf(), Zone: p.config.Zone})
	if err == nil {
		program, err = program.CastTo(field.Type)
	}
	if err != nil {
		return nil, err
	}
	result, into := program.NewEvaluator().Eval(&column.Batch{Root: &column.Node{}, Rows: 1}), column.NewBatch(schema.StructOf(field), nil)
	if errs := result.Errors(); len(errs) > 0 {
		return nil, fmt.Errorf("it fails with %s", errs[0].Class)
	} else if result.IsNull(0) {
		return nil, nil
	}
	result.AppendTo(into.Root.Children[0])
	return into.Root.Leaves[0].At(0), nil
}

// SetDefaults has the rows of a fitted batch get the table's defaults where they leave a column out.
func (p *Plan) SetDefaults(fitted *column.Batch) {
	for _, node := range fitted.Root.Children {
		if stored := p.defaults[node.Field.Name]; stored != nil {
			node.Leaf.Default = stored
		}
	}
}
