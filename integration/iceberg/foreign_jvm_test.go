//go:build jvm

package iceberg

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func (s *site) adopting() *site { return s.with("--allow-existing-table", "--infer-column-types") }

func TestSparksEvolvedTableIsLoadedAndRewritten(t *testing.T) {
	t.Parallel()
	for name, newSite := range map[string]func(*testing.T) *site{"REST": newRESTSite, "Hadoop": newHadoopSite} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t).adopting()
			s.sql("CREATE TABLE $t (id INT NOT NULL, ts TIMESTAMP, shop STRING, old INT, gone STRING, price DECIMAL(5,2)) USING iceberg",
				"INSERT INTO $t VALUES (1, NULL, 'a', 1, 'x', 1)", "INSERT INTO $t VALUES (2, NULL, 'b', 2, 'x', 1)",
				"ALTER TABLE $t ADD PARTITION FIELD shop", "ALTER TABLE $t ADD PARTITION FIELD price",
				"INSERT INTO $t VALUES (3, NULL, '', 3, 'x', -1)", "INSERT INTO $t VALUES (4, NULL, '', 4, 'x', -1), (5, NULL, NULL, 5, 'x', NULL)",
				"ALTER TABLE $t REPLACE PARTITION FIELD shop WITH days(ts)", "ALTER TABLE $t DROP PARTITION FIELD price",
				"ALTER TABLE $t RENAME COLUMN old TO n", "ALTER TABLE $t RENAME COLUMN shop TO store", "ALTER TABLE $t DROP COLUMN gone",
				"ALTER TABLE $t ALTER COLUMN price TYPE DECIMAL(20,2)",
				"ALTER TABLE $t WRITE ORDERED BY id")
			rows := []string{
				`{"id":1,"store":"a","n":%s,"price":"1.00"}`, `{"id":2,"store":"b","n":%s,"price":"1.00"}`,
				`{"id":3,"store":"","n":%s,"price":"-1.00"}`, `{"id":4,"store":"","n":%s,"price":"-1.00"}`, `{"id":5,"n":%s}`,
				`{"id":6,"n":%s,"ts":"2026-03-04T05:06:07Z","gone":"back"}`, `{"id":7,"n":%s,"ts":"2026-03-04T23:00:00Z"}`,
			}
			spelled := func(number string) (lines []string) {
				for i, row := range rows {
					lines = append(lines, fmt.Sprintf(row, fmt.Sprintf(number, i+1)))
				}
				return lines
			}
			s.add(spelled("%d")[5])
			last := s.add(spelled("%d")[6])
			s.expect("after the loads", spelled("%d")...)
			s.compact()
			s.expect("after a compaction", spelled("%d")...)
			s.expectWhere("after a compaction", "store = ''", spelled("%d")[2:4]...)
			s.refused(s.command("retype", "id STRING"), "sort order")
			s.refused(s.command("retype", "price STRING"), "has been partitioned by price")
			s.silt("retype", "n STRING")
			s.silt("unload", last)
			s.sql("INSERT INTO $t (id) VALUES (8)")
			s.add(`{"id":9}`)
			s.silt("vacuum", "--retention=0s")
			s.expect("after a retype, an unload and a vacuum", append(spelled(`"%d"`)[:6], `{"id":8}`, `{"id":9}`)...)
		})
	}
}

// Spark's manifest defines the decimal type once, and refers to it by name for the second field.
func TestSparksPartitionValuesAndMetricsModeAreKept(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).adopting().sparkOnly()
	const insert = "INSERT INTO $t VALUES (1, 1.25, -2.5, DATE '+12000-01-01', X'')"
	s.sql("CREATE TABLE $t (id INT NOT NULL, a DECIMAL(9,2), b DECIMAL(9,2), day DATE, bytes BINARY) USING iceberg PARTITIONED BY (a, b, day, bytes) "+
		"TBLPROPERTIES ('write.metadata.metrics.default' = 'counts')", insert, insert)
	s.add(`{"id":2}`)
	s.compact()
	s.add(`{"id":3}`)
	if got := s.value("SELECT count(*) AS v FROM $t WHERE a = 1.25 AND b = -2.5 AND day = DATE '+12000-01-01' AND bytes = X''"); got != "2" {
		t.Errorf("Spark finds %s of its two rows", got)
	}
	if got := s.value("SELECT count(readable_metrics.id.lower_bound) AS v FROM $t.files"); got != "0" {
		t.Errorf("%s files have bounds, which the table does not want", got)
	}
}

