//go:build jvm

package oracle

import "github.com/silt/silt/internal/testkit/tools"

// Spark runs a statement as TrySpark does, and ends the test if it fails.
func Spark(t tools.T, statement string) []Row {
	t.Helper()
	rows, err := TrySpark(statement)
	require(t, err)
	return rows
}

// TrySpark runs a statement in Spark with Delta Lake and Iceberg, and returns its rows. Spark plans
// a statement on one core, so those of parallel tests run side by side, in the one session.
func TrySpark(statement string) (rows []Row, err error) {
	const code = "result = [row.asDict(recursive=True) for row in spark().sql(args).collect()]"
	err = request{Code: code, Args: statement, Concurrent: true}.run(&rows)
	return rows, err
}
