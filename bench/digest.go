package main

import (
	"fmt"

	"github.com/silt/silt/internal/testkit/oracle"
)

// digest stands for a set of orders, in any order. DuckDB works it out.
type digest struct {
	Rows   int64
	Hashes string
}

const selectDigest = `SELECT count(*) AS rows,
	sum(hash(id, ts, op, customer_id, email, status, city, quantity, amount, reference, note))::VARCHAR AS hashes `

func digestBy(query string, params ...string) (d digest, err error) {
	err = oracle.Run(`(result,) = rows(duck_with_delta().execute(args[0], args[1:]).to_arrow_table())`, append([]string{query}, params...), &d)
	return d, err
}

// digestAfter is that of the latest row of each key, from the files alone. Only the keys that have changes need ranking.
func digestAfter(orders, changes string) (digest, error) {
	return digestBy(`WITH orders AS NOT MATERIALIZED (FROM read_parquet(?)), changes AS (FROM read_parquet(?)),
		rivals AS (FROM changes UNION ALL FROM orders SEMI JOIN changes USING (id)),
		latest AS (FROM rivals QUALIFY row_number() OVER (PARTITION BY id ORDER BY ts DESC) = 1)
		`+selectDigest+`FROM (FROM orders ANTI JOIN changes USING (id) UNION ALL FROM latest WHERE op <> 'D')`,
		orders+"/*.parquet", changes+"/*.parquet")
}

// check returns an error unless a Delta table has just these rows.
func (d digest) check(table string) error {
	got, err := digestBy(selectDigest+"FROM delta_scan(?)", table)
	if err == nil && got != d {
		err = fmt.Errorf("DuckDB reads %+v, want %+v", got, d)
	}
	return err
}
