package expr

// mark says whether a row has a value, is null, or is one on which Spark would raise an error.
type mark uint8

const (
	valid mark = iota
	null
	badCast
	castOverflow
	overflow
	smallOverflow
	divideByZero
	remainderByZero
	outOfRange
	outOfAnyRange
	badTimestamp
	timeOverflow
	badZone
	badIndex
	zeroIndex
	badArgument
	badFormat
	badReplacement
	badBase64
	badUTF8
	tooLarge
)

// errorClasses are Spark's names for the errors, but for the last, which is Silt's own.
var errorClasses = [...]string{
	badCast: "CAST_INVALID_INPUT", castOverflow: "CAST_OVERFLOW", overflow: "ARITHMETIC_OVERFLOW", smallOverflow: "BINARY_ARITHMETIC_OVERFLOW",
	divideByZero: "DIVIDE_BY_ZERO", remainderByZero: "REMAINDER_BY_ZERO", outOfRange: "NUMERIC_VALUE_OUT_OF_RANGE",
	outOfAnyRange: "NUMERIC_OUT_OF_SUPPORTED_RANGE", badTimestamp: "CANNOT_PARSE_TIMESTAMP", timeOverflow: "DATETIME_OVERFLOW",
	badZone: "INVALID_TIMEZONE", badIndex: "INVALID_ARRAY_INDEX", zeroIndex: "INVALID_INDEX_OF_ZERO", badArgument: "INVALID_PARAMETER_VALUE",
	badFormat: "INVALID_FORMAT", badReplacement: "INVALID_REGEXP_REPLACE",
	badBase64: "CONVERSION_INVALID_INPUT", badUTF8: "INVALID_UTF8_STRING", tooLarge: "RESULT_TOO_LARGE",
}

func (m mark) failed() bool { return m > null }

// unless is valid if ok, and otherwise the mark.
func (m mark) unless(ok bool) mark {
	if ok {
		return valid
	}
	return m
}
