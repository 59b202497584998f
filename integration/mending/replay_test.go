package mending_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestReplayAfterCompactionReplacesExactlyThatFilesRows(t *testing.T) {
	for name, compact := range map[string]func(*testing.T, string){
		"by Silt":     func(t *testing.T, table string) { harness.Silt("compact", table).OK(t) },
		"by delta-rs": func(t *testing.T, table string) { oracle.Delta(table).Compact(t) },
	} {
		t.Run(name, func(t *testing.T) {
			source, table := folders(t)
			// The names are longer than the prefix that other writers keep in their statistics.
			name := func(n int) string { return fmt.Sprintf("%0100d.json", n) }
			for n := range 6 {
				put(t, source, name(n), records(`{"n":%d,"v":"old","o":{"list":[%[1]d,null]}}`, 10*n, 10))
			}
			harness.Load(t, source, table, "--infer-column-types", "--max-files-per-trigger", "1")
			compact(t, table)
			delta := oracle.Delta(table)
			if files := delta.Files(t); len(files) != 1 {
				t.Fatalf("%d data files after compaction", len(files))
			}
			others := oracle.Sorted(delta.DuckDB(t, "select * from t where n // 10 != 3"))
			version := delta.Version(t)

			put(t, source, name(3), records(`{"n":%d,"v":"new"}`, 30, 2))
			harness.Silt("replay", table, name(3)).OK(t)
			expectRows(t, delta.DuckDB(t, "select * from t where n // 10 != 3"), others...)
			expectRows(t, delta.DuckDB(t, "select n, v from t where n // 10 = 3"), `{"n":30,"v":"new"}`, `{"n":31,"v":"new"}`)
			if now := delta.Version(t); now != version+1 {
				t.Errorf("the replay took the table from version %d to %d", version, now)
			}
		})
	}
}

func TestAKilledMendLeavesTheTableAsItWas(t *testing.T) {
	source, table := folders(t)
	const files, rows = 4, 20_000
	for n := range files {
		put(t, source, fmt.Sprintf("%d.json", n), records(`{"n":%d,"amount":"%[1]d"}`, n*rows, rows))
	}
	harness.Load(t, source, table, "--schema-hints", "n BIGINT, amount BIGINT", "--max-files-per-trigger", "1")
	delta := oracle.Delta(table)
	const query = "select count(*) as total, count(distinct n) as different, count(amount) as filled, count(_rescued_data) as rescued from t"
	before, after := `{"different":80000,"filled":0,"rescued":80000,"total":80000}`, `{"different":80000,"filled":80000,"rescued":0,"total":80000}`

	for _, args := range [][]string{{"replay", table, "*.json"}, {"retype", table, "amount STRING"}} {
		// Each run is given longer, until one commits.
		version := delta.Version(t)
		for wait := 5 * time.Millisecond; delta.Version(t) == version; wait += wait / 2 {
			expectRows(t, delta.DuckDB(t, query), before)
			mend := harness.Silt(args...).Start(t)
			time.Sleep(wait)
			if result := mend.Stop(t, os.Kill); result.Code > 0 {
				t.Fatal(result.Stderr)
			}
		}
	}
	expectRows(t, delta.DuckDB(t, query), after)
	if again := harness.Load(t, source, table); again.Files != 0 {
		t.Errorf("%d files were loaded again", again.Files)
	}
}

func TestReplayBringsBackDeletedRows(t *testing.T) {
	source, table := folders(t)
	put(t, source, "a.json", `{"id":"a"}`)
	put(t, source, "b.json", `{"id":"b"}`)
	harness.Load(t, source, table)
	delta := oracle.Delta(table)
	oracle.Python(t, `delta(args).delete("id = 'a'")`, delta, nil)

	harness.Silt("replay", table, "a.json").OK(t)
	expectRows(t, delta.DuckDB(t, "select id from t"), `{"id":"a"}`, `{"id":"b"}`)
	var status harness.Summary
	if harness.Silt("status", table, "--json").OK(t).JSON(t, &status); status.Rows != 2 {
		t.Errorf("the ledger counts %d rows", status.Rows)
	}
}
