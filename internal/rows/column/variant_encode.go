package column

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// VariantFit is how well a value suited a variant. A value with several flaws has the greatest.
type VariantFit uint8

// The outcomes of VariantEncoder.Append. Any but the first means that the original must be rescued.
const (
	VariantExact VariantFit = iota
	// VariantRounded: a number is stored as the nearest double, or a time that is out of range as text.
	VariantRounded
	// VariantRepeatedKey: an object has a key twice, and only the last value is stored.
	VariantRepeatedKey
	// VariantTooLarge: Spark could not read it, and nothing was appended, not even a level.
	VariantTooLarge
)

// VariantEncoder chooses the type of each part of a value, for JSON as Spark's parse_json does. parquet-go lays out the bytes.
// The zero value is ready to use.
type VariantEncoder struct {
	builder  *variant.Builder
	keys     *variant.MetadataBuilder
	metadata []byte

	// Of the value in hand:
	rules *Rules
	fit   VariantFit
	// size is no more than its parts so far will take, which stops the work on a huge value early.
	size int
}

// Append stores a value in a variant node. A null is stored as JSON's null. The rules are for text that has no type, as in CSV.
func (e *VariantEncoder) Append(n *Node, rules *Rules, v value.Value, rep uint8) VariantFit {
	if t := v[0].Typed; t != nil && t.Value != nil {
		n.appendVariant(t.Metadata, t.Value, rep)
		return VariantExact
	}
	e.rules = rules
	encoded, err := e.encode(v, VariantExact)
	if err != nil && e.fit != VariantTooLarge {
		// The builder has met a repeated key. They are too rare to look for in every object.
		encoded, err = e.encode(v, VariantRepeatedKey)
	}
	e.metadata = e.keys.AppendTo(e.metadata[:0])
	if err != nil || e.fit == VariantTooLarge || max(len(encoded), len(e.metadata)) > maxVariantBytes {
		return VariantTooLarge
	}
	n.appendVariant(e.metadata, encoded, rep)
	return e.fit
}

func (e *VariantEncoder) encode(v value.Value, known VariantFit) ([]byte, error) {
	// Emptying the keys' map takes time by the most that it has ever held, so one large value must not leave it large.
	const largeKeys = 64 << 10
	if e.keys == nil || e.keys.Size() > largeKeys {
		e.keys = new(variant.MetadataBuilder)
		e.builder = variant.NewBuilderWithMetadata(e.keys)
	}
	e.keys.Reset()
	e.builder.Reset()
	e.fit, e.size = known, 0
	e.value(v, maxVariantDepth)
	return e.builder.Bytes()
}

// value adds a value that may nest depth levels.
func (e *VariantEncoder) value(v value.Value, depth int) {
	b, kind, text := e.builder, v.Kind(), v.Text()
	if e.size++; kind == value.String || kind == value.Binary {
		e.size += len(text)
	}
	if e.size > maxVariantBytes || depth == 0 && v.Nested() {
		e.fit = VariantTooLarge
	}
	if e.fit == VariantTooLarge {
		return
	}
	switch kind {
	case value.Object:
		e.object(v, depth)
	case value.Array:
		b.BeginArray()
		for item := range v.Items() {
			e.value(item, depth-1)
		}
		b.EndArray()
	case value.Null:
		b.Null()
	case value.Bool:
		b.Bool(text[0] == 't')
	case value.Integer, value.Number:
		e.number(v.Form(), text)
	case value.Date, value.Timestamp:
		e.moment(kind, text)
	case value.Binary:
		b.Binary(text)
	case value.Text:
		if !e.typedText(bytes.TrimSpace(text)) {
			b.String(borrow(text))
		}
	default:
		e.string(v.Form(), text)
	}
}

func (e *VariantEncoder) object(v value.Value, depth int) {
	var last map[string]*value.Node
	if e.fit == VariantRepeatedKey {
		last = map[string]*value.Node{}
		for member := range v.Items() {
			last[string(member.Name())] = &member[0]
		}
	}
	e.builder.BeginObject()
	for member := range v.Items() {
		if last == nil || last[string(member.Name())] == &member[0] {
			e.builder.Field(borrow(member.Name()))
			e.value(member, depth-1)
		}
	}
	e.builder.EndObject()
}

