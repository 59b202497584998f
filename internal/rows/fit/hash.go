package fit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// textField names the text of an XML element that also has attributes.
var textField = []byte(evolve.TextField)

// hasher gives the lower-case hex HMAC-SHA256 that --hash-columns stores. It belongs to one goroutine.
type hasher struct {
	mac               hash.Hash
	digest, hex, json []byte
}

func newHasher(key string) *hasher { return &hasher{mac: hmac.New(sha256.New, []byte(key))} }

// sum returns a hash that lasts until the next call.
func (h *hasher) sum(text []byte) []byte {
	h.mac.Reset()
	h.mac.Write(text)
	h.digest = h.mac.Sum(h.digest[:0])
	h.hex = hex.AppendEncode(h.hex[:0], h.digest)
	return h.hex
}

// hashesWhole reports that a hashed field's value becomes one hash. An object does, since its keys may be the secret.
// An array has its elements hashed, and an XML element its text and attributes, so that a text gets the hash it would have alone.
func (s *screen) hashesWhole(v value.Value) bool {
	if v.Kind() == value.Object && s.markup {
		for member := range v.Items() {
			if bytes.Equal(member.Name(), textField) {
				return false
			}
		}
	}
	return v.Kind() != value.Null && v.Kind() != value.Array
}

// hashed returns the string that takes a value's place. What is hashed is a scalar's spelling, or an object's compact JSON.
func (s *screen) hashed(v value.Value) value.Node {
	h, text := s.hasher, v.Text()
	if v.Nested() {
		// Spell it afresh, so that a file's own choice of escapes has no effect.
		v = slices.Clone(v)
		for i := range v {
			if v[i:].Nested() {
				v[i].Text = nil
			}
		}
		h.json = v.AppendJSON(h.json[:0])
		text = h.json
	}
	return value.Node{Name: v.Name(), Text: s.texts.Keep(h.sum(text)), Size: 1, Kind: value.String, Surplus: v[0].Surplus}
}

// afterHashing returns the type that a file's declared type comes to at this place. It does not look inside the type.
func (r *nameRule) afterHashing(t schema.Type) schema.Type {
	switch {
	case t.Kind == schema.Array, t.Kind == schema.Void:
	case r.isHashed():
		return schema.Of(schema.String)
	case t.Kind == schema.Map && t.Element.Scalar() && r.namesHashedKey():
		return schema.MapOf(*t.Key, schema.Of(schema.String))
	}
	return t
}

// namesHashedKey reports a path such as tags.phone at the place of tags. **.phone does not count: it is due in every map.
func (r *nameRule) namesHashedKey() bool {
	return r != nil && slices.ContainsFunc(r.steps, func(s *step) bool {
		return s.path.Flag == HashFlag && s.left() == 1 && !s.anyDepth && !s.followsAnyDepth()
	})
}

// HashedColumn is a column, or a part of one, that is to hold hashes.
type HashedColumn struct {
	// Path is spelled as in a hint.
	Path string
	Type schema.Type
}

// HoldsHashes reports whether a hash fits the column.
func (c HashedColumn) HoldsHashes() bool {
	return c.Type.Kind == schema.String || c.Type.Kind == schema.Variant
}

// HashedColumns finds the places in a schema that --hash-columns names.
func HashedColumns(o options.Schema, traits format.Traits, t schema.Type) ([]HashedColumn, error) {
	if len(o.HashColumns) == 0 {
		return nil, nil
	}
	names, err := newNameRules(o, ruleBook{markup: traits.Markup})
	return names.appendHashed(nil, t, nil), err
}

func (r *nameRule) appendHashed(dst []HashedColumn, t schema.Type, path []string) []HashedColumn {
	below := func(name string) []string { return append(slices.Clip(path), name) }
	switch {
	case r == nil || r.excluded:
	case t.Kind == schema.Array:
		return r.appendHashed(dst, *t.Element, below("element"))
	case r.hashed && r.book.markup && t.Index(evolve.TextField) >= 0:
		for _, f := range t.Fields {
			dst = r.appendHashed(dst, f.Type, below(f.Name))
		}
	case r.hashed:
		return append(dst, HashedColumn{schema.FormatPath(path), t})
	case t.Kind == schema.Map && t.Element.Scalar() && r.namesHashedKey():
		return append(dst, HashedColumn{schema.FormatPath(below("value")), *t.Element})
	case t.Kind == schema.Map:
		return r.mapValues().appendHashed(dst, *t.Element, below("value"))
	default:
		for _, f := range t.Fields {
			dst = r.filling(f).appendHashed(dst, f.Type, below(f.Name))
		}
	}
	return dst
}

// filling returns the rule of a struct's field: that of a hashed name which is read into it, or else that of its own.
func (r *nameRule) filling(f schema.Field) *nameRule {
	sources := slices.Clone(fieldmeta.Aliases(f))
	for _, s := range r.steps {
		if s.path.Flag == renameFlag && s.left() == 1 && fieldmeta.SameColumn(s.path.renameTo, f.Name) {
			sources = append(sources, s.name)
		}
	}
	for _, source := range sources {
		if rule := r.child([]byte(source)); rule.isHashed() {
			return rule
		}
	}
	own := r.child([]byte(f.SourceName()))
	if own.isHashed() && !fieldmeta.SameColumn(own.columnFor(f.Name), f.Name) {
		return nil // The field of this name is read into another column.
	}
	return own
}
