package layout

import (
	"bytes"
	"flag"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var release = flag.String("release", "", "record the API of the release that is checked out in this `folder`")

// released has the last release's exported API, as one file of the compiler's export data for each package.
const released = "testdata/released"

// publicAPI loads the packages that a program may import.
func publicAPI(t *testing.T, dir string) map[string]*types.Package {
	t.Helper()
	api := map[string]*types.Package{}
	for _, p := range load(t, dir, packages.NeedTypes, publicIn(dir)...) {
		api[p.PkgPath] = p.Types
	}
	return api
}

func recordRelease(t *testing.T) {
	check(t, os.RemoveAll(released))
	check(t, os.MkdirAll(released, 0o755))
	for path, p := range publicAPI(t, *release) {
		var data bytes.Buffer
		// With no positions, the file says nothing of the machine that wrote it.
		check(t, gcexportdata.Write(&data, token.NewFileSet(), p))
		check(t, os.WriteFile(filepath.Join(released, strings.ReplaceAll(strings.TrimPrefix(path, module), "/", ".")), data.Bytes(), 0o644))
	}
}

func TestAProgramForTheLastReleaseStillCompiles(t *testing.T) {
	if *release != "" {
		recordRelease(t)
	}
	files, err := os.ReadDir(released)
	if check(t, err); len(files) == 0 {
		t.Fatal("no release is recorded")
	}
	api := publicAPI(t, root)
	for _, f := range files {
		path := module + strings.ReplaceAll(f.Name(), ".", "/")
		data, err := os.ReadFile(filepath.Join(released, f.Name()))
		check(t, err)
		old, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, path)
		if check(t, err); api[path] == nil {
			t.Errorf("%s is gone", path)
			continue
		}
		for _, change := range apidiff.Changes(old, api[path]).Changes {
			if !change.Compatible {
				t.Errorf("%s: %s", path, change.Message)
			}
		}
	}
}

func TestNoInternalTypeIsInAPublicSignature(t *testing.T) {
	for _, p := range publicAPI(t, root) {
		for _, name := range p.Scope().Names() {
			for _, o := range exportedParts(p.Scope().Lookup(name)) {
				if spelled := types.TypeString(o.Type(), nil); strings.Contains(spelled, "/internal/") {
					t.Errorf("%s.%s: %s is %s", p.Name(), name, o.Name(), spelled)
				}
			}
		}
	}
}

// exportedParts are an exported name itself, and if it is a type's, its exported fields and methods.
func exportedParts(o types.Object) (parts []types.Object) {
	if !o.Exported() {
		return nil
	}
	add := func(part types.Object) {
		if part.Exported() {
			parts = append(parts, part)
		}
	}
	if add(o); o.Type().Underlying() == o.Type() {
		return parts
	}
	for _, receiver := range []types.Type{o.Type(), types.NewPointer(o.Type())} {
		for method := range types.NewMethodSet(receiver).Methods() {
			add(method.Obj())
		}
	}
	if s, ok := o.Type().Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			add(field)
		}
	}
	return parts
}
