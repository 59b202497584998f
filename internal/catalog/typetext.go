package catalog

import (
	"strings"

	"github.com/silt/silt/schema"
)

var typeTexts = map[schema.Kind]string{schema.Byte: "tinyint", schema.Short: "smallint", schema.Integer: "int", schema.Long: "bigint"}

// TypeText spells a type as Hive and Spark's catalogs do, as in struct<id:bigint>. instead has a catalog's own spellings.
func TypeText(t schema.Type, instead map[schema.Kind]string) string {
	if text, ok := instead[t.Kind]; ok {
		return text
	} else if text, ok := typeTexts[t.Kind]; ok {
		return text
	}
	switch t.Kind {
	case schema.Array:
		return "array<" + TypeText(*t.Element, instead) + ">"
	case schema.Map:
		return "map<" + TypeText(*t.Key, instead) + "," + TypeText(*t.Element, instead) + ">"
	case schema.Struct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ":" + TypeText(f.Type, instead)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return strings.Trim(t.JSON(), `"`)
}
