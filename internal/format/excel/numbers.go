package excel

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/silt/silt/internal/rows/value"
)

// numberFormat is what a cell's format says of its number. A date is stored as a count of days, and only the format tells.
type numberFormat struct {
	date, clock bool
	// elapsed hours go past 24, as in [h]:mm.
	elapsed bool
	// digits is how many a whole number is padded to with zeros.
	digits int
}

func (f numberFormat) isMoment() bool { return f.date || f.clock || f.elapsed }

func (w *workbook) formatOf(style int) numberFormat {
	if style < len(w.styles) {
		return w.styles[style]
	}
	return numberFormat{}
}

// builtInFormat knows the formats that a workbook uses by number alone (ECMA-376 part 1, 18.8.30). Those from 27 to 36
// and 50 to 58 are East Asian, and those from 71 Thai.
func builtInFormat(id int) numberFormat {
	within := func(first, last int) bool { return id >= first && id <= last }
	switch {
	case id == 22, id == 77:
		return numberFormat{date: true, clock: true}
	case id == 46, id == 79:
		return numberFormat{elapsed: true}
	case within(18, 21), within(32, 33), within(45, 47), within(75, 80):
		return numberFormat{clock: true}
	case within(14, 17), within(27, 36), within(50, 58), within(71, 81):
		return numberFormat{date: true}
	}
	return numberFormat{}
}

var (
	// decoration is what a format shows as it stands or not at all: "quoted", \escaped, _spacing, *filling, [Red] and [$-409].
	decoration   = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsedUnit  = regexp.MustCompile(`^\[(h+|m+|s+)\]$`)
	secondsParts = regexp.MustCompile(`s[.,]0+`)
)

// parseFormat goes by the first section of a code such as "yyyy-mm-dd;@", which is the one for positive numbers.
func parseFormat(code string) (f numberFormat) {
	code = decoration.ReplaceAllStringFunc(strings.ToLower(code), func(match string) string {
		f.elapsed = f.elapsed || elapsedUnit.MatchString(match)
		return ""
	})
	code, _, _ = strings.Cut(secondsParts.ReplaceAllString(code, "s"), ";")
	// With a place for digits, any letters are a unit that was left unquoted, as in 0.0 days.
	if strings.ContainsAny(code, "0#?") && !f.elapsed {
		whole, _, _ := strings.Cut(code, ".")
		if !strings.ContainsAny(code, "e%/") {
			f.digits = strings.Count(whole, "0")
		}
		return f
	}
	f.clock = strings.ContainsAny(code, "hs")
	f.date = strings.ContainsAny(code, "dy") || !f.clock && strings.Contains(code, "m")
	return f
}

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// leapDay is 29 February 1900, which Excel counts although there was none. Days before it are one less than they should be.
	leapDay = 60
	// mostDays is past the year 9999 from either start.
	mostDays = 3_000_000
)

var (
	start1900 = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	start1904 = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// appendValue spells a number as what its format makes it. One that can be no date stays a number.
func (f numberFormat) appendValue(dst []byte, n float64, from1904 bool) ([]byte, value.Kind) {
	if !f.isMoment() || !(math.Abs(n) < mostDays) {
		return appendFloat(dst, n)
	}
	// Excel keeps times to the millisecond. Anything finer is the error of a binary fraction.
	millis := int64(math.Round(n * millisPerDay))
	days := int(math.Floor(float64(millis) / millisPerDay))
	start := start1900
	switch {
	case f.elapsed, !f.date && days <= 0, !from1904 && days == 0:
		return appendClock(dst, millis), value.String
	case from1904:
		start = start1904
	case days == leapDay:
		return append(dst, "1900-02-29"...), value.String
	case days > 0 && days < leapDay:
		millis += millisPerDay
	}
	moment := time.UnixMilli(start.UnixMilli() + millis).UTC()
	switch {
	case moment.Year() < 1 || moment.Year() > 9999:
		return appendFloat(dst, n)
	case !f.clock && millis%millisPerDay == 0:
		return moment.AppendFormat(dst, time.DateOnly), value.Date
	}
	return moment.AppendFormat(dst, "2006-01-02T15:04:05.999"), value.Timestamp
}

// appendClock spells a time of day or a duration, as 09:30:00 or 36:00:00.500.
func appendClock(dst []byte, millis int64) []byte {
	if millis < 0 {
		dst, millis = append(dst, '-'), -millis
	}
	seconds := millis / 1000
	dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
	if millis%1000 != 0 {
		dst = fmt.Appendf(dst, ".%03d", millis%1000)
	}
	return dst
}

// appendFloat gives the shortest spelling of the same number: Excel stores 0.1 as 0.10000000000000001.
func appendFloat(dst []byte, n float64) ([]byte, value.Kind) {
	const exactlyWhole, smallestPlain = 1 << 53, 1e-6
	switch size := math.Abs(n); {
	case math.IsInf(n, 1):
		return append(dst, "Infinity"...), value.Number
	case math.IsInf(n, -1):
		return append(dst, "-Infinity"...), value.Number
	case size <= exactlyWhole && n == math.Trunc(n):
		return strconv.AppendInt(dst, int64(n), 10), value.Integer
	case size <= exactlyWhole && size >= smallestPlain:
		return strconv.AppendFloat(dst, n, 'f', -1, 64), value.Number
	}
	return strconv.AppendFloat(dst, n, 'e', -1, 64), value.Number
}

// isPlainInteger knows the numbers that are spelled well already. Those with too many digits for a float keep them all.
func isPlainInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	for _, digit := range digits {
		if digit-'0' > 9 {
			return false
		}
	}
	return len(digits) > 0 && (digits[0] != '0' || len(text) == 1)
}

// isoMoment reads a date that is stored as ISO 8601 text, as strict workbooks do. A time of day or a duration stays text.
func isoMoment(text []byte, f numberFormat) (value.Kind, []byte) {
	day, clock, _ := bytes.Cut(text, []byte("T"))
	if _, err := time.Parse(time.DateOnly, string(day)); err != nil {
		return value.String, bytes.TrimPrefix(text, []byte("T"))
	}
	if len(clock) == 0 || !f.clock && len(bytes.Trim(clock, "0:.Z")) == 0 {
		return value.Date, day
	}
	return value.Timestamp, text
}
