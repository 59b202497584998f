package javaregex

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// MaxSize limits a pattern's Size.
const MaxSize = 20_000

const maxDepth = 100

// translator keeps its first error and then drops the rest of the pattern, so that its methods need not check for errors.
type translator struct {
	rest  string
	names []string
	depth int
	// quoting is set between \Q and \E.
	quoting bool
	err     error
}

func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
	t.rest = ""
}

func (t *translator) refuse(feature string) { t.fail("Silt does not support %s", feature) }

func (t *translator) take(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

type flags struct{ ignoreCase, dotAll bool }

// part is the translation of a part of a pattern.
type part struct {
	text string
	size int
	// mayBeEmpty is set if it can match no text, hasEnd if it has a $, and plain if it has only literal characters.
	mayBeEmpty, hasEnd, plain bool
}

// alternatives stops before a closing bracket. Flags that are set on the way last until there.
func (t *translator) alternatives(f flags) part {
	var texts []string
	var all part
	for more := true; more; more = t.take("|") {
		p := t.sequence(&f)
		texts = append(texts, p.text)
		all = part{size: all.size + p.size + 1, mayBeEmpty: all.mayBeEmpty || p.mayBeEmpty, hasEnd: all.hasEnd || p.hasEnd, plain: p.plain && len(texts) == 1}
	}
	if all.text = strings.Join(texts, "|"); all.size > MaxSize {
		t.fail("it is too large: with its repeats written out, it has more than %d parts", MaxSize)
	}
	return all
}

func (t *translator) sequence(f *flags) part {
	var text strings.Builder
	all := part{mayBeEmpty: true, plain: true}
	for t.skipQuoteMarks(); t.rest != "" && (t.quoting || t.rest[0] != '|' && t.rest[0] != ')'); t.skipQuoteMarks() {
		if all.hasEnd {
			t.refuse("a $ with more of the pattern after it")
		}
		p := t.atom(f)
		if t.skipQuoteMarks(); !t.quoting && p.text != "" {
			p = t.repeated(p)
		}
		text.WriteString(p.text)
		all = part{size: all.size + p.size, mayBeEmpty: all.mayBeEmpty && p.mayBeEmpty, hasEnd: p.hasEnd, plain: all.plain && p.plain}
	}
	all.text = text.String()
	return all
}

func (t *translator) skipQuoteMarks() {
	for t.quoting && t.take(`\E`) || !t.quoting && t.take(`\Q`) {
		t.quoting = !t.quoting
	}
}

var quantifier = regexp.MustCompile(`^(?:[*+?]|\{(\d{1,9})(,(\d{0,9}))?\})`)

func (t *translator) repeated(p part) part {
	found := quantifier.FindStringSubmatch(t.rest)
	if found == nil {
		return p
	}
	spelled := found[0]
	t.take(spelled)
	least, _ := strconv.Atoi(found[1]) // None is zero.
	most, _ := strconv.Atoi(found[3])
	once := spelled == "?" || found[3] != "" && most <= 1 || found[1] != "" && found[2] == "" && least <= 1
	switch {
	case spelled == "+":
		least = 1
	case found[3] != "":
		spelled = fmt.Sprintf("{%d,%d}", least, most) // Go would take a count with a leading zero for text.
	case found[1] != "":
		spelled = fmt.Sprintf("{%d%s}", least, found[2])
	}
	switch {
	case t.take("+"):
		t.refuse("possessive quantifiers, such as *+")
	case max(least, most) > 1000:
		t.refuse("counts above 1000")
	case !once && p.mayBeEmpty:
		t.refuse("repeating a group that can match nothing, such as (a*)*")
	case !once && p.hasEnd:
		t.refuse("a $ in a repeated group")
	case t.take("?"):
		spelled += "?"
	}
	return part{text: "(?:" + p.text + ")" + spelled, size: min(p.size, MaxSize) * max(least, most, 1), mayBeEmpty: p.mayBeEmpty || least == 0, hasEnd: p.hasEnd}
}

func (t *translator) atom(f *flags) part {
	anchor := part{size: 1, mayBeEmpty: true}
	switch {
	case t.quoting || t.rest == "":
	case t.take("("):
		return t.group(f)
	case t.take("["):
		return part{text: t.class(*f), size: 1}
	case t.take("."):
		if f.dotAll {
			return part{text: `(?s:.)`, size: 1}
		}
		return part{text: "[^" + terminators + "]", size: 1}
	case t.take("^"), t.take(`\A`):
		anchor.text = startMark
		return anchor
	case t.take("$"), t.take(`\Z`):
		anchor.text, anchor.hasEnd = endMark, true
		return anchor
	case t.take(`\z`):
		anchor.text = `\z`
		return anchor
	case strings.IndexByte("*+?{", t.rest[0]) >= 0:
		t.fail("a %c has nothing to repeat, or no count; put a backslash before it", t.rest[0])
	}
	r, set := t.member(*f)
	if set != "" {
		return part{text: "[" + set + "]", size: 1}
	}
	return part{text: "[" + characters(r, r, *f) + "]", size: 1, plain: true}
}

var (
	groupName = regexp.MustCompile(`^\?<([A-Za-z][A-Za-z0-9]*)>`)
	flagList  = regexp.MustCompile(`^\?([A-Za-z]*)(?:-([A-Za-z]*))?([:)])`)
)

// group reads from after an opening bracket.
func (t *translator) group(outer *flags) part {
	f, opening := *outer, "("
	switch named, flagged := groupName.FindStringSubmatch(t.rest), flagList.FindStringSubmatch(t.rest); {
	case named != nil && slices.Contains(t.names, named[1]):
		t.fail("two groups are named %s", named[1])
	case named != nil:
		t.take(named[0])
		t.names = append(t.names, named[1])
	case flagged != nil:
		t.take(flagged[0])
		t.setFlags(&f, flagged[1], true)
		t.setFlags(&f, flagged[2], false)
		if opening = "(?:"; flagged[3] == ")" {
			*outer = f
			return part{mayBeEmpty: true}
		}
	case t.take("?="), t.take("?!"), t.take("?<="), t.take("?<!"):
		t.refuse("look-ahead or look-behind")
	case t.take("?>"):
		t.refuse("atomic groups")
	case t.take("?"):
		t.fail("(? starts no kind of group that Java has; a named one is (?<name>…)")
	default:
		t.names = append(t.names, "")
	}
	if t.depth++; t.depth > maxDepth {
		t.fail("groups nest more than %d deep", maxDepth)
	}
	p := t.alternatives(f)
	if t.depth--; !t.take(")") {
		t.fail("a ( has no )")
	}
	p.text, p.plain = opening+p.text+")", false
	return p
}

func (t *translator) setFlags(f *flags, letters string, on bool) {
	for _, letter := range letters {
		switch letter {
		case 'i':
			f.ignoreCase = on
		case 's':
			f.dotAll = on
		default:
			t.refuse(fmt.Sprintf("the flag (?%c), only (?i) and (?s)", letter))
		}
	}
}