func TestSparksDeletesSurviveRewrites(t *testing.T) {
	t.Parallel()
	for name, properties := range map[string]string{
		"by file":      "'write.delete.granularity' = 'file'",
		"by partition": "'write.delete.granularity' = 'partition'",
		"vectors":      "'format-version' = '3'",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRESTSite(t).adopting()
			s.sql("CREATE TABLE $t (id BIGINT, shop INT) USING iceberg PARTITIONED BY (shop) TBLPROPERTIES ('write.delete.mode' = 'merge-on-read', "+properties+")",
				"INSERT INTO $t SELECT id, id % 3 FROM range(12)")
			first := s.arrive(numberedRows(12, 24)...) // The two share their data files.
			s.add(numberedRows(24, 36)...)
			s.sql("DELETE FROM $t WHERE id IN (0, 1, 24)", "DELETE FROM $t WHERE id IN (3, 27)")
			if s.value("SELECT count(*) AS v FROM $t.delete_files") == "0" {
				t.Fatal("Spark wrote no deletes")
			}
			left := func(from, to int) []string {
				return slices.DeleteFunc(numberedRows(from, to), func(row string) bool {
					return slices.ContainsFunc([]int{0, 1, 3, 24, 27, 30}, func(id int) bool { return row == numbered(id) })
				})
			}
			s.silt("unload", first)
			s.sql("DELETE FROM $t WHERE id = 30")
			want := append(left(0, 12), left(24, 36)...)
			s.expect("after an unload", want...)
			s.compact()
			s.silt("vacuum", "--retention=0s")
			s.expect("after a compaction and a vacuum", want...)
			// A file of deletes for a whole partition stays, as after Spark's own compaction, and applies to no later file.
			if got := s.value("SELECT count(*) AS v FROM $t.delete_files"); got != "0" && name != "by partition" {
				t.Errorf("%s files of deletes outlive their data files", got)
			}
		})
	}
}

// Such files have no field ids, and lack the partition columns. The table maps their names to ids.
func TestSparksAddedFilesAreRewritten(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).adopting()
	hive := "parquet.`" + filepath.Join(s.folder, "hive") + "`"
	oracle.Python(t, `
import pyarrow as pa, pyarrow.parquet as pq
for id in 1, 2:
    row = {"id": id, "shop": "a", "old": id * 10, "gone": "x", "user": {"first": "f"}, "lines": [{"sku": "s"}]}
    pq.write_to_dataset(pa.Table.from_pylist([row]), args, partition_cols=["shop"])`, filepath.Join(s.folder, "hive"), nil)
	s.sql("CREATE TABLE $t (id BIGINT, old BIGINT, gone STRING, user STRUCT<first: STRING>, lines ARRAY<STRUCT<sku: STRING>>, shop STRING) USING iceberg PARTITIONED BY (shop)",
		"CALL $system.add_files('$t', '"+hive+"')",
		"ALTER TABLE $t RENAME COLUMN old TO n", "ALTER TABLE $t RENAME COLUMN user.first TO name", "ALTER TABLE $t RENAME COLUMN lines.element.sku TO code",
		"ALTER TABLE $t RENAME COLUMN shop TO store", "ALTER TABLE $t DROP COLUMN gone")
	rows := []string{
		`{"id":1,"store":"a","n":10,"user":{"name":"f"},"lines":[{"code":"s"}]}`,
		`{"id":2,"store":"a","n":20,"user":{"name":"f"},"lines":[{"code":"s"}]}`,
		`{"id":3,"store":"a","gone":"back","lines":[]}`,
	}
	s.add(rows[2])
	s.expect("after a load", rows...)
	s.compact()
	s.expect("after a compaction", rows...)
}

