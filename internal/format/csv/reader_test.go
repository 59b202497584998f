package csv

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/testkit/formattest"
)

type flags = map[string]string

func TestSavedLikeTheCleanFile(t *testing.T) {
	var cases []formattest.Case
	for _, c := range []struct{ name, file, says string }{
		{"clean", "id,name\n1,Ann\n2,Bo\n", ""},
		{"no last line end", "id,name\n1,Ann\n2,Bo", ""},
		{"CRLF", "id,name\r\n1,Ann\r\n2,Bo\r\n", ""},
		{"CR", "id,name\r1,Ann\r2,Bo\r", ""},
		{"BOM", "\uFEFFid,name\n1,Ann\n2,Bo\n", ""},
		{"semicolons", "id;name\n1;Ann\n2;Bo\n", ""},
		{"tabs", "id\tname\n1\tAnn\n2\tBo\n", ""},
		{"bars", "id|name\n1|Ann\n2|Bo\n", ""},
		{"all quoted", "\"id\",\"name\"\n\"1\",\"Ann\"\n\"2\",\"Bo\"\n", ""},
		{"space around quotes", "id,name\n1, \"Ann\" \n2,Bo\n", ""},
		{"space after separators", "id, name\n1, Ann\n2, \"Bo\"\n", ""},
		{"padded header", " id , name \n1,Ann\n2,Bo\n", ""},
		{"Excel's sep line", "sep=^\r\nid^name\r\n1^Ann\r\n2^Bo\r\n", ""},
		{"trailing separators", "id,name,\n1,Ann,\n2,Bo,\n", ""},
		{"trailing separators in rows", "id,name\n1,Ann,,\n2,Bo,\n", ""},
		{"blank rows", "\n\nid,name\n\n1,Ann\n   \n2,Bo\n\n", "blank rows"},
		{"rows of separators", ";\nid;name\n1;Ann\n2;Bo\n;\n\"\";\"\"\n", "blank rows"},
		{"title", "Staff\nid,name\n1,Ann\n2,Bo\n", "title"},
		{"padded title and blank row", "Staff list,\n,\nid,name\n1,Ann\n2,Bo\n", "title"},
		{"title with a comma", "Staff, March\n\nid;name\n1;Ann\n2;Bo\n", "title"},
		{"title with quotes", "\"Top\" staff\nid,name\n1,Ann\n2,Bo\n", "title"},
		{"export details", "# Exported: 4 Mar, 2026\n# Source: HR\nid,name\n1,Ann\n2,Bo\n", "title"},
		{"labelled details", "Account:,12\nOwner:,Cy\n\nid,name\n1,Ann\n2,Bo\n", "title"},
		{"joined files", "id,name\n1,Ann\n\uFEFFid,name\n2,Bo\n", "repeat the header"},
	} {
		cases = append(cases, formattest.Case{Name: c.name, File: c.file, Says: c.says,
			Records: []string{`{"id":"1","name":"Ann"}`, `{"id":"2","name":"Bo"}`}})
	}
	formattest.Run(t, New, cases)
}

func TestHeaders(t *testing.T) {
	formattest.Run(t, New, []formattest.Case{
		{Name: "repeated and blank", File: "v,V,\n1,2,3\n", Records: []string{`{"v":"1","V_2":"2","_c2":"3"}`}},
		{Name: "a made-up name yields", File: "v,v,v_2,,_c3\n1,2,3,4,5\n", Records: []string{`{"v":"1","v_3":"2","v_2":"3","_c3_2":"4","_c3":"5"}`}},
		{Name: "index column", File: ",a\n0,x\n", Records: []string{`{"_c0":"0","a":"x"}`}},
		{Name: "years", File: "Sales by year\n\nland,2025,2026\nFR,1,2\n", Records: []string{`{"land":"FR","2025":"1","2026":"2"}`}, Says: "title"},
		{Name: "none", File: "1\n2,3\n", Flags: flags{"header": "false"}, Records: []string{`{"_c0":"1","_c1":null}`, `{"_c0":"2","_c1":"3"}`}},
		{Name: "none, by the pinned schema", File: "1,x,y\n", Flags: flags{"header": "false", "schema": "id INT, s STRING"},
			Records: []string{`{"id":"1","s":"x","_c2":"y"}`}},
		{Name: "forgotten", File: "1,x\n2,y\n", Records: []string{`{"1":"2","x":"y"}`}, Says: "--header=false"},
		{Name: "two rows", File: "Who,,What\nid,name,qty\n1,Ann,2\n", Says: "--skip-rows",
			Records: []string{`{"Who":"id","_c1":"name","What":"qty"}`, `{"Who":"1","_c1":"Ann","What":"2"}`}},
		{Name: "not UTF-8", File: "caf\xe9,b\n1,2\n", Says: "error: the header on line 1"},
		{Name: "JSON", File: `{"a":1,"b":2}`, Says: "check --format"},
		{Name: "alone", File: "a,b\n"},
		{Name: "empty file"},
	})
}

