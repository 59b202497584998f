package expr

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/schema"
)

// everyday are expressions that must not allocate for each row.
var everyday = []string{
	"to_date(time)", "to_timestamp(time)", "year(ts)", "date(ts)", "date_trunc('hour', ts)", "timestamp_millis(id)", "date_format(ts, 'yyyy-MM-dd')",
	"to_timestamp(time, \"yyyy-MM-dd'T'HH:mm:ssX\")",
	"count * 2", "count >= 0", "amount * 1.2", "id + 1", "price * 1.19", "price / 3", "round(amount * 1.2, 2)", "CAST(amount AS DECIMAL(12,2))",
	"kind = 'order'", "kind IN ('order', 'refund')", "kind IS NOT NULL", "id > 0 AND kind <> 'test'", "kind LIKE 'o%r'",
	"upper(kind)", "concat(kind, '-', id)", "substring(time, 1, 7)", "split_part(time, 'T', 1)", "split(time, '-')", "trim(kind)", "length(time)",
	"coalesce(kind, 'none')", "CASE WHEN id % 2 = 0 THEN 'even' ELSE kind END", "md5(kind)", "get_json_object(body, '$.b')",
}

func everydayRows(t testing.TB, rows int) *column.Batch {
	r := rand.New(rand.NewPCG(1, 0))
	instant := func() string { return strconv.Quote(time.Unix(1772600767+r.Int64N(1e7), 0).UTC().Format(time.RFC3339)) }
	var samples []sample
	for ddl, next := range map[string]func() string{
		"time STRING": instant, "ts TIMESTAMP": instant,
		"id BIGINT":           func() string { return fmt.Sprint(r.Int64N(1e12)) },
		"count STRING":        func() string { return fmt.Sprintf(`"%d"`, r.IntN(1000)) },
		"amount STRING":       func() string { return fmt.Sprintf(`"%.2f"`, r.Float64()*1000) },
		"price DECIMAL(10,2)": func() string { return fmt.Sprintf("%.2f", r.Float64()*1000) },
		"kind STRING":         func() string { return []string{`"order"`, `"order"`, `"refund"`, `"page_view"`, "null"}[r.IntN(5)] },
		"body STRING":         func() string { return fmt.Sprintf(`"{\"a\": [1, 2], \"b\": %d}"`, r.IntN(1000)) },
	} {
		s := parseSample(t, ddl+" = []")
		for range rows {
			s.values = append(s.values, next())
		}
		samples = append(samples, s)
	}
	return batchOf(t, samples)
}

// computing returns a function that computes a column as a load does.
func computing(t testing.TB, text string, rows *column.Batch) func() {
	p := must[*Program](t)(compile(text, Env{Columns: rows.Root.Field.Type}))
	e, out := p.NewEvaluator(), column.NewBatch(schema.StructOf(schema.Field{Type: p.Type()}), nil)
	return func() {
		out.Truncate(0)
		if result := e.Eval(rows); len(result.Errors()) > 0 {
			t.Fatalf("%s: %v", text, result.Errors()[0])
		} else if p.Type().Kind != schema.Boolean {
			result.AppendTo(out.Root.Children[0])
		}
	}
}

func TestEverydayExpressionsDoNotAllocate(t *testing.T) {
	rows := everydayRows(t, 200)
	for _, text := range everyday {
		if allocations := testing.AllocsPerRun(5, computing(t, text, rows)); allocations > 5 { // Buffers take a few batches to reach their size.
			t.Errorf("%s allocates %.0f times for %d rows", text, allocations, rows.Rows)
		}
	}
}

func BenchmarkEveryday(b *testing.B) {
	rows := everydayRows(b, 2000)
	for _, text := range append(everyday, "kind RLIKE '^[a-z]+$'", "regexp_extract(time, 'T(..)')") {
		b.Run(text, func(b *testing.B) {
			compute := computing(b, text, rows)
			for b.Loop() {
				compute()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Rows), "ns/row")
		})
	}
}
