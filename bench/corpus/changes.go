package corpus

import (
	"fmt"
	"strings"
)

// Orders is the full load of a database's table, as Parquet in the order of its key: ten million rows of eleven columns.
// The key is id, the sequence is ts, and op is I, U or D.
var Orders = Shape{Name: "orders", Ext: ".parquet", Files: 10, RowsPerFile: 1_000_000,
	query: ordersFrom("SELECT n AS id, n * 50000 AS micros, 'I' AS op, n AS seed FROM numbers")}

// RandomChanges is one file of changes to any of some Orders.
func RandomChanges(orders Shape, count int) Shape {
	return changes("random", orders, count, orders.Rows())
}

// RecentChanges is one file of changes to the newest of some Orders, of which there are twice as many as changes.
func RecentChanges(orders Shape, count int) Shape {
	return changes("recent", orders, count, min(orders.Rows(), 2*int64(count)))
}

// changes are 70% updates and 10% deletes among the last keys, and 20% inserts of new ones. A tenth repeat the key of an
// earlier change, and one in fifty is older than its key's row. No two have one time, since MERGE has no rule for ties.
func changes(name string, orders Shape, count int, lastKeys int64) Shape {
	return Shape{Name: fmt.Sprintf("%s-%s-%d", orders.Name, name, count), Ext: ".parquet", Files: 1, RowsPerFile: count,
		query: ordersFrom(fmt.Sprintf(`SELECT
			CASE WHEN draw %% 5 = 0 THEN %[1]d + draw // 5 ELSE %[1]d - 1 - (hash(draw) %% %[2]d)::BIGINT END AS id,
			CASE WHEN hash(n, 'late') %% 50 = 0 THEN -1 - n ELSE %[1]d * 50000::BIGINT + n * 1000 END AS micros,
			CASE WHEN n = draw AND draw %% 5 = 0 THEN 'I' WHEN hash(n, 'op') %% 8 = 0 THEN 'D' ELSE 'U' END AS op,
			-1 - n AS seed
			FROM (SELECT n, CASE WHEN n %% 10 = 9 THEN (hash(n) %% n::UBIGINT)::BIGINT ELSE n END AS draw FROM numbers)`, orders.Rows(), lastKeys))}
}

// ordersFrom adds the other columns to a query for id, micros, op and seed.
func ordersFrom(query string) string {
	pick := func(from []string, salt int) string {
		return fmt.Sprintf("['%s'][floor(pow(%d, hash(seed + %d * 1000000000000) %% 1000 / 1000))::INT]", strings.Join(from, "', '"), len(from)+1, salt)
	}
	return `SELECT id, make_timestamptz(1772323200000000 + micros) AS ts, op, customer AS customer_id,
		'user' || customer || '@example.com' AS email, ` + pick(orderStates, 1) + ` AS status, ` + pick(cities, 2) + ` AS city,
		(1 + bits // 7 % 6)::INT AS quantity, (bits // 100 % 50000 / 100)::DECIMAL(12, 2) AS amount, hex(bits >> 16) AS reference,
		CASE WHEN bits % 10 = 0 THEN ` + pick(words, 3) + ` || ' ' || ` + pick(words, 4) + ` END AS note
		FROM (SELECT *, (hash(id) % 2000000)::BIGINT AS customer, hash(hash(seed)) AS bits FROM (` + query + `))`
}
