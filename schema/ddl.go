package schema

import (
	"fmt"
	"strings"
	"unicode"
)

var ddlNames = []string{
	String: "STRING", Boolean: "BOOLEAN", Byte: "TINYINT", Short: "SMALLINT", Integer: "INT", Long: "BIGINT",
	Float: "FLOAT", Double: "DOUBLE", Date: "DATE", Timestamp: "TIMESTAMP", TimestampNTZ: "TIMESTAMP_NTZ", Binary: "BINARY",
	Variant: "VARIANT",
}

// String spells the type in Spark's DDL.
func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case Struct:
		return "STRUCT<" + t.joinFields(": ") + ">"
	case Array:
		return "ARRAY<" + t.Element.String() + ">"
	case Map:
		return "MAP<" + t.Key.String() + ", " + t.Element.String() + ">"
	case Void:
		return "VOID"
	case Opaque:
		if name, simple := strings.CutPrefix(string(t.Spelling), `"`); simple {
			return strings.ToUpper(strings.TrimSuffix(name, `"`))
		}
		return string(t.Spelling)
	}
	return ddlNames[t.Kind]
}

// DDL spells a struct as a list of columns.
func (t Type) DDL() string { return t.joinFields(" ") }

func (t Type) joinFields(between string) string {
	parts := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		parts[i] = quoteName(f.Name) + between + f.Type.String()
	}
	return strings.Join(parts, ", ")
}

// FormatPath spells a path as a hint does: with dots, and backticks where a name needs them.
func FormatPath(path []string) string {
	parts := make([]string, len(path))
	for i, name := range path {
		parts[i] = quoteName(name)
	}
	return strings.Join(parts, ".")
}

func quoteName(name string) string {
	if name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !isWordRune(r) }) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
