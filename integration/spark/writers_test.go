//go:build jvm && unix

package spark

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// sharedTable is a table that Silt loads and Spark changes.
type sharedTable struct {
	*orders
	// run has Spark run a statement, with loads before or around it.
	run func(statement string)
	// wholeFrom is a version of which, and after which, Spark has vacuumed nothing.
	wholeFrom int
}

func TestSparkChangesTheTable(t *testing.T) {
	// After a commit of Silt's, Spark reads the whole log again to write a checksum. The other tests leave that on.
	const checksums = "spark.databricks.delta.writeChecksumFile.enabled"
	oracle.Spark(t, "SET "+checksums+" = false")
	t.Cleanup(func() { oracle.Spark(t, "RESET "+checksums) })
	for _, c := range []struct {
		name string
		// clauses end Spark's CREATE TABLE. Without them, Silt makes the table.
		clauses string
		check   func(*sharedTable)
	}{
		{name: "plain"},
		{name: "column mapping", clauses: "PARTITIONED BY (shop) TBLPROPERTIES (delta.columnMapping.mode = 'id')"},
		{name: "deletion vectors", clauses: "TBLPROPERTIES (delta.enableDeletionVectors = true)"},
		{name: "clustering", clauses: "CLUSTER BY (id, buyer.name) TBLPROPERTIES (delta.checkpointPolicy = 'v2')"},
		{name: "row tracking", clauses: "TBLPROPERTIES (delta.enableRowTracking = true, delta.enableInCommitTimestamps = true)", check: rowIDsDiffer},
		{name: "change feed", clauses: "TBLPROPERTIES (delta.enableChangeDataFeed = true)", check: changesAddUp},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := &sharedTable{orders: newOrders(t)}
			if c.clauses != "" {
				s.sql("CREATE TABLE $t (" + ordersSchema + ") USING delta " + c.clauses)
			}
			s.fields = []string{`"spare1": "A"`, `"spare2": "A"`, `"label1": "A"`, `"label2": "A"`}
			s.arrive()
			s.load()

			s.run = s.betweenLoads
			s.changeRows(1)
			s.run("VACUUM $t RETAIN 0 HOURS")
			s.expectInSpark("between loads")
			s.wholeFrom = len(s.log("*.json")) - 1

			loader := s.watch()
			s.run = func(statement string) { s.duringLoads(loader, statement) }
			s.changeRows(2)
			// A shorter retention could take the files of a batch under way.
			s.run("VACUUM $t")
			s.expectInSpark("during loads")
			if c.check != nil {
				c.check(s)
			}

			s.run = func(statement string) { s.midBatch(loader, statement) }
			s.allowDropAndRename()
			s.changeColumns(1)
			loader.Stop(t, syscall.SIGTERM).Expect(t, 0)

			s.run = s.betweenLoads
			s.changeColumns(2)
			s.expectColumns()

			if c.name != "row tracking" {
				s.compact()
			}
			s.loadUntilCheckpoint(s.arrive)
			s.expectInSpark("after Silt's compaction and checkpoint")
			s.expectInDuckDB("at the end")
			s.expect("delta-rs, at the end", oracle.Delta(s.table).SQL(t, fmt.Sprintf(intactRows, "t")+withShop))
		})
	}
}

func (s *sharedTable) betweenLoads(statement string) {
	s.Helper()
	s.sql(statement)
	s.arrive()
	s.load()
}

// duringLoads runs a statement while files keep arriving. Spark gives up a change to rows if
// any were added meanwhile, and then the statement gets a second try in which Spark commits first.
func (s *sharedTable) duringLoads(loader *harness.Process, statement string) {
	s.Helper()
	done := make(chan error, 1)
	go func() {
		_, err := oracle.TrySpark(s.naming(statement))
		done <- err
	}()
	// The pauses grow, or a slow machine would get more files, which would slow it further.
	for pause := 100 * time.Millisecond; len(done) == 0; pause *= 2 {
		s.arrive()
		select {
		case err := <-done:
			done <- err
		case <-time.After(pause):
		}
	}
	err := <-done
	if err != nil && !strings.Contains(err.Error(), "DELTA_CONCURRENT_APPEND") {
		s.Fatalf("%s: %v", statement, err)
	}
	if s.awaitLoad(loader); err != nil {
		s.Logf("Spark gave up: %.20s", statement)
		s.midBatch(loader, statement)
	}
}

