package cli

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/internal/service/wiring"
)

// suggested returns what a plan, which may fail, suggests for a source that has the examples of some feeds.
func suggested(t *testing.T, examples []string, flags ...string) []wiring.Suggestion {
	t.Helper()
	source := t.TempDir()
	for _, name := range examples {
		if err := os.CopyFS(filepath.Join(source, name), os.DirFS("../../../examples/"+name)); err != nil {
			t.Fatal(err)
		}
	}
	var out strings.Builder
	p := &process{stdout: &out, console: &console{out: io.Discard}}
	planErr := p.execute(t.Context(), Silt, append([]string{"plan", source, "--json"}, flags...))
	var result plannedFeeds
	if err := json.Unmarshal([]byte(out.String()), &result); err != nil || len(result.Feeds) != len(examples) {
		t.Fatalf("the plan gave %q, %v", &out, planErr)
	}
	return result.Feeds
}

func TestSuggestedTablesShareNoState(t *testing.T) {
	state := t.TempDir()
	flags := []string{"--checkpoint-location", filepath.Join(state, "ledger"), "--schema-location", filepath.Join(state, "schemas")}
	for _, feed := range suggested(t, []string{"cloudtrail", "alb"}, flags...) {
		if !strings.Contains(feed.Command, "/ledger/"+feed.Name) || !strings.Contains(feed.Command, "/schemas/"+feed.Name) {
			t.Errorf("one of several feeds gets %s", feed.Command)
		}
	}
	if only := suggested(t, []string{"alb"}, flags...)[0]; strings.Contains(only.Command, "/ledger/alb") {
		t.Errorf("the only feed gets %s", only.Command)
	}
}

func TestSuggestionsDoNotLoadOneAnothersFiles(t *testing.T) {
	const given = "--path-glob-filter=*.gz"
	for _, feed := range suggested(t, []string{"cloudtrail", "alb", "vpc-flow-logs"}, given) {
		// Flow logs are picked by --path-pattern, so the user's filter can stay.
		stays := feed.Name == "vpc-flow-logs"
		if strings.Contains(feed.Command, given) != stays || strings.Contains(feed.Advice, "in place of yours") == stays {
			t.Errorf("one of several feeds gets %+v", feed)
		}
	}
	if only := suggested(t, []string{"cloudtrail"}, given)[0]; !strings.Contains(only.Command, given) || !strings.Contains(only.Advice, "*_CloudTrail_*") {
		t.Errorf("the only feed gets %+v", only)
	}
}

func TestTheUsersHintTakesThePlaceOfTheRecipes(t *testing.T) {
	for _, c := range []struct{ example, given, replaced, kept string }{
		{"cloudtrail", "requestParameters VARIANT", "requestParameters STRING", "eventTime TIMESTAMP"},
		{"cloudfront", "`SC-BYTES` DOUBLE", "`sc-bytes` BIGINT", "`cs-bytes` BIGINT"},
	} {
		command := suggested(t, []string{c.example}, "--schema-hints", c.given)[0].Command
		if !strings.Contains(command, c.given) || strings.Contains(command, c.replaced) || !strings.Contains(command, c.kept) {
			t.Errorf("with the hint %s, the advice is %s", c.given, command)
		}
	}
}
