package display

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

var awkward = []string{
	"plain", "", "two words", "it's", "$HOME `id` *", "a\x1b[2Jb", "line\nbreak", "-\t100%\\", "caf\xe9", "é\u009b\u202e\x7f", "=x", "~", "#", "a=b",
}

func TestCommandWorksAsPrinted(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("there is no sh")
	}
	line := Command(append([]string{"printf", `%s\0`}, awkward...)...)
	if Safe(line) != line {
		t.Errorf("%q is not safe to print", line)
	}
	out, err := exec.CommandContext(t.Context(), "sh", "-c", line).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, awkward) {
		t.Errorf("%s gave %q, %v", line, got, err)
	}
}

func TestTableSpellsOutControlsAndAlignsWideText(t *testing.T) {
	var out strings.Builder
	p := NewPrinter(&out)
	p.Table("", []string{"name", "n"}, [][]string{{"東京", "1"}, {"\x1b\n\xff", "2"}, {Shorten("東京都庁", 6), "3"}})
	want := "name        n\n東京        1\n" + `\x1b\n\xff  2` + "\n東京…       3\n"
	if err := p.Flush(); err != nil || out.String() != want {
		t.Errorf("got\n%s%v", out.String(), err)
	}
}

func TestJSONKeepsItsMeaningWithoutRawControls(t *testing.T) {
	const text = "é\u009b\u202e\x7f\x1b"
	var out strings.Builder
	var back string
	if err := json.NewEncoder(JSONWriter{&out}).Encode(text); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &back); err != nil || back != text || strings.ContainsFunc(strings.TrimSpace(out.String()), Unsafe) {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestPercentNeverHidesASmallRate(t *testing.T) {
	for fraction, want := range map[float64]string{0: "0%", 1: "100%", 1.0 / 3: "33.3%", 2e-7: "0.00002%"} {
		if got := Percent(fraction); got != want {
			t.Errorf("%v: got %s", fraction, got)
		}
	}
}
