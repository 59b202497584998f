package layout

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/silt/silt/internal/testkit/tools"
)

// With a folder left out, the image would not build, or `go test` would reuse a pass after that folder has changed.
func TestListsOfSourceFoldersAreWhole(t *testing.T) {
	var folders []string
	for p := range packages.Postorder(load(t, root, packages.NeedImports|packages.NeedDeps, "./cmd/...")) {
		path, ours := strings.CutPrefix(p.PkgPath, module)
		if folder, _, _ := strings.Cut(path, "/"); ours && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	if slices.Sort(folders); !slices.Equal(folders, tools.SourceFolders) {
		t.Errorf("the commands are built from %q, but tools.SourceFolders is %q", folders, tools.SourceFolders)
	}
	ignored, err := os.ReadFile(filepath.Join(root, ".dockerignore"))
	check(t, err)
	for _, folder := range folders {
		if !slices.Contains(strings.Fields(string(ignored)), "!"+folder) {
			t.Errorf(".dockerignore keeps %s out of the image's build", folder)
		}
	}
}
