package advice

import (
	"slices"
	"testing"
)

func TestFlagWords(t *testing.T) {
	if words, complete := FlagWords("--column-format `a b`=dd/MM/yyyy HH:mm"); !complete || !slices.Equal(words, []string{"--column-format", "`a b`=dd/MM/yyyy HH:mm"}) {
		t.Errorf("got %q, %t", words, complete)
	}
	if _, complete := FlagWords("--date-format"); complete {
		t.Error("a flag that wants a pattern is called complete")
	}
}

func TestJoinFlags(t *testing.T) {
	const dayFirst, monthFirst = "--column-format d=dd/MM/yyyy", "--column-format d=MM/dd/yyyy"
	for _, c := range [][3]string{
		{"", dayFirst, dayFirst}, {dayFirst, dayFirst, dayFirst}, {dayFirst, monthFirst, "--timestamp-format"},
		{"--timestamp-format", dayFirst, "--timestamp-format"}, {"--decimal-comma", "--decimal-comma --lenient-numbers", "--decimal-comma --lenient-numbers"},
	} {
		if got := JoinFlags(c[0], c[1]); got != c[2] {
			t.Errorf("%q and %q: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
