package expr

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/silt/silt/schema"
)

// textOrBytes casts arguments to STRING, unless they are all BINARY.
func (c *checker) textOrBytes(args ...*node) []*node {
	if len(args) > 0 && !slices.ContainsFunc(args, func(n *node) bool { return n.typ.Kind != schema.Binary }) {
		return args
	}
	return c.texts(args)
}

func (c *checker) texts(args []*node) []*node {
	return c.each(args, slices.Repeat([]schema.Type{stringType}, len(args))...)
}

// units measures and cuts strings by characters, or binary values by bytes.
type units struct{ bytes bool }

func unitsOf(n *node) units { return units{n.typ.Kind == schema.Binary} }

func (u units) count(s string) int {
	if u.bytes {
		return len(s)
	}
	return utf8.RuneCountInString(s)
}

// cut splits after so many units, or at the end.
func (u units) cut(s string, n int) (head, tail string) {
	end := max(min(n, len(s)), 0)
	if !u.bytes && end < len(s) && !isASCII(s[:end]) {
		for end = 0; n > 0 && end < len(s); n-- {
			for end++; end < len(s) && !utf8.RuneStart(s[end]); {
				end++
			}
		}
	}
	return s[:end], s[end:]
}

func isASCII(s string) bool {
	var seen byte
	for i := range len(s) {
		seen |= s[i]
	}
	return seen < utf8.RuneSelf
}

// changeCase makes upper and lower. They follow Unicode's full rules, by which ß becomes SS.
func changeCase(upper bool) builder {
	first, caser := byte('A'), cases.Lower
	if upper {
		first, caser = 'a', cases.Upper
	}
	var changed [256]byte
	for b := range changed {
		changed[b] = byte(b) ^ byte(boolean(byte(b)-first < 26))<<5
	}
	return func(c *checker, args []*node) *node {
		return c.apply(stringType, writing(func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
			s := args[0].text(row)
			dst = sized(dst, len(s))
			var seen byte
			for i := range dst {
				dst[i], seen = changed[s[i]], seen|s[i]
			}
			if seen < utf8.RuneSelf {
				return dst, valid
			}
			own := &f.casers[boolean(upper)]
			if *own == nil {
				*own = new(caser(language.Und))
			}
			return append(dst[:0], (*own).String(s)...), valid
		}), c.texts(args)...)
	}
}

// trimming makes trim, ltrim and rtrim, in which the characters to remove come before the text.
func trimming(trim func(s, characters string) string) builder {
	return func(c *checker, args []*node) *node {
		args = c.texts(args)
		slices.Reverse(args)
		return c.apply(stringType, binaryOf(func(s, characters string) (string, mark) { return trim(s, characters), valid }),
			withDefaults(args, 2, textConstant(" "))...)
	}
}

func length(c *checker, args []*node) *node {
	args = c.textOrBytes(args...)
	u := unitsOf(args[0])
	return c.apply(intType, unary(func(s string) (int64, mark) { return int64(u.count(s)), valid }), args...)
}

func substring(c *checker, args []*node) *node {
	text := c.textOrBytes(args[0])[0]
	u := unitsOf(text)
	return c.apply(text.typ, byRow(func(_ *frame, args []*vector, row int) (string, mark) {
		s, start, length := args[0].text(row), int(args[1].int(row)), int(args[2].int(row))
		if start > 0 {
			start--
		} else if start < 0 {
			start += u.count(s)
		}
		_, s = u.cut(s, start)
		s, _ = u.cut(s, length+min(start, 0))
		return s, valid
	}), c.each(withDefaults(append([]*node{text}, args[1:]...), 3, intConstant(math.MaxInt32)), text.typ, intType, intType)...)
}

func concat(c *checker, args []*node) *node {
	if len(args) > 0 && !slices.ContainsFunc(args, func(n *node) bool { return n.typ.Kind != schema.Array }) {
		args = c.unify(args...)
		return c.apply(args[0].typ, concatArrays, args...)
	}
	args = c.textOrBytes(args...)
	return c.apply(args[0].typ, writing(joinAll), args...)
}

