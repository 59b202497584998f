package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/ingest"
	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestIngestKeepsAndLiftsExcludedColumns(t *testing.T) {
	s := newSite(t)
	for i, given := range []map[string]string{{"exclude-columns": "ssn"}, nil, {"exclude-columns": ""}, nil} {
		s.write(fmt.Sprint(i, ".json"), year(2020), fmt.Appendf(nil, `{"id":%d,"ssn":"x"}`, i))
		_, err := ingest.Run(t.Context(), ingest.Config{Source: s.source, Table: s.table, Options: given})
		s.ok(err)
	}
	got := oracle.Sorted(oracle.Delta(s.table).DuckDB(t, "select id from t where ssn is not null or _rescued_data is not null"))
	if strings.Join(got, "") != `{"id":"2"}{"id":"3"}` {
		t.Errorf("these rows have the column: %q", got)
	}
}

func TestWatchStopsAtACopyThatArrivesLater(t *testing.T) {
	s := newSite(t)
	s.write("a.json", year(2020), records("a"))
	s.load().OK(t)
	copied := t.TempDir()
	watch := harness.Silt("load", copied, s.table, "--watch", "--trigger-interval", "50ms").Start(t)
	harness.Eventually(t, "the start", func() bool { return strings.Contains(watch.Stderr(), "Waiting for files") })
	s.ok(os.Link(filepath.Join(s.source, "a.json"), filepath.Join(copied, "a.json")))
	if log := watch.Wait(t).Expect(t, 1).Stderr; !strings.Contains(log, "seems to be a copy") {
		t.Errorf("it said:\n%s", log)
	}
	s.expect("a")
}
