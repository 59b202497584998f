//go:build jvm

package iceberg

import (
	"fmt"
	"maps"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func TestSparkReadsNewColumns(t *testing.T) {
	t.Parallel()
	newRESTSite(t).growColumns()
}

func TestSparkReadsWidenedColumns(t *testing.T) {
	t.Parallel()
	newRESTSite(t).sparkOnly().widenColumns()
}

func TestSparkReadsRetypedColumns(t *testing.T) {
	t.Parallel()
	newRESTSite(t).sparkOnly().retypeColumns()
}

func TestSparkReadsAndCompactsKeyedTables(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"rewritten", "marked, partitioned"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccounts(newRESTSite(t).sparkOnly(), keyedFlags[name]...)
			a.change(200)
			a.sql("ALTER TABLE $t SET TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')", "DELETE FROM $t WHERE id < 10")
			maps.DeleteFunc(a.rows, func(id int, _ string) bool { return id < 10 })
			a.liveThrough()
			a.sql("CALL $system.rewrite_manifests('$t')", rewriteAll)
			a.change(9)
			a.expectCurrent("after Spark's compaction and a merge")
		})
	}
}

func TestSparkReadsChangesAcrossMergedManifests(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).sparkOnly()
	rows := s.loadLongHistory()
	added := s.sql("SELECT snapshot_id FROM $t.snapshots WHERE summary['added-records'] = 1 ORDER BY committed_at DESC, CAST(summary['total-records'] AS INT) DESC")
	since := fmt.Sprint(added[70]["snapshot_id"])
	s.silt("unload", "0001.json")
	s.compact()

	var appended, want []oracle.Row
	oracle.Python(t, `result = [row.asDict() for row in spark().read.option("start-snapshot-id", args[1]).table(args[0]).select("id", "shop").collect()]`,
		[]string{s.table.SparkName(t), since}, &appended)
	for _, row := range rows[len(rows)-70:] {
		want = append(want, nil)
		s.decode(row, &want[len(want)-1])
	}
	s.compare("the incremental read", appended, want)

	s.sql("CALL $system.create_changelog_view(table => '$t', changelog_view => 'merged', options => map('start-snapshot-id', '" + since + "'))")
	s.compare("the changelog's inserts", s.sql("SELECT id, shop FROM merged WHERE _change_type = 'INSERT'"), want)
	s.compare("the changelog's deletes", s.sql("SELECT id FROM merged WHERE _change_type = 'DELETE'"), []oracle.Row{{"id": 0}})
}
