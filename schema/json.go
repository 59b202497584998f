package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/text/spelling"
)

var jsonNames = []string{
	String: "string", Boolean: "boolean", Byte: "byte", Short: "short", Integer: "integer", Long: "long",
	Float: "float", Double: "double", Date: "date", Timestamp: "timestamp", TimestampNTZ: "timestamp_ntz", Binary: "binary", Void: "void",
	Variant: "variant",
}

func (t Type) jsonName() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	return jsonNames[t.Kind]
}

// JSON spells the type as a Delta schema string does.
func (t Type) JSON() string { return string(t.appendJSON(nil)) }

func (t Type) appendJSON(dst []byte) []byte {
	switch t.Kind {
	case Struct:
		dst = append(dst, `{"type":"struct","fields":[`...)
		for i, f := range t.Fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = f.appendJSON(dst)
		}
		return append(dst, "]}"...)
	case Array:
		dst = t.Element.appendJSON(append(dst, `{"type":"array","elementType":`...))
		return fmt.Appendf(dst, `,"containsNull":%t}`, !t.ElementRequired)
	case Map:
		dst = t.Key.appendJSON(append(dst, `{"type":"map","keyType":`...))
		dst = t.Element.appendJSON(append(dst, `,"valueType":`...))
		return fmt.Appendf(dst, `,"valueContainsNull":%t}`, !t.ElementRequired)
	case Opaque:
		return append(dst, t.Spelling...)
	}
	return strconv.AppendQuote(dst, t.jsonName())
}

func (f Field) appendJSON(dst []byte) []byte {
	metadata := json.RawMessage("{}")
	if len(f.Metadata) > 0 {
		metadata = spelling.JSON(f.Metadata)
	}
	dst = f.Type.appendJSON(fmt.Appendf(dst, `{"name":%s,"type":`, spelling.JSON(f.Name)))
	return fmt.Appendf(dst, `,"nullable":%t,"metadata":%s}`, !f.Required, metadata)
}

// ParseJSON reads a Delta schema string, or any type inside one.
func ParseJSON(text string) (Type, error) {
	t, err := parseJSON(json.RawMessage(strings.TrimSpace(text)))
	if err != nil {
		return Type{}, fmt.Errorf("read the schema's JSON: %w", err)
	}
	return t, nil
}

type jsonType struct {
	Type                            string
	Fields                          []jsonField
	ElementType, KeyType, ValueType json.RawMessage
	ContainsNull, ValueContainsNull *bool
}

type jsonField struct {
	Name     string
	Type     json.RawMessage
	Nullable *bool
	Metadata map[string]json.RawMessage
}

func parseJSON(raw json.RawMessage) (Type, error) {
	if len(raw) == 0 || string(raw) == "null" {
		return Type{}, errors.New("a type is missing")
	}
	opaque := Type{Kind: Opaque, Spelling: raw}
	if raw[0] == '"' {
		var name string
		if err := json.Unmarshal(raw, &name); err != nil {
			return Type{}, err
		}
		if t, known := parseJSONName(name); known {
			return t, nil
		}
		return opaque, nil
	}
	var j jsonType
	if err := json.Unmarshal(raw, &j); err != nil {
		return Type{}, err
	}
	switch j.Type {
	case "struct":
		return parseJSONFields(j.Fields)
	case "array":
		element, err := parseJSON(j.ElementType)
		if err != nil || !element.Writable() {
			return opaque, err
		}
		return Type{Kind: Array, Element: &element, ElementRequired: isFalse(j.ContainsNull)}, nil
	case "map":
		key, keyErr := parseJSON(j.KeyType)
		value, valueErr := parseJSON(j.ValueType)
		if err := errors.Join(keyErr, valueErr); err != nil || !key.Writable() || key.Kind == Variant || !value.Writable() {
			return opaque, err
		}
		return Type{Kind: Map, Key: &key, Element: &value, ElementRequired: isFalse(j.ValueContainsNull)}, nil
	}
	return opaque, nil
}

func parseJSONFields(fields []jsonField) (Type, error) {
	t := StructOf()
	for _, f := range fields {
		fieldType, err := parseJSON(f.Type)
		if err != nil {
			return Type{}, fmt.Errorf("field %q: %w", f.Name, err)
		}
		if len(f.Metadata) == 0 {
			f.Metadata = nil
		}
		t.Fields = append(t.Fields, Field{Name: f.Name, Type: fieldType, Required: isFalse(f.Nullable), Metadata: f.Metadata})
	}
	return t, nil
}

func parseJSONName(name string) (Type, bool) {
	if strings.HasPrefix(name, "decimal") {
		t, err := ParseType(name)
		return t, err == nil
	}
	kind := slices.Index(jsonNames, name)
	return Of(Kind(kind)), kind >= 0 && name != ""
}

func isFalse(b *bool) bool { return b != nil && !*b }
