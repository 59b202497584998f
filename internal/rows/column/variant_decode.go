package column

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// ErrVariantTooLong is for a variant that is small as it is stored, and huge as JSON.
var ErrVariantTooLong = errors.New("a variant whose keys are too long")

var (
	errVariantCut  = errors.New("a variant whose sizes and offsets do not fit its bytes")
	errVariantText = errors.New("a variant with text that is not UTF-8")
)

// variantDecoder reads one variant, and trusts none of its bytes. Unlike parquet-go's decoder it builds no tree of its own,
// and bounds the depth.
type variantDecoder struct {
	// record is nil if the variant is only checked.
	record *value.Builder
	text   []byte

	keyStarts unsigneds
	keys      []byte
	// unread is the bytes of the value that no part has used yet. Without it, offsets that overlap could make a few bytes a huge tree.
	unread int
	// keyBytes sums the keys of the members so far.
	keyBytes int64
}

// unsigneds is a list of little-endian numbers of one to four bytes each.
type unsigneds struct {
	data  []byte
	width int
}

// cutUnsigneds takes a list from the start of some bytes, if they are enough.
func cutUnsigneds(b []byte, count, width int) (list unsigneds, rest []byte, ok bool) {
	if count > len(b)/width {
		return list, nil, false
	}
	return unsigneds{b[:count*width], width}, b[count*width:], true
}

func (u unsigneds) count() int { return len(u.data) / u.width }

func (u unsigneds) at(i int) (n int) {
	for _, c := range slices.Backward(u.data[i*u.width : (i+1)*u.width]) {
		n = n<<8 | int(c)
	}
	return n
}

func (d *variantDecoder) decode(name, metadata, encoded []byte) error {
	if err := d.readKeys(metadata); err != nil {
		return err
	}
	d.unread = len(encoded)
	return d.value(name, encoded, maxVariantDepth)
}

// readKeys reads the metadata: a header, the number of keys, where each starts and the last ends, and their text.
func (d *variantDecoder) readKeys(metadata []byte) error {
	if len(metadata) == 0 {
		return errVariantCut
	}
	if version := metadata[0] & 15; version != 1 {
		return fmt.Errorf("a variant of version %d, where Silt knows only 1", version)
	}
	width := int(metadata[0]>>6) + 1
	count, rest, ok := cutUnsigneds(metadata[1:], 1, width)
	if !ok {
		return errVariantCut
	}
	if d.keyStarts, d.keys, ok = cutUnsigneds(rest, count.at(0)+1, width); !ok {
		return errVariantCut
	}
	for i := range count.at(0) {
		start, end := d.keyStarts.at(i), d.keyStarts.at(i+1)
		if start > end || end > len(d.keys) {
			return errVariantCut
		}
		if !utf8.Valid(d.keys[start:end]) {
			return errVariantText
		}
	}
	return nil
}

// value reads the value that some bytes start with. Its first byte has a basic type, and six bits that depend on that.
func (d *variantDecoder) value(name, b []byte, depth int) error {
	if d.unread--; len(b) == 0 || d.unread < 0 {
		return errVariantCut
	}
	switch basic, bits := variant.BasicType(b[0]&3), int(b[0]>>2); {
	case basic == variant.BasicShortString:
		return d.bytes(name, value.String, b[1:], bits)
	case basic == variant.BasicPrimitive:
		return d.primitive(name, variant.PrimitiveType(bits), b[1:])
	case depth == 0:
		return fmt.Errorf("a variant that is nested more than %d deep", maxVariantDepth)
	case basic == variant.BasicObject:
		return d.container(name, b[1:], bits&16 != 0, bits>>2&3+1, bits&3+1, depth)
	default:
		return d.container(name, b[1:], bits&4 != 0, 0, bits&3+1, depth)
	}
}

// container reads a count, an object's key numbers, where each item starts and the last ends, and the items. keyWidth is zero for an array.
func (d *variantDecoder) container(name, b []byte, large bool, keyWidth, offsetWidth, depth int) error {
	countWidth, kind := 1, value.Array
	if large {
		countWidth = 4
	}
	head, b, ok := cutUnsigneds(b, 1, countWidth)
	if !ok {
		return errVariantCut
	}
	count := head.at(0)
	var keys unsigneds
	if keyWidth > 0 {
		kind = value.Object
		keys, b, _ = cutUnsigneds(b, count, keyWidth) // If they are cut short, nothing is left for the offsets.
	}
	offsets, b, ok := cutUnsigneds(b, count+1, offsetWidth)
	if !ok || offsets.at(count) > len(b) {
		return errVariantCut
	}
	if b = b[:offsets.at(count)]; d.record != nil {
		defer d.record.Close(d.record.Open(name, kind), nil)
	}
	for i := range count {
		var key []byte
		if kind == value.Object {
			id := keys.at(i)
			if id >= d.keyStarts.count()-1 {
				return errors.New("a variant with a key that its metadata lacks")
			}
			key = d.keys[d.keyStarts.at(id):d.keyStarts.at(id+1)]
			d.keyBytes += int64(len(key))
		}
		if err := d.value(key, b[min(offsets.at(i), len(b)):], depth-1); err != nil {
			return err
		}
	}
	return nil
}

