// Package tools finds the programs that tests and benchmarks run: outside ones,
// which `make tools` installs under .tools, and Silt's own.
package tools

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// T is the part of testing.TB that rapid's tests have too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// root is found at start-up, before any test changes directory.
var root = findRoot()

func findRoot() string {
	start, _ := os.Getwd()
	for dir := start; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	return start
}

// Path returns the absolute path of a file in the repository.
func Path(elem ...string) string {
	return filepath.Join(append([]string{root}, elem...)...)
}

// Find returns the path of an outside program, looking under .tools and then on PATH.
func Find(name string) (string, error) {
	for _, dir := range []string{"python/bin", "env/bin", "node/node_modules/.bin", "deploy/bin"} {
		if path, err := exec.LookPath(Path(".tools", dir, name)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s is neither under .tools nor on PATH (see `make help`)", name)
}

// Require returns the path of an outside program, and ends the test as Missing does without it.
func Require(t T, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Missing ends a test that lacks a tool or its input. It is skipped, except with CI=true, where it fails.
func Missing(t T, reason error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing: %v", reason)
	}
	t.Skipf("missing: %v", reason)
}

// PublicTestdata returns a path in the folder of other projects' test files that
// SILT_PUBLIC_TESTDATA names, and ends the test as Missing does where that is unset.
func PublicTestdata(t T, elem ...string) string {
	t.Helper()
	dir := os.Getenv("SILT_PUBLIC_TESTDATA")
	if dir == "" {
		Missing(t, errors.New("SILT_PUBLIC_TESTDATA does not name a folder of other projects' test files"))
	}
	path := filepath.Join(append([]string{dir}, elem...)...)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("SILT_PUBLIC_TESTDATA: %v", err)
	}
	return path
}
