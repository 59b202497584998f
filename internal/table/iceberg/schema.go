package iceberg

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// scalars has the types that both have, but for decimals.
var scalars = map[schema.Kind]ice.Type{
	schema.String: ice.StringType{}, schema.Boolean: ice.BooleanType{}, schema.Integer: ice.Int32Type{}, schema.Long: ice.Int64Type{},
	schema.Float: ice.Float32Type{}, schema.Double: ice.Float64Type{}, schema.Date: ice.DateType{}, schema.Binary: ice.BinaryType{},
	schema.Timestamp: ice.TimestampTzType{}, schema.TimestampNTZ: ice.TimestampType{}, schema.Variant: ice.VariantType{},
}

// notes are what Silt keeps on fields, such as the name that a column has in the files, by the column's path.
// An Iceberg field has no place for them, so they are in a property.
type notes map[string]map[string]json.RawMessage

// columns is a table's schema, in both forms.
type columns struct {
	// text is Iceberg's JSON and notes the property. json is what the rest of Silt reads, or empty for a blank schema.
	text        json.RawMessage
	notes, json string
	iceberg     *ice.Schema
	// all are the struct fields at every depth, parents first.
	all  []*column
	byID map[int]*column
	// obstacle names a column that Silt can't write, if there is one.
	obstacle string
}

type column struct {
	ice.NestedField
	// path has element, key and value among its steps.
	path []string
	typ  schema.Type
	// repeated reports that it is inside a list or a map, and so has no statistics.
	repeated bool
}

func (c *column) name() string { return strings.Join(c.path, ".") }

func parseColumns(text json.RawMessage, noted string) (*columns, error) {
	c := &columns{text: text, notes: noted, iceberg: &ice.Schema{}, byID: map[int]*column{}}
	if err := json.Unmarshal(text, c.iceberg); err != nil {
		return nil, err
	}
	r := schemaReader{columns: c}
	if err := json.Unmarshal([]byte(cmp.Or(noted, "{}")), &r.notes); err != nil {
		return nil, fmt.Errorf("the property %s: %w", notesProperty, err)
	}
	t := r.structOf(c.iceberg.Fields(), nil, false)
	if len(t.Fields) > 1 || len(t.Fields) == 1 && t.Fields[0].Name != blankColumn {
		c.json = t.JSON()
	}
	return c, nil
}

type schemaReader struct {
	*columns
	notes notes
}

func (r schemaReader) structOf(fields []ice.NestedField, above []string, repeated bool) schema.Type {
	t := schema.StructOf()
	for _, f := range fields {
		c := &column{NestedField: f, path: append(slices.Clip(above), f.Name), repeated: repeated}
		r.all, r.byID[f.ID] = append(r.all, c), c
		inner := fieldmeta.InnerIDs{}
		c.typ = r.typeOf(f.Type, c.path, repeated, inner, "")
		field := schema.Field{Name: f.Name, Type: c.typ, Required: f.Required, Metadata: r.notes[schema.FormatPath(c.path)]}
		field.SetComment(f.Doc)
		fieldmeta.SetIDs(&field, f.ID, inner)
		switch {
		case f.InitialDefault != nil || f.WriteDefault != nil:
			r.obstacle = "column " + c.name() + " has a default value"
		case t.Index(f.Name) >= 0:
			r.obstacle = "column " + c.name() + " differs from another only by letter case"
		}
		t.Fields = append(t.Fields, field)
	}
	return t
}

func (r schemaReader) typeOf(t ice.Type, path []string, repeated bool, ids fieldmeta.InnerIDs, steps string) (own schema.Type) {
	inside := func(step string, id int, t ice.Type) schema.Type {
		ids[steps+"."+step] = id
		return r.typeOf(t, append(slices.Clip(path), step), true, ids, steps+"."+step)
	}
	switch t := t.(type) {
	case *ice.StructType:
		return r.structOf(t.FieldList, path, repeated)
	case *ice.ListType:
		own = schema.ArrayOf(inside("element", t.ElementID, t.Element))
		own.ElementRequired = t.ElementRequired
		return own
	case *ice.MapType:
		own = schema.MapOf(inside("key", t.KeyID, t.KeyType), inside("value", t.ValueID, t.ValueType))
		own.ElementRequired = t.ValueRequired
		return own
	case ice.DecimalType:
		return schema.DecimalOf(t.Precision(), t.Scale())
	}
	for kind, scalar := range scalars {
		if scalar.Equals(t) {
			return schema.Of(kind)
		}
	}
	r.obstacle = fmt.Sprintf("column %s has the type %s", strings.Join(path, "."), t)
	return schema.Type{Kind: schema.Opaque, Spelling: spelling.JSON(t.String())}
}

// schemaWriter is the way back, for a schema that has been through dialect's Apply.
type schemaWriter struct {
	notes notes
	err   error
}

func (w *schemaWriter) fieldsOf(t schema.Type, above []string) []ice.NestedField {
	fields := make([]ice.NestedField, len(t.Fields))
	for i, f := range t.Fields {
		path := append(slices.Clip(above), f.Name)
		id, _ := fieldmeta.ID(f)
		fields[i] = ice.NestedField{ID: id, Name: f.Name, Required: f.Required, Doc: f.Comment(), Type: w.typeOf(f.Type, path, fieldmeta.InnerIDsOf(f), "")}
		if noted := fieldmeta.Notes(f); len(noted) > 0 {
			w.notes[schema.FormatPath(path)] = noted
		}
	}
	return fields
}

func (w *schemaWriter) typeOf(t schema.Type, path []string, ids fieldmeta.InnerIDs, steps string) ice.Type {
	inside := func(step string, t *schema.Type) (int, ice.Type) {
		return ids[steps+"."+step], w.typeOf(*t, append(slices.Clip(path), step), ids, steps+"."+step)
	}
	switch t.Kind {
	case schema.Struct:
		return &ice.StructType{FieldList: w.fieldsOf(t, path)}
	case schema.Array:
		list := &ice.ListType{ElementRequired: t.ElementRequired}
		list.ElementID, list.Element = inside("element", t.Element)
		return list
	case schema.Map:
		m := &ice.MapType{ValueRequired: t.ElementRequired}
		m.KeyID, m.KeyType = inside("key", t.Key)
		m.ValueID, m.ValueType = inside("value", t.Element)
		return m
	case schema.Decimal:
		return ice.DecimalTypeOf(t.Precision, t.Scale)
	default:
	}
	if scalars[t.Kind] == nil {
		w.err = fmt.Errorf("column %s would have the type %s, which Iceberg lacks", strings.Join(path, "."), t)
		return ice.StringType{}
	}
	return scalars[t.Kind]
}

// nameMappingProperty says which names each field has in files without field ids, such as those that add_files took over.
const nameMappingProperty = "schema.name-mapping.default"

type mappedField struct {
	ID     *int          `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

func (d *document) mappedNames() (map[int][]string, error) {
	var fields []mappedField
	if err := json.Unmarshal([]byte(d.Properties[nameMappingProperty]), &fields); err != nil {
		return nil, refusal.Errorf("it has no field ids, and the table's property %s is missing or damaged", nameMappingProperty)
	}
	names := map[int][]string{}
	for i := 0; i < len(fields); i++ {
		if fields = append(fields, fields[i].Fields...); fields[i].ID != nil {
			names[*fields[i].ID] = fields[i].Names
		}
	}
	return names, nil
}
