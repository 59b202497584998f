package excel

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/formattest"
)

// parts maps the names of a workbook's parts to their XML.
type parts map[string]string

func linksXML(targets ...string) string {
	out := "<Relationships>"
	for _, target := range targets {
		kind, part, _ := strings.Cut(target, " ")
		out += fmt.Sprintf(`<Relationship Id=%q Type="http://purl.oclc.org/ooxml/officeDocument/relationships/%s" Target=%[1]q/>`, part, kind)
	}
	return out + "</Relationships>"
}

func sheetXML(rows string) string {
	return "<worksheet><sheetData>" + rows + "</sheetData></worksheet>"
}

func text(s string) string { return `<c t="inlineStr"><is><t>` + s + "</t></is></c>" }

// column is a sheet with the header v above some cells.
func column(cells ...string) parts {
	return parts{"xl/1.xml": sheetXML("<row>" + text("v") + "</row><row>" + strings.Join(cells, "</row><row>") + "</row>")}
}

func (p parts) with(name, content string) parts {
	p[name] = content
	return p
}

// shown gives style 1 a format.
func (p parts) shown(code string) parts {
	return p.with("xl/styles.xml", `<s><numFmts><numFmt numFmtId="164" formatCode='`+code+`'/></numFmts><cellXfs><xf/><xf numFmtId="164"/></cellXfs></s>`)
}

// file makes a strict workbook of the parts, and of a usual one's where they have none.
func (p parts) file() string {
	all := parts{
		"[Content_Types].xml":        "<Types/>",
		"_rels/.rels":                linksXML("officeDocument /xl/workbook.xml"),
		"xl/_rels/workbook.xml.rels": linksXML("worksheet 1.xml", "worksheet 2.xml", "chartsheet 3.xml", "styles styles.xml", "sharedStrings strings.xml"),
		"xl/workbook.xml":            outline("", ""),
		"xl/styles.xml":              `<s><cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="22"/></cellXfs></s>`,
		"xl/2.xml":                   sheetXML(`<row><c s="1"/></row>`),
	}
	maps.Copy(all, p)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(member, all[name])
	}
	_ = w.Close()
	return out.String()
}

func outline(settings, firstState string) string {
	return `<workbook xmlns:r="r">` + settings + `<sheets><sheet name="Chart" r:id="3.xml"/><sheet name="One" state="` + firstState +
		`" r:id="1.xml"/><sheet name="Two" r:id="2.xml"/></sheets></workbook>`
}

func styled(style int, numbers ...string) (cells []string) {
	for _, n := range numbers {
		cells = append(cells, fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, n))
	}
	return cells
}

func values(spelled ...string) (records []string) {
	for _, v := range spelled {
		records = append(records, `{"v":`+v+`}`)
	}
	return records
}

