//go:build jvm

package iceberg

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
)

// No part of Silt runs here. If this fails, a difference between the readers in another test may not be Silt's fault.
func TestSparkPyIcebergAndDuckDBAgree(t *testing.T) {
	t.Parallel()
	catalog := standin.Start(t, standin.StartIceberg)
	table := oracle.Iceberg{Catalog: catalog.URL, Name: "tools.types"}
	name := table.SparkName(t)
	oracle.Spark(t, "CREATE NAMESPACE "+oracle.SparkRESTCatalog(t, catalog.URL)+".tools")
	oracle.Spark(t, "CREATE TABLE "+name+` (id BIGINT NOT NULL, ok BOOLEAN, i INT, f FLOAT, d DOUBLE, price DECIMAL(9,2), wide DECIMAL(38,10),
		day DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, s STRING, b BINARY, l ARRAY<DOUBLE>, m MAP<INT,BINARY>, r STRUCT<ts: TIMESTAMP, l: ARRAY<STRING>>)
		USING iceberg PARTITIONED BY (days(ts), bucket(4, id)) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read')`)
	oracle.Spark(t, "INSERT INTO "+name+` VALUES
		(1, true, -1, 0.5, double('NaN'), 12.5, -1234567890123456789012345678.0123456789, DATE '2026-03-04', TIMESTAMP '2026-03-04 05:06:07.12',
			TIMESTAMP_NTZ '1969-12-31 23:59:59', 'żółw', X'00ff', array(double('-Infinity'), NULL), map(7, X'01'), struct(TIMESTAMP '2026-01-01', array('a'))),
		(2, false, 2, 0.1, 1e300, 0, 0, DATE '0001-01-01', TIMESTAMP '2026-03-05', TIMESTAMP_NTZ '2026-03-05', '', X'', array(), map(), struct(NULL, NULL)),
		(3`+strings.Repeat(", NULL", 14)+`),
		(3, NULL, 99`+strings.Repeat(", NULL", 12)+`)`)
	oracle.Spark(t, "DELETE FROM "+name+" WHERE i = 99")

	for filter, count := range map[string]int{
		"":                                  3,
		"id = 2":                            1,
		"ts >= '2026-03-05T00:00:00+00:00'": 1,
		"ts IS NULL OR price > 12.49":       2,
		"s LIKE 'ż%' AND day IN ('2026-03-04') AND ntz < '1970-01-01T00:00:00'": 1,
	} {
		spark := oracle.Sorted(table.SparkRows(t, filter))
		pyiceberg, duckdb := oracle.Sorted(table.Rows(t, filter)), oracle.Sorted(table.DuckDBRows(t, filter))
		if len(spark) != count || !slices.Equal(pyiceberg, spark) || !slices.Equal(duckdb, spark) {
			t.Errorf("%q should keep %d rows\nSpark     %s\nPyIceberg %s\nDuckDB    %s", filter, count, spark, pyiceberg, duckdb)
		}
	}

	const first = `{"b":"00ff","d":"NaN","day":"2026-03-04","f":0.5,"i":-1,"id":1,"l":["-Infinity",null],"m":{"7":"01"},` +
		`"ntz":"1969-12-31T23:59:59","ok":true,"price":"12.50","r":{"l":["a"],"ts":"2026-01-01T00:00:00Z"},"s":"żółw",` +
		`"ts":"2026-03-04T05:06:07.120000Z","wide":"-1234567890123456789012345678.0123456789"}`
	if got := oracle.Sorted(table.Rows(t, "id = 1")); !slices.Equal(got, []string{first}) {
		t.Errorf("got  %s\nwant %s", got, first)
	}
	const schema = "id:long not null,ok:boolean,i:int,f:float,d:double,price:decimal(9,2),wide:decimal(38,10),day:date,ts:timestamptz," +
		"ntz:timestamp,s:string,b:binary,l:list<double>,m:map<int,binary>,r:struct<ts:timestamptz,l:list<string>>"
	if got := table.Schema(t); got != schema {
		t.Errorf("got  %s\nwant %s", got, schema)
	}
	if files := table.Files(t, "id = 2"); len(files) != 1 {
		t.Errorf("the filter should skip all files but one, and left %s", files)
	}
}