func (e *VariantEncoder) string(form value.Form, text []byte) {
	if form == value.UUID {
		if id, err := uuid.ParseBytes(text); err == nil {
			e.builder.UUID(id)
			return
		}
	}
	e.builder.String(borrow(text))
}

func (e *VariantEncoder) number(form value.Form, text []byte) {
	if form == 0 {
		if n, ok := plainInteger(text); ok {
			e.integer(n)
			return
		}
	}
	n, finite := scanNumber(text)
	switch {
	case form == value.Float:
		f, _ := strconv.ParseFloat(borrow(text), 32) // Spell wrote it
		e.builder.Float(float32(f))
	case form == value.Double || !finite:
		f, _ := strconv.ParseFloat(borrow(text), 64) // NaN and the infinities too
		e.builder.Double(f)
	case !e.exactNumber(&n, form):
		f, _ := strconv.ParseFloat(borrow(text), 64) // an infinity if it is out of range, as in Spark
		e.builder.Double(f)
		e.fit = max(e.fit, VariantRounded)
	}
}

// exactNumber adds a number if some type holds it: an integer, a decimal if it has no exponent, or else a double.
func (e *VariantEncoder) exactNumber(n *number, form value.Form) bool {
	scale := len(n.fraction)
	digits := len(n.whole) + scale
	if n.hasExponent || digits > schema.MaxPrecision {
		f, fit := n.float(schema.Double)
		if fit == Exact {
			e.builder.Double(f)
		}
		return fit == Exact
	}
	switch s, _ := n.decimal(digits, scale); {
	case n.integral() && form != value.Decimal && s.inRange(schema.Long):
		e.integer(int64(s.lo))
	case digits <= 9:
		e.builder.Decimal4(int32(s.lo), byte(scale))
	case digits <= 18:
		e.builder.Decimal8(int64(s.lo), byte(scale))
	default:
		var wide [16]byte
		binary.LittleEndian.PutUint64(wide[:], s.lo)
		binary.LittleEndian.PutUint64(wide[8:], s.hi)
		e.builder.Decimal16(wide, byte(scale))
	}
	return true
}

func (e *VariantEncoder) integer(n int64) {
	switch n {
	case int64(int8(n)):
		e.builder.Int8(int8(n))
	case int64(int16(n)):
		e.builder.Int16(int16(n))
	case int64(int32(n)):
		e.builder.Int32(int32(n))
	default:
		e.builder.Int64(n)
	}
}

// moment adds a typed source's date or time. One that has no zone keeps its clock's reading.
func (e *VariantEncoder) moment(kind value.Kind, text []byte) {
	to := schema.TimestampNTZ
	if kind == value.Date {
		to = schema.Date
	} else if bytes.HasSuffix(text, []byte("Z")) {
		to = schema.Timestamp
	}
	if !e.exactMoment(&Rules{}, to, kind, text) {
		e.builder.String(borrow(text))
		e.fit = max(e.fit, VariantRounded)
	}
}

func (e *VariantEncoder) exactMoment(rules *Rules, to schema.Kind, kind value.Kind, text []byte) bool {
	switch s, fit := rules.toTemporal(to, kind, text); {
	case fit != Exact:
		return false
	case to == schema.Date:
		e.builder.Date(int32(s.lo))
	case to == schema.Timestamp:
		e.builder.Timestamp(int64(s.lo))
	default:
		e.builder.TimestampNTZ(int64(s.lo))
	}
	return true
}

// typedText adds text under the type that inference would give it alone. It reports false if that is a string, or would lose something.
func (e *VariantEncoder) typedText(text []byte) bool {
	switch class := e.rules.Classify(value.Text, text).family(); class {
	case booleanClass:
		truth, _ := parseBool(text)
		e.builder.Bool(truth == 1)
		return true
	case longClass, hugeClass, doubleClass:
		var scratch numberScratch
		// NaN and Inf stay text: with no column of numbers around them they may be words.
		n, finite := e.rules.readNumber(value.Text, text, &scratch)
		return finite && e.exactNumber(&n, 0)
	case dateClass, timestampClass:
		return e.exactMoment(e.rules, classKinds[class], value.Text, text)
	}
	return false
}
