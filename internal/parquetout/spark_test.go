package parquetout_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/silt/silt/internal/column/columntest"
)

// copyBySpark writes each file again, once through each of Spark's two readers.
const copyBySpark = `
import glob, sys
from pyspark.sql import SparkSession
spark = (SparkSession.builder.master('local[1]').config('spark.ui.enabled', 'false').config('spark.driver.bindAddress', '127.0.0.1')
    .config('spark.driver.host', '127.0.0.1').config('spark.sql.parquet.outputTimestampType', 'TIMESTAMP_MICROS').getOrCreate())
for path in glob.glob(sys.argv[1] + '/*.parquet'):
    for vectorized in 'true', 'false':
        spark.conf.set('spark.sql.parquet.enableVectorizedReader', vectorized)
        spark.read.parquet(path).coalesce(1).write.parquet(path + '.' + vectorized)
`

func TestSparkFindsTheRows(t *testing.T) {
	python := os.Getenv("SILT_SPARK_PYTHON")
	if python == "" {
		t.Skip("set SILT_SPARK_PYTHON to a Python that has pyspark, and put Java on the PATH")
	}
	dir, rows := t.TempDir(), map[string][]string{}
	for seed := range 12 {
		_, w := randomFile(t, seed, 9000)
		rows[w.save(t, dir, fmt.Sprint(seed, ".parquet"))] = w.rows
	}
	w := everyEncoding(t)
	rows[w.save(t, dir, "every.parquet")] = w.rows
	spark := exec.CommandContext(t.Context(), python, "-c", copyBySpark, dir)
	spark.Dir, spark.Env = dir, append(os.Environ(), "SPARK_LOCAL_IP=127.0.0.1")
	if out, err := spark.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for path, want := range rows {
		copies, _ := filepath.Glob(path + ".*/*.parquet")
		if len(copies) != 2 {
			t.Fatalf("Spark made %d copies of %s", len(copies), path)
		}
		for _, copied := range copies {
			columntest.Expect(t, want, copied, columntest.PyArrow)
		}
	}
}
