package decimal

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// Append spells a value with all its places and no exponent.
func (a Int) Append(dst []byte, scale int) []byte {
	if a.Hi < 0 {
		dst, a = append(dst, '-'), a.Neg()
	}
	var digits [MaxDigits + 3]byte
	start := len(digits)
	for count := 0; count <= scale || a != (Int{}); count++ {
		if count == scale && scale > 0 {
			start--
			digits[start] = '.'
		}
		var digit uint64
		if a.Hi == 0 {
			a.Lo, digit = a.Lo/10, a.Lo%10
		} else {
			a.Lo, digit = bits.Div64(uint64(a.Hi%10), a.Lo, 10)
			a.Hi /= 10
		}
		start--
		digits[start] = '0' + byte(digit)
	}
	return append(dst, digits[start:]...)
}

func (a Int) floatByText(scale, size int) float64 {
	var buffer [MaxDigits + 4]byte
	f, _ := strconv.ParseFloat(string(a.Append(buffer[:0], scale)), size) // 38 digits are in a float's range.
	return f
}

// Outcome is how reading a number ended.
type Outcome uint8

// The outcomes of Parse.
const (
	Parsed Outcome = iota
	NotANumber
	// TooLarge is for the precision that was asked for, and Huge for any.
	TooLarge
	Huge
)

// Parse reads a number with an optional sign, point and exponent, and rounds it half up to a scale.
func Parse(s string, precision, scale int) (Int, Outcome) {
	negative := s != "" && s[0] == '-'
	if negative || s != "" && s[0] == '+' {
		s = s[1:]
	}
	whole, s := cutDigits(s)
	var fraction string
	if s != "" && s[0] == '.' {
		fraction, s = cutDigits(s[1:])
	}
	var exponent int64
	if s != "" {
		var err error
		if exponent, err = strconv.ParseInt(s[1:], 10, 32); err != nil || s[0]|0x20 != 'e' {
			return Int{}, NotANumber
		}
	}
	if whole == "" && fraction == "" {
		return Int{}, NotANumber
	}
	// The number is 0.digits times ten to the power point, and its first digit is not zero.
	whole = strings.TrimLeft(whole, "0")
	point := len(whole) + int(exponent)
	if whole == "" {
		significant := strings.TrimLeft(fraction, "0")
		point, fraction = point-len(fraction)+len(significant), significant
	}
	count, kept := len(whole)+len(fraction), point+scale
	switch {
	case count == 0 || kept < 0:
		return Int{}, Parsed
	case point > MaxDigits:
		return Int{}, Huge
	case kept > precision:
		return Int{}, TooLarge
	}
	digit := func(i int) int64 {
		if i < len(whole) {
			return int64(whole[i] - '0')
		}
		return int64(fraction[i-len(whole)] - '0')
	}
	var word int64
	i, end := 0, min(kept, count)
	for ; i < min(end, wordDigits); i++ {
		word = word*10 + digit(i)
	}
	n := Of(word)
	for ; i < end; i++ {
		n = n.times(Of(10)).plus(Of(digit(i)))
	}
	if kept > count {
		n = n.times(powers[kept-count])
	} else if kept < count && digit(kept) >= 5 {
		if n = n.plus(Of(1)); !n.fits(precision) {
			return Int{}, TooLarge
		}
	}
	if negative {
		n = n.Neg()
	}
	return n, Parsed
}

func cutDigits(s string) (digits, rest string) {
	i := 0
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	return s[:i], s[i:]
}

// RoundFloat rounds the shortest spelling of a finite double half up, and returns the nearest float of 32 or 64 bits. Zero has no sign.
func RoundFloat(f float64, places, size int) float64 {
	var buffer [48]byte
	mantissa, exponentText, _ := strings.Cut(string(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64)), "e")
	exponent, _ := strconv.Atoi(exponentText) // It was just written.
	// The mantissa has one digit before its point, and at most 16 after it.
	scale := min(places+exponent, 16)
	n, _ := Parse(mantissa, MaxDigits, scale)
	text := strconv.AppendInt(append(n.Append(buffer[:0], 0), 'e'), int64(exponent-scale), 10)
	rounded, _ := strconv.ParseFloat(string(text), size) // Out of range is infinite, as in Java.
	return rounded
}

// AppendFloat spells a float of 32 or 64 bits as Java does from version 19 on.
func AppendFloat(dst []byte, f float64, size int) []byte {
	start := len(dst)
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 || 1e-3 <= magnitude && magnitude < 1e7:
		if dst = strconv.AppendFloat(dst, f, 'f', -1, size); f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	if dst = strconv.AppendFloat(dst, f, 'E', -1, size); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], f, 'E', 1, size)
	}
	e := bytes.LastIndexByte(dst, 'E') + 1
	exponent, _ := strconv.Atoi(string(dst[e:])) // It was just written.
	return strconv.AppendInt(dst[:e], int64(exponent), 10)
}
