package schema

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/text/spelling"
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
		f.Set(sourceNameKey, spelling.JSON(source))
	}
	t.Fields = append(t.Fields, f)
	return &t.Fields[len(t.Fields)-1]
}

// The keys of a field's metadata that this package writes.
const (
	sourceNameKey = "silt.sourceName"
	commentKey    = "comment"
)

// SourceName is the field's name in the source's files: "unit price" for the column unit_price.
func (f Field) SourceName() string {
	if _, renamed := f.Metadata[sourceNameKey]; renamed {
		return f.Text(sourceNameKey)
	}
	return f.Name
}

// Comment is what engines show beside the field, or nothing.
func (f Field) Comment() string { return f.Text(commentKey) }

// SetComment gives the field a comment, unless the text is empty.
func (f *Field) SetComment(text string) {
	if text != "" {
		f.Set(commentKey, spelling.JSON(text))
	}
}

// Text is the string under a key of the field's metadata, or empty if there is none.
func (f Field) Text(key string) string {
	raw, ok := f.Metadata[key]
	if !ok {
		return ""
	}
	var text string
	_ = json.Unmarshal(raw, &text) // Another engine may keep anything there.
	return text
}

// Set changes one key of the field's metadata. It replaces the map, which copies of the field may share.
func (f *Field) Set(key string, value json.RawMessage) {
	metadata := make(map[string]json.RawMessage, len(f.Metadata)+1)
	maps.Copy(metadata, f.Metadata)
	metadata[key] = value
	f.Metadata = metadata
}
