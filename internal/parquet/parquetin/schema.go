package parquetin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/schema"
)

// highestLevel leaves room in a byte for the mark of a level that must not occur.
const (
	highestLevel = 250
	invalidLevel = 255
)

const fieldIDKey = "parquet.field.id"

// FieldID is the id that a file gives one of its fields.
func FieldID(f schema.Field) (int, bool) {
	id, err := strconv.Atoi(string(f.Metadata[fieldIDKey]))
	return id, err == nil
}

// leafPlan says how one of the file's columns becomes a batch's leaf.
type leafPlan struct {
	element
	path string
	// chunk is the column's position in the file.
	chunk   int
	convert converter
	// unconvertible, if set, says why convert would fail.
	unconvertible error
	// maxDef is the file's; levels maps the file's definition levels to the batch's.
	maxDef uint8
	levels [256]uint8
	// entryDef has, for each repetition level, the batch's lowest definition level of an entry at that depth.
	entryDef []uint8
}

// position is how far down the schema a walk has come.
type position struct {
	path  string
	depth int
	// def is the file's definition level.
	def int
	// steps has, for each of the batch's definition levels above zero, the file's level that reaches it.
	steps    []int
	entryDef []uint8
	// nullKeys are the file's levels at which a map has an entry with no key, or a variant lacks a part.
	nullKeys []int
}

func (p position) step() position {
	p.steps = append(slices.Clip(p.steps), p.def)
	return p
}

// repeat enters an array or a map.
func (p position) repeat() position {
	p.def++
	p = p.step()
	p.entryDef = append(slices.Clip(p.entryDef), uint8(len(p.steps)))
	return p
}

// schemaWalk turns the footer's elements into a type. A repeated element that no list or map accounts for is an array.
type schemaWalk struct {
	rest     []element
	maxDepth int
	leaves   []leafPlan
	// shredded is the path of the first variant that is shredded.
	shredded string
	err      error
}

// readSchema refuses a shredded variant in a source. In a table's file it is a struct, so that the other columns can be read.
func readSchema(elements []element, maxDepth int, source bool) (schema.Type, []leafPlan, error) {
	w := schemaWalk{rest: elements[1:], maxDepth: maxDepth}
	t := w.structOf(elements[0], position{depth: 1, entryDef: []uint8{0}})
	if w.err == nil && len(w.rest) > 0 {
		w.err = damaged("its schema has columns that belong to no group")
	}
	if w.err == nil && source && w.shredded != "" {
		w.err = Shredded(w.shredded)
	}
	return t, w.leaves, w.err
}

func (w *schemaWalk) next() element {
	if len(w.rest) == 0 {
		if w.err == nil {
			w.err = damaged("its schema ends early")
		}
		return element{}
	}
	e := w.rest[0]
	w.rest = w.rest[1:]
	return e
}

func (w *schemaWalk) structOf(group element, p position) schema.Type {
	t := schema.StructOf()
	for i := 0; i < group.children && w.err == nil; i++ {
		e, at := w.next(), p
		at.path = strings.TrimPrefix(p.path+"."+e.name, ".")
		field := schema.Field{Name: strings.ToValidUTF8(e.name, "\uFFFD"), Type: w.member(e, at)}
		if e.id != 0 {
			field.Metadata = map[string]json.RawMessage{fieldIDKey: strconv.AppendInt(nil, int64(e.id), 10)}
		}
		if field.Type.LeafCount() > 0 {
			t.Fields = append(t.Fields, field)
		}
	}
	return t
}

// member reads an element that may be null in a batch.
func (w *schemaWalk) member(e element, p position) schema.Type {
	if e.repetition == format.Optional {
		p.def++
	}
	if p = p.step(); e.repetition == format.Repeated {
		p.depth++
		return schema.ArrayOf(w.content(e, p.repeat().step()))
	}
	return w.content(e, p)
}

func (w *schemaWalk) content(e element, p position) schema.Type {
	if !e.scalar {
		p.depth++
	}
	switch {
	case w.err != nil:
	case p.depth > w.maxDepth:
		w.err = ErrTooDeep
	case max(p.def, len(p.steps)) > highestLevel:
		w.err = fmt.Errorf("column %.80s is nested more deeply than a table can be", p.path)
	case e.scalar:
		return w.scalar(e, p)
	case (e.annotation == asList || e.annotation == asMap) && e.children == 1 && len(w.rest) > 0 && w.rest[0].repetition == format.Repeated:
		return w.collection(e, w.next(), p.repeat())
	case e.annotation == asVariant:
		return w.variant(e, p)
	default:
		return w.structOf(e, p)
	}
	return schema.StructOf()
}

// collection follows the format's rules for the lists and maps of older writers.
func (w *schemaWalk) collection(outer, entry element, p position) schema.Type {
	if outer.annotation == asMap && entry.children == 2 && len(w.rest) > 0 && w.rest[0].repetition != format.Repeated {
		key, keyAt := w.next(), p
		if key.repetition == format.Optional {
			keyAt.def, keyAt.nullKeys = p.def+1, append(slices.Clip(p.nullKeys), p.def)
		}
		t := schema.MapOf(w.content(key, keyAt), w.member(w.next(), p))
		if w.err == nil && (t.Key.LeafCount() == 0 || t.Element.LeafCount() == 0) {
			w.err = damaged("map %s has an empty group in it", p.path)
		}
		return t
	}
	wrapper := entry.children == 1 && len(w.rest) > 0 && w.rest[0].repetition != format.Repeated &&
		entry.name != "array" && entry.name != outer.name+"_tuple"
	if wrapper {
		return schema.ArrayOf(w.member(w.next(), p))
	}
	return schema.ArrayOf(w.content(entry, p.step()))
}

func (w *schemaWalk) scalar(e element, p position) schema.Type {
	plan := leafPlan{element: e, path: p.path, chunk: len(w.leaves), maxDef: uint8(p.def), entryDef: p.entryDef}
	for def := range plan.levels {
		reached, _ := slices.BinarySearch(p.steps, def+1)
		if plan.levels[def] = uint8(reached); def > p.def || slices.Contains(p.nullKeys, def) {
			plan.levels[def] = invalidLevel
		}
	}
	if e.physical < format.Boolean || e.physical > format.FixedLenByteArray || e.physical == format.FixedLenByteArray && (e.length <= 0 || e.length > largestPage) {
		w.err = damaged("column %s has no known type", p.path)
	}
	var t schema.Type
	if t, plan.convert = deltaType(e); e.julian && t.Temporal() {
		plan.fromJulian(t)
	}
	w.leaves = append(w.leaves, plan)
	return t
}

// width is the size of a plain value, with a byte for a boolean, or zero if it has none.
func (e *element) width() int {
	switch e.physical {
	case format.Boolean:
		return 1
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return e.length
	}
	return 0
}
