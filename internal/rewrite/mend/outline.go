package mend

import (
	"bytes"
	"strings"

	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// outline is a type arranged for finding the column of a source's name. A nil one has no columns.
type outline struct {
	typ    schema.Type
	source []byte
	path   []string
	fields []*outline
	// element is an array's element or a map's value.
	element *outline
	// exact is keyed by source names, and folded and aliases by lower-case ones.
	exact, folded, aliases map[string]*outline
	// target marks a column whose values are fitted again, and aboveTarget a struct that has one inside.
	target, aboveTarget bool
	// probe is where a rescued value is tried against a scalar type.
	probe *column.Leaf
}

func newOutline(t schema.Type, source string, path []string) *outline {
	o := &outline{typ: t, source: []byte(source), path: path}
	if t.Kind == schema.Map {
		o.element = newOutline(*t.Element, "", below(path, "value"))
	} else if t.Kind == schema.Array {
		o.element = newOutline(*t.Element, "", below(path, "element"))
	}
	if t.Kind != schema.Struct {
		return o
	}
	o.typ = rewrite.BatchColumns(t)
	o.exact, o.folded, o.aliases = map[string]*outline{}, map[string]*outline{}, map[string]*outline{}
	for _, f := range o.typ.Fields {
		child := newOutline(f.Type, f.SourceName(), below(path, f.Name))
		o.fields = append(o.fields, child)
		o.exact[f.SourceName()], o.folded[strings.ToLower(f.SourceName())] = child, child
		for _, alias := range fieldmeta.Aliases(f) {
			o.aliases[strings.ToLower(alias)] = child
		}
	}
	return o
}

func (o *outline) mark(path []string) {
	if len(path) == 0 {
		o.target = true
	} else if i := o.typ.Index(path[0]); i >= 0 {
		o.aboveTarget = true
		o.fields[i].mark(path[1:])
	}
}

// field finds the column that takes an object's member.
func (o *outline) field(name []byte, anyCase bool) *outline {
	if o == nil {
		return nil
	}
	if o.typ.Kind == schema.Map {
		return o.element
	}
	if f := o.exact[string(name)]; f != nil {
		return f
	}
	lower := strings.ToLower(string(name))
	if f := o.folded[lower]; f != nil && anyCase {
		return f
	}
	if f := o.aliases[lower]; f != nil || len(o.aliases) == 0 {
		return f
	}
	return o.aliases[schema.CleanName(lower)]
}

func (o *outline) item() *outline {
	if o == nil {
		return nil
	}
	return o.element
}

// reaches reports whether a rescued value lies in a target, or has a part that does.
func (o *outline) reaches(rescued value.Value) bool {
	if o == nil || o.target {
		return o != nil
	}
	if o.aboveTarget && rescued.Kind() == value.Object {
		for member := range rescued.Items() {
			if o.field(member.Name(), true).reaches(member) {
				return true
			}
		}
	}
	return false
}

// explains reports whether a column holds only what loading would have made of a
// rescued value: nothing, a rounded number, or an array with nulls for its misfits.
// Otherwise the two are different values, as when a record repeats a key.
func (o *outline) explains(stored, rescued value.Value, rules *column.Rules) bool {
	switch {
	case stored.IsMissing():
		return true
	case o.typ.Kind == schema.Variant:
		return yieldsVariant(stored, rescued, rules)
	case !o.typ.Nested():
		return o.yields(stored, rescued, rules)
	case o.typ.Kind == schema.Struct:
		i := 0
		for member := range stored.Items() {
			if !o.fields[i].explainedByAPart(member, rescued, rules) {
				return false
			}
			i++
		}
		return rescued.Kind() != value.Array
	}
	parts := rescued[1:]
	if rescued.Kind() != stored.Kind() {
		// XML spells an array of one as the element alone.
		parts = rescued
	}
	for item := range stored.Items() {
		// An array keeps a place for every element, but a map may lack some entries.
		for found := false; !found; parts = parts[parts[0].Size:] {
			if len(parts) == 0 {
				return false
			}
			if found = o.element.explains(item, parts[:parts[0].Size], rules); !found && o.typ.Kind == schema.Array {
				return false
			}
		}
	}
	return len(parts) == 0 || o.typ.Kind == schema.Map && rescued.Kind() == value.Object
}

func (o *outline) explainedByAPart(stored, rescued value.Value, rules *column.Rules) bool {
	if stored.IsMissing() || !rescued.Nested() {
		return o.explains(stored, rescued, rules)
	}
	for part := range rescued.Items() {
		if o.explains(stored, part, rules) {
			return true
		}
	}
	return false
}

// yieldsVariant reports whether a rescued value gives the stored variant. They are compared as JSON, which is all that rescued data keeps of types.
func yieldsVariant(stored, rescued value.Value, rules *column.Rules) bool {
	probe := column.NewBatch(schema.StructOf(schema.Field{Type: schema.Of(schema.Variant)}), rules)
	if new(column.VariantEncoder).Append(probe.Root.Children[0], rules, rescued, 0) == column.VariantTooLarge {
		return false
	}
	again := probe.Cursor().Record(new(value.Builder), 0)[1:]
	return bytes.Equal(again.AppendJSON(nil), stored.AppendJSON(nil))
}

func (o *outline) yields(stored, rescued value.Value, rules *column.Rules) bool {
	if o.probe == nil {
		o.probe = column.NewBatch(schema.StructOf(schema.Field{Type: o.typ}), rules).Root.Leaves[0]
	}
	text := rescued.Text()
	if rescued.Nested() {
		text = rescued.AppendJSON(nil)
	}
	o.probe.Reset()
	o.probe.ReadBy(rules.For(o.path))
	if o.probe.Append(rescued.Kind(), text, 0, 0); o.probe.Count() == 0 {
		return false
	}
	_, spelled := column.Spell(nil, o.typ, o.probe.At(0))
	return bytes.Equal(spelled, stored.Text())
}