func TestCells(t *testing.T) {
	const shared = `<x:sst xmlns:x="x"><x:si><x:t xml:space="preserve"> 007 </x:t></x:si><x:si><x:t/></x:si>` +
		`<x:si><x:r><x:rPr><x:b/></x:rPr><x:t>東</x:t></x:r> <x:r><x:t>京</x:t></x:r><x:rPh><x:t>トウキョウ</x:t></x:rPh></x:si></x:sst>`
	formattest.Run(t, New, []formattest.Case{
		{Name: "numbers", File: column(styled(0, "-3", "0.10000000000000001", "0.30000000000000004", "1E+3", "2.0", "12345678901234567890", "1.5E+20", "1E-9")...).file(),
			Records: values("-3", "0.1", "0.30000000000000004", "1000", "2", "12345678901234567890", "1.5e+20", "1e-09")},
		{Name: "dates", File: column(styled(1, "46085", "46085.25", "1", "59", "60", "61", "-1", "0", "2958465", "2958466")...).file(),
			Records: values(`"2026-03-04"`, `"2026-03-04T06:00:00"`, `"1900-01-01"`, `"1900-02-28"`, `"1900-02-29"`, `"1900-03-01"`, `"1899-12-29"`, `"00:00:00"`, `"9999-12-31"`, "2958466")},
		{Name: "times", File: column(styled(2, "46085", "46085.999999999", "46085.5000014236")...).file(),
			Records: values(`"2026-03-04T00:00:00"`, `"2026-03-05T00:00:00"`, `"2026-03-04T12:00:00.123"`)},
		{Name: "1904", File: column(styled(1, "0", "60", "44623")...).with("xl/workbook.xml", outline(`<workbookPr date1904="true"/>`, "")).file(),
			Records: values(`"1904-01-01"`, `"1904-03-01"`, `"2026-03-04"`)},
		{Name: "durations", File: column(styled(1, "1.5", "-0.25")...).shown("[h]:mm").file(), Records: values(`"36:00:00"`, `"-06:00:00"`)},
		{Name: "ISO dates", File: column(`<c t="d" s="1"><v>2026-03-04T00:00:00</v></c>`, `<c t="d" s="2"><v>2026-03-04T05:06:07</v></c>`, `<c t="d"><v>09:30:00</v></c>`).file(),
			Records: values(`"2026-03-04"`, `"2026-03-04T05:06:07"`, `"09:30:00"`)},
		{Name: "padded", File: column(styled(1, "501")...).shown("00000").file(), Records: values("501"), Says: "leading zeros"},
		{Name: "shared strings", File: column(`<c t="s"><v>2</v></c>`, `<c t="s"><v>0</v></c>`).with("xl/strings.xml", shared).file(), Records: values(`"東京"`, `" 007 "`)},
		{Name: "a string that is not there", File: column(`<c t="s"><v>3</v></c>`).with("xl/strings.xml", shared).file(), Says: "row 2: the workbook is damaged"},
		{Name: "escapes", File: column(text("a_x000D_&#10;&amp;<![CDATA[<]]>"), text("_x005F_x000D_ _xD83D__xDE00_ _xD83D_ a_xyz")).file(),
			Records: values(`"a\r\n&<"`, `"_x000D_ 😀 _xD83D_ a_xyz"`)},
		{Name: "formulas", File: column(`<c><f>1+1</f><v>2</v></c>`, `<c t="str"><f>"0"&amp;7</f><v>07</v></c>`, `<c t="b"><f>1=1</f><v>1</v></c>`).file(), Records: values("2", `"07"`, "true")},
		{Name: "a formula with no result", File: column(`<c><v>1</v></c>`, `<c><f>1+1</f><v/></c>`).file(), Records: values("1"), Says: "no saved result"},
		{Name: "a result that stands in", File: column(`<c><f>1+1</f><v>0</v></c>`).with("xl/workbook.xml", outline(`<calcPr fullCalcOnLoad="1"/>`, "")).file(),
			Records: values("0"), Says: "calculated again"},
		{Name: "an error", File: column(`<c t="e"><v>#N/A</v></c>`).file(), Records: values(`"#N/A"`), Says: "--null-value '#N/A'"},
		{Name: "an error that is null", File: column(`<c t="e"><v>#N/A</v></c>`).file(), Flags: map[string]string{"null-value": "#N/A"}, Records: values("null")},
	})
}

