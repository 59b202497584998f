package column

import (
	"math"
	"strconv"

	"github.com/silt/silt/schema"
)

// This file says when a DOUBLE or FLOAT has lost something of a number.

const (
	// digitsOfADouble and digitsOfAFloat are how many digits the types always keep, but for the tiniest numbers.
	digitsOfADouble, digitsOfAFloat = 15, 6
	// digitsToPrintADouble is how many digits tell every double from its neighbours.
	digitsToPrintADouble = 17
	// mostDigitsOfADouble is the length of the longest exact spelling.
	mostDigitsOfADouble = 767
)

func floatBits(kind schema.Kind) int {
	if kind == schema.Float {
		return 32
	}
	return 64
}

func (n *number) float(kind schema.Kind) (float64, Fit) {
	f, err := strconv.ParseFloat(borrow(n.text), floatBits(kind))
	switch {
	case err != nil:
		return 0, Misfit
	case !n.comesBackFrom(f, kind):
		return f, Rounded
	}
	return f, Exact
}

// alwaysComesBack is true of most numbers, and needs no float to tell.
func (n *number) alwaysComesBack(kind schema.Kind) bool {
	digits, reach := digitsOfADouble, 300
	if kind == schema.Float {
		digits, reach = digitsOfAFloat, 35
	}
	first, end, point := n.significant()
	if n.integral() {
		return len(n.whole) <= digits
	}
	return end-first <= digits && max(point-first, first-point) <= reach
}

// comesBackFrom reports whether the number is a way in which a program prints its nearest float: 0.1 and 0.10000000000000001
// both are, and 0.100000000000000001 is not. An integer may be an id, so the float must equal it.
func (n *number) comesBackFrom(f float64, kind schema.Kind) bool {
	first, end, _ := n.significant()
	switch digits := end - first; {
	case n.alwaysComesBack(kind):
		return true
	case n.integral():
		return n.isSpellingOf(f, 'f', 0, 64)
	case digits > mostDigitsOfADouble:
		return false
	case n.isSpellingOf(f, 'e', digits-1, 64):
		// More digits than a double needs are more likely a decimal's, unless they have an exponent, as NumPy writes them.
		return digits <= digitsToPrintADouble || n.hasExponent || n.isSpellingOf(f, 'e', mostDigitsOfADouble, 64)
	}
	// Next to a power of two, the shortest spelling is not always the nearest of its length.
	return n.isSpellingOf(f, 'e', -1, floatBits(kind)) || n.isSpellingOf(f, 'e', -1, 64)
}

// survivesAs is comesBackFrom for a number that a table holds, which is exact however it looks. A whole float stands
// for exactly what it holds, and any other for its shortest spelling.
func (n *number) survivesAs(f float64, kind schema.Kind) bool {
	if f != math.Trunc(f) {
		return n.isSpellingOf(f, 'e', -1, floatBits(kind))
	}
	// Nobody means 1e300 to be followed by 300 exact zeros.
	return n.hasExponent && n.isSpellingOf(f, 'e', -1, 64) || n.isSpellingOf(f, 'f', 0, 64)
}

// isSpellingOf reports whether the number equals a float as strconv formats it, but for the sign.
func (n *number) isSpellingOf(f float64, format byte, places, bits int) bool {
	var scratch numberScratch
	other, _ := scanNumber(strconv.AppendFloat(scratch[:0], f, format, places, bits))
	first, end, point := n.significant()
	otherFirst, otherEnd, otherPoint := other.significant()
	same := end-first == otherEnd-otherFirst && point-first == otherPoint-otherFirst
	for i := 0; same && i < end-first; i++ {
		same = n.digit(first+i) == other.digit(otherFirst+i)
	}
	return same
}
