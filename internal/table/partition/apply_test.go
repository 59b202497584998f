package partition

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/schema"
)

// stored spells one of iceberg-go's values as a column of a type holds it.
func stored(column schema.Type, value ice.Literal) []byte {
	decimal, isDecimal := value.(ice.DecimalLiteral)
	switch {
	case !isDecimal:
		content, _ := value.MarshalBinary()
		return content
	case column.Precision > 18:
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(decimal.Val.HighBits())), decimal.Val.LowBits())
	case column.Precision > 9:
		return le.AppendUint64(nil, decimal.Val.LowBits())
	}
	return le.AppendUint32(nil, uint32(decimal.Val.LowBits()))
}

type sample struct {
	column schema.Type
	value  ice.Literal
}

func TestHashesAreThoseOfAppendixB(t *testing.T) {
	day := time.Date(2017, 11, 16, 0, 0, 0, 0, time.UTC)
	micros := ice.TimestampLiteral(day.Add(22*time.Hour + 31*time.Minute + 8*time.Second).UnixMicro())
	decimal := ice.DecimalLiteral{Val: decimal128.FromI64(1420), Scale: 2}
	for _, c := range []struct {
		sample
		want int32
	}{
		{sample{schema.Of(schema.Integer), ice.Int32Literal(34)}, 2017239379},
		{sample{schema.Of(schema.Long), ice.Int64Literal(34)}, 2017239379},
		{sample{schema.DecimalOf(4, 2), decimal}, -500754589},
		{sample{schema.DecimalOf(18, 2), decimal}, -500754589},
		{sample{schema.DecimalOf(38, 2), decimal}, -500754589},
		{sample{schema.Of(schema.Date), ice.DateLiteral(day.Unix() / 86400)}, -653330422},
		{sample{schema.Of(schema.TimestampNTZ), micros}, -2047944441},
		{sample{schema.Of(schema.Timestamp), micros + 1}, -1207196810},
		{sample{schema.Of(schema.String), ice.StringLiteral("iceberg")}, 1210000089},
		{sample{schema.Of(schema.Binary), ice.BinaryLiteral{0, 1, 2, 3}}, -188683207},
	} {
		if got := int32(hash(c.column, stored(c.column, c.value))); got != c.want {
			t.Errorf("%s %v: got %d, want %d", c.column, c.value, got, c.want)
		}
	}
}

// draw returns a value of each type. Numbers have every length, and either sign.
func draw(random *rand.Rand) []sample {
	number := func(bits int) int64 { return int64(random.Uint64()) >> (64 - 1 - random.IntN(bits)) }
	decimal := func(n decimal128.Num) ice.Literal { return ice.DecimalLiteral{Val: n, Scale: 2} }
	text := ""
	for range random.IntN(8) {
		text += []string{"a", "ż", "€", "😀"}[random.IntN(4)]
	}
	return []sample{
		{schema.Of(schema.Integer), ice.Int32Literal(number(32))},
		{schema.Of(schema.Long), ice.Int64Literal(number(64))},
		{schema.Of(schema.Date), ice.DateLiteral(number(20))},
		{schema.Of(schema.Timestamp), ice.TimestampLiteral(number(56))},
		{schema.DecimalOf(9, 2), decimal(decimal128.FromI64(number(29)))},
		{schema.DecimalOf(18, 2), decimal(decimal128.FromI64(number(59)))},
		{schema.DecimalOf(38, 2), decimal(decimal128.FromI64(number(62)).Mul(decimal128.FromI64(number(62))))},
		{schema.Of(schema.String), ice.StringLiteral(text)},
		{schema.Of(schema.Binary), ice.BinaryLiteral(text)},
	}
}

func TestTransformsAgreeWithIcebergGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		width := 1 + random.IntN(1<<random.IntN(12))
		for _, s := range draw(random) {
			for transform, theirs := range map[Transform]ice.Transform{
				Identity: ice.IdentityTransform{}, Year: ice.YearTransform{}, Month: ice.MonthTransform{}, Day: ice.DayTransform{}, Hour: ice.HourTransform{},
				Bucket: ice.BucketTransform{NumBuckets: width}, Truncate: ice.TruncateTransform{Width: width},
			} {
				term := Term{transform, width, "c"}
				result, err := term.Result(s.column)
				if err != nil {
					continue
				}
				want := append([]byte("kept"), stored(result, theirs.Apply(ice.Optional[ice.Literal]{Val: s.value, Valid: true}).Val)...)
				if got := term.Append([]byte("kept"), s.column, stored(s.column, s.value)); !bytes.Equal(got, want) {
					t.Fatalf("%s of %s %v: got %x, want %x", term, s.column, s.value, got, want)
				}
			}
		}
	}
}
