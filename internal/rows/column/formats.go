package column

import (
	"errors"
	"slices"
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/schema"
)

// This file has --column-format, which gives single columns rules of their own.

const epochDays = "epoch-days"

// withFormat returns the rules for a column whose dates or times have one spelling.
func (r *Rules) withFormat(format string) (*Rules, error) {
	own := *r
	own.formatted, own.onlyFormat = nil, true
	own.datePattern, own.timestampPattern = nil, nil
	unit := strings.ToLower(format)
	own.epochPlaces, own.epochGiven = epochFormats[unit]
	own.countsDays = unit == epochDays
	var err error
	switch {
	case own.epochGiven, own.countsDays:
	case strings.HasPrefix(unit, "epoch"):
		err = errors.New("an epoch is epoch-days, epoch-seconds, epoch-millis, epoch-micros or epoch-nanos")
	case format == "":
		err = errors.New("the pattern is missing")
	default:
		own.timestampPattern, err = compilePattern(format)
	}
	return &own, err
}

func (r *Rules) addFormats(formats []options.ColumnFormat) error {
	r.formatted = make(map[string]*Rules, len(formats))
	for _, f := range formats {
		path, err := schema.ParsePath(f.Column)
		if err == nil {
			r.formatted[formatKey(path)], err = r.withFormat(f.Pattern)
		}
		if err != nil {
			return options.Usagef("--column-format %q: %v", f.Column+"="+f.Pattern, err)
		}
	}
	return nil
}

// formatKey is equal for a source's and a table's spelling of a path, in any case, with or without its steps into arrays.
func formatKey(path []string) string {
	var key strings.Builder
	for i, name := range path {
		if i == 0 || !strings.EqualFold(name, "element") {
			key.WriteString(strings.ToLower(schema.CleanName(name)) + ".")
		}
	}
	return key.String()
}

// For returns the rules for the column at a path.
func (r *Rules) For(path []string) *Rules {
	if r == nil || len(r.formatted) == 0 {
		return r
	}
	if own := r.formatted[formatKey(path)]; own != nil {
		return own
	}
	return r
}

// ReadBy gives the leaf other rules than its batch's.
func (l *Leaf) ReadBy(rules *Rules) { l.rules = rules }

// FormatsPath reports whether a --column-format names the column at a path.
func FormatsPath(f options.ColumnFormat, path []string) bool { return keyOf(f) == formatKey(path) }

// FormatsInside reports whether any --column-format names the column at a path, or one below it.
func FormatsInside(formats []options.ColumnFormat, path []string) bool {
	return slices.ContainsFunc(formats, func(f options.ColumnFormat) bool { return strings.HasPrefix(keyOf(f), formatKey(path)) })
}

// FormattedType is the type that --column-format gives a new column, if it names the column's path.
func FormattedType(formats []options.ColumnFormat, path []string) (schema.Type, bool) {
	for _, f := range slices.Backward(formats) {
		if !FormatsPath(f, path) {
			continue
		}
		if own, _ := new(Rules).withFormat(f.Pattern); own.epochGiven || own.timestampPattern.hasTime() {
			return schema.Of(schema.Timestamp), true
		}
		return schema.Of(schema.Date), true
	}
	return schema.Type{}, false
}

func keyOf(f options.ColumnFormat) string {
	path, _ := schema.ParsePath(f.Column) // NewRules has checked it
	return formatKey(path)
}
