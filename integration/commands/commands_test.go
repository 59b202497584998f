// Package commands tests what a user types and reads, through the real binaries.
package commands

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/text/display"
)

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata") }

// folder is a working directory with a source in "in" and a table in "t".
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	t.Helper()
	t.Parallel()
	return folder{t, t.TempDir()}
}

func (f folder) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.dir, "in", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		f.Fatal(err)
	}
}

func (f folder) silt(args ...string) harness.Command {
	c := harness.Silt(args...)
	c.Dir = f.dir
	return c
}

func TestWatchStopsCleanlyOnASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFolder(t)
			f.write("a.json", `{"n":1}`)
			f.write("cut.json.gz", "\x1f\x8b\x08")
			watcher := f.silt("load", "in", "t", "--watch", "--trigger-interval", "100ms", "--json").Start(t)
			harness.Eventually(t, "both files", func() bool {
				listed := f.silt("files", "t").Run(t).Stdout
				return strings.Contains(listed, "a.json") && strings.Contains(listed, "cut.json.gz")
			})
			var summary harness.Summary
			watcher.Stop(t, signal).Expect(t, 0).JSON(t, &summary)
			if rows := oracle.Delta(filepath.Join(f.dir, "t")).Rows(t); len(rows) != 1 || summary.Rows != 1 || summary.FailedFiles != 1 {
				t.Errorf("got %+v and %v", summary, rows)
			}
		})
	}
}

func TestNoControlCharacterReachesTheTerminal(t *testing.T) {
	const controls = `\u001b[2J\u009b\u202e\r`
	f := newFolder(t)
	f.write("a\x1b[2J.json", `{"n":1,"k`+controls+`":"`+controls+`"}`)
	f.write("b\x1b]0;title\a.json", `{"n":"`+controls+`","new`+controls+`":1}`)
	f.write("c\x1b[2J.json.gz", "\x1f\x8b\x08")
	reading := []string{"--infer-column-types", "--sample-files=1", "--schema-evolution-mode=rescue", "--log-level=debug"}
	for _, args := range [][]string{
		append([]string{"plan", "in"}, reading...), append([]string{"load", "in", "t"}, reading...),
		{"show", "t"}, {"show", "t", "--vertical"}, {"status", "t"}, {"files", "t"}, {"rescued", "t"}, {"schema", "t"}, {"schema", "t", "--history"},
		{"show", "t", "--columns", "x\x1b"},
	} {
		for _, form := range [][]string{nil, {"--json", "--log-format=json"}} {
			if args[0] == "load" && form != nil {
				args[2] = "t2"
			}
			result := f.silt(append(args, form...)...).Run(t)
			printed := strings.ReplaceAll(result.Stdout+result.Stderr, "\n", "")
			if display.Safe(printed) != printed || !strings.Contains(printed, "1b") && !strings.Contains(printed, "202e") {
				t.Errorf("%q %q printed %q", args, form, printed)
			}
		}
	}
}

// A script must not take a load that was cut short for one that is done.
func TestALoadStoppedBeforeItsEndFails(t *testing.T) {
	f := newFolder(t)
	asked := make(chan struct{}, 1)
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		<-r.Context().Done()
	}))
	t.Cleanup(silent.Close)
	load := f.silt("load", "s3://landing/in?use_path_style=true&endpoint="+silent.URL, "t").Start(t)
	harness.Eventually(t, "a request", func() bool { return len(asked) > 0 })
	if result := load.Stop(t, syscall.SIGINT).Expect(t, 1); !strings.Contains(result.Stderr, "the same command loads the rest") {
		t.Errorf("got %q", result.Stderr)
	}
}

func TestTheNoteOfAStopHasNoSecret(t *testing.T) {
	f := newFolder(t)
	f.write("a.json", `{"n":1}`)
	f.silt("load", "in", "t").OK(t)
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(refusing.Close)
	f.silt("load", "abfss://landing@acct.dfs.core.windows.net/in?sv=2024&sig=hush&endpoint="+refusing.URL, "t").Run(t).Expect(t, 1)
	note, err := os.ReadFile(filepath.Join(f.dir, "t", "_silt", "default", "last_run.json"))
	if err != nil || !strings.Contains(string(note), "403") || strings.Contains(string(note), "hush") {
		t.Errorf("got %s, %v", note, err)
	}
}
