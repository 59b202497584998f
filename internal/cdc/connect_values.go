package cdc

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/rows/unscaled"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// converter appends the usual spelling of a value that Kafka Connect has encoded. It reports false for one that is not so encoded.
type converter func(dst []byte, v value.Value) (kind value.Kind, text []byte, ok bool)

// temporalTypes are by a Connect type's name. A time of day is text, since Delta has no type for one.
var temporalTypes = map[string]struct {
	kind    schema.Kind
	convert converter
}{
	"io.debezium.time.Date":                   {schema.Date, date},
	"org.apache.kafka.connect.data.Date":      {schema.Date, date},
	"io.debezium.time.IsoDate":                {schema.Date, isoDate},
	"io.debezium.time.Timestamp":              {schema.Timestamp, timestamp(time.Millisecond)},
	"org.apache.kafka.connect.data.Timestamp": {schema.Timestamp, timestamp(time.Millisecond)},
	"io.debezium.time.MicroTimestamp":         {schema.Timestamp, timestamp(time.Microsecond)},
	"io.debezium.time.NanoTimestamp":          {schema.Timestamp, timestamp(time.Nanosecond)},
	"io.debezium.time.IsoTimestamp":           {schema.Timestamp, nil},
	"io.debezium.time.ZonedTimestamp":         {schema.Timestamp, nil},
	"io.debezium.time.Time":                   {schema.String, timeOfDay(time.Millisecond)},
	"org.apache.kafka.connect.data.Time":      {schema.String, timeOfDay(time.Millisecond)},
	"io.debezium.time.MicroTime":              {schema.String, timeOfDay(time.Microsecond)},
	"io.debezium.time.NanoTime":               {schema.String, timeOfDay(time.Nanosecond)},
}

func integerOf(v value.Value) (int64, bool) {
	n, err := strconv.ParseInt(string(v.Text()), 10, 64)
	return n, err == nil
}

func date(dst []byte, v value.Value) (value.Kind, []byte, bool) {
	const secondsADay = 24 * 60 * 60
	days, ok := integerOf(v)
	t := time.Unix(days*secondsADay, 0).UTC()
	return value.Date, t.AppendFormat(dst, time.DateOnly), ok && days == int64(int32(days)) && isFinite(t)
}

// isFinite is false for the far-off times that stand for PostgreSQL's infinity. They stay numbers, and so are rescued.
func isFinite(t time.Time) bool { return t.Year() >= -9999 && t.Year() <= 9999 }

// nonFinite reads the strings that stand for the floats which JSON lacks.
func nonFinite(dst []byte, v value.Value) (value.Kind, []byte, bool) {
	text := string(v.Text())
	return value.Number, append(dst, text...), text == "NaN" || text == "Infinity" || text == "-Infinity"
}

// isoDate drops the Z that Debezium puts after a date.
func isoDate(dst []byte, v value.Value) (value.Kind, []byte, bool) {
	return value.String, append(dst, bytes.TrimSuffix(v.Text(), []byte("Z"))...), v.Kind() == value.String
}

// timestamp spells no zone, as the database's column has none.
func timestamp(unit time.Duration) converter {
	perSecond := int64(time.Second / unit)
	return func(dst []byte, v value.Value) (value.Kind, []byte, bool) {
		n, ok := integerOf(v)
		t := time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
		// In nanoseconds, infinity is only a few centuries away.
		return value.Timestamp, t.AppendFormat(dst, "2006-01-02T15:04:05.999999999"), ok && isFinite(t) && n != math.MaxInt64 && n != math.MinInt64
	}
}

// timeOfDay also spells MySQL's times, which may be negative or longer than a day.
func timeOfDay(unit time.Duration) converter {
	perHour := int64(time.Hour / unit)
	return func(dst []byte, v value.Value) (value.Kind, []byte, bool) {
		n, ok := integerOf(v)
		if n < 0 {
			dst, n = append(dst, '-'), -n
		}
		dst = fmt.Appendf(dst, "%02d", n/perHour)
		return value.String, time.Time{}.Add(time.Duration(n%perHour)*unit).AppendFormat(dst, ":04:05.999999999"), ok
	}
}

// fixedDecimal leaves a JSON number alone, which is what the converter writes with decimal.format=NUMERIC.
func fixedDecimal(scale int) converter {
	return func(dst []byte, v value.Value) (value.Kind, []byte, bool) { return decimal(dst, v, scale) }
}

func variableDecimal(dst []byte, v value.Value) (value.Kind, []byte, bool) {
	scale, err := strconv.Atoi(string(text(v, "scale")))
	if encoded := member(v, "value"); err == nil && encoded != nil {
		return decimal(dst, encoded, scale)
	}
	return value.Null, dst, false
}

// mostPlaces is past the limits of PostgreSQL's numeric. It keeps a damaged scale from taking memory.
const mostPlaces = 1 << 18

func decimal(dst []byte, encoded value.Value, scale int) (value.Kind, []byte, bool) {
	unscaled, ok := unscaledOf(encoded)
	if !ok || scale > mostPlaces || scale < -mostPlaces {
		return value.Null, dst, false
	}
	if unscaled.Sign() < 0 {
		dst = append(dst, '-')
	}
	digits := unscaled.Abs(unscaled).String()
	if scale <= 0 {
		if digits != "0" {
			digits += strings.Repeat("0", -scale)
		}
		return value.Integer, append(dst, digits...), true
	}
	digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
	point := len(digits) - scale
	return value.Number, append(append(append(dst, digits[:point]...), '.'), digits[point:]...), true
}

// unscaledOf reads a decimal's digits: a big-endian number in two's complement, which JSON has in base64.
func unscaledOf(v value.Value) (*big.Int, bool) {
	raw := v.Text()
	if v.Kind() != value.Binary {
		var err error
		if raw, err = base64.StdEncoding.AppendDecode(nil, raw); err != nil || v.Kind() != value.String {
			return nil, false
		}
	}
	return unscaled.FromBytes(raw), len(raw) > 0
}
