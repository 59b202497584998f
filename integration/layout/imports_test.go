// Package layout holds the repository to its design: which package may know which, and what is exported.
package layout

import (
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

const (
	module = "github.com/silt/silt/"
	root   = "../.."
)

// public are the folders whose packages a program may import.
var public = []string{"discovery", "evolve", "ingest", "rescue", "schema", "state", "storage"}

// publicIn returns patterns for those of them that a checkout has.
func publicIn(dir string) (patterns []string) {
	for _, folder := range public {
		if _, err := os.Stat(filepath.Join(dir, folder)); err == nil {
			patterns = append(patterns, "./"+folder+"/...")
		}
	}
	return patterns
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, dir string, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: mode | packages.NeedName}, patterns...)
	if check(t, err); packages.PrintErrors(loaded) > 0 || len(loaded) == 0 {
		t.Fatalf("%q did not load", patterns)
	}
	return loaded
}

// product is every package that the binaries or a public package link, with all that each imports, by its path in the repository.
func product(t *testing.T) map[string][]string {
	t.Helper()
	imports := map[string][]string{}
	for p := range packages.Postorder(load(t, root, packages.NeedImports|packages.NeedDeps, append(publicIn(root), "./cmd/...")...)) {
		name := strings.TrimPrefix(p.PkgPath, module)
		imports[name] = []string{}
		for path := range p.Imports {
			imports[name] = append(imports[name], strings.TrimPrefix(path, module))
		}
	}
	return imports
}

// within reports whether a package is in one of some folders.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

// way returns a chain of imports from a package into one of some folders, if there is one.
func way(imports map[string][]string, from string, folders []string, seen map[string]bool) []string {
	if within(from, folders...) {
		return []string{from}
	}
	seen[from] = true
	for _, next := range imports[from] {
		if !seen[next] {
			if rest := way(imports, next, folders, seen); rest != nil {
				return append([]string{from}, rest...)
			}
		}
	}
	return nil
}

func TestThePartsStayApart(t *testing.T) {
	var (
		finding = []string{"discovery", "internal/service/notifier", "internal/service/message", "internal/service/dispatch"}
		shaping = []string{"schema", "evolve", "rescue"}
		sdks    = []string{"github.com/aws", "github.com/Azure", "cloud.google.com", "gocloud.dev", "go.opentelemetry.io/otel/sdk"}
	)
	imports := product(t)
	for _, rule := range []struct {
		why         string
		from, never []string
	}{
		{"discovery knows nothing of schemas", finding, shaping},
		{"schema handling knows nothing of discovery", shaping, finding},
		{"test helpers are linked into no binary", append([]string{"cmd"}, public...), []string{"internal/testkit", "integration", "bench", "testing"}},
		{"the batch loop links no cloud SDK", []string{"internal/service/worker"}, sdks},
		{"a decoder can't reach a batch's changing schema, or the table", []string{"internal/decode"}, []string{"internal/batch", "internal/table"}},
		{"evolve is pure", []string{"evolve"}, []string{"internal/options", "internal/format", "internal/rows/column", "internal/rows/fit"}},
		{"no import runs upward", []string{"internal/batch", "internal/rewrite", "internal/table"}, []string{"internal/service", "internal/ui"}},
	} {
		for _, folder := range rule.from {
			checked := 0
			for from := range imports {
				if within(from, folder) {
					if chain := way(imports, from, rule.never, map[string]bool{}); chain != nil {
						t.Errorf("%s, but: %s", rule.why, strings.Join(chain, " -> "))
					}
					checked++
				}
			}
			if checked == 0 {
				t.Errorf("the product has no package in %s", folder)
			}
		}
	}
}

func TestOnlyTheWiringKnowsFormatsAndCatalogs(t *testing.T) {
	imports := product(t)
	for _, hidden := range []string{"table/delta", "table/iceberg", "catalog/glue", "catalog/unity", "catalog/rest"} {
		var importers []string
		for from, imported := range imports {
			if slices.Contains(imported, "internal/"+hidden) {
				importers = append(importers, from)
			}
		}
		if !slices.Equal(importers, []string{"internal/service/wiring"}) {
			t.Errorf("package %s is imported by %q", hidden, importers)
		}
	}
}

func TestEveryPublicPackageHasACommentAndAnExampleThatRuns(t *testing.T) {
	for _, p := range load(t, root, packages.NeedFiles, publicIn(root)...) {
		paths, err := filepath.Glob(filepath.Join(p.Dir, "*.go"))
		check(t, err)
		commented, shown := false, false
		for _, path := range paths {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			check(t, err)
			commented = commented || strings.HasPrefix(file.Doc.Text(), "Package "+p.Name+" ")
			shown = shown || slices.ContainsFunc(doc.Examples(file), func(e *doc.Example) bool { return e.Output != "" })
		}
		if !commented || !shown {
			t.Errorf("%s has a package comment: %t, and an Example with output: %t", p.PkgPath, commented, shown)
		}
	}
}
