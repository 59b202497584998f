package javaregex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// This file translates characters and sets of them, into what goes between Go's square brackets.

// characters spells a range. Java's (?i) knows only the cases of ASCII letters.
func characters(from, to rune, f flags) string {
	text := fmt.Sprintf(`\x{%x}-\x{%x}`, from, to)
	for _, a := range []rune{'a', 'A'} {
		if low, high := max(from, a), min(to, a+25); f.ignoreCase && low <= high {
			text += characters(low^0x20, high^0x20, flags{})
		}
	}
	return text
}

// class reads from after an opening square bracket.
func (t *translator) class(f flags) string {
	var text strings.Builder
	if text.WriteByte('['); t.take("^") {
		text.WriteByte('^')
	}
	for first := true; first || !t.take("]"); first = false {
		switch {
		case t.rest == "":
			t.fail("a [ has no ]")
			return ""
		case t.take("[:"):
			t.refuse(`POSIX brackets such as [[:alpha:]], which Java does not read as such; write \p{Alpha}`)
		case t.take("["):
			t.refuse(`a class inside a class; for the character, write \[`)
		case t.take("&&"):
			t.refuse("the intersection of classes, &&")
		}
		from, set := t.member(f)
		to := from
		if set == "" && !strings.HasPrefix(t.rest, "-]") && !strings.HasPrefix(t.rest, "-[") && t.take("-") {
			if to, set = t.member(f); set != "" || to < from {
				t.fail("a range in [ ] must go from one character up to another")
			}
		}
		if set == "" {
			set = characters(from, to, f)
		}
		text.WriteString(set)
	}
	return text.String() + "]"
}

var escapedSets = map[rune]string{
	'd': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`, 's': `[:space:]`, 'S': `[:^space:]`,
	'h': `\t\x20\xA0\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}`, 'v': `\x0B\f` + terminators,
}

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

// member reads one character, or an escape that stands for a set of them.
func (t *translator) member(f flags) (r rune, set string) {
	if t.quoting || !t.take(`\`) {
		return t.next(), ""
	}
	if t.rest == "" {
		t.fail("it ends with a backslash")
	}
	switch r = t.next(); {
	case escapedSets[r] != "":
		return 0, escapedSets[r]
	case strings.ContainsRune("tnrfae", r):
		return rune("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", r)]), ""
	case r == 'p' || r == 'P':
		return 0, t.property(r == 'P', f)
	case r == '0' || r == 'x' || r == 'u':
		return t.codePoint(r), ""
	case r == 'k' || '1' <= r && r <= '9':
		t.refuse("back-references")
	case r == 'b' || r == 'B':
		t.refuse(`word boundaries, \b and \B, on which versions of Java differ; write (?:^|\W) or (?:\W|$)`)
	case r < utf8.RuneSelf && unicode.IsLetter(r):
		t.refuse(fmt.Sprintf(`\%c here`, r))
	}
	return r, ""
}

var codePoints = map[rune]*regexp.Regexp{
	'0': regexp.MustCompile(`^(?:[0-3][0-7]{2}|[0-7]{1,2})`),
	'x': regexp.MustCompile(`^(?:[[:xdigit:]]{2}|\{[[:xdigit:]]{1,6}\})`),
	'u': regexp.MustCompile(`^[[:xdigit:]]{4}`),
}

func (t *translator) codePoint(letter rune) rune {
	digits, base := codePoints[letter].FindString(t.rest), 16
	if t.take(digits); letter == '0' {
		base = 8
	}
	n, err := strconv.ParseInt(strings.Trim(digits, "{}"), base, 32)
	switch {
	case err != nil || n > unicode.MaxRune:
		t.fail(`\%c needs the digits of a character`, letter)
	case utf16.IsSurrogate(rune(n)):
		t.refuse(`surrogates; write the character as \x{1F600}`)
	}
	return rune(n)
}

var (
	propertyName = regexp.MustCompile(`^(?:[A-Z]|\{\w+\})`)
	posixClasses = regexp.MustCompile(`^(?:Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$`)
)

// property reads from after \p: one of Java's ASCII classes, or a general category of Unicode.
func (t *translator) property(negated bool, f flags) string {
	name := propertyName.FindString(t.rest)
	t.take(name)
	name, not := strings.Trim(name, "{}"), ""
	if negated {
		not = "^"
	}
	switch {
	case f.ignoreCase && slices.Contains([]string{"Lower", "Upper", "LC", "Ll", "Lu", "Lt"}, name):
		t.refuse(`\p{` + name + `} with (?i)`)
	case posixClasses.MatchString(name):
		return "[:" + not + strings.ToLower(name) + ":]"
	case unicode.Categories[name] == nil:
		t.refuse(`\p{` + name + `}, only categories such as \p{Lu} and ASCII classes such as \p{Alpha}`)
	}
	return `\p{` + not + name + `}`
}
