package iceberg

import (
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func (s *site) expectSchema(start string) {
	s.Helper()
	got := strings.NewReplacer("_rescued_data:string,", "", "_source_file:string,", "", "_ingested_at:timestamptz,", "").Replace(s.table.Schema(s) + ",")
	if got != start+"," {
		s.Errorf("got  %s\nwant %s", got, start)
	}
}

func (s *site) fieldID(path string) (id int) {
	s.Helper()
	oracle.Python(s, "result = iceberg(args[0]).schema().find_field(args[1]).field_id", []any{s.table, path}, &id)
	return id
}

// growColumns adds fields at every depth, and columns with the names that the partition fields have.
func (s *site) growColumns() {
	// PyIceberg reads a null list of structs as an empty one, so every row has lines.
	s.with("--infer-column-types", "--schema-hints=ts TIMESTAMP", "--partition-by=day(ts),bucket(2, id)")
	rows := []string{
		`{"id":1,"ts":"2026-03-04T05:06:07Z","user":{"name":"a"},"lines":[{"sku":"x"}]}`,
		`{"id":1,"ts":"2026-03-04T05:06:08Z","user":{"name":"b","home":{"city":"c"}},"lines":[{"sku":"y","tags":["t"]}],"grid":[[1]]}`,
		`{"id":3,"ts":"1969-12-31T23:59:59Z","ts_day":"Wednesday","id_bucket":77,"lines":[]}`,
		`{"id":4,"ts_day":"never","lines":[]}`,
	}
	s.add(rows[0])
	s.refused(s.command("retype", "ts_day STRING"), "ts_day is the name of one of the table's partition fields")
	for i := 1; i < len(rows); i++ {
		s.add(rows[i])
		rows[i] = strings.NewReplacer("ts_day", "ts_day_2", "id_bucket", "id_bucket_2").Replace(rows[i])
	}
	s.expect("with new columns", rows...)
	s.expectWhere("with new columns", "id_bucket_2 = 77 AND ts_day_2 = 'Wednesday' AND ts < '1970-01-01T00:00:00+00:00'", rows[2])
	s.compact()
	s.expect("after a compaction", rows...)
}

func TestNewColumns(t *testing.T) {
	t.Parallel()
	newSite(t).growColumns()
}

// widenColumns has each column outgrow its type. Three of them partition the table, and so have narrower values in old manifests.
func (s *site) widenColumns() {
	s.with("--schema-evolution-mode=addNewColumnsWithTypeWidening", "--partition-by=n,truncate(100, price),ratio,bucket(4, n)")
	s.python("write_widening(source, 0)", nil)
	s.load()
	s.python("write_widening(source, 1)", nil)
	s.load()
	s.expectSchema("id:long,n:long,ratio:double,price:decimal(25,2),inner:struct<n:long>,list:list<long>,count:int,rate:decimal(5,2),day:date")
	narrow := `"n":-7,"ratio":0.5,"price":"-1.25","inner":{"n":1},"list":[1],"rate":"1.25","day":"2026-03-04"}`
	rows := []string{
		`{"id":0,"count":1,` + narrow, `{"id":10000,` + narrow,
		`{"id":10001,"n":5000000000,"ratio":0.1,"price":"12345678901234567890123.45","inner":{"n":5000000000},"list":[5000000000],"rate":"1.26",` +
			`"_rescued_data":{"count":1.5,"rate":1.255,"day":"2026-03-04T05:06:07"}}`,
	}
	for _, when := range []string{"after widening", "after a compaction"} {
		s.expect(when, rows...)
		s.expectWhere(when, "n = -7 AND price = -1.25 AND ratio = 0.5", rows[:2]...)
		s.expectWhere(when, "n > 4000000000", rows[2])
		if when == "after widening" {
			s.compact()
		}
	}
}

func TestWideningKeepsToIcebergsPromotions(t *testing.T) {
	t.Parallel()
	newSite(t).widenColumns()
}

func (s *site) retypeColumns() {
	s.with("--infer-column-types", "--schema-hints=n INT, shop INT", "--partition-by=shop")
	s.add(`{"id":1,"shop":1,"n":5,"code":10,"tags":[1,2],"user":{"age":30,"phone":"1"},"amount":3,"note":"x"}`)
	s.add(`{"id":2,"shop":1,"n":5000000000,"code":"A7","tags":[3],"total":4}`)
	s.add(`{"id":3,"shop":2}`)
	n, code := s.fieldID("n"), s.fieldID("code")
	s.silt("retype", "n BIGINT, shop BIGINT, code STRING, tags ARRAY<STRING>, user.age STRING")
	if s.fieldID("n") != n || s.fieldID("code") == code {
		s.Error("only the column that merely widens should keep its id")
	}
	s.silt("retype", "--rename=total=amount")
	s.silt("retype", "--drop=note,user.phone")
	s.refused(s.command("retype", "shop STRING"), "partitioned by shop")
	s.refused(s.command("retype", "--drop=shop"), "shop")
	s.flags = s.flags[:len(s.flags)-3]
	last := s.add(`{"id":4,"shop":1,"code":"B","total":6}`)

	s.expectSchema("id:long,shop:long,n:long,code:string,tags:list<string>,user:struct<age:string>,amount:long")
	rows := []string{
		`{"id":1,"shop":1,"n":5,"code":"10","tags":["1","2"],"user":{"age":"30"},"amount":3}`,
		`{"id":2,"shop":1,"n":5000000000,"code":"A7","tags":["3"],"amount":4}`,
		`{"id":3,"shop":2}`,
		`{"id":4,"shop":1,"code":"B","amount":6}`,
	}
	s.expect("after the retypes", rows...)
	s.expectWhere("after the retypes", "code = '10' OR shop = 2", rows[0], rows[2])
	s.compact()
	s.silt("unload", last)
	s.silt("vacuum", "--retention=0s")
	s.expect("after a compaction, an unload and a vacuum", rows[:3]...)
}

func TestRetypeCompactAndUnload(t *testing.T) {
	t.Parallel()
	newSite(t).retypeColumns()
}
