package expr

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// TestDocsAreCurrent holds everything after the page's marker equal to what the registry says.
func TestDocsAreCurrent(t *testing.T) {
	const path, marker = "../../../docs/expressions.md", "<!-- The rest of this page is written by: go test ./internal/shape/expr -update -->\n"
	prose, current, found := strings.Cut(string(must[[]byte](t)(os.ReadFile(path))), marker)
	switch {
	case !found:
		t.Errorf("%s has lost its marker", path)
	case *update:
		if err := os.WriteFile(path, []byte(prose+marker+functionList()), 0o644); err != nil {
			t.Fatal(err)
		}
	case current != functionList():
		t.Errorf("%s is stale; run: go test ./internal/shape/expr -update", path)
	}
}

func functionList() string {
	var page strings.Builder
	for _, group := range registry {
		fmt.Fprintf(&page, "\n### %s\n\n| Function | Result |\n|---|---|\n", group.title)
		for _, f := range group.functions {
			names, doc := strings.Fields(f.names), f.doc
			if len(names) > 1 {
				doc += ". Also `" + strings.Join(names[1:], "`, `") + "`"
			}
			fmt.Fprintf(&page, "| `%s(%s)` | %s |\n", names[0], f.parameters, doc)
		}
	}
	return page.String()
}
