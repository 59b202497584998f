package mend

import (
	"bytes"
	"slices"

	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// restorer undoes loading for some columns of a row: from what they hold and what
// was rescued from them, it puts together the record as its source had it.
type restorer struct {
	// before and after outline those columns' old types and their new ones.
	before, after *outline
	rules         *column.Rules
	foldsCase     bool
	// occupied is told of a rescued value that must stay so, because its column has another.
	occupied func(path []string, v value.Value)

	record value.Builder
	parser json.Parser
	path   []string
	// kept is the JSON of what stays in the rescued data, still open, with a comma after each member.
	kept []byte
	// blocked reports that occupied was called for this row.
	blocked bool
}

// site is one value's place in the old schema and the new. Either may be nil.
type site struct {
	before, after *outline
	inTarget      bool
}

func (s site) member(before *outline, name []byte) site {
	after := s.after.field(name, true)
	return site{before, after, s.inTarget || after != nil && after.target}
}

// restore takes the columns' values, and the row's rescued data if it has any that concerns them.
func (r *restorer) restore(stored, rescued value.Value) value.Value {
	r.record.Reset()
	r.kept, r.blocked = append(r.kept[:0], '{'), false
	r.object(nil, site{before: r.before, after: r.after}, stored, rescued)
	return r.record.Value()
}

// keptJSON is what the last row's rescued data still has to hold.
func (r *restorer) keptJSON() []byte { return append(bytes.TrimSuffix(r.kept, []byte(",")), '}') }

// object joins a struct's fields with the members that were rescued from it.
func (r *restorer) object(name []byte, s site, stored, rescued value.Value) {
	handle := r.record.Open(name, value.Object)
	var joined []*value.Node
	if stored != nil {
		i := 0
		for member := range stored.Items() {
			field := s.before.fields[i]
			if i++; member.IsMissing() {
				continue
			}
			if partner := r.partner(s.before, field, rescued); partner != nil {
				joined = append(joined, &partner[0])
				r.join(s.member(field, field.source), member, partner)
			} else {
				r.stored(field.source, s.member(field, field.source), member)
			}
		}
	}
	if rescued != nil {
		for member := range rescued.Items() {
			if !slices.Contains(joined, &member[0]) {
				r.join(s.member(nil, member.Name()), nil, member)
			}
		}
	}
	r.record.Close(handle, nil)
}

// partner is the rescued member that was read into a field, or nil.
func (r *restorer) partner(parent, field *outline, rescued value.Value) (found value.Value) {
	if rescued == nil {
		return nil
	}
	for member := range rescued.Items() {
		if parent.field(member.Name(), r.foldsCase) == field && (found == nil || string(member.Name()) == string(field.source)) {
			found = member
		}
	}
	return found
}

// join settles between a rescued value and its column's, which is nil if the column has none.
func (r *restorer) join(s site, stored, rescued value.Value) {
	name := rescued.Name()
	concerned := s.inTarget || s.after.reaches(rescued)
	splitStruct := stored != nil && s.before.typ.Kind == schema.Struct && rescued.Kind() == value.Object
	switch {
	case concerned && (splitStruct || !s.inTarget):
		start := len(r.kept)
		r.kept = append(value.AppendQuoted(r.kept, name), ':', '{')
		opened := len(r.kept)
		r.path = append(r.path, string(name))
		if stored != nil {
			name = s.before.source
		}
		r.object(name, s, stored, rescued)
		r.path = r.path[:len(r.path)-1]
		if len(r.kept) == opened {
			r.kept = r.kept[:start]
		} else {
			r.kept = append(r.kept[:len(r.kept)-1], '}', ',')
		}
	case concerned && (stored == nil || r.isOriginal(s.before, stored, rescued)):
		r.plain(name, s.after, rescued)
	default:
		if stored != nil {
			r.stored(s.before.source, s, stored)
		}
		if concerned {
			r.blocked = true
			r.occupied(below(r.path, string(name)), rescued)
		}
		r.kept = append(rescued.AppendJSON(append(value.AppendQuoted(r.kept, name), ':')), ',')
	}
}

// isOriginal reports whether a column's value was made from a rescued one.
func (r *restorer) isOriginal(field *outline, stored, rescued value.Value) bool {
	// A value under another name that would have fitted was rescued because the record had both.
	rival := !rescued.Nested() && !field.typ.Nested() && !bytes.Equal(rescued.Name(), field.source) &&
		r.rules.For(field.path).Fit(field.typ, rescued.Kind(), rescued.Text()) == column.Exact
	return !rival && field.explains(stored, rescued, r.rules)
}

// stored adds a column's value under the source's names.
func (r *restorer) stored(name []byte, s site, v value.Value) {
	toVariant := s.after != nil && s.after.typ.Kind == schema.Variant
	switch {
	case s.before.typ.Kind == schema.Variant:
		r.copy(name, v)
	case toVariant && v.Kind() == value.String:
		r.copy(name, r.asLoaded(v))
	case v.Kind() == value.Number && s.after != nil && !toVariant:
		r.record.Add(name, value.Number, r.record.Keep(column.Respell(s.before.typ.Kind, s.after.typ.Kind, v.Text())))
	case !v.Nested():
		r.plain(name, s.after, v)
	case s.before.typ.Kind == schema.Struct:
		r.object(name, s, v, nil)
	default:
		handle := r.record.Open(name, v.Kind())
		for item := range v.Items() {
			inner := site{before: s.before.element, after: s.after.item()}
			if v.Kind() == value.Object {
				inner.after = s.after.field(item.Name(), true)
			}
			r.stored(item.Name(), inner, item)
		}
		r.record.Close(handle, nil)
	}
}

// plain adds a value that needs no names changed. JSON text is opened for a column that is now nested.
func (r *restorer) plain(name []byte, after *outline, v value.Value) {
	if v.Kind() == value.String && after != nil && after.typ.Nested() {
		if parsed, err := r.parser.Parse(v.Text()); err == nil && parsed.Nested() {
			v = parsed
		}
	}
	r.copy(name, v)
}

// asLoaded is the JSON object, array, number or boolean that a load stores in a string column as this text, or else the text itself.
func (r *restorer) asLoaded(text value.Value) value.Value {
	parsed, err := r.parser.Parse(text.Text())
	if err != nil || parsed.Kind() == value.String || parsed.Kind() == value.Null || parsed.Kind() == value.Number && value.NonFinite(parsed.Text()) {
		return text
	}
	return parsed
}

func (r *restorer) copy(name []byte, v value.Value) {
	defer r.record.Declare(r.record.Len(), v[0].Typed)
	if !v.Nested() {
		r.record.Add(name, v.Kind(), r.record.Keep(v.Text()))
		return
	}
	handle := r.record.Open(name, v.Kind())
	for item := range v.Items() {
		r.copy(r.record.Keep(item.Name()), item)
	}
	r.record.Close(handle, nil)
}

// mergeRescued appends one row's rescued data, made of what it had and what is added. Either may be nil.
// The row keeps the file that it named, or else gets the one given, if any. With no values, nothing is appended.
func mergeRescued(dst []byte, had, added value.Value, file []byte) []byte {
	start := len(dst)
	dst = appendMembers(append(dst, '{'), had, added, rescue.FilePathKey)
	if len(dst) == start+1 {
		return dst[:start]
	}
	if named := had.Member([]byte(rescue.FilePathKey)); named != nil {
		file = named.Text()
	}
	if file == nil {
		return closeObject(dst)
	}
	return append(value.AppendQuoted(append(dst, `"`+rescue.FilePathKey+`":`...), file), '}')
}

// appendMembers appends the members of two objects, each followed by a comma. Two values of one key become an array.
func appendMembers(dst []byte, had, added value.Value, leaveOut string) []byte {
	for i, object := range [...]value.Value{had, added} {
		if object == nil {
			continue
		}
		for m := range object.Items() {
			if leaveOut != "" && string(m.Name()) == leaveOut || i == 1 && had.Member(m.Name()) != nil {
				continue
			}
			dst = append(value.AppendQuoted(dst, m.Name()), ':')
			switch other := added.Member(m.Name()); {
			case i == 1 || other == nil:
				dst = m.AppendJSON(dst)
			case m.Kind() == value.Object && other.Kind() == value.Object && !m.Empty() && !other.Empty():
				dst = closeObject(appendMembers(append(dst, '{'), m, other, ""))
			default:
				dst = append(other.AppendJSON(append(m.AppendJSON(append(dst, '[')), ',')), ']')
			}
			dst = append(dst, ',')
		}
	}
	return dst
}

func closeObject(json []byte) []byte { return append(json[:len(json)-1], '}') }
