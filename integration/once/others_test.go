package once

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
)

func TestDeltaRsMaintainsTheTableWhileSiltLoads(t *testing.T) {
	s := newSite(t)
	s.arrive(2)
	s.load()
	s.delta().SetProperty(t, "delta.logRetentionDuration", "interval 0 seconds")
	watch := s.silt("--watch", "--trigger-interval=50ms", "--max-files-per-trigger=1")
	loaders := []*harness.Process{watch.Start(t), watch.Start(t)}
	vacuumed := 0
	for round := 0; round < 3 || vacuumed == 0; round++ {
		before := s.commits()
		s.arrive(8)
		harness.Eventually(t, "the loaders to be at work", func() bool { return s.commits() > before+1 })
		// delta-rs gives up after 15 lost races, which is its own affair.
		if err := oracle.Run("delta(args).optimize.compact()", s.delta(), nil); err != nil {
			if round > 20 {
				t.Fatal(err)
			}
			continue
		}
		s.delta().Checkpoint(t)
		s.delta().CleanLog(t)
		vacuumed += len(s.delta().Vacuum(t))
	}
	for _, p := range loaders {
		p.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}
	if len(s.log("00000000000000000001.json")) > 0 {
		t.Error("the log was never cleaned")
	}
	s.load()
	s.expectSource()
}

// sparkTables has for each of Spark's tables a row to append, or words of the refusal.
var sparkTables = map[string]struct {
	row, refusal string
	// logOnly marks a table that delta-rs can't read, or that comes without its data files.
	logOnly bool
}{
	"basic-with-inserts-deletes-checkpoint": {row: `{"id":777}`},
	"multi-part-checkpoint":                 {row: `{"id":777}`},
	"only-checkpoint-files":                 {row: `{"id":777}`},
	"v2-checkpoint-json":                    {row: `{"id":777}`},
	"v2-checkpoint-parquet":                 {row: `{"id":777}`},
	"data-skipping-basic-stats-all-types":   {row: `{"as_int":777,"as_byte":7,"as_date":"2026-03-04"}`},
	"data-reader-partition-values":          {row: `{"as_int":777,"as_string":"a b","as_boolean":true,"as_date":"2026-03-04","value":"new"}`},
	"dv-partitioned-with-checkpoint":        {row: `{"part":777,"col1":1,"col2":"new"}`},
	"table-with-columnmapping-mode-name":    {row: `{"IntegerType":777,"StringType":"new","array_of_prims":[1,2]}`},
	"checkpoint":                            {row: `{"intCol":777}`, logOnly: true},
	"type-widening":                         {row: `{"byte_long":9000000000}`, logOnly: true},
	"type-widening-nested":                  {row: `{"array":[9000000000]}`, logOnly: true},
	"corrupted-last-checkpoint":             {refusal: "no schema"},
	"deltalog-invalid-protocol-version":     {refusal: "reader version 99"},
	"versions-not-contiguous":               {refusal: "commit 1 is missing"},
}

func TestSparkTablesAreAppendedToOrRefused(t *testing.T) {
	entries, err := os.ReadDir(tools.PublicTestdata(t, "delta"))
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		t.Run(entry.Name(), func(t *testing.T) {
			c, ok := sparkTables[entry.Name()]
			if !ok {
				t.Skip("no expectation for this table")
			}
			s := newSite(t)
			s.ok(os.CopyFS(s.table, os.DirFS(tools.PublicTestdata(t, "delta", entry.Name()))))
			if c.refusal != "" {
				s.put("new.json", `{"id":1}`)
				s.expectRefusal(s.silt("--allow-existing-table"), c.refusal)
				return
			}
			s.put("new.json", strings.TrimSuffix(c.row, "}")+`,"added":"yes"}`)
			s.expectRefusal(s.silt(), "--allow-existing-table")
			if c.logOnly {
				s.appendByLog(c.row)
			} else {
				s.appendAndRead(c.row)
			}
		})
	}
}

func (s *site) appendAndRead(row string) {
	var columns []string
	for _, c := range s.delta().Schema(s) {
		// Python has no dictionary for a map whose keys are arrays.
		if !strings.Contains(c.Type, "map<array") {
			columns = append(columns, `"`+c.Name+`"`)
		}
	}
	query := "select " + strings.Join(columns, ", ") + " from t"
	before := s.delta().SQL(s, query)
	if got := s.load("--allow-existing-table"); got.Rows != 1 || got.RescuedRows != 0 {
		s.Fatalf("loaded %+v", got)
	}
	// Enough commits follow for Silt to checkpoint the table.
	for i := range 10 {
		s.put(fmt.Sprint(i, ".json"), `{"added":"later"}`)
	}
	s.load("--max-files-per-trigger=1")
	s.sameRows(s.delta().SQL(s, query+" where added is null"), before)
	s.expectRow(s.delta().SQL(s, query+" where added = 'yes'"), row)
	if again := s.load(); again.Files != 0 {
		s.Errorf("a second run loaded %+v", again)
	}
}

// appendByLog checks that the new commits only add, and that the added file has the row.
func (s *site) appendByLog(row string) {
	old := s.log("*.json")
	s.load("--allow-existing-table")
	var rows []oracle.Row
	for _, path := range slices.DeleteFunc(s.log("*.json"), func(p string) bool { return slices.Contains(old, p) }) {
		commit, err := os.ReadFile(path)
		s.ok(err)
		for line := range strings.Lines(string(commit)) {
			var action struct{ Add, Remove, Protocol *struct{ Path string } }
			s.ok(json.Unmarshal([]byte(line), &action))
			if action.Remove != nil || action.Protocol != nil {
				s.Errorf("%s has %s", path, line)
			} else if action.Add != nil {
				rows = append(rows, oracle.Parquet(s, s.table+"/"+action.Add.Path)...)
			}
		}
	}
	s.expectRow(rows, row)
}

// expectRow wants exactly one row, with the values of a JSON object.
func (s *site) expectRow(rows []oracle.Row, object string) {
	s.Helper()
	var want map[string]json.RawMessage
	s.ok(json.Unmarshal([]byte(object), &want))
	if len(rows) != 1 {
		s.Fatalf("the appended rows are %v", rows)
	}
	for column, value := range want {
		if got, _ := json.Marshal(rows[0][column]); string(got) != string(value) {
			s.Errorf("%s is %s, want %s", column, got, value)
		}
	}
}
