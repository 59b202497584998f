package fit

import (
	"bytes"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// value appends one value to a slot, or a null in its place. It reports whether
// the value is accounted for; if not, whatever holds it must rescue it whole.
func (ft *Fitter) value(s *slot, v value.Value, rep uint8) bool {
	if v[0].NotJSON {
		return ft.refuseNotJSON(s, v, rep)
	}
	node := s.node
	if node.Leaf != nil {
		return ft.scalar(s, v, rep)
	}
	kind, markup := node.Field.Type.Kind, ft.config.Traits.Markup
	switch {
	case kind == schema.Variant && v.IsJSONNull():
		return ft.variant(s, v, rep)
	case v.Kind() == value.Null, v.Kind() == value.Text && len(bytes.TrimSpace(v.Text())) == 0:
		node.AppendNull(node.Def-1, rep)
		return true
	case kind == schema.Variant:
		return ft.variant(s, v, rep)
	case kind == schema.Struct && v.Kind() == value.Object:
		ft.rescued.Enter(v.Name())
		whole := ft.object(s, v, rep)
		ft.rescued.Leave()
		return whole
	case kind == schema.Map && v.Kind() == value.Object:
		return ft.entries(s, v, rep)
	case kind == schema.Array && v.Kind() == value.Array:
		return ft.elements(s, v, rep)
	case markup && kind == schema.Array:
		return ft.elements(s, append(value.Value{{Kind: value.Array, Size: v[0].Size + 1}}, v...), rep)
	case markup && kind == schema.Struct && !v.Nested():
		ft.muted++
		whole := ft.object(s, value.Value{{Kind: value.Object, Size: 2}, {Name: []byte(evolve.TextField), Text: v.Text(), Kind: v.Kind(), Size: 1}}, rep)
		ft.muted--
		return whole
	}
	return ft.refuse(s, v, rep)
}

func (ft *Fitter) scalar(s *slot, v value.Value, rep uint8) bool {
	leaf, text := s.node.Leaf, v.Text()
	if v.Nested() {
		// In markup, elements beside text change the inferred type, where in JSON they leave it a string.
		if ft.config.Traits.Markup && leaf.Guard == column.Guessed {
			return ft.refuse(s, v, rep)
		}
		ft.text = v.AppendJSON(ft.text[:0])
		text = ft.text
	}
	switch leaf.Append(v.Kind(), text, s.node.Def-1, rep) {
	case column.Exact:
		return true
	case column.Rounded:
		if leaf.Guard == column.Guessed {
			// A decimal, or another one, may hold the whole sample.
			ft.observer.observe(ft.shapeOf(s), v, s.names)
		}
		ft.seekWider(s, v)
		ft.noteMisfit(s, v, rescue.Rounded)
		return false
	default:
		return ft.refuse(s, v, rep)
	}
}

// refuse puts a null in the place of a misfit.
func (ft *Fitter) refuse(s *slot, v value.Value, rep uint8) bool {
	s.node.AppendNull(s.node.Def-1, rep)
	if ft.config.Sampling {
		ft.observer.observe(ft.shapeOf(s), v, s.names)
	}
	ft.seekWider(s, v)
	ft.noteMisfit(s, v, rescue.TypeMismatch)
	if ft.rescueColumn == nil && ft.misfit == "" {
		ft.misfit = schema.FormatPath(s.path)
	}
	return false
}

// seekWider records the type that a column would have to be widened to.
func (ft *Fitter) seekWider(s *slot, v value.Value) {
	if ft.config.Options.Evolution != options.AddAndWiden || s.node.Leaf == nil || v.Nested() {
		return
	}
	wider, ok := s.rules.Widen(s.node.Leaf.Type, v.Kind(), v.Text())
	if !ok {
		return
	}
	if shape := ft.shapeOf(s); shape.Wider == nil || schema.CanWiden(*shape.Wider, wider) {
		shape.Wider = &wider
	}
}

func (ft *Fitter) elements(s *slot, v value.Value, rep uint8) bool {
	if v.Empty() {
		s.node.AppendNull(s.node.Def, rep)
	}
	whole := true
	ft.muted++
	for item := range v.Items() {
		whole = ft.value(s.children[0], item, rep) && whole
		rep = s.node.Rep
	}
	ft.muted--
	return whole
}

func (ft *Fitter) entries(s *slot, v value.Value, rep uint8) bool {
	keys, values := s.children[0], s.children[1]
	identity := func(item value.Value) string { return keys.rules.KeyIdentity(&keys.node.Field.Type, item.Name()) }
	last := map[string]*value.Node{}
	for item := range v.Items() {
		last[identity(item)] = &item[0]
	}
	whole, empty := true, true
	ft.muted++
	for item := range v.Items() {
		if last[identity(item)] != &item[0] {
			ft.note(s, item, rescue.RepeatedKey)
			whole = false
			continue
		}
		fit := appendKey(keys.node, item.Name(), rep)
		if fit != column.Exact {
			ft.noteMisfit(keys, value.Value{{Kind: value.Text, Text: item.Name(), Size: 1}}, rescue.TypeMismatch)
			whole = false
		}
		if fit != column.Misfit {
			whole = ft.value(values, item, rep) && whole
			rep, empty = s.node.Rep, false
		}
	}
	ft.muted--
	if empty {
		s.node.AppendNull(s.node.Def, rep)
	}
	return whole
}

// appendKey is Leaf.Append for a map's key, which can't be null.
func appendKey(node *column.Node, name []byte, rep uint8) column.Fit {
	switch {
	case node.Leaf == nil:
		return column.Misfit
	case node.Leaf.Width == 0:
		node.Leaf.AppendStored(name, rep)
		return column.Exact
	case len(bytes.TrimSpace(name)) == 0:
		return column.Misfit
	}
	return node.Leaf.Append(value.Text, name, node.Def, rep)
}
