// Package terraform tests the modules: by themselves, and against the real programs.
package terraform

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/tools"
)

// workspace is a copy of the modules, in which Terraform uses installed providers alone.
type workspace struct {
	root, terraform string
	env             []string
}

func newWorkspace(t *testing.T) workspace {
	t.Helper()
	w := workspace{root: t.TempDir(), terraform: tools.Require(t, "terraform")}
	w.env = append(harness.Env(w.root), "CHECKPOINT_DISABLE=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color")
	if _, err := os.Stat(tools.Path(".tools", "deploy", "plugins")); err != nil {
		tools.Missing(t, err)
	}
	check(t, os.CopyFS(w.root, os.DirFS(tools.Path("terraform"))))
	return w
}

func (w workspace) run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return harness.Exec(t, filepath.Join(w.root, dir), w.env, w.terraform, args...)
}

func (w workspace) init(t *testing.T, dir string) {
	t.Helper()
	w.run(t, dir, "init", "-plugin-dir", tools.Path(".tools", "deploy", "plugins"))
}

// test runs a module's own tests, and returns what each run that applies has deployed.
func (w workspace) test(t *testing.T, dir string) map[string]state {
	t.Helper()
	deployed := map[string]state{}
	cmd := exec.CommandContext(t.Context(), w.terraform, "test", "-json", "-verbose")
	cmd.Dir, cmd.Env = filepath.Join(w.root, dir), w.env
	out, err := cmd.Output()
	for line := range bytes.Lines(out) {
		var message struct {
			Level      string          `json:"@level"`
			Run        string          `json:"@testrun"`
			Diagnostic json.RawMessage `json:"diagnostic"`
			State      struct {
				Root    state `json:"root_module"`
				Outputs map[string]struct{ Value json.RawMessage }
			} `json:"test_state"`
		}
		check(t, json.Unmarshal(line, &message))
		// The errors of a passing test are those that it expects.
		if message.Diagnostic != nil && (err != nil || message.Level != "error") {
			t.Errorf("%s in run %q: %s", message.Level, message.Run, message.Diagnostic)
		}
		if message.State.Outputs != nil {
			message.State.Root.outputs = message.State.Outputs
			deployed[message.Run] = message.State.Root
		}
	}
	check(t, err)
	return deployed
}

// state is a module's resources, as Terraform prints them.
type state struct {
	Address   string
	Resources []struct {
		Address string
		Values  json.RawMessage
	}
	outputs map[string]struct{ Value json.RawMessage }
}

// anyResources decodes those whose address starts with prefix.
func anyResources[R any](t *testing.T, s state, prefix string) (found []R) {
	t.Helper()
	for _, r := range s.Resources {
		if strings.HasPrefix(strings.TrimPrefix(r.Address, s.Address+"."), prefix) {
			found = append(found, decode[R](t, r.Values))
		}
	}
	return found
}

// resources is anyResources where there must be some.
func resources[R any](t *testing.T, s state, prefix string) []R {
	t.Helper()
	found := anyResources[R](t, s, prefix)
	if len(found) == 0 {
		t.Fatalf("the module has no %s", prefix)
	}
	return found
}

// resource decodes the instance of a resource that has the key.
func resource[R any](t *testing.T, s state, name, key string) R {
	t.Helper()
	return resources[R](t, s, name+`["`+key+`"]`)[0]
}

func decode[R any](t *testing.T, text []byte) (value R) {
	t.Helper()
	check(t, json.Unmarshal(text, &value))
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormatAndLint(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.run(t, ".", "fmt", "-check", "-diff", "-recursive")
	harness.Exec(t, w.root, w.env, tools.Require(t, "tflint"), "--recursive")
}

func TestSharedModule(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.init(t, "pipeline")
	testSameReading(t, w.test(t, "pipeline")["precedence_merges_and_overlaps"])
}

func TestModules(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]cloud{"aws": aws{}, "gcp": gcp{}, "azure": azure{}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			example := filepath.Join(name, "example")
			w.init(t, example)
			w.run(t, example, "validate") // This covers the module that it calls.
			w.init(t, name)
			deployed := w.test(t, name)
			for run, work := range map[string]func(*testing.T, *deployment){"everything": loadOneTable, "feeds": loadFeeds} {
				t.Run(run+"/options", func(t *testing.T) { testOptions(t, c, deployed[run]) })
				// These can't run in parallel: a stand-in puts its address in the process's environment.
				t.Run(run+"/permissions", func(t *testing.T) { testPermissions(t, c, deployed[run], work) })
			}
			if name == "aws" {
				for run, work := range namedRuns {
					t.Run(run+"/permissions", func(t *testing.T) { testPermissions(t, c, deployed[run], work) })
				}
			}
		})
	}
}
