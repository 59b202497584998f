// Package mending_test runs retype, replay and adopt with the real binaries, and reads the result with delta-rs.
package mending_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata") }

// folders returns an empty source and a place for a table.
func folders(t *testing.T) (source, table string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err == nil {
		err = os.Mkdir(filepath.Join(dir, "in"), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "in"), filepath.Join(dir, "table")
}

// put makes a file appear whole.
func put(t *testing.T, dir, name, content string) {
	t.Helper()
	path, hidden := filepath.Join(dir, name), filepath.Join(dir, ".next")
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(hidden, []byte(content), 0o644)
	}
	if err == nil {
		err = os.Rename(hidden, path)
	}
	if err != nil {
		t.Error(err)
	}
}

// records is so many lines of a format that takes the line's number.
func records(format string, from, count int) string {
	var lines strings.Builder
	for n := from; n < from+count; n++ {
		fmt.Fprintf(&lines, format+"\n", n)
	}
	return lines.String()
}

func expectRows(t *testing.T, got []oracle.Row, want ...string) {
	t.Helper()
	if slices.Sort(want); !slices.Equal(oracle.Sorted(got), want) {
		t.Errorf("got rows\n%s\nwant\n%s", strings.Join(oracle.Sorted(got), "\n"), strings.Join(want, "\n"))
	}
}

// shell runs a command line as a user who pastes it would.
func shell(t *testing.T, dir, line string) string {
	t.Helper()
	path := filepath.Dir(harness.Binary(t, "silt")) + string(os.PathListSeparator) + os.Getenv("PATH")
	return harness.Exec(t, dir, append(harness.Env(dir), "PATH="+path), "sh", "-c", line)
}
