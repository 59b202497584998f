package partition

import (
	"encoding/binary"
	"math/big"
	"time"
	"unicode/utf8"

	"github.com/twmb/murmur3"

	"github.com/silt/silt/internal/rows/unscaled"
	"github.com/silt/silt/schema"
)

const (
	microsAnHour = int64(time.Hour / time.Microsecond)
	hoursADay    = 24
	// wideDecimal is the size of a stored decimal of more than 18 digits. It alone is big-endian.
	wideDecimal = 16
)

var le = binary.LittleEndian

// Append appends the partition's value for a column's, which is not null. The transform must suit the type, and not be Void.
// It runs for each row, and so works on the bytes. Iceberg's Go library would allocate for each.
func (t Term) Append(dst []byte, column schema.Type, stored []byte) []byte {
	switch t.Transform {
	case Identity, Void:
		return append(dst, stored...)
	case Bucket:
		return le.AppendUint32(dst, hash(column, stored)&(1<<31-1)%uint32(t.Width))
	case Truncate:
		return t.appendTruncated(dst, column, stored)
	default:
		return le.AppendUint32(dst, uint32(t.sinceEpoch(column, signed(stored))))
	}
}

func signed(stored []byte) int64 {
	if len(stored) == 4 {
		return int64(int32(le.Uint32(stored)))
	}
	return int64(le.Uint64(stored))
}

// remainder is never negative, so that -1 is in the ten that starts at -10.
func remainder(n, divisor int64) int64 { return (n%divisor + divisor) % divisor }

func floorDiv(n, divisor int64) int64 { return (n - remainder(n, divisor)) / divisor }

// sinceEpoch counts whole years, months, days or hours from 1970.
func (t Term) sinceEpoch(column schema.Type, n int64) int64 {
	hours := floorDiv(n, microsAnHour)
	if column.Kind == schema.Date {
		hours = n * hoursADay
	}
	switch t.Transform {
	case Hour:
		return hours
	case Day:
		return floorDiv(hours, hoursADay)
	default:
		year, month, _ := time.Unix(hours*int64(time.Hour/time.Second), 0).UTC().Date()
		if t.Transform == Year {
			return int64(year - 1970)
		}
		return int64(year-1970)*12 + int64(month-1)
	}
}

// hash takes every integer as a long, so that widening a column moves no row, and a decimal as its fewest big-endian bytes.
func hash(column schema.Type, stored []byte) uint32 {
	var room [8]byte
	switch {
	case column.Kind == schema.String || column.Kind == schema.Binary:
	case column.Kind != schema.Decimal:
		stored = le.AppendUint64(room[:0], uint64(signed(stored)))
	default:
		if len(stored) != wideDecimal {
			stored = binary.BigEndian.AppendUint64(room[:0], uint64(signed(stored)))
		}
		for len(stored) > 1 && int8(stored[0]) == int8(stored[1])>>7 {
			stored = stored[1:]
		}
	}
	return murmur3.Sum32(stored)
}

func (t Term) appendTruncated(dst []byte, column schema.Type, stored []byte) []byte {
	switch {
	case column.Kind == schema.Binary:
		return append(dst, stored[:min(len(stored), t.Width)]...)
	case column.Kind == schema.String:
		size := 0
		for left := t.Width; left > 0 && size < len(stored); left-- {
			_, n := utf8.DecodeRune(stored[size:])
			size += n
		}
		return append(dst, stored[:size]...)
	case len(stored) == wideDecimal:
		wrap, n := new(big.Int).Lsh(big.NewInt(1), 8*wideDecimal), unscaled.FromBytes(stored)
		n.Sub(n, new(big.Int).Mod(n, big.NewInt(int64(t.Width))))
		return append(dst, n.Mod(n, wrap).FillBytes(make([]byte, wideDecimal))...)
	}
	n := signed(stored)
	return le.AppendUint64(dst, uint64(n-remainder(n, int64(t.Width))))[:len(dst)+len(stored)]
}
