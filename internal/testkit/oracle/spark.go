//go:build jvm

package oracle

import "github.com/silt/silt/internal/testkit/tools"

// Spark runs a statement in Spark with Delta Lake, and returns its rows.
func Spark(t tools.T, statement string) []Row {
	t.Helper()
	return evaluate[[]Row](t, "result = [row.asDict(recursive=True) for row in spark().sql(args).collect()]", statement)
}