func TestSparkReadsPyIcebergsTableAfterSilt(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).adopting()
	oracle.Python(t, `
import pyarrow as pa
from pyiceberg.transforms import TruncateTransform
kinds = pa.schema([pa.field("id", pa.int64(), False), ("shop", pa.string()), ("tags", pa.list_(pa.int64()))])
table = rest_catalog(args["catalog"]).create_table(args["name"], kinds)
with table.update_spec() as spec:
    spec.add_identity("shop")
for id in 1, 2, 3:
    table.append(pa.Table.from_pylist([{"id": id, "shop": "ż", "tags": [id]}], kinds))
table.delete("id = 3")`, s.table, nil)
	s.add(`{"id":4,"shop":"ż","tags":[4]}`)
	last := s.add(`{"id":5,"shop":"ż"}`)
	s.compact()
	s.silt("retype", "tags ARRAY<STRING>")
	s.silt("unload", last)
	s.expect("after all that", `{"id":1,"shop":"ż","tags":["1"]}`, `{"id":2,"shop":"ż","tags":["2"]}`, `{"id":4,"shop":"ż","tags":["4"]}`)
}

func TestSparkAndPyIcebergMakeTablesThatSiltRefuses(t *testing.T) {
	t.Parallel()
	for why, column := range map[string]string{
		"column c has the type uuid":      `UUIDType()`,
		"column c has the type time":      `TimeType()`,
		"c.element has the type fixed[4]": `ListType(3, FixedType(4))`,
		"column c has a default value":    `LongType(), default_value=7`,
	} {
		s := newRESTSite(t).adopting()
		oracle.Python(t, `
from pyiceberg.schema import Schema
from pyiceberg.types import *
table = rest_catalog(args["catalog"]).create_table(args["name"], Schema(NestedField(1, "id", LongType())), properties={"format-version": "3"})
table.update_schema().add_column("c", `+column+`).commit()`, s.table, nil)
		s.arrive(`{"id":1}`)
		s.refused(s.loader(), why)
	}
	for why, rest := range map[string]string{
		"format version 1":      "TBLPROPERTIES ('format-version' = '1')",
		"partitioned by user.n": "PARTITIONED BY (user.n)",
	} {
		s := newRESTSite(t).adopting()
		s.sql("CREATE TABLE $t (id BIGINT, user STRUCT<n: INT>) USING iceberg " + rest)
		s.arrive(`{"id":1}`)
		s.refused(s.loader(), why)
	}
}

// Spark's statements write no equality deletes, so this commits one through Iceberg's Java interface, as Flink would.
func TestSparkAppliesEqualityDeletesThatSiltLeavesAlone(t *testing.T) {
	t.Parallel()
	s := newRESTSite(t).sparkOnly().with("--infer-column-types")
	s.add(numberedRows(0, 2)...)
	s.add(numbered(2))
	oracle.Python(t, `
import os, pyarrow as pa, pyarrow.parquet as pq
name, path, id = args
pq.write_table(pa.table([[0]], pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": str(id)})])), path)
java = spark()._jvm
table = java_table(name)
ids = spark().sparkContext._gateway.new_array(java.int, 1)
ids[0] = id
deletes = java.org.apache.iceberg.FileMetadata.deleteFileBuilder(table.spec()).ofEqualityDeletes(ids)
table.newRowDelta().addDeletes(deletes.withPath(path).withFileSizeInBytes(os.path.getsize(path)).withRecordCount(1).build()).commit()`,
		[]any{s.table.SparkName(t), filepath.Join(s.folder, "data", "deletes.parquet"), s.fieldID("id")}, nil)
	s.silt("compact") // It passes over such files.
	s.refused(s.command("retype", "shop STRING"), "equality deletes")
	s.add(`{"id":0,"shop":7}`)
	s.silt("vacuum", "--retention=0s")
	s.expect("after a later load of the deleted key", append(numberedRows(1, 3), `{"id":0,"shop":7}`)...)
}
