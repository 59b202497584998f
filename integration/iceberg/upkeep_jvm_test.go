//go:build jvm

package iceberg

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

const (
	rewriteAll = "CALL $system.rewrite_data_files(table => '$t', options => map('rewrite-all', 'true'))"
	expireAll  = "CALL $system.expire_snapshots(table => '$t', older_than => TIMESTAMP '2200-01-01')"
)

// removeOrphans has Spark delete the files from before a time that no snapshot has, and returns them. The procedure
// takes no time within the last day, so this calls the action behind it.
func (s *site) removeOrphans(before time.Time) (paths []string) {
	s.Helper()
	oracle.Python(s, `
table = java_table(args[0])
action = spark()._jvm.org.apache.iceberg.spark.actions.SparkActions.get().deleteOrphanFiles(table)
result = list(action.olderThan(args[1]).execute().orphanFileLocations())`, []any{s.table.SparkName(s), before.UnixMilli()}, &paths)
	return paths
}

func (s *site) expectNothingNew() {
	s.Helper()
	if summary := s.load(); summary.Files > 0 {
		s.Errorf("the ledger has forgotten %d files", summary.Files)
	}
}

func TestSparkMaintainsATableWhileSiltLoadsIt(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).with("--infer-column-types", "--partition-by=shop")
	// Spark tries a commit only four times by default, and Silt commits far more often here than it would anywhere else.
	s.add(numberedRows(0, 3)...)
	s.sql("ALTER TABLE $t SET TBLPROPERTIES ('commit.retry.num-retries' = '100', 'commit.retry.max-wait-ms' = '200')")
	s.add(numberedRows(3, 6)...)
	began := time.Now()
	watcher := s.loader("--watch", "--trigger-interval=100ms").Start(t)
	stop, count := make(chan struct{}), make(chan int)
	go func() {
		for n := 6; ; n += 3 {
			select {
			case <-stop:
				count <- n
				return
			case <-time.After(time.Second):
				s.arrive(numberedRows(n, n+3)...)
			}
		}
	}()
	func() {
		defer close(stop)
		for _, statement := range []string{rewriteAll, "CALL $system.rewrite_manifests('$t')", expireAll} {
			// Either side may lose a race for the same files, which Spark reports.
			if _, err := oracle.TrySpark(s.named(statement)); err != nil && !strings.Contains(err.Error(), "ValidationException") {
				t.Error(err)
			}
		}
		s.removeOrphans(began)
	}()
	n := <-count
	harness.Eventually(t, "the last file", func() bool { return len(s.table.Rows(t, fmt.Sprint("id = ", n-1))) > 0 || watcher.Exited() })
	watcher.Stop(t, syscall.SIGTERM).Expect(t, 0)
	s.expectNothingNew()
	s.expect("after Spark's upkeep", numberedRows(0, n)...)

	// None of Silt's snapshots is left after this.
	s.sql(rewriteAll, expireAll)
	s.removeOrphans(time.Now())
	s.expectNothingNew()
	s.add(numbered(n))
	s.expect("after the upkeep of an idle table", numberedRows(0, n+1)...)
}

func TestSparkRollsBackATable(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).with("--infer-column-types")
	s.add(numbered(0))
	first := s.value("SELECT snapshot_id AS v FROM $t.refs")
	s.add(numbered(1))
	s.sql("CALL $system.rollback_to_snapshot('$t', " + first + ")")
	s.expectNothingNew()
	s.add(numbered(2))
	s.silt("vacuum", "--retention=0s")
	s.expect("after a rollback", numbered(0), numbered(2))
	s.silt("replay", "0002.json")
	s.load()
	s.expect("after a replay of what was rolled back", numberedRows(0, 3)...)
}

func TestSparkFindsNoOrphansAfterAVacuum(t *testing.T) {
	t.Parallel()
	for name, newSite := range map[string]func(*testing.T) *site{"REST": newRESTSite, "Hadoop": newHadoopSite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).with("--infer-column-types", "--partition-by=shop")
			s.add(numberedRows(0, 3)...)
			s.sql("ALTER TABLE $t CREATE TAG early")
			for from := 3; from < 33; from += 3 {
				s.arrive(numberedRows(from, from+3)...)
			}
			s.load(fileByFile)
			s.sql("DELETE FROM $t WHERE id = 32")
			s.compact()
			s.silt("retype", "id DECIMAL(20,0)")
			s.silt("retype", "id BIGINT")
			s.silt("vacuum", "--retention=0s")
			if got := s.value("SELECT count(*) AS v FROM $t.snapshots"); got != "2" && got != "3" {
				t.Errorf("%s snapshots are left", got)
			}
			if orphans := s.removeOrphans(time.Now()); len(orphans) > 0 {
				t.Errorf("the vacuum left %s", orphans)
			}
			s.expect("after a vacuum", numberedRows(0, 32)...)
			s.compare("the tag", s.sql("SELECT id FROM $t VERSION AS OF 'early'"), []oracle.Row{{"id": 0}, {"id": 1}, {"id": 2}})
			s.expectNothingNew()
		})
	}
}
