// Package decimal does exact arithmetic on the unscaled values of decimals with up to 38 digits.
// Work stays in machine words while the numbers fit them, and otherwise goes through math/big.
package decimal

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
)

// MaxDigits is the most digits that a value can have.
const MaxDigits = 38

// wordDigits is the most digits that an int64 always holds.
const wordDigits = 18

// Int is a signed number of 128 bits. Its scale is kept by whoever has it.
type Int struct {
	Hi int64
	Lo uint64
}

// Of widens an integer.
func Of(n int64) Int { return Int{n >> 63, uint64(n)} }

// Int64 is the value's low word, and whether that is all of it.
func (a Int) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// Compare orders two values of one scale.
func Compare(a, b Int) int {
	if a.Hi != b.Hi {
		return cmp.Compare(a.Hi, b.Hi)
	}
	return cmp.Compare(a.Lo, b.Lo)
}

// Neg is the value with the other sign.
func (a Int) Neg() Int {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int{-a.Hi - int64(borrow), lo}
}

// Abs is the value without its sign.
func (a Int) Abs() Int {
	if a.Hi < 0 {
		return a.Neg()
	}
	return a
}

func (a Int) plus(b Int) Int {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	return Int{a.Hi + b.Hi + int64(carry), lo}
}

// times keeps the low 128 bits of a product.
func (a Int) times(b Int) Int {
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	return Int{int64(hi) + a.Hi*int64(b.Lo) + int64(a.Lo)*b.Hi, lo}
}

var powers = func() (p [MaxDigits + 1]Int) {
	p[0] = Of(1)
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].times(Of(10))
	}
	return p
}()

func (a Int) fits(digits int) bool { return digits >= 0 && Compare(a.Abs(), powers[digits]) < 0 }

// shifted multiplies by ten to a power, unless that takes more than 37 digits, so that two results can be added.
func (a Int) shifted(places int) (Int, bool) {
	if !a.fits(MaxDigits - 1 - places) {
		return Int{}, false
	}
	return a.times(powers[places]), true
}

func (a Int) big(places int) *big.Int {
	n := big.NewInt(a.Hi)
	n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Lo))
	if places > 0 {
		n.Mul(n, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(places)), nil))
	}
	return n
}

// Rounding says what becomes of digits that have no room.
type Rounding uint8

// The ways to round.
const (
	HalfUp Rounding = iota
	Down
	Floor
	Ceiling
)

// away reports whether a quotient's magnitude grows by one. half compares the remainder with half the divisor.
func (r Rounding) away(negative, inexact bool, half int) bool {
	return inexact && (r == HalfUp && half >= 0 || r == Floor && negative || r == Ceiling && !negative)
}

// quotient divides by a divisor that fits a word.
func quotient(a Int, divisor int64, r Rounding) Int {
	negative := a.Hi < 0 != (divisor < 0)
	a, d := a.Abs(), Of(divisor).Abs().Lo
	var q Int
	rest := uint64(a.Hi)
	if rest >= d {
		q.Hi, rest = int64(rest/d), rest%d
	}
	if q.Lo, rest = bits.Div64(rest, a.Lo, d); r.away(negative, rest != 0, cmp.Compare(rest, d-rest)) {
		q = q.plus(Of(1))
	}
	if negative {
		return q.Neg()
	}
	return q
}

func bigQuotient(a, divisor *big.Int, r Rounding, precision int) (Int, bool) {
	negative := a.Sign()*divisor.Sign() < 0
	q, rest := a.QuoRem(a, divisor, new(big.Int))
	if q.Abs(q); r.away(negative, rest.Sign() != 0, rest.Lsh(rest, 1).CmpAbs(divisor)) {
		q.Add(q, big.NewInt(1))
	}
	if q.BitLen() > 127 {
		return Int{}, false
	}
	n := FromBytes(q.FillBytes(make([]byte, 16)))
	if negative {
		n = n.Neg()
	}
	return n, n.fits(precision)
}

