package column

import (
	"bytes"
	"strings"
	"time"
	_ "time/tzdata" // --time-zone must work in a container that has no zone files.

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Fit is how well a value suited a leaf.
type Fit uint8

// The outcomes of Leaf.Append.
const (
	// Exact: stored, and nothing was lost.
	Exact Fit = iota
	// Rounded: stored, but the original must be rescued too.
	Rounded
	// Misfit: nothing was appended, not even a level.
	Misfit
)

// Rules are the user's choices about reading scalars. They are safe for concurrent use.
type Rules struct {
	// noEpochs turns off the reading of integers as epoch seconds where no format asks for it.
	noEpochs                                    bool
	cast, decimalComma, lenient, inferTimestamp bool
	// strict calls a value Rounded whenever a digit of it is lost, where a load lets a time drop its nanoseconds.
	strict bool
	// zone is nil for UTC.
	zone                          *time.Location
	datePattern, timestampPattern pattern
	// epochPlaces is the number of places after a second that an epoch counts, if epochGiven.
	epochPlaces int
	epochGiven  bool
	// countsDays is set by epoch-days.
	countsDays bool
	// formatted has the rules of the columns that --column-format names, and those have onlyFormat set.
	formatted  map[string]*Rules
	onlyFormat bool
}

var epochFormats = map[string]int{"epoch": 0, "epoch-seconds": 0, "epoch-millis": 3, "epoch-micros": 6, "epoch-nanos": 9}

// NewRules reads the options that bear on scalars. Its errors are usage errors.
func NewRules(o options.Schema) (*Rules, error) {
	r := &Rules{cast: o.Cast, decimalComma: o.DecimalComma, lenient: o.LenientNumbers, inferTimestamp: o.InferTimestamp}
	var err error
	if r.zone, err = LoadZone(o.TimeZone); err != nil {
		return nil, options.Usagef("--time-zone %q: give a name such as Europe/Paris or an offset such as +01:00", o.TimeZone)
	}
	if err := r.addFormats(o.ColumnFormats); err != nil {
		return nil, err
	}
	if r.datePattern, err = compilePattern(o.DateFormat); err != nil {
		return nil, options.Usagef("--date-format %q: %v", o.DateFormat, err)
	}
	format := strings.ToLower(o.TimestampFormat)
	if r.epochPlaces, r.epochGiven = epochFormats[format]; r.epochGiven {
		return r, nil
	}
	if strings.HasPrefix(format, "epoch") {
		return nil, options.Usagef("--timestamp-format %q: an epoch is epoch-seconds, epoch-millis, epoch-micros or epoch-nanos", o.TimestampFormat)
	}
	if r.timestampPattern, err = compilePattern(o.TimestampFormat); err != nil {
		return nil, options.Usagef("--timestamp-format %q: %v", o.TimestampFormat, err)
	}
	return r, nil
}

// LoadZone finds a zone by its name or its offset. It may return nil for UTC.
func LoadZone(name string) (*time.Location, error) {
	c := cursor{rest: []byte(name)}
	offset, isOffset := c.takeOffset()
	switch {
	case name != "" && (!isOffset || !c.done()):
		return time.LoadLocation(name)
	case offset != 0:
		return time.FixedZone(name, offset), nil
	}
	return nil, nil
}

// Retyping returns the rules for values that are already in a table: the same with --cast, and strict.
func (r *Rules) Retyping() *Rules {
	retyping := *r
	retyping.cast, retyping.strict = true, true
	retyping.formatted = make(map[string]*Rules, len(r.formatted))
	for key, own := range r.formatted {
		retyping.formatted[key] = own.Retyping()
	}
	return &retyping
}

// scalar is a value of fixed width. Only a decimal of more than 18 digits uses hi.
type scalar struct{ hi, lo uint64 }

// convert is the rule for every type of fixed width. The value is not null.
func (r *Rules) convert(t *schema.Type, kind value.Kind, text []byte) (scalar, Fit) {
	if kind == value.Text || kind == value.String {
		text = bytes.TrimSpace(text)
	}
	untyped := kind == value.Text || kind == value.String && r.cast
	switch t.Kind {
	case schema.Boolean:
		if truth, ok := parseBool(text); ok && (untyped || kind == value.Bool) {
			return scalar{lo: truth}, Exact
		}
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return r.toTemporal(t.Kind, kind, text)
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.Decimal:
		if untyped || kind == value.Integer || kind == value.Number || kind == value.String && t.Kind == schema.Decimal {
			return r.toNumber(t, kind, text)
		}
	}
	return scalar{}, Misfit
}

func parseBool(text []byte) (truth uint64, ok bool) {
	if equalFold(text, "true") {
		return 1, true
	}
	return 0, equalFold(text, "false")
}

// equalFold compares with a word of lower-case ASCII letters.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}

// blank reports whether a value is null in any column but a string.
func blank(kind value.Kind, text []byte) bool {
	return kind == value.Null || kind == value.Text && len(bytes.TrimSpace(text)) == 0
}
