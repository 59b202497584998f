//go:build jvm

package parquetout_test

import (
	"fmt"
	"testing"

	"github.com/silt/silt/internal/testkit/columntest"
)

// bySpark is the expression that reads the file at path with one of Spark's two Parquet readers.
func bySpark(vectorized bool) string {
	return fmt.Sprintf("spark().conf.set('spark.sql.parquet.enableVectorizedReader', '%t') or spark().read.parquet(path).toArrow()", vectorized)
}

func TestSparkFindsTheRows(t *testing.T) {
	dir := t.TempDir()
	for seed := range 6 {
		_, w := randomFile(t, seed, 4000)
		columntest.Expect(t, w.rows, w.save(t, dir, fmt.Sprint(seed, ".parquet")), bySpark(true), bySpark(false))
	}
	w := everyEncoding(t)
	columntest.Expect(t, w.rows, w.save(t, dir, "every.parquet"), bySpark(true), bySpark(false))
}
