//go:build jvm

package spark

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// createWithRules uses Delta's builder, which is the documented way to make generated columns.
const createWithRules = `
jvm, session = spark()._jvm, spark()._jsparkSession
tables = jvm.io.delta.tables.DeltaTable
table = tables.create(session).location(args).property("delta.feature.allowColumnDefaults", "supported")
table.addColumn("id", "BIGINT", False)
for column in ["ts TIMESTAMP", "price DECIMAL(10,2)", "qty INT", "buyer STRUCT<name: STRING, age: INT>", "state STRING", "code STRING"]:
    table.addColumn(*column.split(" ", 1))
for name, kind, expression in [
    ("day", "DATE", "CAST(ts AS DATE)"),
    ("hour", "STRING", "date_format(ts, 'yyyy-MM-dd-HH')"),
    ("total", "DECIMAL(21,2)", "price * qty"),
    ("number", "INT", "CAST(substring(code, 2) AS INT)"),
]:
    table.addColumn(tables.columnBuilder(session, name).dataType(kind).generatedAlwaysAs(expression).build())
table.partitionedBy(jvm.PythonUtils.toSeq(["day"])).execute()
`

func TestSparksGeneratedColumnsAndConstraintsHold(t *testing.T) {
	s := &orders{site: newSite(t)}
	oracle.Python(t, createWithRules, s.table, nil)
	s.sql("ALTER TABLE $t ADD CONSTRAINT priced CHECK (price >= 0 AND qty BETWEEN 1 AND 100)")
	s.sql("ALTER TABLE $t ADD CONSTRAINT named CHECK (buyer.name IS NULL OR buyer.name RLIKE '^\\\\p{Lu}')")
	s.sql("ALTER TABLE $t ALTER COLUMN state SET DEFAULT 'new'")

	const sound = `"ts":"2026-03-04T23:30:00-02:00","price":1.25,"qty":3`
	breaches := map[string]string{
		"constraint priced":       `{"id":10,"price":-1,"qty":1}`,
		"priced (":                `{"id":11,"qty":1}`, // To Delta a null breaks a constraint.
		"constraint named":        `{"id":12,` + sound + `,"buyer":{"name":"ada"}}`,
		"generated column day":    `{"id":13,` + sound + `,"day":"2026-03-04"}`,
		"generated column number": `{"id":14,` + sound + `,"code":"AB"}`,
		"id, which is NOT NULL":   `{` + sound + `}`,
	}
	write := func(name, records string) {
		s.ok(os.WriteFile(filepath.Join(s.source, name+".json"), []byte(records+"\n"), 0o644))
	}
	write("good", `{"id":1,`+sound+`,"buyer":{"name":"Émile"},"code":"A17"}`+"\n"+`{"id":2,`+sound+`,"day":"2026-03-05","state":null}`+"\n"+
		`{"id":3,"price":0,"qty":100,"state":"paid","extra":"x"}`)
	for breach, record := range breaches {
		write(strings.Trim(breach, " ("), `{"id":99,`+sound+"}\n"+record)
	}
	var summary harness.Summary
	result := s.loader("--json").Run(t)
	result.Expect(t, 4).JSON(t, &summary)
	if summary.Rows != 3 || summary.FailedFiles != int64(len(breaches)) {
		t.Fatalf("only the good file should have loaded: %s", result.Stdout)
	}
	for breach := range breaches {
		if !strings.Contains(result.Stdout, breach) {
			t.Errorf("no failure names %q: %s", breach, result.Stdout)
		}
	}

	want := []string{
		`{"day":"2026-03-05","hour":"2026-03-05-01","id":1,"number":17,"state":"new","total":"3.75"}`,
		`{"day":"2026-03-05","hour":"2026-03-05-01","id":2,"number":null,"state":null,"total":"3.75"}`,
		`{"day":null,"hour":null,"id":3,"number":null,"state":"paid","total":"0.00"}`,
	}
	expect := func(when string) {
		t.Helper()
		if got := oracle.Sorted(s.sql("SELECT id, string(day) AS day, hour, string(total) AS total, number, state FROM $t")); !slices.Equal(got, want) {
			t.Fatalf("%s, Spark reads\n%s", when, strings.Join(got, "\n"))
		}
	}
	expect("after the load")
	// Spark prunes partitions by a generated column's expression, so a wrong value would hide the row.
	if rows := s.sql("SELECT id FROM $t WHERE ts = TIMESTAMP '2026-03-05 01:30:00Z'"); len(rows) != 2 {
		t.Errorf("a filter on ts finds %v", rows)
	}

	// A retype and a compaction keep the rules, and no retype may change what a generated column holds.
	write("late", `{"id":4,`+sound+`,"buyer":{"name":"Bo","age":"old"}}`)
	s.loader().OK(t)
	s.compact()
	s.silt("retype", "buyer.age STRING")
	if refused := harness.Silt("retype", s.table, "qty STRING").Run(t); refused.Code == 0 || !strings.Contains(refused.Stderr, "generated column total") {
		t.Errorf("a retype changed a generated column's type: %+v", refused)
	}
	want = slices.Insert(want, 2, `{"day":"2026-03-05","hour":"2026-03-05-01","id":4,"number":null,"state":"new","total":"3.75"}`)

	// Writing every row again has Spark check each against all the constraints and generated columns.
	s.sql("INSERT OVERWRITE $t SELECT * FROM $t")
	expect("after Spark wrote the rows again")
	if _, err := oracle.TrySpark(s.naming("INSERT INTO $t (id, price, qty) VALUES (5, -1, 1)")); err == nil || !strings.Contains(err.Error(), "priced") {
		t.Errorf("Silt's commits have lost the constraint: %v", err)
	}
}
