package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/internal/shape/expr/javaregex"
	"github.com/silt/silt/schema"
)

// This file has LIKE and the functions of regular expressions.

func ilike(c *checker, args []*node) *node {
	lower := changeCase(false)
	return like(c, []*node{lower(c, args[:1]), lower(c, args[1:2]), args[2]})
}

func like(c *checker, args []*node) *node {
	escape := args[2].value.texts[0]
	args = c.texts(args[:2])
	if args[1].value != nil && !args[1].isNull() {
		pattern := args[1].value.texts[0]
		if !validLike(pattern, escape) {
			c.fail("in a LIKE pattern, the escape character %s goes only before %%, _ or itself", escape)
		}
		if test, part := simpleLike(pattern, escape); test != nil {
			return c.apply(booleanType, unary(func(s string) (int64, mark) { return boolean(test(s, part)), valid }), args[0])
		}
		return c.apply(booleanType, unary(func(s string) (int64, mark) { return boolean(matchLike(s, pattern, escape)), valid }), args[0])
	}
	return c.apply(booleanType, binaryOf(func(s, pattern string) (int64, mark) {
		if !validLike(pattern, escape) {
			return 0, badFormat
		}
		return boolean(matchLike(s, pattern, escape)), valid
	}), args...)
}

// simpleLike is a faster test for a pattern that has a wildcard only at its ends, or nil.
func simpleLike(pattern, escape string) (test func(s, part string) bool, part string) {
	part, anyStart := strings.CutPrefix(pattern, "%")
	part, anyEnd := strings.CutSuffix(part, "%")
	switch {
	case strings.ContainsAny(part, "%_") || strings.Contains(pattern, escape):
	case anyStart && anyEnd:
		test = strings.Contains
	case anyStart:
		test = strings.HasSuffix
	case anyEnd:
		test = strings.HasPrefix
	}
	return test, part
}

func validLike(pattern, escape string) bool {
	for {
		_, after, found := strings.Cut(pattern, escape)
		if !found {
			return true
		}
		var escaped string
		if escaped, pattern = cutCharacter(after); escaped != "%" && escaped != "_" && escaped != escape {
			return false
		}
	}
}

func cutCharacter(s string) (first, rest string) {
	_, size := utf8.DecodeRuneInString(s)
	return s[:size], s[size:]
}

// matchLike needs to go back only to the latest %, and let that take one more character.
func matchLike(s, pattern, escape string) bool {
	var retryText, retryPattern string
	for s != "" || pattern != "" {
		var wildcard byte
		if pattern != "" && pattern[0] == escape[0] && strings.HasPrefix(pattern, escape) {
			pattern = pattern[len(escape):]
		} else if pattern != "" {
			wildcard = pattern[0]
		}
		switch {
		case wildcard == '%':
			pattern = pattern[1:]
			retryText, retryPattern = s, pattern
		case s != "" && wildcard == '_':
			_, s = cutCharacter(s)
			pattern = pattern[1:]
		case s != "" && pattern != "" && s[0] == pattern[0]:
			s, pattern = s[1:], pattern[1:]
		case retryText == "":
			return false
		default:
			_, retryText = cutCharacter(retryText)
			s, pattern = retryText, retryPattern
		}
	}
	return true
}

// regex compiles an argument. A null one compiles as if it were empty, and is never used, since it makes every row null.
func (c *checker) regex(n *node) *javaregex.Regexp {
	pattern, _ := c.constantText(n, "a regular expression")
	re, err := javaregex.Compile(pattern)
	if err != nil {
		c.fail("in the regular expression %.100q, %v", pattern, err)
	}
	if c.regexSize += re.Size; c.regexSize > javaregex.MaxSize {
		c.fail("the regular expressions are too large: with their repeats written out, they have more than %d parts", javaregex.MaxSize)
	}
	return re
}

func rlike(c *checker, args []*node) *node {
	re := c.regex(args[1])
	return c.apply(booleanType, binaryOf(func(s, _ string) (int64, mark) { return boolean(re.Matches(s)), valid }), c.texts(args)...)
}

func regexpExtract(c *checker, args []*node) *node {
	re := c.regex(args[1])
	return c.apply(stringType, byRow(func(_ *frame, args []*vector, row int) (string, mark) {
		m, group := re.Matcher(args[0].text(row)), int(args[2].int(row))
		switch {
		case !m.Find():
			return "", valid
		case group < 0 || group > re.Groups():
			return "", badArgument
		}
		return m.Group(group), valid
	}), c.each(withDefaults(args, 3, intConstant(1)), stringType, stringType, intType)...)
}

func regexpReplace(c *checker, args []*node) *node {
	re := c.regex(args[1])
	return c.apply(stringType, writing(func(f *frame, dst []byte, args []*vector, row int) ([]byte, mark) {
		s, copied := args[0].text(row), 0
		for m := re.Matcher(s); m.Find(); copied = m.End {
			dst = append(dst, s[copied:m.Start]...)
			for replacement := args[2].text(row); replacement != ""; {
				piece, rest, ok := m.Piece(replacement)
				if !ok {
					return dst, badReplacement
				}
				if dst, replacement = append(dst, piece...), rest; !f.affords(row, len(dst)) {
					return dst, tooLarge
				}
			}
		}
		return append(dst, s[copied:]...), valid
	}), c.texts(args)...)
}

func split(c *checker, args []*node) *node {
	re := c.regex(args[1])
	return c.apply(schema.ArrayOf(stringType), func(f *frame, out *vector, args []*vector) {
		inherit(out, args...)
		parts := out.children[0]
		for row, m := range out.marks {
			if m != valid {
				continue
			}
			// A part is a view of the text, and takes this much besides.
			const bytesAPart = 17
			from := len(parts.texts)
			parts.texts = appendParts(parts.texts, re.Matcher(args[0].text(row)), args[0].text(row), int(args[2].int(row)), args[1].text(row) == "")
			if out.marks[row] = f.spend(row, bytesAPart*(len(parts.texts)-from)); out.marks[row] != valid {
				parts.texts = parts.texts[:from]
			}
			out.spans[row] = span{from, len(parts.texts)}
		}
		parts.resize(len(parts.texts))
		clear(parts.marks)
	}, c.each(withDefaults(args, 3, intConstant(-1)), stringType, stringType, intType)...)
}

// appendParts splits as Java does, where an empty match at the start makes no part. For the empty pattern, Spark adds that nor does one at the end.
func appendParts(parts []string, m javaregex.Matcher, s string, limit int, emptyPattern bool) []string {
	start := 0
	for limit != 1 && m.Find() {
		if m.End > 0 && (!emptyPattern || m.End < len(s)) {
			parts, start, limit = append(parts, s[start:m.Start]), m.End, limit-1
		}
	}
	return append(parts, s[start:])
}
