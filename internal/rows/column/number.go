package column

import (
	"math"
	"math/bits"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// number is a finite number as it was spelled.
type number struct {
	// text is the whole spelling. whole has no leading zeros.
	text, whole, fraction []byte
	exponent              int
	negative              bool
	hasPoint, hasExponent bool
	// signed reports a sign before the number or its exponent.
	signed bool
	// padded marks 007, which is probably a code: the zeros matter.
	padded bool
}

// maxExponent is far past any type's range, and past the length of any record.
const maxExponent = 1 << 27

// numberScratch has room for a number that is respelled without its decimal comma.
type numberScratch [64]byte

func (n *number) integral() bool { return !n.hasPoint && !n.hasExponent }

// isCode reports text such as 12E3. Programs that print a number's exponent give it a point or a sign.
func (n *number) isCode(kind value.Kind) bool {
	return n.hasExponent && !n.hasPoint && !n.signed && (kind == value.Text || kind == value.String)
}

// size counts the digits before the point and after it, less any zeros at either end.
func (n *number) size() (whole, places int) {
	first, end, point := n.significant()
	return max(point-first, 0), max(end-point, 0)
}

func (n *number) fitsLong() bool {
	if len(n.whole) < 19 {
		return true
	}
	s, fit := n.decimal(19, 0)
	return fit == Exact && s.inRange(schema.Long)
}

func leadingDigits(text []byte) (digits, rest []byte) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

func scanNumber(text []byte) (n number, ok bool) {
	n.text = text
	text, n.negative = cutSign(text)
	n.whole, text = leadingDigits(text)
	if n.hasPoint = len(text) > 0 && text[0] == '.'; n.hasPoint {
		n.fraction, text = leadingDigits(text[1:])
	}
	if len(n.whole)+len(n.fraction) == 0 {
		return n, false
	}
	n.padded = len(n.whole) > 1 && n.whole[0] == '0'
	n.whole = trimZeros(n.whole)
	if n.hasExponent = len(text) > 0 && text[0]|0x20 == 'e'; !n.hasExponent {
		return n, len(text) == 0
	}
	unsigned, negative := cutSign(text[1:])
	n.signed = len(unsigned) < len(text)-1 || n.text[0] == '-' || n.text[0] == '+'
	digits, text := leadingDigits(unsigned)
	for _, c := range digits {
		n.exponent = min(n.exponent*10+int(c-'0'), maxExponent)
	}
	if negative {
		n.exponent = -n.exponent
	}
	return n, len(digits) > 0 && len(text) == 0
}

func trimZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

// nonFinite reads NaN and the infinities as JSON, Java, Python, R and XML Schema spell them.
func nonFinite(text []byte) (float64, bool) {
	word, negative := cutSign(text)
	switch string(word) {
	case "NaN", "nan":
		return math.NaN(), true
	case "Infinity", "inf", "Inf", "INF":
		if negative {
			return math.Inf(-1), true
		}
		return math.Inf(1), true
	}
	return 0, false
}

func (r *Rules) toNumber(t *schema.Type, kind value.Kind, text []byte) (s scalar, fit Fit) {
	var scratch numberScratch
	n, ok := r.readNumber(kind, text, &scratch)
	switch {
	case t.Kind == schema.Double, t.Kind == schema.Float:
		f, special := nonFinite(text)
		if ok {
			if f, fit = n.float(t.Kind); fit == Exact && r.strict && kind != value.String && !n.survivesAs(f, t.Kind) {
				fit = Rounded
			}
		} else if !special {
			return s, Misfit
		}
		if s.lo = math.Float64bits(f); t.Kind == schema.Float {
			s.lo = uint64(math.Float32bits(float32(f)))
		}
	case !ok:
		return s, Misfit
	case t.Kind == schema.Decimal:
		if kind == value.String && n.hasExponent && !r.cast {
			return s, Misfit
		}
		s, fit = n.decimal(t.Precision, t.Scale)
	default:
		s, fit = n.decimal(19, 0)
		if fit != Exact || !n.integral() && !r.cast || !s.inRange(t.Kind) {
			return s, Misfit
		}
	}
	if n.padded || n.isCode(kind) && (t.Integral() || t.Kind == schema.Decimal && t.Scale == 0) {
		return s, max(fit, Rounded)
	}
	return s, fit
}

func (s scalar) inRange(kind schema.Kind) bool {
	n := int64(s.lo)
	if int64(s.hi) != n>>63 {
		return false
	}
	switch kind {
	case schema.Byte:
		return n == int64(int8(n))
	case schema.Short:
		return n == int64(int16(n))
	case schema.Integer:
		return n == int64(int32(n))
	}
	return true
}

// digit is the i-th digit of the whole part and the fraction together. Zeros surround them.
func (n *number) digit(i int) uint64 {
	switch {
	case i < 0 || i >= len(n.whole)+len(n.fraction):
		return 0
	case i < len(n.whole):
		return uint64(n.whole[i] - '0')
	}
	return uint64(n.fraction[i-len(n.whole)] - '0')
}

// significant bounds the digits from the first that is not zero to the last, and says where the point falls among them.
func (n *number) significant() (first, end, point int) {
	end = len(n.whole) + len(n.fraction)
	for end > 0 && n.digit(end-1) == 0 {
		end--
	}
	for first < end && n.digit(first) == 0 {
		first++
	}
	if end == 0 {
		return 0, 0, 0
	}
	return first, end, len(n.whole) + n.exponent
}

// decimal is the number times ten to the scale, rounded half up, in two's complement.
func (n *number) decimal(precision, scale int) (s scalar, fit Fit) {
	first, end, point := n.significant()
	if end == 0 {
		return s, Exact
	}
	cut := point + scale
	if cut-first > precision {
		return s, Misfit
	}
	nines := 0
	for i := first; i < cut; i++ {
		digit := n.digit(i)
		if s = s.timesPlus(10, digit); digit == 9 {
			nines++
		}
	}
	if end > cut {
		fit = Rounded
		if n.digit(cut) >= 5 {
			if nines == precision {
				return s, Misfit
			}
			s = s.timesPlus(1, 1)
		}
	}
	if n.negative {
		return s.negated(), fit
	}
	return s, fit
}

func (s scalar) timesPlus(factor, addend uint64) scalar {
	hi, lo := bits.Mul64(s.lo, factor)
	lo, carry := bits.Add64(lo, addend, 0)
	return scalar{hi: s.hi*factor + hi + carry, lo: lo}
}

func (s scalar) negated() scalar { return scalar{hi: ^s.hi, lo: ^s.lo}.timesPlus(1, 1) }
