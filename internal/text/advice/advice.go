// Package advice works out what to suggest for values that were rescued: the flags that would read them, and a type that would hold them.
package advice

import (
	"cmp"
	"strings"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

const columnFormatFlag = "--column-format"

// FlagWords splits a finding's Flag into the words of a command. It is not complete if the user has to give a value.
func FlagWords(flag string) (words []string, complete bool) {
	if format, ok := strings.CutPrefix(flag, columnFormatFlag+" "); ok {
		return []string{columnFormatFlag, format}, true
	}
	switch flag {
	case "", "--date-format", "--timestamp-format", "--encoding", "--max-columns", "--max-new-keys":
		return strings.Fields(flag), false
	}
	return strings.Fields(flag), true
}

// JoinFlags is the Flag for two findings of one column. Where they need different formats, either would misread the other's values.
func JoinFlags(a, b string) string {
	_, bIsComplete := FlagWords(b)
	switch _, aIsComplete := FlagWords(a); {
	case a != b && strings.HasPrefix(a, columnFormatFlag) && strings.HasPrefix(b, columnFormatFlag):
		return "--timestamp-format"
	case aIsComplete && bIsComplete && strings.Contains(b, a):
		return b
	}
	return cmp.Or(a, b)
}

// Type is the type to advise for a column, when some of its misfits need one type and some another.
// It is Widest, but that numbers stay numbers where only a double takes them all.
func Type(a, b schema.Type) schema.Type {
	if a.Kind == schema.Double && b.Kind == schema.Decimal || a.Kind == schema.Decimal && b.Kind == schema.Double {
		return schema.Of(schema.Double)
	}
	return schema.Widest(a, b)
}

// CanRetypePartition allows only a type that reads every value of the old one as the log spells it.
// Readers parse the partition values of files that were removed long ago, and fail on one that does not fit.
func CanRetypePartition(from, to schema.Type) bool {
	return to.Equal(from) || to.Kind == schema.String || to.Integral() && schema.CanWiden(from, to)
}

// RenameAside is the option that keeps a top-level field whose name a computed column has taken.
func RenameAside(field string) []string {
	return []string{"--rename", field + "=" + schema.CleanName("source_"+strings.Trim(field, "`"))}
}

// NewTableFor is what to do for a column that partitions an Iceberg table, and so can't have the type that its values need.
func NewTableFor(column, ddl string) string {
	return "The table is partitioned by this column, which Iceberg lets only widen. To have it as " + ddl +
		", load a new table with " + display.Command("--schema-hints", column+" "+ddl)
}
