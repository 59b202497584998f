package xml

import (
	"bytes"
	stdxml "encoding/xml"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/silt/silt/internal/testkit/formattest"
)

func run(t *testing.T, cases []formattest.Case) {
	t.Helper()
	for i, c := range cases {
		cases[i].Flags = map[string]string{"row-tag": "r"}
		maps.Copy(cases[i].Flags, c.Flags)
	}
	formattest.Run(t, New, cases)
}

func TestValues(t *testing.T) {
	run(t, []formattest.Case{
		{Name: "attributes and text", File: `<rs><r id='1'><p unit="kg"> 2 </p><e/></r><r>x</r><r/></rs>`,
			Records: []string{`{"_id":"1","p":{"_unit":"kg","_VALUE":"2"},"e":null}`, `{"_VALUE":"x"}`, `{}`}},
		{Name: "repeats, wherever they stand", File: `<r><a>1</a><b>2</b><a><c>3</c></a></r>`, Records: []string{`{"a":["1",{"c":"3"}],"b":"2"}`}},
		{Name: "mixed content", File: `<r>a <b>b</b> c</r>`, Records: []string{`{"_VALUE":["a","c"],"b":"b"}`}},
		{Name: "escapes", File: "<r><a>&lt;&#233;&#x41;&nbsp;<![CDATA[<r>&]]><!-- <r> -->x\r\ny</a></r>", Records: []string{"{\"a\":\"<éA\u00a0<r>&x\\ny\"}"}},
		{Name: "namespaces", File: `<n:r xmlns:n="urn:n"><n:a xsi:nil="true"/></n:r>`, Records: []string{`{"n:a":null}`}},
		{Name: "a row within a row", File: `<r><r>1</r></r>`, Records: []string{`{"r":"1"}`}},
		{Name: "rows in comments", File: `<rs><!-- <r>1</r> --><r>2</r></rs>`, Records: []string{`{"_VALUE":"2"}`}},
		{Name: "declared encoding", File: "<?xml version='1.0' encoding='ISO-8859-1'?>\n<r>\xe9</r>", Records: []string{`{"_VALUE":"é"}`}},
		{Name: "wrongly declared UTF-16", File: `<?xml version="1.0" encoding="utf-16"?><r>é</r>`, Records: []string{`{"_VALUE":"é"}`}},
		{Name: "content outside", File: `<rs><title>t</title><r>1</r></rs>`, Records: []string{`{"_VALUE":"1"}`}, Says: "outside"},
		{Name: "no rows", File: `<?xml version="1.0"?><rs a="1"></rs>`},
	})
}

func TestAttributesAroundTheRows(t *testing.T) {
	const file = `<batch id="B&amp;7" xmlns="urn:b"><shop no="4"><r>1</r></shop><shop id="5"><r>2</r></shop></batch>`
	keep := func(names string) map[string]string { return map[string]string{"keep-envelope": names} }
	run(t, []formattest.Case{
		{Name: "not kept", File: file, Records: []string{`{"_VALUE":"1"}`, `{"_VALUE":"2"}`}, Says: "--keep-envelope id,no,shop.id"},
		{Name: "kept", File: file, Flags: keep("batch.id,_no"), Records: []string{`{"batch.id":"B&7","_no":"4","_VALUE":"1"}`, `{"batch.id":"B&7","_VALUE":"2"}`}},
		{Name: "mistyped", File: file, Flags: keep("nr"), Records: []string{`{"_VALUE":"1"}`, `{"_VALUE":"2"}`}, Says: "nr, which is not among"},
		{Name: "around no row", File: `<rs><shop no="4"></shop><r>1</r></rs>`, Records: []string{`{"_VALUE":"1"}`}, Says: "outside"},
	})
}

func TestMalformedRows(t *testing.T) {
	good := `{"a":"2"}`
	run(t, []formattest.Case{
		{Name: "wrong end tag", File: "<rs><r><a>1</b></r>\n<r><a>2</a></r></rs>", Records: []string{"corrupt: <r><a>1</b></r>", good}},
		{Name: "never closed", File: "<rs><r><a>1</a>\n<r><a>2</a></r></rs>", Records: []string{"corrupt: <r><a>1</a>", good}},
		{Name: "bare ampersand", File: "<r>A&B</r><r><a>2</a></r>", Records: []string{"corrupt: <r>A&B</r>", good}},
		{Name: "bad attribute", File: `<r a=1/><r b="x/><r><a>2</a></r>`, Records: []string{"corrupt: <r a=1/>", `corrupt: <r b="x/>`, good}},
		{Name: "open comment", File: "<r><!-- </r><r><a>2</a></r>", Records: []string{"corrupt: <r><!-- </r>", good}},
		{Name: "not UTF-8", File: "<r>\xe9</r><r><a>2</a></r>", Records: []string{"corrupt: <r>\xe9</r>", good}},
		{Name: "cut short", File: "<rs><r><a>2</a></r><r><a>", Records: []string{good, "corrupt: <r><a>"}, Says: "cut short"},
		{Name: "open comment outside", File: "<rs><!-- <r>1</r></rs>", Says: "error: a comment"},
		{Name: "never closed, in a long file", File: "<r>" + strings.Repeat("<r><a>2</a></r>", 50), Flags: map[string]string{"max-record-bytes": "100"},
			Records: append([]string{"corrupt: <r>"}, slices.Repeat([]string{good}, 50)...)},
	})
}

