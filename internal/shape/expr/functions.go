package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
)

// builder checks the types of a function's or an operator's arguments, and makes its node. It may change args.
type builder func(c *checker, args []*node) *node

// operators are by the names that package syntax gives them.
var operators = map[string]builder{
	"+": add, "-": subtract, "*": multiplication.build, "/": division.build, "%": remainder.build, "div": integralDivide,
	"unary -": changeSign(true), "unary +": unaryPlus, "||": concat, "[]": subscript,
	"=": equal.build, "<": outcomes{1, 0, 0}.build, "<=": atMost.build, ">": outcomes{0, 0, 1}.build, ">=": atLeast.build, "<=>": nullSafeEqual,
	"and": connective(0), "or": connective(1), "not": not, "between": between, "in": in, "case": caseWhen,
	"like": like, "ilike": ilike, "rlike": rlike,
}

// function is an entry of the registry, from which the manual's list is made.
type function struct {
	// names has the function's name, and then its aliases.
	names string
	// parameters also says how many arguments there are: those after [ are optional, and … allows any number more.
	parameters string
	build      builder
	doc        string
}

type functionGroup struct {
	title     string
	functions []function
}

var registry = []functionGroup{
	{"Any type", []function{
		{"coalesce", "value[, …]", coalesce, "The first value that is not null"},
		{"nvl ifnull", "value, other", coalesce, "`coalesce` of two values"},
		{"nullif", "value, other", nullIf, "Null if the two are equal, and otherwise the first"},
		{"if", "condition, value, other", ifElse, "`value` if the condition is true, and otherwise `other`"},
		{"greatest", "value, value[, …]", extreme(1), "The largest value that is not null"},
		{"least", "value, value[, …]", extreme(-1), "The smallest value that is not null"},
		{"isnull", "value", isMarked(null), "`value IS NULL`"},
		{"isnotnull", "value", isMarked(valid), "`value IS NOT NULL`"},
		{"size cardinality", "collection", size, "The number of entries in an array or a map"},
	}},
	{"Text", []function{
		{"lower lcase", "text", changeCase(false), "The text in lower case"},
		{"upper ucase", "text", changeCase(true), "The text in upper case"},
		{"trim", "[characters, ]text", trimming(strings.Trim), "The text without spaces, or these characters, at either end"},
		{"ltrim", "[characters, ]text", trimming(strings.TrimLeft), "`trim` at the start only"},
		{"rtrim", "[characters, ]text", trimming(strings.TrimRight), "`trim` at the end only"},
		{"length len char_length", "text", length, "The number of characters, or of bytes in a BINARY"},
		{"substring substr", "text, start[, length]", substring, "A part of the text. `start` counts from 1, or from the end if it is negative"},
		{"concat", "value[, …]", concat, "Texts or arrays, joined. Null if any is null"},
		{"concat_ws", "separator[, …]", concatWithSeparator, "Texts and arrays of texts, joined by a separator. Nulls are left out"},
		{"replace", "text, search[, replacement]", replace, "The text with each `search` replaced, or removed"},
		{"split", "text, regex[, limit]", split, "An array of the parts between matches: at most `limit`, if that is positive"},
		{"split_part", "text, delimiter, number", splitPart, "One part, counted from 1, or from the end if `number` is negative. Empty if there is none"},
		{"lpad", "text, length[, pad]", padding(true), "The text padded at the start, or cut, to a length"},
		{"rpad", "text, length[, pad]", padding(false), "The text padded at the end, or cut, to a length"},
		{"startswith", "text, prefix", textTest(strings.HasPrefix), "Whether the text starts with another"},
		{"endswith", "text, suffix", textTest(strings.HasSuffix), "Whether the text ends with another"},
		{"contains", "text, part", textTest(strings.Contains), "Whether the text has another in it"},
		{"regexp_like rlike regexp", "text, regex", rlike, "`text RLIKE regex`"},
		{"regexp_extract", "text, regex[, group]", regexpExtract, "A group of the first match: 1 by default, and 0 for all of it. Empty if there is no match"},
		{"regexp_replace", "text, regex, replacement", regexpReplace, "The text with each match replaced. `$1` in the replacement is the first group"},
		{"get_json_object", "json, path", getJSONObject, "The value at a path such as `$.items[0].id`, as text. Null if there is none"},
		{"to_json", "value", toJSON, "A struct, array, map or variant as JSON"},
		{"md5", "bytes", md5Hex, "The MD5 digest, in hex"},
		{"sha2", "bytes, bits", sha2Hex, "The SHA-2 digest of 224, 256, 384 or 512 bits, in hex"},
		{"base64", "bytes", toBase64, "Bytes as base64, in lines of 76 characters"},
		{"unbase64", "text", fromBase64, "The BINARY that base64 stands for"},
	}},
	{"Numbers", []function{
		{"abs", "number", changeSign(false), "The number without its sign"},
		{"round", "number[, places]", round, "The number rounded, with halves away from zero. `places` may be negative"},
		{"floor", "number", toWhole(decimal.Floor, math.Floor), "The nearest whole number that is not larger"},
		{"ceil ceiling", "number", toWhole(decimal.Ceiling, math.Ceil), "The nearest whole number that is not smaller"},
	}},
	{"Dates and times", []function{
		{"to_date", "value[, pattern]", toDate, "A DATE from a timestamp, or from text in ISO form or in a pattern"},
		{"date", "value", castTo(dateType), "`CAST(value AS DATE)`"},
		{"to_timestamp", "value[, pattern]", toTimestamp(false), "A TIMESTAMP from a date, from seconds, or from text in ISO form or in a pattern"},
		{"try_to_timestamp", "value[, pattern]", toTimestamp(true), "`to_timestamp`, but null for text that it can't read"},
		{"timestamp", "value", castTo(timestampType), "`CAST(value AS TIMESTAMP)`"},
		{"date_trunc", "unit, timestamp", dateTrunc, "The start of the `'year'`, `'quarter'`, `'month'`, `'week'`, `'day'`, `'hour'`, `'minute'`, `'second'` or `'millisecond'`"},
		{"trunc", "date, unit", trunc, "The first day of the `'year'`, `'quarter'`, `'month'` or `'week'`"},
		{"date_format", "timestamp, pattern", dateFormat, "The timestamp as text"},
		{"date_add", "date, days", addDays(1), "The date so many days later"},
		{"date_sub", "date, days", addDays(-1), "The date so many days earlier"},
		{"datediff", "end, start", dateDiff, "The number of days from one date to another"},
		{"year", "date", datePart(func(year, _, _ int64) int64 { return year }), "The year"},
		{"month", "date", datePart(func(_, month, _ int64) int64 { return month }), "The month, from 1"},
		{"day dayofmonth", "date", datePart(func(_, _, day int64) int64 { return day }), "The day of the month"},
		{"hour", "timestamp", timePart(3600, 24), "The hour, from 0 to 23"},
		{"minute", "timestamp", timePart(60, 60), "The minute"},
		{"second", "timestamp", timePart(1, 60), "The second"},
		{"timestamp_seconds", "number", timestampSeconds, "The instant so many seconds after the start of 1970 in UTC"},
		{"timestamp_millis", "integer", fromEpoch(datetime.Second / 1000), "The same for milliseconds"},
		{"timestamp_micros", "integer", fromEpoch(1), "The same for microseconds"},
		{"from_utc_timestamp", "timestamp, zone", shiftZone(true), "The timestamp moved forward by a zone's offset"},
		{"to_utc_timestamp", "timestamp, zone", shiftZone(false), "The timestamp moved back by a zone's offset"},
	}},
}

