//go:build jvm

package spark

import (
	"fmt"
	"strings"
	"testing"
)

var sparkSQL = engine{"Spark", `
spark().read.format("delta").load(path).createOrReplaceTempView("t")
query = lambda sql: pa.Table.from_pylist([row.asDict() for row in spark().sql(sql).collect()])`, 2}

func TestSparkReadsAKeyedTable(t *testing.T) {
	t.Run("rewritten", func(t *testing.T) { newAccounts(t, "name").liveThrough(sparkSQL) })
	t.Run("marked", func(t *testing.T) { newAccounts(t, "region,slot", byShop, withMarks).liveThrough(sparkSQL) })
}

func TestSparkChangesAKeyedTableBetweenMerges(t *testing.T) {
	a := newAccounts(t, "name", withMarks)
	a.deliver(a.draw(2 * accountCount))
	a.load()
	a.merge()
	// Each marks files that the other has marked.
	a.deleteInSpark(1)
	a.merge()
	a.expectCurrentRows("after Spark's DELETE", sparkSQL, duckDBScan, deltaRsSQL)
	// Spark's files are not in key order, and its statistics cut long names short.
	for _, statement := range []string{"OPTIMIZE $t", "OPTIMIZE $t ZORDER BY (amount, slot)"} {
		before := len(a.log("*.json"))
		if a.sql(statement); len(a.log("*.json")) == before {
			t.Fatalf("%s did nothing", statement)
		}
		a.merge()
		a.expectCurrentRows("after "+statement, duckDBScan, deltaRsSQL)
	}
	a.compact()
	a.merge()
	a.expectCurrentRows("after Silt's compaction", sparkSQL, duckDBScan, deltaRsSQL)
}

func TestSparksTableIsCarriedOnByKey(t *testing.T) {
	const columns = "id BIGINT, name STRING, region STRING, slot INT, seq BIGINT, op STRING, shop STRING, amount BIGINT, grade INT"
	a := newAccounts(t, "region,slot", "--allow-existing-table")
	late := a.draw(30)
	var first []change
	var values []string
	for id := range accountCount {
		first = append(first, a.next(id, false))
		values = append(values, fmt.Sprintf("'%s'", a.row(first[id])))
	}
	a.record(first)
	a.sql(fmt.Sprintf(`CREATE TABLE $t USING delta TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true)
		AS SELECT /*+ REPARTITION(3) */ inline(array(from_json(line, '%s'))) FROM (SELECT explode(array(%s)) AS line)`, columns, strings.Join(values, ", ")))

	a.deliver(late)
	a.merge()
	a.expectCurrentRows("after changes that are older than Spark's rows, and newer", duckDBScan, deltaRsSQL)
	// A rewrite must leave out the rows that Spark has marked.
	a.deleteInSpark(2)
	a.merge()
	a.flags, a.noted = append(a.flags, withMarks), true
	a.merge()
	a.expectCurrentRows("after Spark's DELETE, a new column and Silt's marks", sparkSQL, duckDBScan, deltaRsSQL)
}

// deleteInSpark has Spark mark a tenth of the rows.
func (a *accounts) deleteInSpark(lastDigit int) {
	a.Helper()
	before := a.mostMarkings()
	if a.sql(fmt.Sprintf("DELETE FROM $t WHERE id %% 10 = %d", lastDigit)); a.mostMarkings() == before {
		a.Fatal("Spark wrote no deletion vector")
	}
	for _, c := range a.current() {
		if c.id%10 == lastDigit {
			delete(a.latest, c.id)
		}
	}
}
