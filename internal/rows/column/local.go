package column

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/value"
)

// This file reads numbers as people write them, under --decimal-comma and --lenient-numbers.

// readNumber scans a number, in the local spellings too if the user said that text has them.
func (r *Rules) readNumber(kind value.Kind, text []byte, scratch *numberScratch) (number, bool) {
	switch {
	case kind != value.Text && kind != value.String:
	case r.lenient:
		return r.readDressed(text, scratch)
	case r.decimalComma:
		return readWithComma(text, scratch)
	}
	return scanNumber(text)
}

func readWithComma(text []byte, scratch *numberScratch) (number, bool) {
	whole, fraction, hasComma := bytes.Cut(text, []byte(","))
	grouped := groupedByDots(whole)
	switch {
	case !hasComma && !grouped:
		return scanNumber(text)
	case !hasComma, !grouped && bytes.IndexByte(whole, '.') >= 0:
		// Alone, 1.234 might come from a file that has decimal points after all.
		return number{}, false
	}
	respelled := scratch[:0]
	for _, c := range whole {
		if c != '.' {
			respelled = append(respelled, c)
		}
	}
	return scanNumber(append(append(respelled, '.'), fraction...))
}

// groupedByDots recognises 1.234 and 12.345.678.
func groupedByDots(text []byte) bool {
	text, _ = cutSign(text)
	var scratch numberScratch
	digits, rest, ok := ungroup(scratch[:0], text, '.')
	return ok && len(rest) == 0 && len(digits) < len(text) && bytes.IndexByte(text, '.') >= 0
}

// readDressed reads a number such as ($1,234.50) or -1.234,50 €.
func (r *Rules) readDressed(text []byte, scratch *numberScratch) (number, bool) {
	point, mark := byte('.'), ','
	if r.decimalComma {
		point, mark = ',', '.'
	}
	text, sign := undress(text)
	plain := scratch[:0]
	if sign != 0 {
		plain = append(plain, sign)
	}
	plain, rest, ok := ungroup(plain, text, mark)
	switch {
	case !ok, len(rest) > 0 && rest[0] != point && rest[0]|0x20 != 'e':
		return number{}, false
	case len(rest) > 0 && rest[0] == point:
		plain, rest = append(plain, '.'), rest[1:]
	}
	return scanNumber(append(plain, rest...))
}

// undress takes one sign and one currency sign off a number, whichever is outermost. Brackets count as a minus.
func undress(text []byte) (bare []byte, sign byte) {
	for priced := false; len(text) > 0; text = bytes.TrimSpace(text) {
		first, firstSize := utf8.DecodeRune(text)
		last, lastSize := utf8.DecodeLastRune(text)
		switch {
		case sign == 0 && first == '(' && last == ')':
			text, sign = text[1:len(text)-1], '-'
		case sign == 0 && (first == '-' || first == '+'):
			text, sign = text[1:], text[0]
		case !priced && isCurrency(first):
			text, priced = text[firstSize:], true
		case !priced && isCurrency(last):
			text, priced = text[:len(text)-lastSize], true
		default:
			return text, sign
		}
	}
	return text, sign
}

// isCurrency leaves out the cent, because 50¢ beside $2 is not 50.
func isCurrency(r rune) bool {
	return r == '$' || r >= utf8.RuneSelf && r != '¢' && r != '￠' && unicode.Is(unicode.Sc, r)
}

// ungroup appends the digits that start a text, without the marks between their groups: the given one, a space or an apostrophe.
// It reports false unless they are grouped in threes, or as in India (12,34,567), and by one mark throughout.
func ungroup(dst, text []byte, mark rune) (digits, rest []byte, ok bool) {
	first, rest := leadingDigits(text)
	dst = append(dst, first...)
	between, size := utf8.DecodeRune(rest)
	switch between {
	case mark, ' ', '\u00a0', '\u2009', '\u202f', '\'', '’':
	default:
		return dst, rest, true
	}
	var twos, threes int
	group, separator := first, rest[:size]
	for bytes.HasPrefix(rest, separator) {
		group, rest = leadingDigits(rest[size:])
		switch dst = append(dst, group...); len(group) {
		case 2:
			twos++
		case 3:
			threes++
		default:
			return nil, nil, false
		}
	}
	western, indian := twos == 0 && len(first) <= 3, between == ',' && threes == 1 && len(first) <= 2
	return dst, rest, len(first) > 0 && first[0] != '0' && len(group) == 3 && (western || indian)
}
