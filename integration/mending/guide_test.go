package mending_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/tools"
)

// A guide's console blocks are one session. In what they show, … stands for any text, and the output may go on.
func TestTheGuidesRunAsWritten(t *testing.T) {
	for _, page := range []string{"mending.md", "keyed.md"} {
		t.Run(page, func(t *testing.T) { runGuide(t, page) })
	}
}

func runGuide(t *testing.T, page string) {
	guide, err := os.ReadFile(tools.Path("docs", page))
	if err != nil {
		t.Fatal(err)
	}
	dir, commands := t.TempDir(), 0
	for _, block := range regexp.MustCompile("(?s)```console(\n.*?)\n```").FindAllStringSubmatch(string(guide), -1) {
		for _, step := range strings.Split(block[1], "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			output := shell(t, dir, "{ "+command+"; } 2>&1")
			if !regexp.MustCompile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*")).MatchString(output) {
				t.Errorf("%s printed\n%s\nand the guide shows\n%s", command, output, shown)
			}
			commands++
		}
	}
	if commands == 0 {
		t.Error("the guide has no commands")
	}
}