var functionNamed = sync.OnceValue(func() map[string]function {
	index := map[string]function{}
	for _, group := range registry {
		for _, f := range group.functions {
			for name := range strings.FieldsSeq(f.names) {
				index[name] = f
			}
		}
	}
	return index
})

// takes reports whether the function can have so many arguments.
func (f function) takes(count int) bool {
	required, rest, _ := strings.Cut(f.parameters, "[")
	_, after, _ := strings.Cut(rest, "]")
	return count > strings.Count(required+after, ",") && (count <= strings.Count(f.parameters, ",")+1 || strings.Contains(rest, "…"))
}

const (
	useIngestedAt = "the column _ingested_at has the time of the load"
	useHash       = "a hash of the row's own values, such as md5(concat_ws('|', a, b)), is the same every time"
)

// unrepeatable has what to use in place of the functions that would give a row another value when its file is loaded again.
var unrepeatable = map[string]string{
	"current_timestamp": useIngestedAt, "current_date": useIngestedAt, "now": useIngestedAt, "curdate": useIngestedAt, "localtimestamp": useIngestedAt,
	"rand": useHash, "randn": useHash, "random": useHash, "uuid": useHash, "monotonically_increasing_id": useHash,
}

func checkCall(name string, args int) error {
	f, known := functionNamed()[name]
	switch {
	case known && f.takes(args):
		return nil
	case known:
		return fmt.Errorf("wrong number of arguments for %s(%s)", name, f.parameters)
	case unrepeatable[name] != "":
		return fmt.Errorf("%s would give a row another value each time it is computed; %s", name, unrepeatable[name])
	}
	if nearest, similar := options.Nearest(name, slices.Sorted(maps.Keys(functionNamed()))); similar {
		return fmt.Errorf("there is no function %s; did you mean %s?", name, nearest)
	}
	return fmt.Errorf("there is no function %s; docs/expressions.md lists those that Silt has", name)
}
