// Package fieldmeta reads and writes what is noted on a schema's fields beside their names and types:
// their ids, names and sizes in data files, earlier types, the names that were merged into them, and NOT NULL.
package fieldmeta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// These keys of a field's metadata are spelled as Delta's readers expect them.
const (
	physicalNameKey = "delta.columnMapping.physicalName"
	idKey           = "delta.columnMapping.id"
	typeChangesKey  = "delta.typeChanges"
)

// PhysicalName is the field's name in the table's Parquet files, statistics and partition values.
func PhysicalName(f schema.Field) string { return cmp.Or(f.Text(physicalNameKey), f.Name) }

// DecimalSize is the fewest bytes that hold every decimal of a precision, with its sign. Iceberg stores decimals at that size.
func DecimalSize(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// ID is the field's id in a table with column mapping.
func ID(f schema.Field) (int, bool) {
	raw, ok := f.Metadata[idKey]
	if !ok {
		return 0, false
	}
	id, err := strconv.Atoi(string(raw))
	return id, err == nil
}

// MaxID is the highest id of a field at any depth, or zero if none has one.
func MaxID(t schema.Type) (highest int) {
	eachField(&t, func(f *schema.Field) {
		id, _ := ID(*f)
		highest = max(highest, id)
		for _, id := range InnerIDsOf(*f) {
			highest = max(highest, id)
		}
	})
	return highest
}

// AssignIDs gives every field that has no id a fresh physical name, and an id above lastUsed, the highest that the table has ever had.
func AssignIDs(t schema.Type, lastUsed int) schema.Type {
	t, lastUsed = t.Clone(), max(lastUsed, MaxID(t))
	eachField(&t, func(f *schema.Field) {
		if _, mapped := ID(*f); !mapped {
			lastUsed++
			f.Set(idKey, spelling.JSON(lastUsed))
			// Asking again gives the same name, so that files written meanwhile stay good. It is fresh because the id is.
			f.Set(physicalNameKey, spelling.JSON("col-"+uuid.NewSHA1(uuid.Nil, fmt.Append(nil, lastUsed, " ", f.Name)).String()))
		}
	})
	return t
}

// WithoutIDs takes the column mapping out of every field. An id belongs to one column of one table, and dies with it.
func WithoutIDs(t schema.Type) schema.Type {
	t = t.Clone()
	eachField(&t, func(f *schema.Field) {
		delete(f.Metadata, idKey)
		delete(f.Metadata, physicalNameKey)
		delete(f.Metadata, innerIDsKey)
	})
	return t
}

// eachField visits the fields at every depth, parents first.
func eachField(t *schema.Type, visit func(*schema.Field)) {
	for i := range t.Fields {
		visit(&t.Fields[i])
		eachField(&t.Fields[i].Type, visit)
	}
	for _, inner := range []*schema.Type{t.Key, t.Element} {
		if inner != nil {
			eachField(inner, visit)
		}
	}
}

// Widenings is the field's record of earlier types, as JSON, or empty.
func Widenings(f schema.Field) string { return string(f.Metadata[typeChangesKey]) }

// RecordWidening notes a type change where readers look for it. fieldPath is empty
// for the field itself, and else its element, key or value steps joined by dots.
func RecordWidening(f *schema.Field, from, to schema.Type, fieldPath string) {
	var changes []json.RawMessage
	if json.Unmarshal(f.Metadata[typeChangesKey], &changes) != nil {
		changes = nil
	}
	change := spelling.JSON(struct {
		From      json.RawMessage `json:"fromType"`
		To        json.RawMessage `json:"toType"`
		FieldPath string          `json:"fieldPath,omitempty"`
	}{[]byte(from.JSON()), []byte(to.JSON()), fieldPath})
	f.Set(typeChangesKey, spelling.JSON(append(changes, change)))
}

// ForgetWidenings drops a field's record of type changes, once no file has an earlier type.
func ForgetWidenings(f *schema.Field) {
	f.Metadata = maps.Clone(f.Metadata)
	delete(f.Metadata, typeChangesKey)
}

const aliasesKey = "silt.aliases"

// Aliases are the source names of the fields that were merged into this one.
// They live in the table's schema, so that every worker reads them into it from that commit on.
func Aliases(f schema.Field) (names []string) {
	if raw, ok := f.Metadata[aliasesKey]; ok && json.Unmarshal(raw, &names) != nil {
		return nil
	}
	return names
}

// HasAlias reports whether a source name, in any case, was merged into the field.
func HasAlias(f schema.Field, source string) bool {
	return slices.ContainsFunc(Aliases(f), func(alias string) bool { return strings.EqualFold(alias, source) })
}

// AddAlias records that a source name is read into the field.
func AddAlias(f *schema.Field, source string) {
	if !HasAlias(*f, source) {
		f.Set(aliasesKey, spelling.JSON(append(Aliases(*f), source)))
	}
}

// EachAlias yields every alias at any depth as --rename would give it: a path of
// source names, without steps into arrays and maps, and the field that takes it.
func EachAlias(t schema.Type, yield func(from, to string)) { eachAlias(t, nil, yield) }

func eachAlias(t schema.Type, path []string, yield func(from, to string)) {
	if t.Element != nil {
		eachAlias(*t.Element, path, yield)
	}
	for _, f := range t.Fields {
		for _, alias := range Aliases(f) {
			yield(schema.FormatPath(append(slices.Clip(path), alias)), schema.FormatPath([]string{f.SourceName()}))
		}
		if f.Type.Nested() {
			eachAlias(f.Type, append(slices.Clip(path), f.SourceName()), yield)
		}
	}
}

// HasRequired reports whether anything inside the type is NOT NULL.
func HasRequired(t schema.Type) bool {
	return t.ElementRequired || t.Element != nil && HasRequired(*t.Element) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return f.Required || HasRequired(f.Type) })
}

