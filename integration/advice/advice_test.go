// Package advice runs the commands that Silt suggests, as printed and from another folder.
package advice

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

type files = map[string]string

// trouble is a table with something wrong, for which Silt suggests commands.
type trouble struct {
	name string
	// flags are the load's. Each of loads is written, and then loaded.
	flags string
	loads []files
	// corrected is written after the advice is given, where that says to correct the files first.
	corrected files
	// thenLoad runs the load again after the command, where that is to let it go on.
	thenLoad bool
	// want has, for a part of each command that must be suggested, what query gives after it.
	query string
	want  map[string]string
}

// mending finds a command that changes the table. It runs to the end of its line.
var mending = regexp.MustCompile(`(?m)\bsilt (retype|replay|adopt) [/'].*$`)

// looking finds one that only reads it.
var looking = regexp.MustCompile(`(?m)\bsilt (rescued|status|files|schema) [/'].*$`)

func TestEverySuggestedCommandMakesTheTableBetter(t *testing.T) {
	for _, c := range troubles {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s, said := c.arrange(t)
			if strings.Contains(said, " TABLE") {
				t.Errorf("a command lacks its table:\n%s", said)
			}
			for _, command := range distinct(looking.FindAllString(said, -1)) {
				s.elsewhere(command)
			}
			commands := distinct(mending.FindAllString(strings.ReplaceAll(said, s.dir, "/$DIR"), -1))
			if c.corrected == nil {
				// Its advice is to give the option that the file needs, as the command in the file's own reason does.
				commands = slices.DeleteFunc(commands, func(command string) bool { return strings.HasSuffix(command, " --failed") })
			}
			for part := range c.want {
				if !slices.ContainsFunc(commands, func(command string) bool { return strings.Contains(command, part) }) {
					t.Errorf("no command has %q in:\n%s", part, said)
				}
			}
			// Each gets the trouble afresh, since one may be an alternative to another.
			for i, command := range commands {
				if i > 0 {
					s, _ = c.arrange(t)
				}
				c.try(s, strings.ReplaceAll(command, "/$DIR", s.dir))
			}
		})
	}
}

func distinct(commands []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(commands)))
}

// arrange makes the trouble, and returns all that Silt then says of it.
func (c trouble) arrange(t *testing.T) (s site, said string) {
	s = newSite(t)
	for _, written := range c.loads {
		s.write(written)
		said = c.load(s)
	}
	return s, said + s.here(`silt rescued "it's t"; silt status "it's t"`)
}

func (c trouble) load(s site) string { return s.here(`silt load in "it's t" ` + c.flags) }

func (c trouble) try(s site, command string) {
	s.t.Helper()
	s.write(c.corrected)
	before := s.ask(c.query)
	if s.elsewhere(command); c.thenLoad {
		c.load(s)
	}
	after := s.ask(c.query)
	parts := slices.DeleteFunc(slices.Collect(maps.Keys(c.want)), func(part string) bool { return !strings.Contains(command, part) })
	if len(parts) == 0 {
		s.t.Errorf("%s was not expected, and turned %s into %s", command, before, after)
	}
	for _, part := range parts {
		if after != c.want[part] || after == before {
			s.t.Errorf("%s turned\n%s into\n%s, want\n%s", command, before, after, c.want[part])
		}
	}
	if left := s.here(`silt rescued "it's t"; silt status "it's t"`); mending.MatchString(left) || !strings.Contains(left, "\nhealthy") {
		s.t.Errorf("after %s there is still something to mend:\n%s", command, left)
	}
}

// site is a folder with a source and a table, whose name needs quoting.
type site struct {
	t   *testing.T
	dir string
}

func newSite(t *testing.T) site {
	dir, err := os.MkdirTemp("", "advice") //nolint:usetesting // A test's own folder has its name in it, which would be taken for part of a command.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return site{t, dir}
}

func (s site) write(written files) {
	for name, content := range written {
		path := filepath.Join(s.dir, "in", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			s.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s site) shell(dir, script string) (string, error) {
	cmd := exec.CommandContext(s.t.Context(), "sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(harness.Env(s.dir), "PATH="+filepath.Dir(harness.Binary(s.t, "silt"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// here returns what commands print in the site's folder, whatever their exit code.
func (s site) here(script string) string {
	out, _ := s.shell(s.dir, script)
	return out
}

// elsewhere runs a command in another folder, where it must succeed.
func (s site) elsewhere(command string) {
	s.t.Helper()
	if out, err := s.shell(s.t.TempDir(), command); err != nil {
		s.t.Errorf("%s: %v\n%s", command, err, out)
	}
}

// ask has an outside reader give one text for each row, and joins them in order. A column that is not there yet gives "none".
func (s site) ask(expression string) string {
	table := oracle.Delta(filepath.Join(s.dir, "it's t"))
	if name := regexp.MustCompile(`^\w+`).FindString(expression); !slices.ContainsFunc(table.Schema(s.t), func(c oracle.Column) bool { return c.Name == name }) {
		return "none"
	}
	var values []string
	for _, row := range table.DuckDB(s.t, fmt.Sprintf("SELECT coalesce((%s)::VARCHAR, 'null') AS v FROM t ORDER BY v", expression)) {
		values = append(values, fmt.Sprint(row["v"]))
	}
	return strings.Join(values, " ")
}

func TestTheAdviceForALostLedgerRebuildsIt(t *testing.T) {
	s := newSite(t)
	s.write(files{"a.json": `{"n":1}`})
	s.here(`silt load in "it's t" && rm -r "it's t/_silt"`)
	s.write(files{"b.json": `{"n":2}`})
	s.elsewhere(mending.FindString(s.here(`silt load in "it's t"`)))
	said := s.here(`silt load in "it's t" --pipeline default-new`)
	if got := s.ask("n"); got != "1 2" {
		t.Errorf("the table has %s, after:\n%s", got, said)
	}
}
