//go:build jvm && unix

package spark

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// legacyFiles has Spark write files in its old calendar, and leaves what Spark reads from them.
const legacyFiles = `
times = ["0001-01-02", "0300-02-28 23:59:59.999", "1000-03-01", "1500-01-01 01:02:03.004", "1582-10-04 23:30:00", "1582-10-15",
    "1800-06-01 12:00:00", "1883-11-18 12:05:00", "1899-12-31 23:59:59", "1900-01-01 12:00:00", "2026-03-04 05:06:07"]
rows = ",".join(f"('{time}')" for time in times)
s = spark()
settings = {"spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY", "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY"}
try:
    for zone in ("UTC", "America/Los_Angeles", "Asia/Kolkata", "+09:30"):
        for stored in ("INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"):
            settings |= {"spark.sql.session.timeZone": zone, "spark.sql.parquet.outputTimestampType": stored}
            for key, value in settings.items():
                s.conf.set(key, value)
            s.sql(f"""select '{zone} {stored} ' || t id, date(t) d, named_struct('ts', timestamp(t)) s, cast(t as timestamp_ntz) ntz,
                interval '90.5' second took from values {rows} as v(t)""").coalesce(1).write.mode("append").parquet(args)
finally:
    for key in settings:
        s.conf.unset(key)
    s.conf.set("spark.sql.session.timeZone", "UTC")
result = [row.line for row in s.read.parquet(args).selectExpr(
    "concat_ws(' ', id, unix_date(d), unix_micros(s.ts), unix_micros(timestamp(ntz)), cast(took as decimal(28,9))) line").collect()]`

func TestSparksOldCalendarAndIntervalsLoadAsSparkReadsThem(t *testing.T) {
	source, table := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "t")
	var want, got []string
	oracle.Python(t, legacyFiles, source, &want)
	harness.Load(t, source, table)
	for _, row := range oracle.Delta(table).DuckDB(t, "select concat_ws(' ', id, d - date '1970-01-01', epoch_us(s.ts), epoch_us(ntz), took) line from t") {
		got = append(got, row["line"].(string))
	}
	if len(want) == 0 || len(got) != len(want) {
		t.Fatalf("Spark reads %d rows, and the table has %d", len(want), len(got))
	}
	slices.Sort(got)
	for i, line := range slices.Sorted(slices.Values(want)) {
		if got[i] != line {
			t.Errorf("got %s, want %s", got[i], line)
		}
	}
}