func TestSheets(t *testing.T) {
	header, one := "<row>"+text("a")+text("b")+text("c")+"</row>", `<c><v>1</v></c>`
	rows := func(rest string) parts { return parts{"xl/1.xml": sheetXML(header + rest)} }
	two := func() parts { return column(one).with("xl/2.xml", column(text("two"))["xl/1.xml"]) }
	formattest.Run(t, New, []formattest.Case{
		{Name: "sparse", File: rows(`<row r="2"><c r="B2"><v>1</v></c><c><v>2</v></c><c r="XFD2" s="1"/></row><row r="3">` + one + `</row><row r="1048576"/>`).file(),
			Records: []string{`{"a":null,"b":1,"c":2}`, `{"a":1,"b":null,"c":null}`}},
		{Name: "merged rows", File: column(one).with("xl/1.xml", strings.Replace(column(one)["xl/1.xml"], "</worksheet>", `<mergeCell ref="A2:A3"/></worksheet>`, 1)).file(),
			Records: values("1"), Says: "merged"},
		{Name: "two cells in one place", File: rows(`<row>` + one + `<c r="A2"><v>2</v></c></row>`).file(), Says: "same place"},
		{Name: "a row with no end", File: rows(`<row>` + one + `<row>` + one + `</row>`).file(), Says: "row 2: the workbook is damaged"},
		{Name: "a last row with no end", File: rows(`<row>` + one).file(), Says: "lacks its start or its end"},
		{Name: "a cell in no row", File: rows(one).file(), Says: "lacks its start or its end"},
		{Name: "an end with no row", File: rows(`</row>`).file(), Says: "lacks its start or its end"},
		{Name: "past the last column", File: rows(`<row><c r="AAAAAAAAAAAAAAAA2"><v>2</v></c></row>`).file(), Says: "last column"},
		{Name: "cut", File: parts{"xl/1.xml": "<worksheet><sheetData>" + header}.file(), Says: "cut short"},
		{Name: "a wrong checksum", File: strings.Replace(column(text("right")).file(), "right", "wrong", 1), Says: "checksum"},
		{Name: "another sheet has data", File: two().file(), Records: values("1"), Says: "--sheet"},
		{Name: "a named sheet", File: two().file(), Flags: map[string]string{"sheet": "two"}, Records: values(`"two"`)},
		{Name: "a hidden first sheet", File: two().with("xl/workbook.xml", outline("", "hidden")).file(), Records: values(`"two"`), Says: "--sheet"},
	})
}

func TestSharedStringsAreBounded(t *testing.T) {
	const count = 5 * stringsPerPage
	var table strings.Builder
	for i := range count {
		fmt.Fprintf(&table, "<si><t>%d%s</t></si>", i, strings.Repeat(" ", 8000))
	}
	refer := func(i int) string { return fmt.Sprintf(`<c t="s"><v>%d</v></c>`, i) }
	last := column(refer(count-1), refer(stringsPerPage), refer(1)).with("xl/strings.xml", "<sst>"+table.String()+"</sst>").file()
	got := formattest.Read(t, formattest.New(t, New, nil), formattest.File(last))
	if spelled := strings.ReplaceAll(strings.Join(got.Records, ""), " ", ""); spelled != `{"v":"5119"}{"v":"1024"}{"v":"1"}` {
		t.Errorf("records %s, error %v", spelled, got.Err)
	}
	repeated := column(slices.Repeat([]string{refer(0)}, 100)...).with("xl/strings.xml", "<sst><si><t>"+strings.Repeat("x", 8000)+"</t></si></sst>").file()
	for _, c := range []struct{ file, flag, limit string }{{last, "memory-limit", "64MiB"}, {repeated, "max-expansion", "2"}} {
		got := formattest.Read(t, formattest.New(t, New, map[string]string{c.flag: c.limit}), formattest.File(c.file))
		if got.Err == nil || !strings.Contains(got.Err.Error(), "--"+c.flag) {
			t.Errorf("--%s %s: error %v", c.flag, c.limit, got.Err)
		}
	}
}

func TestParseFormat(t *testing.T) {
	for want, codes := range map[numberFormat][]string{
		{}:                        {"General", "@", "0.00E+00", "0%", `#" days"`, "# ?/?", `[Red]General;\d`},
		{digits: 1}:               {`#,##0.00\ "USD"`, "0.0 days", `_-* #,##0\ [$€-407]_-;\-* #,##0`},
		{digits: 9}:               {`000\-00\-0000`},
		{date: true}:              {"yyyy-mm-dd;@", "[$-F800]dddd, mmmm dd", "mmm", `yyyy"年"m"月"`, "DD.MM.YYYY"},
		{clock: true}:             {"h:mm AM/PM", "mm:ss.000"},
		{date: true, clock: true}: {`yyyy\-mm\-dd\Thh:mm:ss.0`},
	} {
		for _, code := range codes {
			if got := parseFormat(code); got != want {
				t.Errorf("%s: %+v, want %+v", code, got, want)
			}
		}
	}
}
