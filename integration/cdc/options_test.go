package cdc

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// site is a folder of files and its table.
type site struct {
	landing, table string
	flags          []string
}

func newSite(t *testing.T, tool string, flags ...string) site {
	return site{t.TempDir(), filepath.Join(t.TempDir(), "table"), append([]string{"--cdc", tool, "--keys", "id"}, flags...)}
}

func (s site) load(t *testing.T) harness.Result {
	t.Helper()
	return harness.Silt(append([]string{"load", s.landing, s.table}, s.flags...)...).With("SILT_HASH_KEY=a key that is only for this test").Run(t)
}

func (s site) add(t *testing.T, name, content string) harness.Result {
	t.Helper()
	write(t, filepath.Join(s.landing, name), content)
	return s.load(t)
}

func event(op string, lsn int, row string) string {
	return fmt.Sprintf(`{"op":%q,"before":%s,"after":%[2]s,"source":{"connector":"postgresql","lsn":%d,"ts_ms":1772600767000}}`+"\n", op, row, lsn)
}

func withSchema(event string) string {
	return `{"schema":{"type":"struct","fields":[{"field":"after","type":"struct","fields":[{"field":"id","type":"int32"},` +
		`{"field":"ssn","type":"int64"},{"field":"pin","type":"int16"},{"field":"info","type":"string"}]}]},"payload":` + event + "}\n"
}

func TestChangesAreParsedExcludedAndHashedLikeAnyRecords(t *testing.T) {
	flags := []string{"--schema-hints", "id BIGINT", "--hash-columns", "ssn", "--exclude-columns", "pin", "--parse-json", "info"}
	row := func(id int) string {
		return fmt.Sprintf(`{"id":%d,"ssn":123456789,"pin":1234,"info":"{\"a\":\"b\"}"}`, id)
	}
	const cells = `,123456789,1234,"{""a"":""b""}"` + "\n"
	hashes := map[any]bool{}
	for _, c := range []struct{ tool, first, fullLoad, second, changes string }{
		{"dms", "LOAD00000001.csv", "id,ssn,pin,info\n1" + cells + "2" + cells, "20260304-050607123.csv", "Op,id,ssn,pin,info\nD,1,,,\n"},
		{"debezium", "1.json", event("r", 1, row(1)) + event("r", 1, row(2)), "2.json", event("d", 2, row(1))},
		{"debezium", "1.json", withSchema(event("r", 1, row(1))) + withSchema(event("r", 1, row(2))), "2.json", withSchema(event("d", 2, row(1)))},
	} {
		s := newSite(t, c.tool, flags...)
		s.add(t, c.first, c.fullLoad).Expect(t, 0)
		checkSays(t, typesOf(t, s.table), "id long, ssn string, info struct<a:string>, _op string, _sequence string, _changed_at timestamp")
		s.add(t, c.second, c.changes).Expect(t, 0)
		hash := oracle.Delta(s.table).Rows(t)[0]["ssn"]
		checkRows(t, s.table, rowsOf(t, fmt.Sprintf(`[{"id": 2, "ssn": %q, "info": {"a": "b"}}]`, hash)))
		hashes[hash] = true
	}
	if len(hashes) != 1 || hashes["123456789"] {
		t.Errorf("want one hash, got %v", hashes)
	}
}

func TestDMSFilesWithoutAHeaderNeedASchema(t *testing.T) {
	s := newSite(t, "dms")
	write(t, filepath.Join(s.landing, "LOAD00000001.csv"), "1,Ann\n2,Bo\n")
	checkSays(t, s.add(t, "20260304-050607123.csv", "U,1,Anna\nD,2,\nI,3,NULL\n").Expect(t, 2).Stderr, "AddColumnName", "--header=false")

	s.flags = append(s.flags, "--header=false", "--schema", "id INT, name STRING")
	s.load(t).Expect(t, 0)
	checkRows(t, s.table, rowsOf(t, `[{"id": 1, "name": "Anna"}, {"id": 3, "name": null}]`))
}

