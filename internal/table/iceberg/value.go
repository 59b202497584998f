package iceberg

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"
)

// Above this package a partition value or a bound is text, as in Delta's log. Binary is in base64.

const (
	secondsADay = 24 * 60 * 60
	timeLayout  = "2006-01-02T15:04:05.000000"
)

func powerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func parseValue(t ice.Type, text string) (ice.Literal, error) {
	switch t := t.(type) {
	case ice.StringType:
		return ice.StringLiteral(text), nil
	case ice.BinaryType:
		content, err := base64.StdEncoding.DecodeString(text)
		return ice.BinaryLiteral(content), err
	case ice.DateType:
		day, err := time.Parse(time.DateOnly, text)
		return ice.DateLiteral(day.Unix() / secondsADay), err
	case ice.TimestampType, ice.TimestampTzType:
		instant, err := time.Parse(timeLayout, strings.Replace(strings.TrimSuffix(text, "Z"), " ", "T", 1))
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
		return new(big.Rat).SetFrac(v.Val.BigInt(), powerOfTen(v.Scale)).FloatString(v.Scale)
	case float32:
		if t.Equals(ice.Float64Type{}) {
			return fmt.Sprint(float64(v))
		}
	}
	return fmt.Sprint(value)
}
