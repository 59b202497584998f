package parquetin

import (
	"bytes"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// The numbers in this file are those of the fields in parquet.thrift.

// annotation is a member of Parquet's LogicalType.
type annotation int

const (
	asString annotation = iota + 1
	asMap
	asList
	asEnum
	asDecimal
	asDate
	asTime
	asTimestamp
	_
	asInteger
	asNull
	asJSON
	_
	asUUID
	asFloat16
	asVariant
)

// These are no members of it. They are negative so that no file's member is taken for one.
const (
	asInterval annotation = -1 - iota
	asDuration
	asMonths
)

// timeUnit is a member of Parquet's TimeUnit.
type timeUnit int

const (
	millis timeUnit = iota + 1
	micros
	nanos
	// seconds is Arrow's alone.
	seconds
)

// logical is what a physical value stands for.
type logical struct {
	annotation       annotation
	precision, scale int
	unit             timeUnit
	local            bool
	bits             int
	unsigned         bool
}

var convertedTypes = map[deprecated.ConvertedType]logical{
	deprecated.UTF8: {annotation: asString}, deprecated.Enum: {annotation: asEnum}, deprecated.Json: {annotation: asJSON},
	deprecated.Map: {annotation: asMap}, deprecated.MapKeyValue: {annotation: asMap}, deprecated.List: {annotation: asList},
	deprecated.Decimal: {annotation: asDecimal}, deprecated.Date: {annotation: asDate}, deprecated.Interval: {annotation: asInterval},
	deprecated.TimeMillis: {annotation: asTime, unit: millis}, deprecated.TimestampMillis: {annotation: asTimestamp, unit: millis},
	deprecated.TimeMicros: {annotation: asTime, unit: micros}, deprecated.TimestampMicros: {annotation: asTimestamp, unit: micros},
	deprecated.Int8: {annotation: asInteger, bits: 8}, deprecated.Uint8: {annotation: asInteger, bits: 8, unsigned: true},
	deprecated.Int16: {annotation: asInteger, bits: 16}, deprecated.Uint16: {annotation: asInteger, bits: 16, unsigned: true},
	deprecated.Uint32: {annotation: asInteger, bits: 32, unsigned: true}, deprecated.Uint64: {annotation: asInteger, bits: 64, unsigned: true},
}

// element is one node of a file's schema, which the footer lists depth first.
type element struct {
	name       string
	id         int
	repetition format.FieldRepetitionType
	children   int
	scalar     bool
	physical   format.Type
	length     int
	logical
	// julian marks values in Spark's old calendar, and zone is then their writer's.
	julian bool
	zone   string
}

type rowGroup struct {
	rows   int
	chunks []chunkPlace
}

type chunkPlace struct {
	codec       format.CompressionCodec
	start, size int64
	// expanded is the size before compression.
	expanded int64
}

type footer struct {
	elements []element
	groups   []rowGroup
	// metadata has only the keys that bear on what values mean.
	metadata map[string]string
}

func parseFooter(data []byte) (footer, error) {
	var f footer
	t := &thrift{data: data, unread: thriftStruct}
	for id := range t.fields() {
		switch id {
		case 2:
			for range t.items() {
				f.elements = append(f.elements, t.element())
			}
		case 4:
			for range t.items() {
				f.groups = append(f.groups, t.rowGroup())
			}
		case 5:
			f.metadata = map[string]string{}
			for range t.items() {
				if key, value := t.keyValue(); string(key) == arrowSchemaKey || bytes.HasPrefix(key, []byte(sparkKeyPrefix)) {
					f.metadata[string(key)] = string(value)
				}
			}
		case 8:
			return f, errEncrypted
		}
	}
	if t.failed || len(f.elements) == 0 {
		return f, damaged("its footer does not parse")
	}
	return f, nil
}

func (t *thrift) keyValue() (key, value []byte) {
	for id := range t.fields() {
		switch id {
		case 1:
			key = t.bytes()
		case 2:
			value = t.bytes()
		}
	}
	return key, value
}

func (t *thrift) element() element {
	var e element
	var old logical
	var precision, scale int
	named := false
	for id := range t.fields() {
		switch id {
		case 1:
			e.scalar, e.physical = true, format.Type(t.int())
		case 2:
			e.length = t.int()
		case 3:
			e.repetition = format.FieldRepetitionType(t.int())
		case 4:
			e.name, named = string(t.bytes()), true
		case 5:
			e.children = t.int()
		case 6:
			old = convertedTypes[deprecated.ConvertedType(t.int())]
		case 7:
			scale = t.int()
		case 8:
			precision = t.int()
		case 9:
			e.id = t.int()
		case 10:
			e.logical = t.logical()
		}
	}
	if e.annotation == 0 {
		e.logical, e.precision, e.scale = old, precision, scale
	}
	if !named {
		t.fail()
	}
	e.scalar = e.scalar && e.children == 0
	return e
}

func (t *thrift) logical() logical {
	var l logical
	for member := range t.fields() {
		l.annotation = annotation(max(member, 0))
		for id := range t.fields() {
			switch temporal := l.annotation == asTime || l.annotation == asTimestamp; {
			case l.annotation == asDecimal && id == 1:
				l.scale = t.int()
			case l.annotation == asDecimal && id == 2:
				l.precision = t.int()
			case l.annotation == asInteger && id == 1:
				l.bits = t.int()
			case l.annotation == asInteger && id == 2:
				l.unsigned = !t.bool()
			case temporal && id == 1:
				l.local = !t.bool()
			case temporal && id == 2:
				for unit := range t.fields() {
					if unit <= int(nanos) {
						l.unit = timeUnit(unit)
					}
				}
			}
		}
	}
	return l
}

func (t *thrift) rowGroup() rowGroup {
	g := rowGroup{rows: -1}
	for id := range t.fields() {
		switch id {
		case 1:
			for range t.items() {
				g.chunks = append(g.chunks, t.chunk())
			}
		case 3:
			g.rows = t.int()
		}
	}
	if g.rows < 0 {
		t.fail()
	}
	return g
}

func (t *thrift) chunk() chunkPlace {
	var c chunkPlace
	described := false
	for id := range t.fields() {
		if id != 3 {
			continue
		}
		for id := range t.fields() {
			switch id {
			case 4:
				c.codec, described = format.CompressionCodec(t.int()), true
			case 6:
				c.expanded = int64(t.int())
			case 7:
				c.size = int64(t.int())
			case 9, 11:
				// Writers give zero for a dictionary or a data page that is not there.
				if offset := int64(t.int()); offset > 0 && (c.start == 0 || offset < c.start) {
					c.start = offset
				}
			}
		}
	}
	if !described {
		t.fail()
	}
	return c
}

type pageHeader struct {
	kind               format.PageType
	size, expanded     int
	checksum           uint32
	hasChecksum        bool
	count              int
	encoding           format.Encoding
	defEncoding        format.Encoding
	repEncoding        format.Encoding
	defBytes, repBytes int
	// stored marks a version 2 page whose values are not compressed.
	stored bool
}

// parsePageHeader returns the header's length too, which is zero if data has no whole header.
func parsePageHeader(data []byte) (h pageHeader, length int) {
	t := &thrift{data: data, unread: thriftStruct}
	for id := range t.fields() {
		switch id {
		case 1:
			h.kind = format.PageType(t.int())
		case 2:
			h.expanded = t.int()
		case 3:
			h.size = t.int()
		case 4:
			h.checksum, h.hasChecksum = uint32(t.int()), true
		case 5, 7:
			t.pageDetail(&h)
		case 8:
			t.pageDetailV2(&h)
		}
	}
	if t.failed {
		return h, 0
	}
	return h, len(data) - len(t.data)
}

func (t *thrift) pageDetail(h *pageHeader) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.count = t.int()
		case 2:
			h.encoding = format.Encoding(t.int())
		case 3:
			h.defEncoding = format.Encoding(t.int())
		case 4:
			h.repEncoding = format.Encoding(t.int())
		}
	}
}

func (t *thrift) pageDetailV2(h *pageHeader) {
	for id := range t.fields() {
		switch id {
		case 1:
			h.count = t.int()
		case 4:
			h.encoding = format.Encoding(t.int())
		case 5:
			h.defBytes = t.int()
		case 6:
			h.repBytes = t.int()
		case 7:
			h.stored = !t.bool()
		}
	}
}
