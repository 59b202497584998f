package avro

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/google/uuid"
	avroschema "github.com/twmb/avro"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/julian"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Past these a decimal stays bytes: spelling it takes quadratic time.
const (
	maxDecimalBytes = 512
	maxDecimalScale = 1000
)

// speller appends the spelling of a value, which came as the number n or as the bytes raw.
type speller func(dst []byte, n int64, raw []byte) (value.Kind, []byte)

func fromNanos(n int64) time.Time { return time.Unix(0, n).Truncate(time.Microsecond) }

// clocks are the logical types that count time since an epoch or since midnight.
var clocks = map[string]struct {
	kind schema.Kind
	time func(int64) time.Time
}{
	"timestamp-millis":       {schema.Timestamp, time.UnixMilli},
	"timestamp-micros":       {schema.Timestamp, time.UnixMicro},
	"timestamp-nanos":        {schema.Timestamp, fromNanos},
	"local-timestamp-millis": {schema.TimestampNTZ, time.UnixMilli},
	"local-timestamp-micros": {schema.TimestampNTZ, time.UnixMicro},
	"local-timestamp-nanos":  {schema.TimestampNTZ, fromNanos},
	"time-millis":            {schema.String, time.UnixMilli},
	"time-micros":            {schema.String, time.UnixMicro},
}

var sparkTicks = map[string]int64{"timestamp-millis": 1000, "timestamp-micros": 1}

// fromJulian reads a number of a file in Spark's old calendar.
func (d *decoder) fromJulian(s *shape, n int64) int64 {
	switch {
	case s.column.Kind == schema.Date && n == int64(int32(n)):
		return julian.Days(n)
	case s.tickMicros == 0 || n*s.tickMicros/s.tickMicros != n:
		return n
	}
	micros, ok := d.clock.Micros(n * s.tickMicros)
	if !ok {
		d.fail(d.clock.Err())
	}
	return micros / s.tickMicros
}

// applyLogicalType ignores a logical type that is unknown or on the wrong type, as the specification asks.
func (s *shape) applyLogicalType(node *avroschema.SchemaNode) {
	clock, isClock := clocks[node.LogicalType]
	switch {
	case isClock && s.wire == longWire:
		s.column, s.spell = schema.Of(clock.kind), clockSpeller(clock.kind, clock.time)
		s.tickMicros = sparkTicks[node.LogicalType]
		// As in Parquet, TIMESTAMP_NTZ takes a hint, because it raises a table's protocol.
		if clock.kind == schema.TimestampNTZ {
			s.column = schema.Of(schema.Timestamp)
		}
	case node.LogicalType == "date" && node.Type == "int":
		s.column, s.spell = schema.Of(schema.Date), spellDate
	case node.LogicalType == "uuid" && s.wire == fixedWire && s.size == len(uuid.UUID{}):
		s.column, s.spell = schema.Of(schema.String), spellUUID
	case node.LogicalType == "decimal" && s.column.Kind == schema.Binary && node.Precision > 0 && node.Scale <= maxDecimalScale:
		s.column, s.spell = schema.Of(schema.String), decimalSpeller(node.Scale)
		if node.Precision <= schema.MaxPrecision {
			s.column = schema.DecimalOf(node.Precision, node.Scale)
		}
	}
}

func clockSpeller(kind schema.Kind, toTime func(int64) time.Time) speller {
	return func(dst []byte, n int64, _ []byte) (value.Kind, []byte) {
		switch t := toTime(n).UTC(); {
		case kind == schema.Timestamp:
			return value.Timestamp, t.AppendFormat(dst, time.RFC3339Nano)
		case kind == schema.TimestampNTZ:
			return value.Timestamp, t.AppendFormat(dst, "2006-01-02T15:04:05.999999")
		case n < 0 || t.Unix() >= 24*60*60:
			return value.Integer, strconv.AppendInt(dst, n, 10)
		default:
			return value.String, t.AppendFormat(dst, "15:04:05.999999")
		}
	}
}

func spellDate(dst []byte, n int64, _ []byte) (value.Kind, []byte) {
	if n != int64(int32(n)) {
		return value.Integer, strconv.AppendInt(dst, n, 10)
	}
	var stored [4]byte
	binary.LittleEndian.PutUint32(stored[:], uint32(n))
	return column.Spell(dst, schema.Of(schema.Date), stored[:])
}

func spellUUID(dst []byte, _ int64, raw []byte) (value.Kind, []byte) {
	return value.String, append(dst, uuid.UUID(raw).String()...)
}

func decimalSpeller(scale int) speller {
	kind := value.Number
	if scale == 0 {
		kind = value.Integer
	}
	return func(dst []byte, _ int64, raw []byte) (value.Kind, []byte) {
		if len(raw) > maxDecimalBytes {
			return value.Binary, append(dst, raw...)
		}
		return kind, append(dst, avroschema.RatFromBytes(raw, scale).FloatString(scale)...)
	}
}
