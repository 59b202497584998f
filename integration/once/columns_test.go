package once

import (
	"slices"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func TestAColumnThatDeltaRsDropsStaysDroppedUntilAFileHasIt(t *testing.T) {
	s := newSite(t)
	s.put("1.json", `{"id":1,"note":"a"}`)
	s.load()
	oracle.Python(t, `
import deltalake
table = delta(args)
deltalake.write_deltalake(table, table.to_pyarrow_table().drop_columns("note"), mode="overwrite", schema_mode="overwrite")`, s.delta(), nil)

	s.put("2.json", `{"id":2}`)
	s.load()
	if columns := s.delta().Schema(t); slices.ContainsFunc(columns, func(c oracle.Column) bool { return c.Name == "note" }) {
		t.Fatalf("the column came back: %v", columns)
	}
	s.put("3.json", `{"id":3,"note":7}`)
	s.load()
	s.expectRow(s.delta().SQL(t, "select count(*) n, sum(note) notes from t"), `{"n":3,"notes":7}`)
}