func TestAFullLoadComesFirstWhateverItsTime(t *testing.T) {
	s := newSite(t, "dms", "--sequence-by", "_at")
	s.add(t, "20260304-050607123.csv", "Op,_at,id,name\nU,2026-03-04 05:00:02.000000,1,second\n").Expect(t, 0)
	s.add(t, "20260304-060000000.csv", "Op,_at,id,name\nU,2026-03-04 05:00:01.000000,1,first\n").Expect(t, 0)
	s.add(t, "LOAD00000001.csv", "Op,_at,id,name\nI,2026-03-04 07:00:00.000000,1,copied\nI,2026-03-04 07:00:00.000000,2,copied\n").Expect(t, 0)
	checkRows(t, s.table, rowsOf(t, `[{"id": "1", "name": "second"}, {"id": "2", "name": "copied"}]`))

	// The table has all this file's columns, so it takes the fast path.
	checkSays(t, s.add(t, "LOAD00000002.csv", "Op,_at,id,name\nD,2026-03-04 08:00:00.000000,2,\n").Expect(t, 4).Stdout, "the row's Op is not I")
}

func TestARefusedEventCanBeSetAside(t *testing.T) {
	for _, refused := range []string{event("t", 2, "null"), event("u", 2, `{"id":1,"note":"__debezium_unavailable_value"}`)} {
		for _, flags := range [][]string{{"--mode", "DROPMALFORMED"}, {"--bad-records-path", t.TempDir()}} {
			s := newSite(t, "debezium")
			s.add(t, "1.json", event("c", 1, `{"id":1,"note":"kept"}`)).Expect(t, 0)
			s.add(t, "2.json", refused).Expect(t, 4)
			harness.Silt(append([]string{"replay", s.table, "--failed"}, flags...)...).OK(t)
			checkRows(t, s.table, rowsOf(t, `[{"id": "1", "note": "kept"}]`))

			// Nor does it fail a new table's only file.
			first := newSite(t, "debezium", flags...)
			first.add(t, "2.json", refused).Expect(t, 0)
			first.add(t, "1.json", event("c", 1, `{"id":1,"note":"kept"}`)).Expect(t, 0)
			checkRows(t, first.table, rowsOf(t, `[{"id": "1", "note": "kept"}]`))
		}
	}
}

func TestADateWithoutItsSchemaIsNotTakenForSeconds(t *testing.T) {
	s := newSite(t, "debezium", "--schema-hints", "day DATE, at TIMESTAMP")
	s.add(t, "1.json", event("c", 1, `{"id":1,"day":20516,"at":20516000}`)).Expect(t, 0)
	row := oracle.Delta(s.table).Rows(t)[0]
	if rescued := fmt.Sprint(row["_rescued_data"]); row["day"] != nil || row["at"] != nil || !strings.Contains(rescued, `"day":20516,"at":20516000`) {
		t.Errorf("got %v", row)
	}
}

func TestDebeziumEnvelopesInAvroAndParquet(t *testing.T) {
	for _, format := range []string{"avro", "parquet"} {
		s := newSite(t, "debezium")
		oracle.Python(t, `
import decimal, fastavro, pyarrow as pa, pyarrow.parquet as pq
def event(op, pos, id, total):
    row = {"id": id, "total": decimal.Decimal(total)}
    return {"op": op, "before": row if op == "d" else None, "after": None if op == "d" else row,
            "source": {"connector": "mysql", "file": "bin.000001", "pos": pos}}
events = [event("d", 30, 1, "0.00"), event("u", 20, 2, "12.50"), event("r", 10, 1, "1.00"), event("r", 10, 2, "2.00")]
def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": k, "type": v} for k, v in fields.items()]}
if args.endswith("parquet"):
    pq.write_table(pa.Table.from_pylist(events + [{}]), args)
else:
    row = record("Value", id="long", total={"type": "bytes", "logicalType": "decimal", "precision": 4, "scale": 2})
    source = record("Source", connector="string", file="string", pos="long")
    with open(args, "wb") as out:
        fastavro.writer(out, record("Envelope", before=["null", row], after=["null", "Value"], source=source, op="string"), events)`,
			filepath.Join(s.landing, "1."+format), nil)
		s.load(t).Expect(t, 0)
		checkRows(t, s.table, rowsOf(t, `[{"id": 2, "total": "12.50"}]`))
	}
}
