package options

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the generated parts of the docs")

// TestDocsAreCurrent holds everything after each page's marker equal to what the tables say.
func TestDocsAreCurrent(t *testing.T) {
	const marker = "<!-- The rest of this page is written by: go test ./internal/options -update -->\n"
	for path, generated := range map[string]string{"../../docs/options.md": reference(), "../../docs/auto-loader.md": equivalents()} {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		prose, current, found := strings.Cut(string(page), marker)
		switch {
		case !found:
			t.Errorf("%s has lost its marker", path)
		case *update:
			if err := os.WriteFile(path, []byte(prose+marker+generated), 0o644); err != nil {
				t.Fatal(err)
			}
		case current != generated:
			t.Errorf("%s is stale; run: go test ./internal/options -update", path)
		}
	}
}

var markdown = strings.NewReplacer("_", `\_`, "*", `\*`, "|", `\|`)

func code(words string) string {
	if words == "" {
		return ""
	}
	return "`" + strings.Join(strings.Fields(words), "`, `") + "`"
}

func reference() string {
	var page strings.Builder
	for _, group := range Groups {
		fmt.Fprintf(&page, "\n## %s\n\n| Flag | Default | Meaning |\n|---|---|---|\n", group)
		for _, p := range catalogue {
			if p.group != group {
				continue
			}
			meaning := markdown.Replace(p.meaning())
			fmt.Fprintf(&page, "| `%s` | %s | %s |\n", strings.TrimSpace("--"+p.name+" "+p.value.placeholder), code(p.defaultText()), meaning)
		}
	}
	return page.String()
}

func equivalents() string {
	var page strings.Builder
	page.WriteString("\n## Options with an equivalent\n\n| Auto Loader | Silt |\n|---|---|\n")
	for _, p := range catalogue {
		if p.originals != "" {
			fmt.Fprintf(&page, "| %s | `--%s` |\n", code(p.originals), p.name)
		}
	}
	page.WriteString("\n## Options without one\n\nA value that asks for what Silt does anyway is accepted. Any other is a usage error.\n\n")
	page.WriteString("| Auto Loader | Accepted | In Silt |\n|---|---|---|\n")
	for _, f := range foreignOptions {
		accepted := code(f.accepted)
		if accepted == "" {
			accepted = "not supported"
		}
		fmt.Fprintf(&page, "| %s | %s | %s |\n", code(f.names), accepted, markdown.Replace(f.instead))
	}
	return page.String()
}
