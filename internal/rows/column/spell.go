package column

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Spell appends to dst the spelling of a value as Leaf.At gives it. Append takes that
// spelling back to the same value. A TIMESTAMP_NTZ is a Timestamp without the Z.
func Spell(dst []byte, t schema.Type, stored []byte) (value.Kind, []byte) {
	switch t.Kind {
	case schema.Boolean:
		return value.Bool, strconv.AppendBool(dst, stored[0] != 0)
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return value.Integer, strconv.AppendInt(dst, signed(stored), 10)
	case schema.Float:
		return value.Number, spellFloat(dst, float64(math.Float32frombits(binary.LittleEndian.Uint32(stored))), 32)
	case schema.Double:
		return value.Number, spellFloat(dst, math.Float64frombits(binary.LittleEndian.Uint64(stored)), 64)
	case schema.Decimal:
		if t.Scale == 0 {
			return value.Integer, spellDecimal(dst, stored, 0)
		}
		return value.Number, spellDecimal(dst, stored, t.Scale)
	case schema.Date:
		return value.Date, time.Unix(signed(stored)*secondsADay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case schema.Timestamp, schema.TimestampNTZ:
		dst = time.UnixMicro(signed(stored)).UTC().AppendFormat(dst, time.RFC3339Nano)
		if t.Kind == schema.TimestampNTZ {
			dst = dst[:len(dst)-len("Z")]
		}
		return value.Timestamp, dst
	case schema.Binary:
		return value.Binary, append(dst, stored...)
	}
	return value.String, append(dst, stored...)
}

func signed(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

func spellFloat(dst []byte, f float64, size int) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case magnitude >= 1e21 || magnitude < 1e-6 && f != 0:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	case f != math.Trunc(f):
		return strconv.AppendFloat(dst, f, 'f', -1, size)
	case magnitude < 1<<53:
		return append(strconv.AppendFloat(dst, f, 'f', -1, 64), ".0"...)
	}
	// The shortest spelling would end in zeros that the value does not have: 2^60 would be 1152921504606847000.
	return strconv.AppendFloat(dst, f, 'f', 1, 64)
}

// Respell gives a huge float, which Spell cuts short with an exponent, the digits that keep its value in another type.
func Respell(from, to schema.Kind, text []byte) []byte {
	if from != schema.Float && from != schema.Double || !bytes.Contains(text, []byte("e+")) {
		return text
	}
	f, _ := strconv.ParseFloat(borrow(text), floatBits(from)) // Spell wrote it
	if to == schema.Decimal && math.Abs(f) < math.Pow10(schema.MaxPrecision) {
		return strconv.AppendFloat(nil, f, 'f', 1, 64)
	}
	return spellFloat(nil, f, 64)
}

func spellDecimal(dst, stored []byte, scale int) []byte {
	var s scalar
	if len(stored) == 16 {
		s = scalar{hi: binary.BigEndian.Uint64(stored), lo: binary.BigEndian.Uint64(stored[8:])}
	} else {
		s = scalar{hi: uint64(signed(stored) >> 63), lo: uint64(signed(stored))}
	}
	if int64(s.hi) < 0 {
		dst, s = append(dst, '-'), s.negated()
	}
	var scratch numberScratch
	start := len(scratch)
	for count := 0; count <= scale || s != (scalar{}); count++ {
		if count == scale && scale > 0 {
			start--
			scratch[start] = '.'
		}
		lo, digit := bits.Div64(s.hi%10, s.lo, 10)
		s = scalar{hi: s.hi / 10, lo: lo}
		start--
		scratch[start] = '0' + byte(digit)
	}
	return append(dst, scratch[start:]...)
}
