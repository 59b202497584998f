package unity

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/schema"
)

// column is Unity's ColumnInfo.
type column struct {
	Name     string `json:"name"`
	TypeName string `json:"type_name"`
	TypeText string `json:"type_text"`
	// TypeJSON is the whole field, as a Delta schema has it.
	TypeJSON       string `json:"type_json"`
	Precision      int    `json:"type_precision"`
	Scale          int    `json:"type_scale"`
	Position       int    `json:"position"`
	Nullable       bool   `json:"nullable"`
	Comment        string `json:"comment,omitempty"`
	PartitionIndex *int   `json:"partition_index,omitempty"`
}

var typeNames = map[schema.Kind]string{
	schema.String: "STRING", schema.Boolean: "BOOLEAN", schema.Byte: "BYTE", schema.Short: "SHORT", schema.Integer: "INT", schema.Long: "LONG",
	schema.Float: "FLOAT", schema.Double: "DOUBLE", schema.Decimal: "DECIMAL", schema.Date: "DATE", schema.Timestamp: "TIMESTAMP",
	schema.TimestampNTZ: "TIMESTAMP_NTZ", schema.Binary: "BINARY", schema.Struct: "STRUCT", schema.Array: "ARRAY", schema.Map: "MAP",
	schema.Void: "NULL", schema.Variant: "VARIANT", schema.Opaque: "USER_DEFINED_TYPE",
}

const beforeFields, afterFields = `{"type":"struct","fields":[`, `]}`

func describe(columns schema.Type, partitionBy []string) []column {
	described := make([]column, len(columns.Fields))
	for i, f := range columns.Fields {
		alone := schema.StructOf(f).JSON()
		described[i] = column{
			Name: f.Name, TypeName: typeNames[f.Type.Kind], TypeText: catalog.TypeText(f.Type, nil), TypeJSON: alone[len(beforeFields) : len(alone)-len(afterFields)],
			Precision: f.Type.Precision, Scale: f.Type.Scale, Position: i, Nullable: !f.Required, Comment: f.Comment(),
		}
	}
	for i, name := range partitionBy {
		described[columns.Index(name)].PartitionIndex = &i
	}
	return described
}

// sameColumns goes by the JSON where there is any, because servers shorten a long type_text.
func sameColumns(listed, want []column) bool {
	listed = slices.SortedStableFunc(slices.Values(listed), func(a, b column) int { return cmp.Compare(a.Position, b.Position) })
	return slices.EqualFunc(partitionColumns(listed), partitionColumns(want), strings.EqualFold) && slices.EqualFunc(listed, want, func(a, b column) bool {
		text := a.TypeText
		if parsed, err := schema.ParseJSON(beforeFields + a.TypeJSON + afterFields); err == nil && len(parsed.Fields) == 1 {
			text = catalog.TypeText(parsed.Fields[0].Type, nil)
		}
		return a.Name == b.Name && a.Nullable == b.Nullable && strings.EqualFold(text, b.TypeText)
	})
}

func partitionColumns(columns []column) (names []string) {
	keys := slices.DeleteFunc(slices.Clone(columns), func(c column) bool { return c.PartitionIndex == nil || *c.PartitionIndex < 0 })
	slices.SortFunc(keys, func(a, b column) int { return cmp.Compare(*a.PartitionIndex, *b.PartitionIndex) })
	for _, key := range keys {
		names = append(names, key.Name)
	}
	return names
}

// deltaType is a type as the Delta API spells it: as a Delta schema does, but with element-type for elementType, and so on.
type deltaType struct{ schema.Type }

type deltaField struct {
	Name     string                     `json:"name"`
	Type     deltaType                  `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

type nestedType struct {
	Type              string       `json:"type"`
	Fields            []deltaField `json:"fields,omitzero"`
	Element           *deltaType   `json:"element-type,omitempty"`
	ContainsNull      *bool        `json:"contains-null,omitempty"`
	Key               *deltaType   `json:"key-type,omitempty"`
	Value             *deltaType   `json:"value-type,omitempty"`
	ValueContainsNull *bool        `json:"value-contains-null,omitempty"`
}

func (t deltaType) MarshalJSON() ([]byte, error) {
	switch t.Kind {
	case schema.Array:
		return json.Marshal(nestedType{Type: "array", Element: &deltaType{*t.Element}, ContainsNull: new(!t.ElementRequired)})
	case schema.Map:
		return json.Marshal(nestedType{Type: "map", Key: &deltaType{*t.Key}, Value: &deltaType{*t.Element}, ValueContainsNull: new(!t.ElementRequired)})
	case schema.Struct:
		fields := make([]deltaField, len(t.Fields))
		for i, f := range t.Fields {
			if f.Metadata == nil {
				f.Metadata = map[string]json.RawMessage{}
			}
			fields[i] = deltaField{f.Name, deltaType{f.Type}, !f.Required, f.Metadata}
		}
		return json.Marshal(nestedType{Type: "struct", Fields: fields})
	}
	return []byte(t.JSON()), nil
}
