package discovery

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const internal = "github.com/silt/silt/internal/"

func TestImportsKeepThePartsApart(t *testing.T) {
	finding := []string{internal + "discovery", internal + "notify"}
	shaping := []string{internal + "schema", internal + "evolve", internal + "rescue"}
	drivers := []string{"github.com/aws/", "github.com/Azure/", "cloud.google.com/", "gocloud.dev", "go.opentelemetry.io/otel/sdk"}
	for _, rule := range []struct{ from, never []string }{
		{finding, shaping},
		{shaping, finding},
		{[]string{internal + "engine"}, drivers},
	} {
		for _, from := range rule.from {
			out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", from+"/...").Output()
			deps := strings.Fields(string(out))
			if err != nil || !slices.Contains(deps, from) {
				t.Fatalf("go list found no %s: %v", from, err)
			}
			for _, dep := range deps {
				if slices.ContainsFunc(rule.never, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }) {
					t.Errorf("%s reaches %s", from, dep)
				}
			}
		}
	}
}
