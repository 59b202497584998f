package fit

import (
	"cmp"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Policy returns the evolve.Policy for the options and a format's traits.
func Policy(o options.Schema, traits format.Traits, reserved ...string) evolve.Policy {
	return evolve.Policy{
		InferTypes: o.InferColumnTypes || traits.Typed || traits.TypedCells,
		Frozen:     o.Evolution == options.RescueNewColumns || o.Evolution == options.NoEvolution, Widen: o.Evolution == options.AddAndWiden,
		MaxColumns: o.MaxColumns, MaxNewKeys: o.MaxNewKeys, Reserved: reserved,
		IgnoreCase: traits.FoldNames || !o.ReaderCaseSensitive, CleanNames: o.Pinned != "", Markup: traits.Markup,
		TypeAt: func(path []string) (schema.Type, bool) { return column.FormattedType(o.ColumnFormats, path) },
		Opens:  func(path []string) bool { return column.FormatsInside(o.ColumnFormats, path) },
	}
}

// declare records in a shape a type that a file states.
func declare(s *evolve.Shape, t schema.Type, names *nameRule) {
	switch t = names.afterHashing(t); t.Kind {
	case schema.Struct:
		s.Object, s.Declared = true, true
		for _, f := range t.Fields {
			source := f.SourceName()
			if rule := names.child([]byte(source)); !rule.isExcluded() {
				member := s.Field(rule.columnFor(source))
				member.Comment = cmp.Or(member.Comment, f.Comment())
				declare(member, f.Type, rule)
			}
		}
	case schema.Array:
		s.Array, s.Declared = true, true
		declare(s.Elements(), *t.Element, names)
	case schema.Map:
		s.Key, s.Declared = t.Key, true
		declare(s.Elements(), *t.Element, names.mapValues())
	case schema.Void:
		// Parquet's null type says nothing of the column.
	default:
		// For a field of --parse-json the declared STRING or BINARY is ignored: its type comes from the parsed values.
		if !names.isParsed() || t.Kind != schema.String && t.Kind != schema.Binary {
			s.Scalar, s.Declared = &t, true
		}
	}
}

// observer records values in shapes, in bounded memory whatever their keys are.
type observer struct {
	rules   *column.Rules
	maxKeys int
	// budget is how many more members may be recorded for this file. Every new member uses it up, but observe alone stops at zero.
	budget int
}

func (o *observer) observe(s *evolve.Shape, v value.Value, names *nameRule) {
	if t := v[0].Typed; t != nil && t.Column != nil && !names.touchesJSON() {
		// Merged, since a later record of the file may declare a wider type.
		declared := &evolve.Shape{}
		declare(declared, *t.Column, names)
		s.Merge(declared)
		return
	}
	// Where a file has declared a type, its values have nothing to add.
	if v[0].NotJSON || s.Scalar != nil || s.Key != nil {
		return
	}
	switch v.Kind() {
	case value.Null:
	case value.Object:
		s.Object = true
		for member := range v.Items() {
			rule := names.child(member.Name())
			if f := o.member(s, member.Name(), rule, min(o.maxKeys, len(s.Fields)+o.budget)); f != nil {
				o.observe(f, member, rule)
			}
		}
	case value.Array:
		s.Array = true
		for item := range v.Items() {
			o.observe(s.Elements(), item, names)
		}
	default:
		class := o.rules.Classify(v.Kind(), v.Text())
		if class == 0 {
			return
		}
		// Putting a Class in the interface allocates, so do it only when the class changes.
		if old, _ := s.Values.(column.Class); old.Merge(class) != old {
			s.Values = old.Merge(class)
		}
		if s.Note == nil {
			s.Note = new(Spelling)
		}
		s.Note.(*Spelling).observe(v, class)
	}
}

// member returns the shape of an object's member, or nil if the object already has `limit` others.
func (o *observer) member(s *evolve.Shape, name []byte, rule *nameRule, limit int) *evolve.Shape {
	f := s.Find(string(name))
	switch {
	case rule != nil && rule.renameTo != "":
		f = s.Field(rule.renameTo)
	case f != nil:
	case len(s.Fields) >= limit:
		s.Overflow = true
		return nil
	default:
		o.budget--
		f = s.Field(string(name))
	}
	f.Opened = f.Opened || rule.leadsToJSON()
	return f
}
