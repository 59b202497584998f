package iceberg

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/unscaled"
)

// Above this package a partition value or a bound is text, as in Delta's log. Binary is in base64.

const (
	secondsADay = 24 * 60 * 60
	timeLayout  = "2006-01-02T15:04:05.000000"
)

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// parseTime is time.Parse for any year. Another engine may have written one before 0 or after 9999.
func parseTime(layout, text string) (time.Time, error) {
	const leapYear = 2000
	unsigned := strings.TrimPrefix(text, "-")
	_, rest, _ := strings.Cut(unsigned, "-")
	year, err := strconv.Atoi(strings.TrimSuffix(text, "-"+rest))
	t, restErr := time.Parse(layout, fmt.Sprint(leapYear, "-", rest))
	return t.AddDate(year-leapYear, 0, 0), cmp.Or(err, restErr)
}

func parseValue(t ice.Type, text string) (ice.Literal, error) {
	switch t := t.(type) {
	case ice.StringType:
		return ice.StringLiteral(text), nil
	case ice.BinaryType:
		content, err := base64.StdEncoding.DecodeString(text)
		return ice.BinaryLiteral(content), err
	case ice.DateType:
		day, err := parseTime(time.DateOnly, text)
		return ice.DateLiteral(day.Unix() / secondsADay), err
	case ice.TimestampType, ice.TimestampTzType:
		instant, err := parseTime(timeLayout, strings.Replace(strings.TrimSuffix(text, "Z"), " ", "T", 1))
		return ice.TimestampLiteral(instant.UnixMicro()), err
	case ice.DecimalType:
		n, ok := new(big.Rat).SetString(text)
		if !ok || !n.Mul(n, new(big.Rat).SetInt(powerOfTen(t.Scale()))).IsInt() || n.Num().BitLen() > 127 {
			return nil, errors.New("it is not such a decimal")
		}
		return ice.DecimalLiteral{Val: decimal128.FromBigInt(n.Num()), Scale: t.Scale()}, nil
	case ice.Float32Type:
		f, err := strconv.ParseFloat(text, 32)
		return ice.Float32Literal(f), err
	case ice.Float64Type:
		f, err := strconv.ParseFloat(text, 64)
		return ice.Float64Literal(f), err
	}
	return ice.StringLiteral(text).To(t)
}

// spellValue takes a value as iceberg-go gives it. That may be of the type that the column had before it was widened.
func spellValue(t ice.Type, value any) string {
	switch v := value.(type) {
	case []byte:
		return base64.StdEncoding.EncodeToString(v)
	case ice.Date:
		return time.Unix(int64(v)*secondsADay, 0).UTC().Format(time.DateOnly)
	case ice.Timestamp:
		text := time.UnixMicro(int64(v)).UTC().Format(timeLayout)
		if t.Equals(ice.TimestampTzType{}) {
			text += "Z"
		}
		return text
	case ice.DecimalLiteral:
		return spellValue(t, ice.Decimal(v))
	case ice.Decimal:
		return unscaled.Text(v.Val.BigInt(), v.Scale)
	case *big.Rat: // Of two partition fields of one decimal type, iceberg-go gives the second so.
		if decimal, ok := t.(ice.DecimalType); ok {
			return v.FloatString(decimal.Scale())
		}
	case float32:
		if t.Equals(ice.Float64Type{}) {
			return fmt.Sprint(float64(v))
		}
	}
	return fmt.Sprint(value)
}

// compareValues orders two values of one type, neither of them NaN. As in Java, -0.0 comes before 0.0.
func compareValues(a, b ice.Literal) int {
	switch a := a.(type) {
	case ice.Float32Literal:
		return compareValues(ice.Float64Literal(a), ice.Float64Literal(b.(ice.Float32Literal)))
	case ice.Float64Literal:
		x, y := float64(a), float64(b.(ice.Float64Literal))
		return cmp.Or(cmp.Compare(x, y), cmp.Compare(math.Copysign(1, x), math.Copysign(1, y)))
	case ice.BoolLiteral:
		return compareAs(a, b)
	case ice.Int32Literal:
		return compareAs(a, b)
	case ice.Int64Literal:
		return compareAs(a, b)
	case ice.DateLiteral:
		return compareAs(a, b)
	case ice.TimestampLiteral:
		return compareAs(a, b)
	case ice.DecimalLiteral:
		return compareAs(a, b)
	case ice.StringLiteral:
		return compareAs(a, b)
	}
	return bytes.Compare(a.(ice.BinaryLiteral), b.(ice.BinaryLiteral))
}

func compareAs[T ice.LiteralType](a ice.TypedLiteral[T], b ice.Literal) int {
	return a.Comparator()(a.Value(), b.(ice.TypedLiteral[T]).Value())
}

// avroType is the type that a partition field has in a manifest, or "" if Silt does not know it.
func avroType(t ice.Type, fieldID int) string {
	switch t := t.(type) {
	case ice.BooleanType, ice.Int32Type, ice.Int64Type, ice.Float32Type, ice.Float64Type, ice.StringType:
		return strconv.Quote(t.String())
	case ice.BinaryType:
		return `"bytes"`
	case ice.DateType:
		return `{"type":"int","logicalType":"date"}`
	case ice.TimestampType, ice.TimestampTzType:
		return fmt.Sprintf(`{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":%t}`, t.Equals(ice.TimestampTzType{}))
	case ice.DecimalType:
		// Avro lets a name be defined only once, and not every reader follows a reference to one.
		return fmt.Sprintf(`{"type":"fixed","name":"decimal_%d","size":%d,"logicalType":"decimal","precision":%d,"scale":%d}`,
			fieldID, decimalSize(t), t.Precision(), t.Scale())
	}
	return ""
}

func decimalSize(t ice.DecimalType) int { return fieldmeta.DecimalSize(t.Precision()) }

// avroValue is a partition value as its avroType takes it.
func avroValue(t ice.Type, value ice.Literal) (any, error) {
	switch v := value.(type) {
	case nil:
		return nil, nil
	case ice.DateLiteral:
		return int32(v), nil
	case ice.TimestampLiteral:
		return int64(v), nil
	case ice.BinaryLiteral:
		return append([]byte{}, v...), nil
	case ice.DecimalLiteral:
		fewest, err := v.MarshalBinary()
		spare := decimalSize(t.(ice.DecimalType)) - len(fewest)
		if err != nil || spare < 0 {
			return nil, fmt.Errorf("%s does not fit %s", spellValue(t, v), t) // Truncation takes a negative number further from zero.
		}
		return append(bytes.Repeat([]byte{byte(int8(fewest[0]) >> 7)}, spare), fewest...), nil
	}
	return value.Any(), nil
}
