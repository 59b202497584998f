package fieldmeta

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/silt/silt/schema"
)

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
		f.Set(aliasesKey, marshal(append(Aliases(*f), source)))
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
