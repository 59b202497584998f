package iceberg

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

const fileByFile = "--max-files-per-trigger=1"

func (s *site) loadEveryType() {
	s.Helper()
	s.python("write_types(source)", nil)
	s.load(fileByFile, "--schema-hints=clock TIMESTAMP_NTZ")
	s.expectSource("after the load")
	s.expectAnswers()
}

func TestEveryTypeIsReadAndFiltered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.loadEveryType()

	const schema = "id:long,flag:boolean,tiny:int,small:int,int:int,big:long,single:float,double:double,odd:double,cents:decimal(9,2)," +
		"money:decimal(18,4),wide:decimal(20,0),huge:decimal(38,10),day:date,instant:timestamptz,clock:timestamp,text:string,bytes:binary," +
		"object:struct<x:double,at:timestamptz,tags:list<string>>,list:list<struct<n:int,wide:decimal(20,0)>>,grid:list<list<binary>>," +
		"map:map<string,map<int,list<double>>>,never:long,"
	if got := s.table.Schema(t); !strings.HasPrefix(got, schema) {
		t.Errorf("got  %s\nwant %s", got, schema)
	}
	// Of the four files, the one with the extremes may have almost any value.
	for filter, want := range map[string]int{
		"id = 10001": 1, "tiny > 9": 1, "big < -20": 1, "cents > 1.28": 1, "wide < -129": 1, "huge > 0.0000000128": 1, "double < -1.0": 2,
		"instant > '2026-03-09T08:07:06.543211+00:00'": 1, "instant >= '2026-03-09T08:07:06.543211+00:00'": 2,
		"clock < '1582-10-10T00:00:00'": 1, "day > '2026-03-09'": 1, "flag = true": 2, "text < 'a'": 1,
		"object.x > 2.0": 1, "never IS NOT NULL": 0, "int IS NULL": 2,
	} {
		if got := s.table.Files(t, filter); len(got) != want {
			t.Errorf("%s leaves %d files to read, want %d", filter, len(got), want)
		}
	}
	s.compact()
	s.expectSource("after a compaction")
}

func (s *site) loadWideDecimals() {
	s.Helper()
	s.python("write_decimals(source)", nil)
	s.load(fileByFile)
	s.expectSource("after the load")
	s.expectAnswers()
}

func TestWideDecimalsHaveTheFewestBytes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.loadWideDecimals()
	var got []string
	oracle.Python(t, `
import pyarrow.parquet as pq
result = []
for path in args:
    file = pq.ParquetFile(path.removeprefix("file://"))
    chunks = [(file.schema.column(i).length, file.metadata.row_group(0).column(i).has_dictionary_page) for i in range(1, 10)]
    result.append(" ".join(f"{length}{'d' if dictionary else 'p'}" for length, dictionary in chunks))`, s.table.Files(t, ""), &got)
	want := []string{"9d 9d 10d 11d 12d 13d 14d 15d 16d", "9p 9p 10p 11p 12p 13p 14p 15p 16p"}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the columns' lengths, in a dictionary or in plain pages, are %q, want %q", got, want)
	}
}

func (s *site) loadOddNames() {
	s.Helper()
	s.with("--infer-column-types", "--schema-hints=id BIGINT NOT NULL")
	s.add(`{"id":1,"unit price":2,"żółw":"a","a.b":3,"1st":{"x y":4,"element":[5]},"a-b":6}`)
	s.add(`{"id":2,"unit price":7}`)
	s.compact()
	s.expect("under cleaned names", `{"id":1,"unit_price":2,"żółw":"a","a_b":3,"1st":{"x_y":4,"element":[5]},"a-b":6}`, `{"id":2,"unit_price":7}`)
	if got := s.table.Schema(s); !strings.Contains(got, "id:long not null") {
		s.Errorf("id should be required: %s", got)
	}
}

func TestOddNamesAndRequiredColumns(t *testing.T) {
	t.Parallel()
	newSite(t).loadOddNames()
}

// PyIceberg has no VARIANT.
func (s *site) loadVariants(engines ...engine) {
	s.Helper()
	s.engines = engines
	rows := []string{`{"id":1}`, `{"id":2,"v":{"a":[1,"ż",true],"b":{"c":-1.5}}}`, `{"id":3,"v":"text"}`, `{"id":4}`}
	s.with("--infer-column-types").add(rows[0])
	s.with("--schema-hints=v VARIANT").add(rows[1:]...)
	s.expect("after the upgrade to format version 3", rows...)
	s.expectWhere("after the upgrade to format version 3", "v IS NOT NULL", rows[1:3]...)
	s.silt("compact")
	s.expect("after a compaction", rows...)
}

func TestDuckDBReadsVariants(t *testing.T) {
	t.Parallel()
	newSite(t).loadVariants(duckDB)
}
