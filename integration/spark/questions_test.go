package spark

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/testkit/oracle"
)

// engine is an outside reader. Its Python opens the table at path under the name t, and defines query.
type engine struct {
	name, open string
	// threads is how many queries it may be given at once.
	threads int
}

var (
	deltaRsSQL = engine{"delta-rs's query builder", `
builder = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
query = lambda sql: pa.table(builder.execute(sql).read_all())`, 1}
	// DuckDB hands its filters down to the dataset, which skips files by the log's statistics.
	deltaRsArrow = engine{"delta-rs's pyarrow dataset", `
db = duck_with_delta().cursor().register("t", deltalake.DeltaTable(path).to_pyarrow_dataset())
query = lambda sql: db.execute(sql).to_arrow_table()`, 1}
	duckDBScan = engine{"DuckDB", `
db = duck_with_delta().cursor().execute(f"CREATE TEMPORARY VIEW t AS FROM delta_scan('{path}')")
query = lambda sql: db.execute(sql).to_arrow_table()`, 1}
)

func (e engine) answer(s *site, queries []string) (answers [][]oracle.Row) {
	s.Helper()
	oracle.Python(s, `
import concurrent.futures, deltalake, pyarrow as pa
path, queries = args["Path"], args["Queries"]`+e.open+`
with concurrent.futures.ThreadPoolExecutor(args["Threads"]) as pool:
    result = list(map(rows, pool.map(query, queries)))`, struct {
		Path    string
		Queries []string
		Threads int
	}{s.table, queries, e.threads}, &answers)
	return answers
}

func (a *accounts) expectCurrentRows(when string, engines ...engine) {
	a.Helper()
	questions := a.questions()
	queries := slices.Sorted(maps.Keys(questions))
	for _, e := range engines {
		answers := e.answer(a.site, queries)
		for i, sql := range queries {
			if got, want := oracle.Sorted(answers[i]), oracle.Sorted(questions[sql]); !slices.Equal(got, want) {
				a.Errorf("%s, %s: %s\ngives %d rows, not %d. It lacks %v\nand has %v", e.name, when, sql, len(got), len(want), without(want, got), without(got, want))
			}
		}
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// questions are queries, each with the model's answer.
func (a *accounts) questions() map[string][]oracle.Row {
	current := a.current()
	rowsWhere := func(keep func(change) bool) (rows []oracle.Row) {
		for _, c := range current {
			if keep(c) {
				rows = append(rows, a.row(c))
			}
		}
		return rows
	}
	var richest int
	for _, c := range current {
		richest = max(richest, c.amount)
	}
	// The last change of all is a delete.
	deleted := slices.MaxFunc(slices.Collect(maps.Values(a.latest)), func(a, b change) int { return a.seq - b.seq })
	middle := current[len(current)/2]
	selectRows := "SELECT " + strings.Join(slices.Sorted(maps.Keys(a.row(middle))), ", ") + " FROM t"
	return map[string][]oracle.Row{
		selectRows: rowsWhere(func(change) bool { return true }),
		// An engine may answer these two from the log alone.
		"SELECT count(*) AS n FROM t":                                          {{"n": len(current)}},
		"SELECT min(id) AS low, max(id) AS high, max(amount) AS amount FROM t": {{"low": current[0].id, "high": current[len(current)-1].id, "amount": richest}},
		selectRows + " WHERE " + a.keyIs(middle) + " OR " + a.keyIs(deleted):   {a.row(middle)},
		selectRows + fmt.Sprintf(" WHERE name > '%s' AND shop = 'shop 1'", middle.name()): rowsWhere(func(c change) bool {
			return c.name() > middle.name() && c.shop == 1
		}),
	}
}

func (a *accounts) keyIs(c change) string {
	var tests []string
	for _, key := range a.keys {
		tests = append(tests, key+" = "+literal(a.row(c), key))
	}
	return strings.Join(tests, " AND ")
}

func literal(row oracle.Row, column string) string {
	if text, ok := row[column].(string); ok {
		return "'" + text + "'"
	}
	return fmt.Sprint(row[column])
}
