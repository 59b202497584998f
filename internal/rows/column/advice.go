package column

import (
	"bytes"
	"math/bits"
	"regexp"
	"strings"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Advice finds the flags that would load a column's misfits. Each value rules out the readings that do not
// read it: 03/04/2026 could be read two ways, and once 25/04/2026 has been seen too, one is left.
type Advice struct {
	// ruledOut has a bit for each of numberReadings or timeReadings. some reports that one of them has read a value.
	ruledOut uint64
	some     bool
	// open is a flag that wants a pattern from the user.
	open string
}

// switches are flags that take no value.
type switches struct{ cast, lenient, decimalComma bool }

// numberReadings are in the order in which to advise them. So 1,234 is taken for a thousand and more, unless another value says no.
var numberReadings = []switches{
	{cast: true}, {lenient: true}, {decimalComma: true}, {lenient: true, decimalComma: true},
	{cast: true, lenient: true}, {cast: true, decimalComma: true}, {cast: true, lenient: true, decimalComma: true},
}

func (s switches) String() string {
	var flags []string
	if s.cast {
		flags = append(flags, "--cast")
	}
	if s.decimalComma {
		flags = append(flags, "--decimal-comma")
	}
	if s.lenient {
		flags = append(flags, "--lenient-numbers")
	}
	return strings.Join(flags, " ")
}

func (s switches) reads(r *Rules, t schema.Type, kind value.Kind, text []byte) bool {
	other := *r
	other.cast, other.lenient, other.decimalComma = r.cast || s.cast, r.lenient || s.lenient, r.decimalComma || s.decimalComma
	if _, plain := scanNumber(text); plain && s.decimalComma && groupedByDots(text) {
		// 1.234 is a number already, and would become another.
		return false
	}
	// What an integer column rounds is a code, such as 007.
	fit := other.Fit(t, kind, text)
	return fit == Exact || fit == Rounded && !t.Integral()
}

// timeReading is a pattern or unit for --column-format.
type timeReading struct {
	format string
	rules  *Rules
}

var timeReadings = func() (all []timeReading) {
	formats := []string{"epoch-seconds", "epoch-millis", "epoch-micros", "epoch-nanos", "yyyyMMdd", "yyyyMMddHH", "yyyyMMddHHmm", "yyyyMMddHHmmss"}
	for _, date := range []string{"dd/MM/yyyy", "MM/dd/yyyy", "dd.MM.yyyy", "MM.dd.yyyy", "dd-MM-yyyy", "MM-dd-yyyy"} {
		formats = append(formats, date, date+" HH:mm[:ss[.SSS]]", date+" h:mm[:ss] a")
	}
	for _, format := range formats {
		rules, _ := new(Rules).withFormat(format)
		all = append(all, timeReading{format, rules})
	}
	return all
}()

// year1980 and epochLimit are less than a thousandfold apart, so only one unit puts an epoch between them.
const year1980 = 315_532_800

func (reading timeReading) reads(r *Rules, t schema.Type, kind value.Kind, text []byte) bool {
	other := *reading.rules
	other.zone = r.zone
	m, ok := other.readMoment(t.Kind, kind, text)
	if !ok {
		m, ok = other.readEpoch(kind, text)
	}
	likely := m.seconds < epochLimit && (m.seconds >= year1980 || !other.epochGiven)
	return ok && likely && other.Fit(t, kind, text) != Misfit
}

// Castable reports whether --cast would load a value that does not fit a scalar type.
func (r *Rules) Castable(t schema.Type, kind value.Kind, text []byte) bool {
	return r.Fit(t, kind, text) == Misfit && switches{cast: true}.reads(r, t, kind, text)
}

var (
	dateLike  = regexp.MustCompile(`^([A-Za-z]{3,9},? +)?(\d{1,4}|[A-Za-z]{3,9})[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}`)
	epochLike = regexp.MustCompile(`^-?\d{6,19}(\.\d+)?$`)
)

// Add takes account of a value that was given to a scalar type.
func (a *Advice) Add(r *Rules, t schema.Type, kind value.Kind, text []byte) {
	if text = bytes.TrimSpace(text); kind > value.Text || r.Fit(t, kind, text) != Misfit {
		return
	}
	if !t.Temporal() {
		a.narrow(len(numberReadings), func(i int) bool { return numberReadings[i].reads(r, t, kind, text) })
		return
	}
	if _, read := r.readMoment(t.Kind, kind, text); read {
		return
	}
	switch date, digits := dateLike.Match(text), epochLike.Match(text); {
	case date && !bytes.Contains(text, []byte(":")), digits && len(text) <= len("yyyyMMdd"):
		a.open = "--date-format"
	case date, digits:
		a.open = "--timestamp-format"
	default:
		return
	}
	a.narrow(len(timeReadings), func(i int) bool { return timeReadings[i].reads(r, t, kind, text) })
}

// narrow passes over a value that no reading reads, such as n/a.
func (a *Advice) narrow(readings int, reads func(i int) bool) {
	var reading uint64
	for i := range readings {
		if reads(i) {
			reading |= 1 << i
		}
	}
	if reading != 0 {
		a.ruledOut, a.some = a.ruledOut|^reading, true
	}
}

// Flag is the advice for the column at a path, in the form of rescue.Finding.Flag, or nothing.
func (a *Advice) Flag(r *Rules, t schema.Type, path []string) string {
	left := ^a.ruledOut
	switch first := bits.TrailingZeros64(left); {
	case !t.Temporal() && a.some && left != 0:
		return numberReadings[first].String()
	case r.onlyFormat:
		// Another format for the column would misread the values that fit.
		return ""
	case a.some && bits.OnesCount64(left) == 1:
		return "--column-format " + schema.FormatPath(path) + "=" + timeReadings[first].format
	}
	return a.open
}

// FlagsForNumber names the flags under which a cell is a number, or nothing.
func FlagsForNumber(text []byte) string {
	var a Advice
	rules, double := &Rules{}, schema.Of(schema.Double)
	a.Add(rules, double, value.Text, text)
	return a.Flag(rules, double, nil)
}
