package fit

import (
	"bytes"
	"cmp"
	"regexp"
)

// spellingSample is how many of a column's strings are looked at.
const spellingSample = 20

// localSpellings are numbers and times that mean different things in different countries, so that only a flag can read them.
var localSpellings = []struct {
	pattern *regexp.Regexp
	flag    string
}{
	{regexp.MustCompile(`^[-+]?\d+(\.\d{3})*,\d+$`), "--decimal-comma"},
	{regexp.MustCompile(`^` + localDate + `$`), "--date-format"},
	{regexp.MustCompile(`^` + localDate + `[ ,T]+\d\d?:\d\d`), "--timestamp-format"},
}

const localDate = `\d\d?(/\d\d?/\d\d|[-/.]\d\d?[-/.]\d{4}|[- ][A-Za-z]{3}[- ]\d\d)`

// Spelling notices a column that is inferred as a string only for want of a flag.
type Spelling struct {
	flag string
	seen int
	// prose: some string is no number or time in any spelling.
	prose bool
}

// Flag names the option that would have read the strings, if there is one.
func (s Spelling) Flag() string {
	if s.prose {
		return ""
	}
	return s.flag
}

func (s *Spelling) observe(text []byte) {
	if s.seen++; s.prose || s.seen > spellingSample {
		return
	}
	for _, local := range localSpellings {
		if local.pattern.Match(bytes.TrimSpace(text)) {
			s.flag = cmp.Or(s.flag, local.flag)
			return
		}
	}
	s.prose = true
}

func (s *Spelling) merge(other Spelling) {
	*s = Spelling{flag: cmp.Or(s.flag, other.flag), seen: s.seen + other.seen, prose: s.prose || other.prose}
}
