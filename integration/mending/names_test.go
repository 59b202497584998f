package mending_test

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/ui/report"
)

func TestAdviceOnEncodingTouchesOnlyItsFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux allows a name that is not UTF-8")
	}
	// Few files are named, and many are picked by what was found in them.
	for _, more := range []int{0, 25} {
		source, table := folders(t)
		source += "/d\xe9p\xf4t"
		bad, good := []string{"caf\xe9", `b\xe9`, "a[1]", "it's $HOME"}, []string{"caf\xe8", "b\xe9", "a1", `caf\xe9`}
		for n := range more {
			bad = append(bad, fmt.Sprint("more", n))
		}
		for _, name := range bad {
			put(t, source, name+".json", "{\"v\":\"Al\"}\n{\"v\":\"Zo\xeb\"}")
		}
		for _, name := range good {
			put(t, source, name+".json", `{"v":"Zoë"}`)
		}
		put(t, source, "broken.json", `{"v":"Zoë"}`+"\n{broken")
		harness.Load(t, source, table)

		var audit report.Audit
		harness.Silt("rescued", table, "--json").OK(t).JSON(t, &audit)
		shell(t, t.TempDir(), audit.Rescues[0].Command)
		files := len(bad) + len(good) + 1
		expectRows(t, oracle.Delta(table).DuckDB(t, "select v, count(*) as n, count(distinct _source_file) as files from t group by v"),
			fmt.Sprintf(`{"files":%d,"n":%[1]d,"v":"Zoë"}`, files), fmt.Sprintf(`{"files":%d,"n":%[1]d,"v":"Al"}`, len(bad)), `{"files":1,"n":1,"v":null}`)

		// A ledger that is rebuilt from the table has the same files, and no others.
		put(t, source, "a b.json", `{"v":"new"}`)
		var adopted mend.Adopted
		harness.Silt("adopt", source, table, "--pipeline", "new", "--path-column", "_source_file", "--json").OK(t).JSON(t, &adopted)
		if adopted.Files != files || adopted.GoneFiles != 0 || adopted.NewFiles != 1 {
			t.Errorf("got %+v", adopted)
		}
	}
}