func TestRowTag(t *testing.T) {
	const file = "<shop><book><id>1</id></book><book><id>2</id></book></shop>"
	run(t, []formattest.Case{
		{Name: "missing", File: file, Flags: map[string]string{"row-tag": ""}, Says: "needs --row-tag, the element that is one row; its elements include book (2), id (2), shop (1)"},
		{Name: "unmatched", File: file, Flags: map[string]string{"row-tag": "Book"}, Says: "no <Book>, which --row-tag names; its elements include book (2)"},
		{Name: "not XML", File: "a,b\n", Says: "--format"},
	})
}

func TestEntitiesAndLimits(t *testing.T) {
	laughs := `<!DOCTYPE rs [<!ENTITY e0 "ha">`
	for i := range 12 {
		laughs += fmt.Sprintf(`<!ENTITY e%d "%s">`, i+1, strings.Repeat(fmt.Sprintf("&e%d;", i), 10))
	}
	laughs += "]>"
	small := map[string]string{"max-record-bytes": "200", "max-depth": "3"}
	run(t, []formattest.Case{
		{Name: "short text", File: laughs + "<r>&e1;</r>", Records: []string{`{"_VALUE":"hahahahahahahahahaha"}`}},
		{Name: "without bound", File: laughs + "<r>&e12;</r>", Records: []string{"corrupt: <r>&e12;</r>"}},
		{Name: "external", File: `<!DOCTYPE r SYSTEM "r.dtd" [<!ENTITY x SYSTEM "reader_test.go">]><r>&x;</r>`, Records: []string{"corrupt: <r>&x;</r>"}},
		{Name: "expanded past the limit", File: laughs + "<r>&e2;&e2;</r>", Flags: small, Says: "--max-record-bytes"},
		{Name: "long", File: "<r>" + strings.Repeat("x", 300) + "</r>", Flags: small, Says: "--max-record-bytes"},
		{Name: "deep", File: "<r>" + strings.Repeat("<a>", 5), Flags: small, Says: "--max-depth"},
	})
}

func TestManyNamesAreGrouped(t *testing.T) {
	var children, want []string
	for i := range 3 * fewNames {
		children, want = append(children, fmt.Sprintf("<a%d>x</a%[1]d>", i)), append(want, fmt.Sprintf(`"a%d":["x","x"]`, i))
	}
	run(t, []formattest.Case{{Name: "wide", File: "<r>" + strings.Repeat(strings.Join(children, ""), 2) + "</r>",
		Records: []string{"{" + strings.Join(want, ",") + "}"}}})
}

func TestRowsThatAllRunToTheEndFailTheFile(t *testing.T) {
	f := formattest.New(t, New, map[string]string{"row-tag": "r", "max-record-bytes": "1MiB"})
	got := formattest.Read(t, f, formattest.File(strings.Repeat("<r><!--", 100_000)))
	if got.Err == nil || len(got.Records) > 100 {
		t.Errorf("%d records, error %v", len(got.Records), got.Err)
	}
}

// canonical writes a document again as encoding/xml reads it, if that accepts it as one row.
func canonical(file []byte) ([]byte, bool) {
	if !bytes.HasPrefix(file, []byte("<r>")) || bytes.ContainsAny(file, ":?") || bytes.Contains(file, []byte("&#")) {
		return nil, false
	}
	var out bytes.Buffer
	decoder, encoder := stdxml.NewDecoder(bytes.NewReader(file)), stdxml.NewEncoder(&out)
	for depth := 0; out.Len() == 0 || depth > 0; {
		token, err := decoder.Token()
		switch t := token.(type) {
		case stdxml.StartElement:
			depth++
		case stdxml.EndElement:
			depth--
		case stdxml.Directive:
			return nil, false
		case stdxml.Comment:
			if !utf8.Valid(t) {
				return nil, false
			}
			continue
		}
		if err != nil || encoder.EncodeToken(token) != nil || encoder.Flush() != nil {
			return nil, false
		}
	}
	_, err := decoder.Token()
	return out.Bytes(), err == io.EOF
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("<r><a b='1' c=\"&amp;\">x<![CDATA[<y>]]>\r\n</a><!-- c --><a/>z</r>"))
	f.Add([]byte(`<?xml version="1.0"?><!DOCTYPE s [<!ENTITY e "v">]><s><r>&e;&#65;</r><r><a></r><r/></s>`))
	whole := formattest.New(f, New, map[string]string{"row-tag": "r"})
	sliding := formattest.New(f, New, map[string]string{"row-tag": "r", "max-record-bytes": "64"})
	f.Fuzz(func(t *testing.T, file []byte) {
		got := formattest.Read(t, whole, formattest.File(file))
		formattest.Read(t, sliding, formattest.File(file))
		if again, ok := canonical(file); ok && got.Err == nil {
			want := formattest.Read(t, whole, formattest.File(again))
			if !slices.Equal(got.Records, want.Records) || len(got.Records) != 1 || got.Records[0][0] != '{' {
				t.Fatalf("%q, but as encoding/xml writes it again %q", got.Records, want.Records)
			}
		}
	})
}

// A log may have an element on each line, and no root.
func TestAttributesInAFileWithNoRoot(t *testing.T) {
	one := []string{`{"_a":"1"}`}
	run(t, []formattest.Case{
		{Name: "a mistyped row tag", File: `<event a="1"/><event a="2"/>`, Says: "has no <r>"},
		{Name: "with end tags", File: `<event a="1"></event><event a="2"></event>`, Says: "has no <r>"},
		{Name: "another element among the rows", File: `<r a="1"/><alarm a="2"/>`, Records: one, Says: "outside"},
		{Name: "one empty root", File: `<rs count="0"/>`},
		{Name: "empty documents, joined", File: `<rs xmlns="urn:a"/><rs xmlns="urn:a"/><rs><r a="1"/></rs>`, Records: one},
	})
}
