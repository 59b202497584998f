package fieldmeta

import (
	"encoding/json"
	"maps"

	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// In Iceberg an array's element, and a map's key and value, have ids. They have no metadata, so the nearest field keeps their ids.
const innerIDsKey = "silt.innerIds"

// InnerIDs are by the steps that lead from a field: an ARRAY<MAP<STRING,INT>> has ".element", ".element.key" and ".element.value".
type InnerIDs map[string]int

// InnerIDsOf is empty for a field of a Delta table.
func InnerIDsOf(f schema.Field) (ids InnerIDs) {
	if raw, ok := f.Metadata[innerIDsKey]; ok {
		_ = json.Unmarshal(raw, &ids) // Only SetIDs writes it.
	}
	return ids
}

// SetIDs gives a field its id, and those of what is inside it.
func SetIDs(f *schema.Field, id int, inner InnerIDs) {
	if f.Set(idKey, spelling.JSON(id)); len(inner) > 0 {
		f.Set(innerIDsKey, spelling.JSON(inner))
	}
}

// AssignAllIDs is AssignIDs for Iceberg: it gives ids to elements, keys and values too, and no physical names. It changes t in place.
func AssignAllIDs(t schema.Type, lastUsed int) schema.Type {
	lastUsed = max(lastUsed, MaxID(t))
	var number func(t schema.Type, steps string, inner InnerIDs)
	number = func(t schema.Type, steps string, inner InnerIDs) {
		if t.Kind == schema.Array {
			lastUsed++
			inner[steps+".element"] = lastUsed
			number(*t.Element, steps+".element", inner)
		} else if t.Kind == schema.Map {
			lastUsed += 2
			inner[steps+".key"], inner[steps+".value"] = lastUsed-1, lastUsed
			number(*t.Key, steps+".key", inner)
			number(*t.Element, steps+".value", inner)
		}
	}
	eachField(&t, func(f *schema.Field) {
		if _, has := ID(*f); !has {
			lastUsed++
			id, inner := lastUsed, InnerIDs{}
			number(f.Type, "", inner)
			SetIDs(f, id, inner)
		}
	})
	return t
}

// WithoutIDsOfChanged takes the ids out of each field of after, and of all inside it, whose id had another type in before,
// unless the change is a widening. It changes after in place.
func WithoutIDsOfChanged(before, after schema.Type, widens func(from, to schema.Type) bool) schema.Type {
	earlier := map[int]schema.Type{}
	eachField(&before, func(f *schema.Field) {
		id, _ := ID(*f)
		earlier[id] = f.Type
	})
	eachField(&after, func(f *schema.Field) {
		if id, has := ID(*f); has && !Carries(earlier[id], f.Type, widens) {
			*f = WithoutIDs(schema.StructOf(*f)).Fields[0]
		}
	})
	return after
}

// Carries reports whether values of one type can be read as another. It leaves a struct's fields out, since each has its own id.
func Carries(from, to schema.Type, widens func(from, to schema.Type) bool) bool {
	switch {
	case from.Kind != to.Kind || !from.Nested():
		return from.Equal(to) || widens(from, to)
	case from.Kind == schema.Struct:
		return true
	}
	return Carries(*from.Element, *to.Element, widens) && (from.Key == nil || from.Key.Equal(*to.Key) || from.Key.Nested())
}

// Notes are a field's metadata, less its ids and its comment.
func Notes(f schema.Field) map[string]json.RawMessage {
	notes := maps.Clone(f.Metadata)
	delete(notes, "comment")
	delete(notes, idKey)
	delete(notes, innerIDsKey)
	return notes
}
