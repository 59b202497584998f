package tools

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// SourceFolders are the top-level folders that the commands are built from.
var SourceFolders = []string{"cmd", "discovery", "evolve", "internal", "rescue", "schema", "state", "storage"}

var builds sync.Map // command name -> func() (string, error)

// Build returns the path of cmd/<name>, built from the working tree. Processes
// share the result, so a run of many test packages links each command once.
func Build(name string) (string, error) {
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name) }))
	return once.(func() (string, error))()
}

func build(name string) (string, error) {
	dir := Path("bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, ".lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()

	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-s -w",
		"-o", dir+string(filepath.Separator), "./cmd/"+name)
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building cmd/%s: %w\n%s", name, err, out)
	}
	dependOnSources()
	return exec.LookPath(filepath.Join(dir, name))
}

// dependOnSources reads the product's folders. The go command notes what a test
// reads, and would otherwise reuse a cached pass after the product has changed.
func dependOnSources() {
	for _, dir := range SourceFolders {
		_ = filepath.WalkDir(Path(dir), func(string, fs.DirEntry, error) error { return nil })
	}
}