// FromBytes reads 16 big-endian bytes.
func FromBytes(b []byte) Int {
	return Int{int64(binary.BigEndian.Uint64(b)), binary.BigEndian.Uint64(b[8:])}
}

// AppendBytes appends what FromBytes reads.
func (a Int) AppendBytes(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(a.Hi)), a.Lo)
}

// Rescale gives a value more places, or fewer if places is negative. It reports whether the result fits a precision.
func (a Int) Rescale(places int, r Rounding, precision int) (Int, bool) {
	switch {
	case places == 0 || a == Int{}:
	case places > 0:
		if !a.fits(precision - places) {
			return Int{}, false
		}
		return a.times(powers[places]), true
	case places >= -wordDigits:
		a = quotient(a, int64(powers[-places].Lo), r)
	default:
		return bigQuotient(a.big(0), Of(1).big(min(-places, MaxDigits+2)), r, precision)
	}
	return a, a.fits(precision)
}

// Operation has the scales of two operands, and the type of their result. Its methods report false if that can't hold the result.
type Operation struct{ Left, Right, Precision, Scale int }

func (o Operation) rounded(exact Int, scale int) (Int, bool) {
	return exact.Rescale(o.Scale-scale, HalfUp, o.Precision)
}

func (o Operation) bigRounded(exact *big.Int, scale int) (Int, bool) {
	return bigQuotient(exact, Of(1).big(scale-o.Scale), HalfUp, o.Precision)
}

// Add is a + b.
func (o Operation) Add(a, b Int) (Int, bool) {
	scale := max(o.Left, o.Right)
	if x, ok := a.shifted(scale - o.Left); ok {
		if y, ok := b.shifted(scale - o.Right); ok {
			return o.rounded(x.plus(y), scale)
		}
	}
	x := a.big(scale - o.Left)
	return o.bigRounded(x.Add(x, b.big(scale-o.Right)), scale)
}

// Subtract is a - b.
func (o Operation) Subtract(a, b Int) (Int, bool) { return o.Add(a, b.Neg()) }

// Multiply is a * b.
func (o Operation) Multiply(a, b Int) (Int, bool) {
	if a.fits(wordDigits+1) && b.fits(wordDigits+1) {
		return o.rounded(a.times(b), o.Left+o.Right)
	}
	x := a.big(0)
	return o.bigRounded(x.Mul(x, b.big(0)), o.Left+o.Right)
}

// Divide is a / b, for a b that is not zero.
func (o Operation) Divide(a, b Int, r Rounding) (Int, bool) {
	places := o.Scale + o.Right - o.Left
	if divisor, small := b.Int64(); small && places >= 0 {
		if x, ok := a.shifted(places); ok {
			q := quotient(x, divisor, r)
			return q, q.fits(o.Precision)
		}
	}
	return bigQuotient(a.big(places), b.big(-places), r, o.Precision)
}

// Remainder is a % b, with the sign of a, for a b that is not zero.
func (o Operation) Remainder(a, b Int) (Int, bool) {
	scale := max(o.Left, o.Right)
	if a.fits(wordDigits-scale+o.Left) && b.fits(wordDigits-scale+o.Right) {
		return o.rounded(Of(int64(a.Lo*powers[scale-o.Left].Lo)%int64(b.Lo*powers[scale-o.Right].Lo)), scale)
	}
	x := a.big(scale - o.Left)
	return o.bigRounded(x.Rem(x, b.big(scale-o.Right)), scale)
}

// exactFloat is the largest power of ten that a float64 holds exactly.
const exactFloat = 22

// Float is the float of 32 or 64 bits that is nearest to the value.
func (a Int) Float(scale, size int) float64 {
	if n, small := a.Int64(); small && size == 64 && -1<<53 < n && n < 1<<53 && scale <= exactFloat {
		return float64(n) / math.Pow10(scale)
	}
	return a.floatByText(scale, size)
}
