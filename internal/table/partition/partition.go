// Package partition reads the terms of --partition-by, such as day(ts), and works out the partition that a value falls in.
// The transforms are Iceberg's. Values are in their stored form, as column.Leaf has them.
package partition

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/silt/silt/schema"
)

// Transform makes a partition's value from a column's.
type Transform string

// The transforms. Void puts every row in the null partition: it is what is left of a term that an engine has dropped.
const (
	Identity Transform = ""
	Year     Transform = "year"
	Month    Transform = "month"
	Day      Transform = "day"
	Hour     Transform = "hour"
	Bucket   Transform = "bucket"
	Truncate Transform = "truncate"
	Void     Transform = "void"
)

// Term is one part of a table's partitioning.
type Term struct {
	Transform Transform
	// Width is the number of buckets, or what Truncate cuts to.
	Width  int
	Column string
}

var call = regexp.MustCompile(`(?s)^(\w+)\s*\((.*)\)$`)

// IsCall reports whether a term is written with parentheses.
func IsCall(text string) bool { return call.MatchString(text) }

// Parse takes the spellings of Spark and of Trino: day(ts) or days(ts), and bucket(16, id) or bucket(id, 16).
func Parse(text string) (Term, error) {
	parts := call.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return Term{Column: unquoted(text)}, nil
	}
	t := Term{Transform: Transform(strings.TrimSuffix(strings.ToLower(parts[1]), "s")), Column: unquoted(parts[2])}
	switch t.Transform {
	case Year, Month, Day, Hour, Void:
	case "date":
		t.Transform = Day
	case "identity":
		t.Transform = Identity
	case Bucket, Truncate:
		first, rest, _ := strings.Cut(parts[2], ",")
		width, err := strconv.Atoi(strings.TrimSpace(first))
		if last := strings.LastIndexByte(parts[2], ','); err != nil && last >= 0 {
			rest = parts[2][:last]
			width, err = strconv.Atoi(strings.TrimSpace(parts[2][last+1:]))
		}
		if t.Width, t.Column = width, unquoted(rest); err != nil || width < 1 || width > math.MaxInt32 {
			return t, fmt.Errorf("%s needs a number above 0 and a column, as in %s(16, id)", text, t.Transform)
		}
	default:
		return t, fmt.Errorf("%s: the transforms are year, month, day, hour, bucket and truncate. For another, compute a column with --column", text)
	}
	if t.Column == "" {
		return t, fmt.Errorf("%s names no column", text)
	}
	return t, nil
}

func unquoted(name string) string {
	if name = strings.TrimSpace(name); len(name) > 1 && name[0] == '`' && name[len(name)-1] == '`' {
		return strings.ReplaceAll(name[1:len(name)-1], "``", "`")
	}
	return name
}

// String is the one spelling by which a table lists the term, and a data file its value.
func (t Term) String() string {
	column := t.Column
	if strings.ContainsAny(column, "(),`") || column != strings.TrimSpace(column) {
		column = "`" + strings.ReplaceAll(column, "`", "``") + "`"
	}
	switch t.Transform {
	case Identity:
		return column
	case Bucket, Truncate:
		return fmt.Sprintf("%s(%d, %s)", t.Transform, t.Width, column)
	default:
		return fmt.Sprintf("%s(%s)", t.Transform, column)
	}
}

// Result is the type of the term's values, given the column's. The error says why the transform does not take that type.
func (t Term) Result(column schema.Type) (schema.Type, error) {
	exact := column.Integral() || column.Kind == schema.Decimal || column.Kind == schema.String || column.Kind == schema.Binary
	result, suits, takes := schema.Of(schema.Integer), column.Temporal(), "a DATE or a TIMESTAMP"
	switch t.Transform {
	case Identity, Void:
		return column, nil
	case Year, Month:
	case Day:
		result = schema.Of(schema.Date)
	case Hour:
		suits, takes = suits && column.Kind != schema.Date, "a TIMESTAMP"
	case Bucket:
		suits, takes = suits || exact, "an integer, a DECIMAL, a STRING, a BINARY, a DATE or a TIMESTAMP"
	case Truncate:
		result, suits, takes = column, exact, "an integer, a DECIMAL, a STRING or a BINARY"
	}
	if !suits {
		return result, fmt.Errorf("%s takes %s, and %s is %s: give it such a type with --schema-hints", t, takes, t.Column, column)
	}
	return result, nil
}
