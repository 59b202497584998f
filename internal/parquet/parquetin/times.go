package parquetin

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"time"

	"github.com/silt/silt/internal/rows/julian"
	"github.com/silt/silt/schema"
)

// ticks are the lengths of the units.
var ticks = [...]time.Duration{seconds: time.Second, millis: time.Millisecond, micros: time.Microsecond, nanos: time.Nanosecond}

func (u timeUnit) known() bool { return u > 0 && int(u) < len(ticks) }

func toMicros(unit timeUnit) converter {
	switch unit {
	case micros:
		return nil
	case nanos:
		return func(dst, v []byte) []byte {
			// Cutting digits off a time before 1970 rounds down, not towards zero.
			n := signed(v)
			return le.AppendUint64(dst, uint64(n/1000+n%1000>>63))
		}
	}
	factor := ticks[unit].Microseconds()
	least, most := math.MinInt64/factor, math.MaxInt64/factor
	return func(dst, v []byte) []byte {
		if n := signed(v); n >= least && n <= most {
			return le.AppendUint64(dst, uint64(n*factor))
		}
		return nil
	}
}

// fromInt96 reads nanoseconds and a Julian day. Its arithmetic wraps, as Spark's does in writing the furthest years.
func fromInt96(dst, v []byte) []byte {
	const epochDay, dayMicros = 2440588, 24 * 60 * 60 * 1e6
	return le.AppendUint64(dst, uint64((signed(v[8:])-epochDay)*dayMicros+signed(v[:8])/1000))
}

// fromDate64 reads Arrow's date in milliseconds, which must make whole days.
func fromDate64(dst, v []byte) []byte {
	const dayMillis = 24 * 60 * 60 * 1000
	if n := signed(v); n%dayMillis == 0 && n/dayMillis == int64(int32(n/dayMillis)) {
		return le.AppendUint32(dst, uint32(n/dayMillis))
	}
	return nil
}

func timeOfDay(unit timeUnit) converter {
	tick := ticks[unit]
	return func(dst, v []byte) []byte {
		n := signed(v)
		if n == int64(24*time.Hour/tick) {
			return append(dst, "24:00:00"...)
		}
		if n < 0 || n > int64(24*time.Hour/tick) {
			return nil
		}
		return time.Unix(0, n*int64(tick)).UTC().AppendFormat(dst, "15:04:05.999999999")
	}
}

// durationType holds, in seconds, every duration of every unit.
var durationType = schema.DecimalOf(28, 9)

func toSeconds(unit timeUnit) converter {
	tick := uint64(ticks[unit])
	return func(dst, v []byte) []byte {
		n := signed(v)
		hi, lo := bits.Mul64(uint64(n), tick)
		if n < 0 {
			hi -= tick
		}
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, hi), lo)
	}
}

// intervalText spells Parquet's months, days and milliseconds as ISO 8601 does. A month has no length in seconds.
func intervalText(dst, v []byte) []byte {
	return fmt.Appendf(dst, "P%dM%dDT%.3fS", le.Uint32(v), le.Uint32(v[4:]), float64(le.Uint32(v[8:]))/1000)
}

// fromJulian makes a date's or a timestamp's converter, which may be nil, read Spark's old calendar.
func (p *leafPlan) fromJulian(t schema.Type) {
	if t.Kind == schema.Date {
		p.convert = func(dst, v []byte) []byte { return le.AppendUint32(dst, uint32(julian.Days(signed(v)))) }
		return
	}
	clock, stored := julian.NewClock(p.zone), p.convert
	if stored == nil {
		stored = func(dst, v []byte) []byte { return append(dst, v...) }
	}
	p.unconvertible = clock.Err()
	p.convert = func(dst, v []byte) []byte {
		if dst = stored(dst, v); dst == nil {
			return nil
		}
		if micros, ok := clock.Micros(signed(dst[len(dst)-8:])); ok {
			return le.AppendUint64(dst[:len(dst)-8], uint64(micros))
		}
		return nil
	}
}