// Nullable returns the type with no NOT NULL in it.
func Nullable(t schema.Type) schema.Type {
	t = t.Clone()
	dropRequired(&t)
	return t
}

func dropRequired(t *schema.Type) {
	if t.Element != nil {
		t.ElementRequired = false
		dropRequired(t.Element)
	}
	for i := range t.Fields {
		t.Fields[i].Required = false
		dropRequired(&t.Fields[i].Type)
	}
}

// Require returns the type with NOT NULL wherever another has it, and the paths that lacked it. It
// goes inside arrays and maps only if told to, because Delta's writers refuse a NOT NULL there.
func Require(t schema.Type, like schema.Type, insideLists bool) (_ schema.Type, added []string) {
	var walk func(t *schema.Type, like schema.Type, path []string)
	mark := func(required *bool, wanted bool, path []string) {
		if wanted && !*required {
			*required, added = true, append(added, schema.FormatPath(path))
		}
	}
	walk = func(t *schema.Type, like schema.Type, path []string) {
		if t.Kind == like.Kind && t.Element != nil && insideLists {
			inside := append(slices.Clip(path), map[schema.Kind]string{schema.Array: "element", schema.Map: "value"}[t.Kind])
			mark(&t.ElementRequired, like.ElementRequired, inside)
			walk(t.Element, *like.Element, inside)
		}
		for _, f := range like.Fields {
			if i := t.Find(f.SourceName()); i >= 0 {
				inside := append(slices.Clip(path), t.Fields[i].Name)
				mark(&t.Fields[i].Required, f.Required, inside)
				walk(&t.Fields[i].Type, f.Type, inside)
			}
		}
	}
	t = t.Clone()
	walk(&t, like, nil)
	return t, added
}

// SameColumn reports whether two names are those of one column, as "unit price" and Unit_Price are.
func SameColumn(a, b string) bool { return strings.EqualFold(schema.CleanName(a), schema.CleanName(b)) }
