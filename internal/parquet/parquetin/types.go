package parquetin

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/unscaled"
	"github.com/silt/silt/schema"
)

// converter appends a value of the file in the form that a leaf stores, or returns nil if it has none.
// A column whose values are already in that form has no converter.
type converter func(dst, value []byte) []byte

var le = binary.LittleEndian

// deltaType picks the type that holds every value of a column. What Delta lacks becomes a wider type, or text.
func deltaType(e element) (schema.Type, converter) {
	bytes := e.physical == format.ByteArray || e.physical == format.FixedLenByteArray
	integer := e.physical == format.Int32 || e.physical == format.Int64
	switch a := e.annotation; {
	case a == asDecimal && (bytes || integer) && 0 <= e.scale && e.scale <= e.precision && e.precision > 0 && e.precision <= longestDecimal:
		return decimalType(e, integer)
	case a == asTimestamp && e.physical == format.Int64 && e.unit.known():
		if e.local {
			return schema.Of(schema.TimestampNTZ), toMicros(e.unit)
		}
		return schema.Of(schema.Timestamp), toMicros(e.unit)
	case a == asTime && integer && e.unit.known():
		return schema.Of(schema.String), timeOfDay(e.unit)
	case a == asDate && e.physical == format.Int32:
		return schema.Of(schema.Date), nil
	case a == asDate && e.physical == format.Int64 && e.unit == millis:
		return schema.Of(schema.Date), fromDate64
	case a == asDuration && integer:
		return durationType, toSeconds(e.unit)
	case a == asInterval && e.physical == format.FixedLenByteArray && e.width() == 12:
		return schema.Of(schema.String), intervalText
	case a == asNull:
		return schema.Of(schema.String), func([]byte, []byte) []byte { return nil }
	case a == asUUID && e.width() == 16:
		return schema.Of(schema.String), func(dst, v []byte) []byte { return append(dst, uuid.UUID(v).String()...) }
	case a == asFloat16 && e.width() == 2:
		return schema.Of(schema.Float), fromFloat16
	case integer:
		return integerType(e)
	case bytes:
		t := schema.Of(schema.Binary)
		if a == asString || a == asEnum || a == asJSON {
			t = schema.Of(schema.String)
		}
		if e.physical == format.FixedLenByteArray {
			return t, func(dst, v []byte) []byte { return append(dst, v...) }
		}
		return t, nil
	case e.physical == format.Int96:
		return schema.Of(schema.Timestamp), fromInt96
	case e.physical == format.Float:
		return schema.Of(schema.Float), nil
	case e.physical == format.Double:
		return schema.Of(schema.Double), nil
	}
	return schema.Of(schema.Boolean), nil
}

func integerType(e element) (schema.Type, converter) {
	if e.physical == format.Int64 {
		if e.unsigned {
			return schema.DecimalOf(20, 0), func(dst, v []byte) []byte {
				return binary.BigEndian.AppendUint64(le.AppendUint64(dst, 0), le.Uint64(v))
			}
		}
		return schema.Of(schema.Long), nil
	}
	switch {
	case e.bits == 8 && !e.unsigned:
		return schema.Of(schema.Byte), nil
	case e.bits == 8, e.bits == 16 && !e.unsigned:
		return schema.Of(schema.Short), nil
	case e.bits == 16, !e.unsigned:
		return schema.Of(schema.Integer), nil
	}
	return schema.Of(schema.Long), func(dst, v []byte) []byte { return le.AppendUint64(dst, uint64(le.Uint32(v))) }
}

func signed(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

// longestDecimal is twice the digits of Arrow's widest.
const longestDecimal = 152

func decimalType(e element, integer bool) (schema.Type, converter) {
	if e.precision > schema.MaxPrecision && !integer {
		return schema.Of(schema.String), decimalText(e.scale)
	}
	t := schema.DecimalOf(min(e.precision, schema.MaxPrecision), min(e.scale, schema.MaxPrecision))
	width := column.WidthOf(t)
	if width == e.width() && integer == (width < 16) {
		return t, nil
	}
	return t, func(dst, v []byte) []byte {
		var room [16]byte
		if integer {
			v = binary.BigEndian.AppendUint64(room[:0], uint64(signed(v)))
		}
		start := len(dst)
		if dst = resize(dst, v, width); dst != nil && width < 16 {
			slices.Reverse(dst[start:])
		}
		return dst
	}
}

// resize appends a big-endian integer at another width, or returns nil if it needs more.
func resize(dst, v []byte, width int) []byte {
	var sign byte
	if len(v) > 0 {
		sign = byte(int8(v[0]) >> 7)
	}
	for ; len(v) > width; v = v[1:] {
		if v[0] != sign || byte(int8(v[1])>>7) != sign {
			return nil
		}
	}
	for range width - len(v) {
		dst = append(dst, sign)
	}
	return append(dst, v...)
}

func decimalText(scale int) converter {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return func(dst, v []byte) []byte {
		if len(v) > longestDecimal {
			return nil
		}
		return append(dst, new(big.Rat).SetFrac(unscaled.FromBytes(v), unit).FloatString(scale)...)
	}
}

func fromFloat16(dst, v []byte) []byte {
	half := uint32(le.Uint16(v))
	// With its bits moved into place, a half is 2¹¹² times too small, subnormal or not.
	bits := math.Float32bits(math.Float32frombits(half&0x7fff<<13) * 0x1p112)
	if half&0x7c00 == 0x7c00 {
		bits = 0xff<<23 | half&0x3ff<<13
	}
	return le.AppendUint32(dst, bits|half>>15<<31)
}