func TestNoDataRowIsTakenForATitle(t *testing.T) {
	formattest.Run(t, New, []formattest.Case{
		{Name: "one column", File: "name\nname\n\"\"\nBo\n", Records: []string{`{"name":"name"}`, `{"name":null}`, `{"name":"Bo"}`}},
		{Name: "one column of names", File: "full name\nLee, Ann\nWu, Bo\n", Says: "--sep",
			Records: []string{`{"full name":"Lee","_c1":" Ann"}`, `{"full name":"Wu","_c1":" Bo"}`}},
		{Name: "one column of amounts", File: "net amount\n12,50\n3,10\n", Says: "--sep",
			Records: []string{`{"net amount":"12","_c1":"50"}`, `{"net amount":"3","_c1":"10"}`}},
		{Name: "one column of lists", File: "tags\nred;blue\ngreen;red\n", Records: []string{`{"tags":"red;blue"}`, `{"tags":"green;red"}`}},
		{Name: "short first rows", File: "a,b,c\nx\ny,z,w\n", Records: []string{`{"a":"x","b":null,"c":null}`, `{"a":"y","b":"z","c":"w"}`}},
		{Name: "wider rows", File: "a,b\nx,y,z\n1,2,3\n", Says: "--skip-rows",
			Records: []string{`{"a":"x","b":"y","_c2":"z"}`, `{"a":"1","b":"2","_c2":"3"}`}},
		{Name: "other separators in cells", File: "first name,b\nx;y,1\nz;w,2\n",
			Records: []string{`{"first name":"x;y","b":"1"}`, `{"first name":"z;w","b":"2"}`}},
		{Name: "decimal commas", File: "a;b\n1,5;2,5\n", Records: []string{`{"a":"1,5","b":"2,5"}`}},
		{Name: "a tie", File: "a;b,c\n1;2,5\n", Records: []string{`{"a":"1","b,c":"2,5"}`}, Says: "--sep"},
		{Name: "totals", File: "a,b\nx,1\nTotal,1\n", Records: []string{`{"a":"x","b":"1"}`, `{"a":"Total","b":"1"}`}, Says: "totals"},
	})
}

