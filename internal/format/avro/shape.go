package avro

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	avroschema "github.com/twmb/avro"

	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/schema"
)

// maxTypes bounds a schema once its named types are written out, which can be exponentially larger than its text.
const maxTypes = 200_000

// wire is how a value is encoded.
type wire uint8

const (
	nullWire wire = iota
	booleanWire
	longWire
	floatWire
	doubleWire
	bytesWire
	fixedWire
	enumWire
	recordWire
	arrayWire
	mapWire
	unionWire
)

// shape says how to read one Avro type, and what it becomes.
type shape struct {
	wire wire
	// column is a scalar's type.
	column schema.Type
	// spell, if set, spells a logical type.
	spell speller
	// tickMicros is the unit of a timestamp that Spark may have written in its old calendar, or zero.
	tickMicros int64
	// size is that of a value whose length is fixed.
	size int
	// names are a record's fields or an enum's symbols.
	names [][]byte
	// parts are a record's fields, a union's branches, or an array's or map's element.
	parts []*shape
}

// Null is declared as Void, which says nothing of its column.
var primitives = map[string]struct {
	wire wire
	kind schema.Kind
}{
	"null": {nullWire, schema.Void}, "boolean": {booleanWire, schema.Boolean},
	"int": {longWire, schema.Integer}, "long": {longWire, schema.Long},
	"float": {floatWire, schema.Float}, "double": {doubleWire, schema.Double},
	"string": {bytesWire, schema.String}, "bytes": {bytesWire, schema.Binary},
	"fixed": {fixedWire, schema.Binary}, "enum": {enumWire, schema.String},
	"record": {recordWire, schema.Struct}, "error": {recordWire, schema.Struct},
	"array": {arrayWire, schema.Array}, "map": {mapWire, schema.Map}, "union": {unionWire, schema.String},
}

var wireSizes = map[wire]int{booleanWire: 1, floatWire: 4, doubleWire: 8}

// compile returns the shape of a file's records and their columns. What is not a record becomes the column "value".
func compile(text string, maxDepth int) (*shape, schema.Type, error) {
	parsed, err := avroschema.Parse(text, avroschema.WithLaxNames(nil))
	if err != nil {
		return nil, schema.Type{}, fmt.Errorf("the Avro file's schema cannot be read: %s", err.Error())
	}
	root := parsed.Root()
	s, err := namedShapes{}.compile(root, "")
	if err != nil {
		return nil, schema.Type{}, err
	}
	if s.wire != recordWire || len(s.parts) == 0 {
		s = &shape{wire: recordWire, names: [][]byte{[]byte("value")}, parts: []*shape{s}}
	}
	typer := typer{maxDepth: maxDepth, within: map[*shape]bool{}}
	columns := typer.typeOf(s, 0)
	return s, columns, typer.err
}

// namedShapes are the types defined so far, by full name.
type namedShapes map[string]*shape

func (named namedShapes) compile(node *avroschema.SchemaNode, namespace string) (*shape, error) {
	primitive, known := primitives[node.Type]
	if !known {
		if s := cmp.Or(named[namespace+"."+node.Type], named["."+node.Type], named[node.Type]); s != nil {
			return s, nil
		}
		return nil, fmt.Errorf("the Avro file's schema does not define the type %.80q", node.Type)
	}
	s := &shape{wire: primitive.wire, column: schema.Of(primitive.kind), size: node.Size}
	if s.wire == recordWire || s.wire == enumWire || s.wire == fixedWire {
		var name string
		namespace, name = splitName(node)
		named[namespace+"."+name] = s
	}
	if size, fixed := wireSizes[s.wire]; fixed {
		s.size = size
	}
	s.applyLogicalType(node)
	for _, part := range s.listParts(node) {
		compiled, err := named.compile(part, namespace)
		if err != nil {
			return nil, err
		}
		s.parts = append(s.parts, compiled)
	}
	return s, nil
}

func splitName(node *avroschema.SchemaNode) (namespace, name string) {
	if dot := strings.LastIndexByte(node.Name, '.'); dot >= 0 {
		return node.Name[:dot], node.Name[dot+1:]
	}
	return node.Namespace, node.Name
}

// listParts notes the node's names, and returns the types within it.
func (s *shape) listParts(node *avroschema.SchemaNode) (parts []*avroschema.SchemaNode) {
	switch s.wire {
	case enumWire:
		for _, symbol := range node.Symbols {
			s.names = append(s.names, []byte(symbol))
		}
	case recordWire:
		for i, field := range node.Fields {
			s.names, parts = append(s.names, []byte(field.Name)), append(parts, &node.Fields[i].Type)
		}
	case unionWire:
		for i := range node.Branches {
			parts = append(parts, &node.Branches[i])
		}
	case arrayWire:
		parts = append(parts, node.Items)
	case mapWire:
		parts = append(parts, node.Values)
	}
	return parts
}

// typer gives shapes their Delta types.
type typer struct {
	maxDepth, count int
	within          map[*shape]bool
	err             error
}

// typeOf makes a string of JSON text of what Delta cannot hold: a record within itself, or one with no fields.
func (t *typer) typeOf(s *shape, depth int) schema.Type {
	if t.count++; t.count > maxTypes {
		t.err = errors.New("the Avro file's schema is too large once its named types are written out")
	} else if depth > t.maxDepth {
		t.err = input.TooDeep(t.maxDepth)
	}
	switch {
	case t.err != nil || t.within[s] || s.wire == recordWire && len(s.parts) == 0:
		return schema.Of(schema.String)
	case s.wire == arrayWire:
		return schema.ArrayOf(t.typeOf(s.parts[0], depth+1))
	case s.wire == mapWire:
		return schema.MapOf(schema.Of(schema.String), t.typeOf(s.parts[0], depth+1))
	case s.wire == unionWire:
		return t.unionType(s, depth)
	case s.wire != recordWire:
		return s.column
	}
	t.within[s] = true
	defer delete(t.within, s)
	fields := make([]schema.Field, len(s.parts))
	for i, part := range s.parts {
		fields[i] = schema.Field{Name: string(s.names[i]), Type: t.typeOf(part, depth+1)}
	}
	return schema.StructOf(fields...)
}

func (t *typer) unionType(s *shape, depth int) schema.Type {
	widest, first := schema.Of(schema.Void), true
	for _, branch := range s.parts {
		if branch.wire == nullWire {
			continue
		}
		if typ := t.typeOf(branch, depth); first {
			widest, first = typ, false
		} else {
			widest = schema.Widest(widest, typ)
		}
	}
	return widest
}