// midBatch suspends the loader amid its work while a statement runs, so that it wakes to a table that has changed.
func (s *sharedTable) midBatch(loader *harness.Process, statement string) {
	s.Helper()
	before := s.dataFiles()
	s.arrive()
	s.arrive()
	// The first data file of a batch is written well before its commit.
	for deadline := time.Now().Add(time.Minute); s.dataFiles() == before && time.Now().Before(deadline); {
		time.Sleep(100 * time.Microsecond)
	}
	loader.Signal(s.T, syscall.SIGSTOP)
	s.sql(statement)
	loader.Signal(s.T, syscall.SIGCONT)
	s.awaitLoad(loader)
}

// changeRows touches only rows that are loaded before each statement starts, so that its result is known.
func (s *sharedTable) changeRows(round int) {
	s.Helper()
	change := func(statement string, remainder int, apply func(id int)) {
		s.Helper()
		ids := slices.DeleteFunc(slices.Sorted(maps.Keys(s.amounts)), func(id int) bool { return id%rowsInAFile != remainder })
		s.run(fmt.Sprintf(statement, strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ", ")))
		for _, id := range ids {
			apply(id)
		}
	}
	change("DELETE FROM $t WHERE id IN (%s)", 0, func(id int) { delete(s.amounts, id) })
	change("UPDATE $t SET amount = amount + 1000 WHERE id IN (%s)", 1, func(id int) { s.amounts[id] += 1000 })
	change(fmt.Sprintf(`MERGE INTO $t t USING (SELECT explode(array(%d, %%s)) AS id) s ON t.id = s.id
		WHEN MATCHED THEN UPDATE SET amount = -amount
		WHEN NOT MATCHED THEN INSERT (id, amount, shop, at, buyer)
			VALUES (s.id, 0, 'shop 9', TIMESTAMP '2026-03-09 08:07:06.543210', struct(concat('b', s.id) AS name, 7.5 AS owes))`, -round),
		2, func(id int) { s.amounts[id] *= -1 })
	s.amounts[-round] = 0
	s.run("OPTIMIZE $t")
}

// allowDropAndRename turns column mapping on where it is not, as Spark needs for both.
func (s *sharedTable) allowDropAndRename() {
	if mode := s.sql("SHOW TBLPROPERTIES $t ('delta.columnMapping.mode')"); mode[0]["value"] != "id" {
		s.run("ALTER TABLE $t SET TBLPROPERTIES (delta.columnMapping.mode = 'name')")
	}
}

// changeColumns drops spare, renames label to title and adds note. Files follow each change, the rename a little late.
func (s *sharedTable) changeColumns(round int) {
	s.Helper()
	named := strings.NewReplacer("#", fmt.Sprint(round)).Replace
	s.fields = slices.DeleteFunc(s.fields, func(field string) bool { return field == named(`"spare#": "A"`) })
	s.run(named("ALTER TABLE $t DROP COLUMN spare#"))
	s.run(named("ALTER TABLE $t RENAME COLUMN label# TO title#"))
	s.fields[slices.Index(s.fields, named(`"label#": "A"`))] = named(`"title#": "A"`)
	s.run(named("ALTER TABLE $t ADD COLUMN note# INT"))
	s.fields = append(s.fields, named(`"note#": 7`))
}

func (s *sharedTable) expectColumns() {
	s.Helper()
	s.arrive()
	s.load()
	for _, row := range s.sql("SELECT * FROM $t WHERE id >= 0") {
		for _, round := range []string{"1", "2"} {
			_, undropped := row["spare"+round]
			title, label := row["title"+round], row["label"+round]
			isLast := fmt.Sprint(row["id"]) == fmt.Sprint(s.files*rowsInAFile-1)
			if undropped || (title == "A") == (label == "A") || isLast && (title != "A" || fmt.Sprint(row["note"+round]) != "7") {
				s.Fatalf("a row is %v", row)
			}
		}
	}
}

func rowIDsDiffer(s *sharedTable) {
	s.Helper()
	s.expect("a row for each row id", s.sql("SELECT max(id) AS id, max(amount) AS amount FROM $t GROUP BY _metadata.row_id"))
}

// changesAddUp works the table out from an earlier version and the change feed since.
func changesAddUp(s *sharedTable) {
	s.Helper()
	s.expect("the change feed", s.sql(fmt.Sprintf(`WITH changes AS (
			SELECT id, amount, 1 AS n FROM $t VERSION AS OF %d UNION ALL
			SELECT id, amount, if(_change_type IN ('insert', 'update_postimage'), 1, -1) FROM table_changes_by_path('%s', %d))
		SELECT id, amount FROM (SELECT id, amount, sum(n) AS n FROM changes GROUP BY id, amount)
		LATERAL VIEW explode(array_repeat(0, int(abs(n)))) copies`, s.wholeFrom, s.table, s.wholeFrom+1)))
}
