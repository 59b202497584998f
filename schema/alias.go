package schema

import (
	"encoding/json"
	"slices"
	"strings"
)

const aliasesKey = "silt.aliases"

// Aliases are the source names of the fields that were merged into this one.
// They live in the table's schema, so that every worker reads them into it from that commit on.
func (f Field) Aliases() (names []string) {
	if raw, ok := f.Metadata[aliasesKey]; ok && json.Unmarshal(raw, &names) != nil {
		return nil
	}
	return names
}

// HasAlias reports whether a source name, in any case, was merged into the field.
func (f Field) HasAlias(source string) bool {
	return slices.ContainsFunc(f.Aliases(), func(alias string) bool { return strings.EqualFold(alias, source) })
}

// AddAlias records that a source name is read into the field.
func (f *Field) AddAlias(source string) {
	if !f.HasAlias(source) {
		f.set(aliasesKey, marshal(append(f.Aliases(), source)))
	}
}

// EachAlias yields every alias at any depth as --rename would give it: a path of
// source names, without steps into arrays and maps, and the field that takes it.
func (t Type) EachAlias(yield func(from, to string)) { t.eachAlias(nil, yield) }

func (t Type) eachAlias(path []string, yield func(from, to string)) {
	if t.Element != nil {
		t.Element.eachAlias(path, yield)
	}
	for _, f := range t.Fields {
		for _, alias := range f.Aliases() {
			yield(FormatPath(append(slices.Clip(path), alias)), quoteName(f.SourceName()))
		}
		if f.Type.Nested() {
			f.Type.eachAlias(append(slices.Clip(path), f.SourceName()), yield)
		}
	}
}
