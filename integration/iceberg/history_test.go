package iceberg

import (
	"fmt"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func numbered(id int) string { return fmt.Sprintf(`{"id":%d,"shop":%d}`, id, id%3) }

func numberedRows(from, to int) (rows []string) {
	for id := from; id < to; id++ {
		rows = append(rows, numbered(id))
	}
	return rows
}

// loadLongHistory makes a commit of each row, and enough of them for manifests to be merged twice over and snapshots to expire.
func (s *site) loadLongHistory() (rows []string) {
	rows = numberedRows(0, 125)
	for _, row := range rows {
		s.arrive(row)
	}
	s.with("--infer-column-types", "--partition-by=shop").load(fileByFile)
	var got struct{ Snapshots, Manifests int }
	oracle.Python(s, `
table = iceberg(args)
result = {"Snapshots": len(table.snapshots()), "Manifests": len(table.current_snapshot().manifests(table.io))}`, s.table, &got)
	if got.Snapshots < 100 || got.Snapshots > 115 || got.Manifests > 24 {
		s.Errorf("the table has %+v", got)
	}
	s.expect("after many commits", rows...)
	s.expectWhere("after many commits", "shop = 1 AND id < 5", rows[1], rows[4])
	return rows
}

func TestALongHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rows := s.loadLongHistory()
	s.silt("unload", "0001.json")
	s.compact()
	s.silt("vacuum", "--retention=0s")
	s.expect("after an unload, a compaction and a vacuum", rows[1:]...)
}
