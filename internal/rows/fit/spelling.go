package fit

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// spellingSample is how many of a column's strings are looked at.
const spellingSample = 20

const localDate = `\d\d?(/\d\d?/\d\d|[-/.]\d\d?[-/.]\d{4}|[- ][A-Za-z]{3}[- ]\d\d)`

// localSpellings are numbers and times as people write them, which inference does not guess at.
// In the advice, FLAGS stands for those that read the number.
var localSpellings = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`^[-+]?([1-9]\d{0,2}(,\d{2})*(,\d{3})+(\.\d+)?|\d{1,3}([ '’\x{a0}\x{202f}]\d{3})+[.,]\d+)$`),
		"seems to group its thousands, and needs FLAGS to be a number"},
	{regexp.MustCompile(`^([-+]?\d+(\.\d{3})*,\d+|\(\d[\d.,]*[.,]\d+\))$`), "needs FLAGS to be a number"},
	{regexp.MustCompile(`^[-+(]?(\p{Sc} ?[-(]?\d[\d., ]*|\d[\d.,\pZ]*\p{Sc})\)?$`), "has a unit, and needs FLAGS to be a number"},
	{regexp.MustCompile(`^-?\d[\d.,]* ?%$`), "has a unit, and no flag reads that: have the numbers written plainly"},
	{regexp.MustCompile(`^` + localDate + `$`), "needs --date-format or --column-format to be a date"},
	{regexp.MustCompile(`^` + localDate + `[ ,T]+\d\d?:\d\d`), "needs --timestamp-format or --column-format to be a time"},
}

// Spelling notices a column that is inferred as a string although it seems meant for numbers or times.
type Spelling struct {
	typed, strings int
	// advice is for the first string in a local spelling, and prose is the first in none.
	advice, prose string
	// class sums up the typed values, and flags are those that read advice's value as a number.
	class column.Class
	flags string
}

// Advice says what made the column a string and what would mend it, or nothing if it is plainly text.
func (s Spelling) Advice() string {
	if s.prose == "" {
		return s.advice
	}
	if s.typed > 2*s.strings {
		return fmt.Sprintf("%s is unlike most of its values; in CSV, --null-value makes such a value null", s.prose)
	}
	return ""
}

// Meant is the type that the column seems meant for, and the flags that read its values so. It is false if a person must give a pattern.
func (s Spelling) Meant() (t schema.Type, flags []string, ok bool) {
	if s.prose == "" {
		return schema.Of(schema.Double), strings.Fields(s.flags), s.flags != ""
	}
	return s.class.Type(), nil, !s.class.IsString()
}

func (s *Spelling) observe(v value.Value, class column.Class) {
	if !class.IsString() {
		s.typed, s.class = s.typed+1, s.class.Merge(class)
		return
	}
	if s.strings++; s.prose != "" || s.strings > spellingSample {
		return
	}
	for _, local := range localSpellings {
		// A JSON string is text by its writer's word.
		if v.Kind() != value.Text || !local.pattern.Match(bytes.TrimSpace(v.Text())) {
			continue
		}
		if flags := column.FlagsForNumber(v.Text()); flags != "" || !strings.Contains(local.advice, "FLAGS") {
			if s.advice == "" && strings.Contains(local.advice, "FLAGS") {
				s.flags = flags
			}
			s.advice = cmp.Or(s.advice, example(v)+" "+strings.Replace(local.advice, "FLAGS", flags, 1))
			return
		}
	}
	s.prose = example(v)
}

// With joins what two shapes have noticed.
func (s *Spelling) With(note evolve.Note) evolve.Note {
	sum := *s
	if other, ok := note.(*Spelling); ok {
		if sum.advice == "" {
			sum.advice, sum.flags = other.advice, other.flags
		}
		sum.typed, sum.strings, sum.prose, sum.class = s.typed+other.typed, s.strings+other.strings, cmp.Or(s.prose, other.prose), s.class.Merge(other.class)
	}
	return &sum
}
