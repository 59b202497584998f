package schema

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// The keys of a field's metadata that Silt reads or writes.
const (
	sourceNameKey   = "silt.sourceName"
	commentKey      = "comment"
	physicalNameKey = "delta.columnMapping.physicalName"
	idKey           = "delta.columnMapping.id"
	typeChangesKey  = "delta.typeChanges"
)

// CleanName makes a source's name into one that every Delta engine takes.
func CleanName(source string) string {
	if source == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if r <= ' ' || strings.ContainsRune(",;{}()=.", r) {
			return '_'
		}
		return r
	}, source)
}

// Add appends a field for a source's name to a struct, under a clean name that no
// sibling and no reserved name has. The result is valid until the next Add.
func (t *Type) Add(source string, fieldType Type, reserved ...string) *Field {
	taken := func(name string) bool {
		return t.Index(name) >= 0 || slices.ContainsFunc(reserved, func(r string) bool { return strings.EqualFold(r, name) })
	}
	clean := CleanName(source)
	f := Field{Name: clean, Type: fieldType}
	for n := 2; taken(f.Name); n++ {
		f.Name = clean + "_" + strconv.Itoa(n)
	}
	if f.Name != source {
		f.set(sourceNameKey, marshal(source))
	}
	t.Fields = append(t.Fields, f)
	return &t.Fields[len(t.Fields)-1]
}

// SourceName is the field's name in the source's files.
func (f Field) SourceName() string { return f.text(sourceNameKey, f.Name) }

// PhysicalName is the field's name in the table's Parquet files, statistics and partition values.
func (f Field) PhysicalName() string { return f.text(physicalNameKey, f.Name) }

// ID is the field's id in a table with column mapping.
func (f Field) ID() (int, bool) {
	raw, ok := f.Metadata[idKey]
	if !ok {
		return 0, false
	}
	id, err := strconv.Atoi(string(raw))
	return id, err == nil
}

func (f Field) text(key, fallback string) string {
	raw, ok := f.Metadata[key]
	if !ok {
		return fallback
	}
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return fallback
	}
	return text
}

// set replaces the map, which copies of the field may share.
func (f *Field) set(key string, value json.RawMessage) {
	metadata := make(map[string]json.RawMessage, len(f.Metadata)+1)
	maps.Copy(metadata, f.Metadata)
	metadata[key] = value
	f.Metadata = metadata
}

// MapsColumns reports whether a table with these properties has column mapping.
func MapsColumns(tableProperties map[string]string) bool {
	mode := tableProperties["delta.columnMapping.mode"]
	return mode != "" && !strings.EqualFold(mode, "none")
}

// AssignColumnIDs gives every field that has no column mapping a fresh physical name and
// an id never used before, if a table with these properties maps its columns.
func AssignColumnIDs(t Type, tableProperties map[string]string) Type {
	if !MapsColumns(tableProperties) {
		return t
	}
	maxID, _ := strconv.Atoi(tableProperties["delta.columnMapping.maxColumnId"])
	t = t.Clone()
	t.eachField(func(f *Field) {
		id, _ := f.ID()
		maxID = max(maxID, id)
	})
	t.eachField(func(f *Field) {
		if _, mapped := f.ID(); !mapped {
			maxID++
			f.set(idKey, marshal(maxID))
			// Asking again gives the same name, so that files written meanwhile stay good. It is fresh because the id is.
			f.set(physicalNameKey, marshal("col-"+uuid.NewSHA1(uuid.Nil, fmt.Append(nil, maxID, " ", f.Name)).String()))
		}
	})
	return t
}

// WithoutColumnIDs takes the column mapping out of every field. An id belongs to one column of one table, and dies with it.
func WithoutColumnIDs(t Type) Type {
	t = t.Clone()
	t.eachField(func(f *Field) {
		delete(f.Metadata, idKey)
		delete(f.Metadata, physicalNameKey)
	})
	return t
}

// eachField visits the fields at every depth, parents first.
func (t *Type) eachField(visit func(*Field)) {
	for i := range t.Fields {
		visit(&t.Fields[i])
		t.Fields[i].Type.eachField(visit)
	}
	if t.Key != nil {
		t.Key.eachField(visit)
	}
	if t.Element != nil {
		t.Element.eachField(visit)
	}
}
