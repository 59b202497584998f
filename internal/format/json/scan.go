package json

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/value"
)

// The scanners take a buffer and an offset, and return the offset after what
// they read. A negative result r means that they failed at offset ^r, which is
// the buffer's length if they only ran out of bytes.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(b []byte, i int) int {
	for uint(i) < uint(len(b)) && b[i] <= ' ' && isSpace(b[i]) {
		i++
	}
	return i
}

// at is b[i], or zero past the end, which no token starts with.
func at(b []byte, i int) byte {
	if uint(i) < uint(len(b)) {
		return b[i]
	}
	return 0
}

// plainEndPortable finds the first quote, backslash, control character or byte outside ASCII.
func plainEndPortable(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		w := binary.LittleEndian.Uint64(b[i:])
		// A borrow can only mark bytes after the first true match.
		if stops := (w | (w - ' '*lowBits) | ((w ^ '"'*lowBits) - lowBits) | ((w ^ '\\'*lowBits) - lowBits)) & highBits; stops != 0 {
			return i + bits.TrailingZeros64(stops)/8
		}
	}
	for i < len(b) && b[i] >= ' ' && b[i] < utf8.RuneSelf && b[i] != '"' && b[i] != '\\' {
		i++
	}
	return i
}

// scanString reads a string from just after its opening quote. The text is part of b, or of scratch if it had escapes.
func scanString(b []byte, i int, scratch *[]byte) (text []byte, end int) {
	stop := plainEnd(b, i)
	if at(b, stop) == '"' {
		return b[i:stop], stop + 1
	}
	return scanRichString(b, i, stop, scratch)
}

func scanRichString(b []byte, from, i int, scratch *[]byte) (text []byte, end int) {
	start := len(*scratch)
	for {
		switch c := at(b, i); {
		case c == '"':
			if len(*scratch) == start {
				return b[from:i], i + 1
			}
			*scratch = append(*scratch, b[from:i]...)
			return (*scratch)[start:], i + 1
		case c == '\\':
			r, next := scanEscape(b, i)
			if next < 0 {
				return nil, next
			}
			*scratch = utf8.AppendRune(append(*scratch, b[from:i]...), r)
			from, i = next, next
		case c < ' ':
			return nil, ^i
		}
		for at(b, i) >= utf8.RuneSelf {
			_, size := utf8.DecodeRune(b[i:])
			if size == 1 && utf8.FullRune(b[i:]) {
				return nil, ^i
			} else if size == 1 {
				return nil, ^len(b)
			}
			i += size
		}
		i = plainEnd(b, i)
	}
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// scanEscape gives U+FFFD for half a surrogate pair, which UTF-8 can't hold.
func scanEscape(b []byte, i int) (rune, int) {
	if c := at(b, i+1); escapes[c] != 0 {
		return rune(escapes[c]), i + 2
	} else if c != 'u' {
		return 0, ^(i + 1)
	}
	r, end := scanHex(b, i+2)
	if end < 0 || !utf16.IsSurrogate(r) {
		return r, end
	}
	if at(b, end) == '\\' && at(b, end+1) == 'u' {
		low, after := scanHex(b, end+2)
		if pair := utf16.DecodeRune(r, low); after >= 0 && pair != utf8.RuneError {
			return pair, after
		}
	}
	return utf8.RuneError, end
}

func scanHex(b []byte, i int) (r rune, end int) {
	for end = i; end < i+4; end++ {
		switch c := at(b, end); {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return 0, ^end
		}
	}
	return r, end
}

// skipDigits reads one digit or more.
func skipDigits(b []byte, i int) int {
	end := i
	for ; end+8 <= len(b); end += 8 {
		w := binary.LittleEndian.Uint64(b[end:]) ^ '0'*lowBits
		if others := (w | (w + (0x80-10)*lowBits)) & highBits; others != 0 {
			end += bits.TrailingZeros64(others) / 8
			goto done
		}
	}
	for at(b, end)-'0' <= 9 {
		end++
	}
done:
	if end == i {
		return ^i
	}
	return end
}

// scanBare reads a number or a literal.
func scanBare(b []byte, i int) (value.Kind, int) {
	switch at(b, i) {
	case 't':
		return value.Bool, scanWord(b, i, "true")
	case 'f':
		return value.Bool, scanWord(b, i, "false")
	case 'n':
		return value.Null, scanWord(b, i, "null")
	case 'N':
		return value.Number, scanWord(b, i, "NaN")
	case '-':
		i++
	}
	switch at(b, i) {
	case 'I':
		return value.Number, scanWord(b, i, "Infinity")
	case '0':
		i++
	default:
		i = skipDigits(b, i)
	}
	kind := value.Integer
	if at(b, i) == '.' {
		kind, i = value.Number, skipDigits(b, i+1)
	}
	if at(b, i)|0x20 == 'e' {
		if i++; at(b, i) == '+' || at(b, i) == '-' {
			i++
		}
		return value.Number, skipDigits(b, i)
	}
	return kind, i
}

func scanWord(b []byte, i int, word string) int {
	if end := i + len(word); end <= len(b) && string(b[i:end]) == word {
		return end
	}
	return failWord(b, i, word)
}

//go:noinline
func failWord(b []byte, i int, word string) int {
	for k := 0; at(b, i) == word[k]; k++ {
		i++
	}
	return ^i
}