func (d *variantDecoder) bytes(name []byte, kind value.Kind, b []byte, size int) error {
	switch d.unread -= size; {
	case size > len(b) || d.unread < 0:
		return errVariantCut
	case kind == value.String && !utf8.Valid(b[:size]):
		return errVariantText
	case d.record != nil:
		d.record.Add(name, kind, b[:size])
	}
	return nil
}

// primitives has each primitive type's size, or that of its length, and the kind of column that spells it.
var primitives = [...]struct {
	size int
	kind schema.Kind
}{
	variant.PrimitiveInt8: {1, schema.Long}, variant.PrimitiveInt16: {2, schema.Long}, variant.PrimitiveInt32: {4, schema.Long}, variant.PrimitiveInt64: {8, schema.Long},
	variant.PrimitiveFloat: {4, schema.Float}, variant.PrimitiveDouble: {8, schema.Double},
	variant.PrimitiveDecimal4: {5, schema.Decimal}, variant.PrimitiveDecimal8: {9, schema.Decimal}, variant.PrimitiveDecimal16: {17, schema.Decimal},
	variant.PrimitiveDate: {4, schema.Date}, variant.PrimitiveTimestamp: {8, schema.Timestamp}, variant.PrimitiveTimestampNTZ: {8, schema.TimestampNTZ},
	variant.PrimitiveTimestampNanos: {8, schema.Timestamp}, variant.PrimitiveTimestampNTZNanos: {8, schema.TimestampNTZ},
	variant.PrimitiveBinary: {4, schema.Binary}, variant.PrimitiveString: {4, schema.String},
	variant.PrimitiveTime: {8, schema.String}, variant.PrimitiveUUID: {16, schema.String},
}

func (d *variantDecoder) primitive(name []byte, t variant.PrimitiveType, b []byte) error {
	if int(t) >= len(primitives) {
		return fmt.Errorf("a variant with a value of type %d, which Silt does not know", t)
	}
	p := primitives[t]
	switch {
	case p.size > len(b):
		return errVariantCut
	case t == variant.PrimitiveString:
		return d.bytes(name, value.String, b[4:], int(binary.LittleEndian.Uint32(b)))
	case t == variant.PrimitiveBinary:
		return d.bytes(name, value.Binary, b[4:], int(binary.LittleEndian.Uint32(b)))
	case p.kind == schema.Decimal && b[0] > schema.MaxPrecision:
		return fmt.Errorf("a variant with a decimal of %d places", b[0])
	case d.record == nil:
		return nil
	}
	kind, text := spellPrimitive(d.text[:0], t, b[:p.size])
	d.text = text
	d.record.Add(name, kind, d.record.Keep(text))
	if t == variant.PrimitiveUUID {
		d.record.Declare(d.record.Len()-1, value.UUID.Typed())
	} else {
		d.record.Declare(d.record.Len()-1, TypedAs(p.kind))
	}
	return nil
}

// spellPrimitive is Spell for a primitive of fixed size. A time of day is text, as it is in a column.
func spellPrimitive(dst []byte, t variant.PrimitiveType, b []byte) (value.Kind, []byte) {
	as := schema.Of(primitives[t].kind)
	var room [16]byte
	switch t {
	case variant.PrimitiveNull:
		return value.Null, append(dst, "null"...)
	case variant.PrimitiveTrue:
		return value.Bool, append(dst, "true"...)
	case variant.PrimitiveFalse:
		return value.Bool, append(dst, "false"...)
	case variant.PrimitiveUUID:
		return value.String, append(dst, uuid.UUID(b).String()...)
	case variant.PrimitiveTime:
		return value.String, time.UnixMicro(signed(b)).UTC().AppendFormat(dst, "15:04:05.999999")
	case variant.PrimitiveTimestampNanos:
		return value.Timestamp, time.Unix(0, signed(b)).UTC().AppendFormat(dst, time.RFC3339Nano)
	case variant.PrimitiveTimestampNTZNanos:
		return value.Timestamp, time.Unix(0, signed(b)).UTC().AppendFormat(dst, "2006-01-02T15:04:05.999999999")
	case variant.PrimitiveInt8:
		b = binary.LittleEndian.AppendUint32(room[:0], uint32(int8(b[0])))
	case variant.PrimitiveInt16:
		b = binary.LittleEndian.AppendUint32(room[:0], uint32(int16(binary.LittleEndian.Uint16(b))))
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		as.Scale, b = int(b[0]), b[1:]
	case variant.PrimitiveDecimal16:
		// A leaf has a wide decimal with its highest byte first.
		as.Scale, b = int(b[0]), append(room[:0], b[1:]...)
		slices.Reverse(b)
	}
	return Spell(dst, as, b)
}
