package once

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestChangeFeedHasEachAppendedRowOnce(t *testing.T) {
	s := newSite(t)
	oracle.Python(t, `
import deltalake, pyarrow
deltalake.DeltaTable.create(args, pyarrow.schema([("id", pyarrow.int64())]), configuration={"delta.enableChangeDataFeed": "true"})`, s.table, nil)
	s.arrive(3)
	s.load("--max-files-per-trigger=1")
	harness.Silt("compact", s.table).OK(t)
	s.expectRefusal(harness.Silt("replay", s.table, "f00000.json"), "changeDataFeed")
	s.expectSource()
	var feed []oracle.Row
	oracle.Python(t, `
import pyarrow
feed = pyarrow.table(delta(args).load_cdf(starting_version=0).read_all())
result = [{"kinds": sorted(set(feed["_change_type"].to_pylist())), "rows": len(feed), "ids": len(set(feed["id"].to_pylist()))}]`, s.delta(), &feed)
	s.expectRow(feed, `{"kinds":["insert"],"rows":60,"ids":60}`)
}

func TestAnotherEnginesConstraintsHold(t *testing.T) {
	s := newSite(t)
	constrain := func(name, expression string) {
		oracle.Python(t, "import deltalake\ndeltalake.DeltaTable(args[0]).alter.add_constraint({args[1]: args[2]})", []string{s.table, name, expression}, nil)
	}
	s.put("a.json", `{"id":1}`)
	s.load()
	constrain("positive", "id > 0")
	s.put("b.json", `{"id":2}`+"\n"+`{"id":0}`)
	s.put("c.json", `{"id":3}`)
	if failed := s.silt().Run(t).Expect(t, 4); !strings.Contains(failed.Stdout, "record 2 breaks the table's constraint positive (id > 0)") {
		t.Errorf("the load says: %s", failed.Stdout)
	}
	harness.Silt("replay", s.table, "--failed", "--expect-or-drop", "positive=id > 0").OK(t)
	s.expectRow(s.delta().SQL(t, "select count(*) n, min(id) least from t"), `{"n":3,"least":1}`)

	// With one that Silt can't compute it loads nothing, even before a file comes, but it can still compact.
	constrain("odd", "cbrt(id) > 0")
	s.expectRefusal(s.silt(), "constraint odd", "cbrt")
	harness.Silt("compact", s.table).OK(t)
}

// managedTable is the first commit of a clustered table with row tracking and
// in-commit timestamps, whose properties would leave the clustering column without statistics.
const managedTable = `{"commitInfo":{"inCommitTimestamp":1700000000000}}
{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["deletionVectors"],` +
	`"writerFeatures":["deletionVectors","domainMetadata","rowTracking","inCommitTimestamp","clustering"]}}
{"metaData":{"id":"0b0e6c1e-6d0f-4c56-8d0c-1f5d2f6c7a01","format":{"provider":"parquet","options":{}},"partitionColumns":[],` +
	`"schemaString":"{\"type\":\"struct\",\"fields\":[{\"name\":\"id\",\"type\":\"long\",\"nullable\":true,\"metadata\":{}}]}",` +
	`"configuration":{"delta.enableRowTracking":"true","delta.enableInCommitTimestamps":"true","delta.dataSkippingNumIndexedCols":"0"}}}
{"domainMetadata":{"domain":"delta.clustering","configuration":"{\"clusteringColumns\":[[\"id\"]]}","removed":false}}
`

func TestClusteredTableWithRowTracking(t *testing.T) {
	s := newSite(t)
	s.ok(os.MkdirAll(filepath.Join(s.table, "_delta_log"), 0o755))
	s.ok(os.WriteFile(filepath.Join(s.table, "_delta_log", "00000000000000000000.json"), []byte(managedTable), 0o644))
	s.arrive(12)
	s.load("--max-files-per-trigger=1")
	s.expectRefusal(harness.Silt("compact", s.table), "rowTracking")
	s.expectRow(s.delta().SQL(t, "select count(*) n, count(distinct id) ids from t"), `{"n":240,"ids":240}`)

	var nextRowID, lastTime int64
	for _, path := range s.log("*.json") {
		commit, err := os.ReadFile(path)
		s.ok(err)
		for i, line := range strings.Split(strings.TrimSpace(string(commit)), "\n") {
			var action struct {
				CommitInfo struct{ InCommitTimestamp int64 }
				Add        *struct {
					BaseRowID int64
					Stats     string
				}
			}
			s.ok(json.Unmarshal([]byte(line), &action))
			if at := action.CommitInfo.InCommitTimestamp; i == 0 {
				if at <= lastTime {
					t.Errorf("%s starts with %s, after a commit at %d", path, line, lastTime)
				}
				lastTime = at
			}
			if add := action.Add; add != nil {
				if add.BaseRowID != nextRowID || !strings.Contains(add.Stats, fmt.Sprint(`"id":`, nextRowID+rowsPerFile-1)) {
					t.Errorf("%s: want row id %d and bounds for id in %s", path, nextRowID, line)
				}
				nextRowID += rowsPerFile
			}
		}
	}
}
