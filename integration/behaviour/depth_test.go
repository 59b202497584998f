package behaviour

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestADeepRecordLeavesTheTableReadable(t *testing.T) {
	source, table := t.TempDir(), filepath.Join(t.TempDir(), "t")
	// The first is inferred from the sample, and the second is a new column.
	for _, c := range []struct{ name, open, close string }{{"arrays", "[", "]"}, {"objects", `{"a":`, "}"}} {
		nested := func(depth int, inner string) string {
			return strings.Repeat(c.open, depth) + inner + strings.Repeat(c.close, depth)
		}
		if err := os.WriteFile(filepath.Join(source, c.name+".json"), []byte(`{"`+c.name+`":`+nested(150, "1")+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		harness.Load(t, source, table, "--infer-column-types")
		want := `"` + c.name + `":` + nested(24, `"`+strings.ReplaceAll(nested(126, "1"), `"`, `\"`)+`"`)
		for _, rows := range [][]oracle.Row{oracle.Delta(table).Rows(t), oracle.Delta(table).SQL(t, "select * from t")} {
			if got := strings.Join(oracle.Sorted(rows), "\n"); !strings.Contains(got, want) {
				t.Errorf("got %s", got)
			}
		}
	}
}
