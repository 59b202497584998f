package fit

import (
	"bytes"
	"slices"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// member is one of an object's members, with its name resolved.
type member struct {
	value value.Value
	key   *key
	// earlier is the last member before it with the same key, or -1.
	earlier int
}

// object fills a struct's fields. Like value, it reports whether everything is accounted for.
func (ft *Fitter) object(s *slot, v value.Value, rep uint8) bool {
	return ft.members(s, ft.resolve(s, v), rep)
}

func (ft *Fitter) members(s *slot, id uint64, rep uint8) bool {
	whole := true
	for i := range s.members {
		m := &s.members[i]
		if m.key.seen.member != i {
			continue
		}
		if m.earlier >= 0 {
			whole = ft.repeated(s, i, id, rep) && whole
		} else if !ft.member(s, i, id, rep) {
			if whole = false; ft.muted == 0 {
				ft.rescued.Put(m.value.Name(), m.value.AppendJSON)
			}
		}
	}
	if s.parent != nil {
		for _, c := range s.children {
			if c.claim.object != id {
				c.node.AppendNull(s.node.Def, rep)
			}
		}
	}
	return whole || ft.muted == 0
}

// resolve matches an object's members to slots, and returns the number by which their claims name the object.
func (ft *Fitter) resolve(s *slot, v value.Value) uint64 {
	if len(s.keys) > maxCachedNames {
		s.keys, s.firstKey = map[string]*key{}, nil
	}
	ft.objects++
	id := ft.objects
	s.members = s.members[:0]
	guess := &s.firstKey
	for item := range v.Items() {
		k := *guess
		if item[0].Surplus {
			k = &key{name: string(item.Name())}
		} else if k == nil || k.name != string(item.Name()) {
			k = ft.key(s, item.Name())
			*guess = k
		}
		guess = &k.next
		m, here := member{item, k, -1}, claim{id, len(s.members)}
		if k.seen.object == id {
			m.earlier = k.seen.member
		}
		k.seen = here
		if c := k.slot; c != nil && !k.wrongCase && (c.claim.object != id || m.beats(s.members[c.claim.member])) {
			c.claim = here
		}
		s.members = append(s.members, m)
	}
	return id
}

// beats settles which of two members of one object fills their column.
func (m member) beats(earlier member) bool {
	if m.key == earlier.key {
		return true
	}
	return m.value.Kind() != value.Null && (earlier.value.Kind() == value.Null || m.key.name == m.key.slot.source)
}

// member stores a struct's i-th member, and reports whether it is accounted for.
func (ft *Fitter) member(s *slot, i int, id uint64, rep uint8) bool {
	v, k := s.members[i].value, s.members[i].key
	c, null := k.slot, v.Kind() == value.Null
	switch {
	case c == nil:
		ft.unknown(s, k, v, id)
		return null
	case c.claim != claim{id, i}:
		if !null && k.wrongCase {
			ft.note(c, v, rescue.CaseMismatch)
		} else if !null {
			ft.note(c, v, rescue.RepeatedKey)
		}
		return null
	case c.constant != nil:
		same := null || bytes.Equal(v.Text(), c.constant.value.Text())
		if !same {
			ft.note(c, v, rescue.NotAsFolder)
		}
		return same
	}
	if s.parent == nil {
		c.node.Pad(ft.batch.Rows)
	}
	// A binary column that had the field's bytes before they were parsed goes on holding them.
	if k.rule.isParsed() && c.node.Field.Type.Kind == schema.Binary && !null && !v[0].NotJSON {
		v = value.Value{{Name: v.Name(), Kind: value.Binary, Text: v.AppendJSON(nil), Size: 1}}
	}
	return ft.value(c, v, rep)
}

// repeated stores the last value of a key, and rescues the others, with the last too if it did not wholly fit.
func (ft *Fitter) repeated(s *slot, last int, id uint64, rep uint8) bool {
	ft.muted++
	stored := ft.member(s, last, id, rep)
	ft.muted--
	var values []value.Value
	for i := last; i >= 0; i = s.members[i].earlier {
		if i != last || !stored || s.members[i].key.slot == nil {
			values = append(values, s.members[i].value)
		}
	}
	slices.Reverse(values)
	if k := s.members[last].key; k.slot != nil {
		ft.note(k.slot, values[0], rescue.RepeatedKey)
	} else {
		ft.unknown(s, k, values[0], id)
	}
	if ft.muted == 0 {
		ft.rescued.Put(values[0].Name(), func(array []byte) []byte {
			array = append(array, '[')
			for _, v := range values {
				array = append(v.AppendJSON(array), ',')
			}
			return append(array[:len(array)-1], ']')
		})
	}
	return false
}

// unknown records a member that has no column.
func (ft *Fitter) unknown(s *slot, k *key, v value.Value, id uint64) {
	// A typed file has declared all its fields, but not what is in their JSON.
	if ft.evolving && (!ft.config.Traits.Typed || k.rule.touchesJSON()) && !v[0].Surplus {
		if shape := ft.observer.member(ft.shapeOf(s), v.Name(), k.rule, ft.keyLimit(s)); shape != nil {
			ft.observer.observe(shape, v, k.rule)
		}
	}
	if v.Kind() != value.Null {
		ft.noteStray(s, k, v, id)
	}
}

// keyLimit is how many members of a struct are worth recording in a shape.
func (ft *Fitter) keyLimit(s *slot) int {
	if s.parent == nil {
		return len(s.children) + ft.config.Options.MaxColumns
	}
	return len(s.children) + ft.config.Options.MaxNewKeys
}