func TestQuotesAndOptions(t *testing.T) {
	formattest.Run(t, New, []formattest.Case{
		{Name: "line break in a cell", File: "a,b\n\"x,\"\"y\"\"\r\nz\",\"\"\n", Records: []string{`{"a":"x,\"y\"\r\nz","b":null}`}},
		{Name: "bare quote", File: "a,b\n1,5\" nail\n", Records: []string{`{"a":"1","b":"5\" nail"}`}},
		{Name: "never closed", File: "a,b\n1,\"x\n2,y\n", Records: []string{`corrupt: 1,"x`, `{"a":"2","b":"y"}`}},
		{Name: "closed by a later row", File: "a,b\n1,\"x\n2,y\n3,\"z\nw\"\n",
			Records: []string{`corrupt: 1,"x`, `{"a":"2","b":"y"}`, `{"a":"3","b":"z\nw"}`}},
		{Name: "text after the quote", File: "a,b\n1,\"x\"y\n2,z\n", Records: []string{`corrupt: 1,"x"y`, `{"a":"2","b":"z"}`}},
		{Name: "not UTF-8", File: "a,b\n1,\xe9\n2,z\n", Records: []string{"corrupt: 1,\xe9", `{"a":"2","b":"z"}`}},
		{Name: "--encoding", File: "a\n\xe9\n", Flags: flags{"encoding": "latin1"}, Records: []string{`{"a":"é"}`}},
		{Name: "--escape", File: `a,b` + "\n" + `"x\"y\\",c:\d` + "\n", Flags: flags{"escape": `\`}, Records: []string{`{"a":"x\"y\\","b":"c:\\d"}`}},
		{Name: "--quote", File: "a,b\n'x,y',\"\n", Flags: flags{"quote": "'"}, Records: []string{`{"a":"x,y","b":"\""}`}},
		{Name: "no quote", File: "a,b\n\"x,y\n", Flags: flags{"quote": ""}, Records: []string{`{"a":"\"x","b":"y"}`}},
		{Name: "--sep", File: "a||b\nx|y||\"z\"\n", Flags: flags{"sep": "||"}, Records: []string{`{"a":"x|y","b":"z"}`}},
		{Name: "--comment", File: "#x,y,z\na,b\n# \"\n1,#\n", Flags: flags{"comment": "#"}, Records: []string{`{"a":"1","b":"#"}`}},
		{Name: "--skip-rows", File: "p,q\n\"\na,b\n1,2\n", Flags: flags{"skip-rows": "2"}, Records: []string{`{"a":"1","b":"2"}`}},
		{Name: "--null-value", File: "a,b\nNA,NAN\n", Flags: flags{"null-value": "NA"}, Records: []string{`{"a":null,"b":"NAN"}`}},
	})
}

func TestLines(t *testing.T) {
	got := formattest.Read(t, formattest.New(t, New, nil), formattest.File("A title\n\na,b\r\n1,\"x\r\ny\"\r\n\r\n2,\"z\n3,w"))
	if want := []int64{4, 7, 8}; !slices.Equal(got.Lines, want) {
		t.Errorf("lines %v, want %v", got.Lines, want)
	}
}

func TestOnlyCellsPastTheHeaderAreSurplus(t *testing.T) {
	reader, err := formattest.New(t, New, nil).Open(formattest.File("a,\n1,2,3\n"))
	if err != nil {
		t.Fatal(err)
	}
	if fields := reader.(format.Declarer).Declared().Fields; len(fields) != 1 || fields[0].Name != "a" {
		t.Errorf("declared %v", fields)
	}
	if record, err := reader.Next(); err != nil || record[1].Surplus || record[2].Surplus || !record[3].Surplus {
		t.Errorf("record %v, error %v", record, err)
	}
}

func TestRecordLimit(t *testing.T) {
	f := formattest.New(t, New, flags{"max-record-bytes": "1000"})
	for _, file := range []string{"a,b\n1," + strings.Repeat("x", 2000), "a,b\n1,\"" + strings.Repeat("x\n", 1000) + "\"\n"} {
		if got := formattest.Read(t, f, formattest.File(file)); !errors.Is(got.Err, input.ErrTooLong) {
			t.Errorf("error %v", got.Err)
		}
	}
	got := formattest.Read(t, f, formattest.File("a,b\n1,\"open\n"+strings.Repeat("2,x\n", 1000)))
	if got.Err != nil || len(got.Records) != 1001 || got.Records[0] != `corrupt: 1,"open` {
		t.Errorf("an open quote gave %d records and %v", len(got.Records), got.Err)
	}
	got = formattest.Read(t, formattest.New(t, New, nil), formattest.File("a,b\n1"+strings.Repeat(",", 1<<20)))
	if got.Err == nil || !strings.Contains(got.Err.Error(), "--max-columns") {
		t.Errorf("a million cells gave %v", got.Err)
	}
}

// Each of these lines leaves a quote open to the end of the file; scanning there from each would take quadratic time.
func TestBrokenLinesAreNotRescanned(t *testing.T) {
	const lines = 60_000
	got := formattest.Read(t, formattest.New(t, New, nil), formattest.File("a,b\n"+strings.Repeat("x\",\"\n", lines)))
	if got.Err != nil || len(got.Records) != lines {
		t.Errorf("%d records, error %v", len(got.Records), got.Err)
	}
}