func joinAll(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
	for _, arg := range args {
		if dst = append(dst, arg.text(row)...); !f.affords(row, len(dst)) {
			return dst, tooLarge
		}
	}
	return dst, valid
}

func concatWithSeparator(c *checker, args []*node) *node {
	for i, arg := range args {
		if i == 0 {
			args[i] = c.as(arg, stringType)
		} else {
			args[i] = c.as(arg, stringType, schema.ArrayOf(stringType))
		}
	}
	return c.apply(stringType, func(f *frame, out *vector, args []*vector) {
		inherit(out, args[0])
		inheritErrors(out, args...)
		if slices.ContainsFunc(args, func(v *vector) bool { return v.form == lists }) { // Spark then evaluates the separator last.
			inheritErrors(out, args[1:]...)
		}
		writer(joinPresent).validRows(f, out, args)
	}, args...)
}

// joinPresent passes over nulls, and takes each element of an array.
func joinPresent(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
	separator := ""
	for _, arg := range args[1:] {
		items := span{row, row + 1}
		if arg.mark(row) == valid && arg.form == lists {
			arg, items = arg.children[0], arg.span(row)
		}
		for i := items.from; i < items.to; i++ {
			if arg.mark(i) != valid {
				continue
			}
			if dst, separator = append(append(dst, separator...), arg.text(i)...), args[0].text(row); !f.affords(row, len(dst)) {
				return dst, tooLarge
			}
		}
	}
	return dst, valid
}

func replace(c *checker, args []*node) *node {
	return c.apply(stringType, writing(func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		s, search, replacement := args[0].text(row), args[1].text(row), args[2].text(row)
		for search != "" {
			before, after, found := strings.Cut(s, search)
			if !found {
				break
			}
			if dst, s = append(append(dst, before...), replacement...), after; !f.affords(row, len(dst)) {
				return dst, tooLarge
			}
		}
		return append(dst, s...), valid
	}), c.texts(withDefaults(args, 3, textConstant("")))...)
}

func splitPart(c *checker, args []*node) *node {
	return c.apply(stringType, byRow(func(_ *frame, args []*vector, row int) (string, mark) {
		s, delimiter, part := args[0].text(row), args[1].text(row), int(args[2].int(row))
		switch {
		case part == 0:
			return "", zeroIndex
		case part == math.MinInt32: // Spark can't negate it.
			return "", badIndex
		case delimiter == "" && (part == 1 || part == -1):
			return s, valid
		case delimiter == "":
			return "", valid
		case part < 0:
			part += strings.Count(s, delimiter) + 2
		}
		var found string
		for ; part > 0 && s != ""; part-- {
			found, s, _ = strings.Cut(s, delimiter)
		}
		if part != 0 {
			return "", valid
		}
		return found, valid
	}), c.each(args, stringType, stringType, intType)...)
}

// padding makes lpad and rpad.
func padding(left bool) builder {
	return func(c *checker, args []*node) *node {
		pad := textConstant(" ")
		if args[0].typ.Kind == schema.Binary {
			pad = c.cast(textConstant("\x00"), binaryType)
		}
		texts := c.textOrBytes(args[0], withDefaults(args, 3, pad)[2])
		u := unitsOf(texts[0])
		return c.apply(texts[0].typ, writing(func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
			length, pad := int(args[1].int(row)), args[2].text(row)
			s, _ := u.cut(args[0].text(row), length)
			missing, each := length-u.count(s), u.count(pad)
			if missing <= 0 || each == 0 {
				return append(dst, s...), valid
			}
			if !f.affords(row, len(s)+missing/each*len(pad)) {
				return dst, tooLarge
			}
			if !left {
				dst, s = append(dst, s...), ""
			}
			for range missing / each {
				dst = append(dst, pad...)
			}
			pad, _ = u.cut(pad, missing%each)
			return append(append(dst, pad...), s...), valid
		}), texts[0], c.as(args[1], intType), texts[1])
	}
}

// textTest makes startswith, endswith and contains.
func textTest(test func(s, part string) bool) builder {
	return func(c *checker, args []*node) *node {
		run := binaryOf(func(s, part string) (int64, mark) { return boolean(test(s, part)), valid })
		return c.apply(booleanType, run, c.textOrBytes(args...)...)
	}
}
