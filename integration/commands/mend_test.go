package commands

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// shell runs a line as a user would paste it, with silt on the PATH.
func (f folder) shell(line string) string {
	f.Helper()
	cmd := exec.CommandContext(f.Context(), "sh", "-ec", line)
	bin := filepath.Dir(harness.Binary(f, "silt"))
	cmd.Dir, cmd.Env = f.dir, append(harness.Env(f.dir), "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.Fatalf("%s: %v\n%s", line, err, out)
	}
	return string(out)
}

type remedy struct{ Command string }

type audit struct {
	Rescued []struct {
		remedy
		Alternative remedy
	}
	Renames []remedy `json:"likely_renames"`
}

func TestEveryKindOfPrintedCommandMendsWhatItNames(t *testing.T) {
	for name, c := range map[string]struct {
		extension, first, second, flags string
		alternative                     bool
		column, want                    string
	}{
		"type":     {"json", `{"n":1}`, `{"n":"x"}`, "", false, "n", `"1" "x"`},
		"cast":     {"json", `{"n":1}`, `{"n":"2"}`, "", true, "n", `1 2`},
		"rounded":  {"json", `{"n":1.5}`, `{"n":2.25}`, "--schema-hints=n DECIMAL(4,1)", false, "n::double", `1.5 2.25`},
		"comma":    {"csv", "n;m\n1.5;a", "n;m\n2,5;b", "", false, "n", `1.5 2.5`},
		"element":  {"json", `{"n":[1]}`, `{"n":["x"]}`, "", false, "n[1]", `"1" "x"`},
		"case":     {"json", `{"n":1}`, `{"N":2}`, "", false, "n", `1 2`},
		"renamed":  {"json", `{"n":1}`, `{"total":2}`, "", false, "n", `1 2`},
		"rescued":  {"json", `{"n":1}`, `{"total":2}`, "--schema-evolution-mode=rescue", false, "n", `1 2`},
		"odd name": {"json", `{"n":1}`, `{"n":2,"it's $x":3}`, "--schema-evolution-mode=rescue", false, `"it's_$x"`, `3 null`},
		"dropped":  {"json", `{"n":1}`, `{"n":2,"m":3}`, "--schema=n INT", false, "m::int", `3 null`},
		"keys":     {"json", `{"o":{"a":1}}`, `{"o":{"b":2,"c":3,"d":4}}`, "--max-new-keys=2", false, "o['d']", `"4" null`},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			state := []string{"--pipeline=eu", "--checkpoint-location=my state"}
			for i, content := range []string{c.first, c.second} {
				f.write([]string{"a.", "b [2]."}[i]+c.extension, content)
				args := append([]string{"load", "in", "the table", "--infer-column-types"}, state...)
				if c.flags != "" {
					args = append(args, c.flags)
				}
				f.silt(args...).OK(t)
			}
			rescued := f.silt(append([]string{"rescued", "the table", "--json"}, state...)...)
			var before, after audit
			rescued.OK(t).JSON(t, &before)
			switch {
			case len(before.Rescued)+len(before.Renames) != 1:
				t.Fatalf("got %+v", before)
			case len(before.Renames) == 1:
				f.shell(before.Renames[0].Command)
			case c.alternative:
				f.shell(before.Rescued[0].Alternative.Command)
			default:
				f.shell(before.Rescued[0].Command)
			}
			rescued.OK(t).JSON(t, &after)
			rows := oracle.Sorted(oracle.Delta(filepath.Join(f.dir, "the table")).DuckDB(t, "select "+c.column+" as v from t"))
			got := strings.NewReplacer(`{"v":`, "", "}", "").Replace(strings.Join(rows, " "))
			if len(after.Rescued)+len(after.Renames) != 0 || got != c.want {
				t.Errorf("%+v left %s and %+v", before, got, after)
			}
		})
	}
}
