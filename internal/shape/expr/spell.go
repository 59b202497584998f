package expr

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/silt/silt/internal/shape/expr/datetime"
	"github.com/silt/silt/internal/shape/expr/decimal"
	"github.com/silt/silt/schema"
)

// This file reads and writes values as casts from and to STRING do.

// javaTrim removes what Java's String.trim does.
func javaTrim(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	for s != "" && s[len(s)-1] <= ' ' {
		s = s[:len(s)-1]
	}
	return s
}

// isOneOf compares with words in lower-case ASCII, whatever the text's case.
func isOneOf(s string, words ...string) bool {
	for _, word := range words {
		if len(s) == len(word) && strings.EqualFold(s, word) {
			return true
		}
	}
	return false
}

func parseBoolean(s string) (int64, mark) {
	if s = datetime.Trim(s); isOneOf(s, "true", "t", "yes", "y", "1") {
		return 1, valid
	}
	return 0, badCast.unless(isOneOf(s, "false", "f", "no", "n", "0"))
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func parseInteger(s string) (int64, bool) {
	s, negative := cutSign(datetime.Trim(s))
	var n uint64
	for i := range len(s) {
		digit := s[i] - '0'
		if digit > 9 || n > math.MaxInt64/10 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	if negative {
		return -int64(n), s != "" && n <= 1<<63
	}
	return int64(n), s != "" && n < 1<<63
}

// plainDouble reads up to 15 digits with an optional point, which one division turns into the nearest double.
func plainDouble(s string) (float64, bool) {
	var n int64
	point := -1
	for i := range len(s) {
		if digit := s[i] - '0'; digit <= 9 {
			n = n*10 + int64(digit)
		} else if s[i] == '.' && point < 0 && i > 0 {
			point = i
		} else {
			return 0, false
		}
	}
	if point < 0 {
		return float64(n), s != "" && len(s) <= 15
	}
	return float64(n) / tens[(len(s)-1-point)%len(tens)], len(s) <= 16
}

var tens = [16]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// parseFloat takes what Java does, such as 1.5f and 0x1p3, and Spark's spellings of infinity and NaN.
func parseFloat(s string, size int) (float64, mark) {
	s = javaTrim(s)
	digits, negative := cutSign(s)
	f, plain := plainDouble(digits)
	switch {
	case plain && size == 64:
	case isOneOf(digits, "inf", "infinity"):
		f = math.Inf(1)
	case digits == "NaN" || isOneOf(s, "nan"):
		return math.NaN(), valid
	case digits == "" || digits[0]-'0' > 9 && digits[0] != '.' || strings.Contains(digits, "_"):
		return 0, badCast
	default:
		if last := digits[len(digits)-1] | 0x20; last == 'd' || last == 'f' {
			digits = digits[:len(digits)-1]
		}
		var err error
		if f, err = strconv.ParseFloat(digits, size); errors.Is(err, strconv.ErrSyntax) {
			return 0, badCast
		}
	}
	if negative {
		f = -f
	}
	return f, valid
}

// speller appends the value at an index of a vector, which is not null.
type speller func(dst []byte, v *vector, i int) []byte

func spellerOf(t schema.Type, session datetime.Zone) speller {
	switch t.Kind {
	case schema.Boolean:
		return func(dst []byte, v *vector, i int) []byte { return strconv.AppendBool(dst, v.ints[i] != 0) }
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return func(dst []byte, v *vector, i int) []byte { return strconv.AppendInt(dst, v.ints[i], 10) }
	case schema.Float, schema.Double:
		size := floatSize(t)
		return func(dst []byte, v *vector, i int) []byte { return decimal.AppendFloat(dst, v.floats[i], size) }
	case schema.Decimal:
		return func(dst []byte, v *vector, i int) []byte { return v.decimals[i].Append(dst, t.Scale) }
	case schema.Date:
		return func(dst []byte, v *vector, i int) []byte { return datetime.AppendDate(dst, v.ints[i]) }
	case schema.Timestamp, schema.TimestampNTZ:
		zone := zoneFor(t.Kind, session)
		return func(dst []byte, v *vector, i int) []byte { return zone.Clock(v.ints[i]).Append(dst) }
	case schema.Struct, schema.Array, schema.Map:
		return nestedSpeller(t, session)
	}
	return func(dst []byte, v *vector, i int) []byte { return append(dst, v.texts[i]...) }
}

// nestedSpeller writes [1, 2], {a -> 1, b -> 2} and {1, a}.
func nestedSpeller(t schema.Type, session datetime.Zone) speller {
	var inner []speller
	for _, part := range parts(t) {
		inner = append(inner, spellerOf(part, session))
	}
	brackets, between := "{}", ", "
	if t.Kind == schema.Array {
		brackets = "[]"
	} else if t.Kind == schema.Map {
		between = " -> "
	}
	return func(dst []byte, v *vector, row int) []byte {
		entries := span{row, row + 1}
		if v.form == lists {
			entries = v.spans[row]
		}
		dst = append(dst, brackets[0])
		for i := entries.from; i < entries.to; i++ {
			if i > entries.from {
				dst = append(dst, ", "...)
			}
			for k, child := range v.children {
				if k > 0 {
					dst = append(dst, between...)
				}
				if child.marks[i] == valid {
					dst = inner[k](dst, child, i)
				} else {
					dst = append(dst, "null"...)
				}
			}
		}
		return append(dst, brackets[1])
	}
}
