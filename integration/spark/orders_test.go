//go:build jvm

package spark

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// orders is a site whose source gets numbered JSON rows, and that knows what its table should hold.
type orders struct {
	*site
	// amounts has the amount of each row, by id.
	amounts map[int]int
	files   int
	// fields are what rows have from now on besides the schema's, such as `"coupon": "A"`.
	fields []string
}

const (
	ordersSchema = "id BIGINT, amount BIGINT, shop STRING, at TIMESTAMP, buyer STRUCT<name: STRING, owes: DECIMAL(9,2)>"
	rowsInAFile  = 4
)

func newOrders(t *testing.T, flags ...string) *orders {
	return &orders{site: newSite(t, append(flags, "--schema-hints", ordersSchema)...), amounts: map[int]int{}}
}

// arrive adds a file to the source.
func (o *orders) arrive() { o.arriveAs(fmt.Sprintf("%04d.json", o.files)) }

func (o *orders) arriveAs(name string) {
	var lines strings.Builder
	for id := o.files * rowsInAFile; id < (o.files+1)*rowsInAFile; id++ {
		o.amounts[id] = id
		fmt.Fprintf(&lines, `{"id": %d, "amount": %[1]d, "shop": "shop %d", "at": "2026-03-09T08:07:06.543210Z", %s}`+"\n",
			id, o.files%2, strings.Join(append(o.fields, fmt.Sprintf(`"buyer": {"name": "b%d", "owes": 7.50}`, id)), ", "))
	}
	o.files++
	draft, path := filepath.Join(o.dir, "draft"), filepath.Join(o.source, name)
	o.ok(os.MkdirAll(filepath.Dir(path), 0o755))
	o.ok(os.WriteFile(draft, []byte(lines.String()), 0o644))
	// A loader waits for a file that has only just been written.
	o.ok(os.Chtimes(draft, time.Time{}, time.Now().Add(-time.Hour)))
	o.ok(os.Rename(draft, path))
}

// watch starts a loader that commits each file by itself, as soon as it can.
func (o *orders) watch() *harness.Process {
	return o.loader("--watch", "--trigger-interval=50ms", "--max-files-per-trigger=1").Start(o.T)
}

// awaitLoad waits until a running loader has every file.
func (o *orders) awaitLoad(loader *harness.Process) {
	o.Helper()
	harness.Eventually(o.T, "the files to be loaded", func() bool {
		if loader.Exited() {
			o.Fatal("the loader has stopped")
		}
		var status harness.Summary
		o.silt("status", "--json").JSON(o.T, &status)
		return status.Files == int64(o.files)
	})
}

// sql runs a statement in Spark, in which $t stands for the table.
func (s *site) sql(statement string) []oracle.Row {
	s.Helper()
	return oracle.Spark(s, s.naming(statement))
}

func (s *site) naming(statement string) string {
	return strings.ReplaceAll(statement, "$t", "delta.`"+s.table+"`")
}

// intactRows selects the rows whose other columns are as they were in the file, so that damage shows as a lost row.
const intactRows = `SELECT id, amount FROM %s
	WHERE "at" = TIMESTAMP '2026-03-09 08:07:06.543210' AND buyer.name = concat('b', id) AND buyer.owes = 7.5`

// withShop is no part of intactRows for DuckDB's sake, which reads a partition column as null in any table with column mapping.
const withShop = " AND shop LIKE 'shop %'"

// expect checks that rows has each order once, with its amount.
func (o *orders) expect(what string, rows []oracle.Row) {
	o.Helper()
	missing := maps.Clone(o.amounts)
	var unwanted []string
	for _, row := range rows {
		var got struct{ ID, Amount int }
		o.ok(json.Unmarshal([]byte(row.String()), &got))
		if amount, ok := missing[got.ID]; ok && amount == got.Amount {
			delete(missing, got.ID)
		} else {
			unwanted = append(unwanted, row.String())
		}
	}
	if len(missing)+len(unwanted) > 0 {
		o.Fatalf("%s: the ids %v are missing, and these rows are doubled or wrong: %v", what, slices.Sorted(maps.Keys(missing)), unwanted)
	}
}

// expectInSpark has Spark forget what it knows of the table, and read it.
func (o *orders) expectInSpark(when string) {
	o.Helper()
	oracle.Python(o, `
apache = spark()._jvm.org.apache
apache.spark.sql.delta.DeltaLog.invalidateCache(spark()._jsparkSession, apache.hadoop.fs.Path(args))`, o.table, nil)
	o.expect("Spark, "+when, o.sql(strings.ReplaceAll(fmt.Sprintf(intactRows, "$t"), `"`, "`")+withShop))
}

func (o *orders) expectInDuckDB(when string) {
	o.Helper()
	var rows []oracle.Row
	oracle.Python(o, "result = rows(duck_with_delta().execute(args[0], args[1:]).to_arrow_table())",
		[]string{fmt.Sprintf(intactRows, "delta_scan(?)"), o.table}, &rows)
	o.expect("DuckDB, "+when, rows)
}
