package behaviour

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func utf16(order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return encoded
}

// All the spellings of one format go into one table, as they would from a folder that many people write to.
func TestFilesAsPeopleSaveThem(t *testing.T) {
	const row = `{"day":"2026-03-04","name":"Zoë","unit_price":1250.5}`
	for format, spellings := range map[string][]string{
		"csv": {
			"name,unit price,day\nZoë,1250.5,2026-03-04\n",
			"name;unit price;day\nZoë;1250.50;2026/03/04",
			"sep=;\nname;unit price;day\nZoë;1.2505E3;4 Mar 2026\n",
			"NAME\tUnit Price\t Day \nZoë\t 1250.5 \t2026-03-04\n",
			"Price list,,\n,,\nname,unit price,day\n\nZoë,+1250.5,\"Mar 4, 2026\"\n,,\n",
			"day, name, unit price\n2026-03-04, \"Zoë\", 1250.5\n",
			"\"name\",\"unit price\",\"day\",\r\"Zoë\",\"1250.5\",\"2026-03-04\",\r",
		},
		"json": {
			`{"name":"Zoë","unit price":1250.5,"day":"2026-03-04"}` + "\n",
			"\n[\n\t{\n\t\t\"day\": \"2026/03/04\",\n\t\t\"name\": \"Zo\\u00eb\",\n\t\t\"unit price\": 1.2505e3\n\t}\n]\n\n",
		},
		"xml": {
			"<rs><r><name>Zoë</name><unit.price>1250.5</unit.price><day>2026-03-04</day></r></rs>",
			"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<!-- prices -->\n<rs xmlns=\"urn:x\">\n  <r>\n    <day>4 Mar 2026</day>\n" +
				"    <name>\n      Zo&#235;\n    </name>\n    <unit.price><![CDATA[1250.50]]></unit.price>\n  </r>\n</rs>\n",
		},
	} {
		t.Run(format, func(t *testing.T) {
			saved := files{}
			for _, text := range spellings {
				for _, content := range []string{text, crlf(text), "\uFEFF" + text, utf16(unicode.LittleEndian, crlf(text)), gz(utf16(unicode.BigEndian, text))} {
					saved[fmt.Sprintf("%02d.%s", len(saved), format)] = content
				}
			}
			flags := map[string][]string{"json": {"--schema-hints=day DATE"}, "xml": {"--row-tag=r"}}[format]
			l := load(t, saved.folder(t), 0, append(flags, "--infer-column-types")...)
			expectRows(t, l.rows(t), slices.Repeat([]string{row}, len(saved))...)
		})
	}
}

func TestInferenceSaysWhyNumbersBecameText(t *testing.T) {
	l := load(t, files{"a.csv": "grouped,unit,marker,name\n\"1,250.5\",$5,n/a,Ann\n2,$6,1,7\n3,$7,2,Cy\n4,$8,3,Di\n"}.folder(t), 0, "--infer-column-types")
	l.expectSaid(t, `grouped is inferred as STRING. "1,250.5" seems to group`, `"$5" has a unit`, `"n/a" is unlike most`, "--null-value")
	if strings.Contains(l.log, "name is inferred") {
		t.Error("a column of names drew a warning")
	}
}

func TestWhatIsAmbiguousNamesItsFlag(t *testing.T) {
	const clean = "name,price,day\nAnn,1.5,2026-03-04\n"
	for name, c := range map[string]struct {
		file, says string
		code       int
	}{
		"decimal comma":         {"name;price;day\nBo;1,5;2026-03-04\n", "--decimal-comma", 0},
		"day or month first":    {"name,price,day\nBo,1.5,03/04/2026\n", "--date-format", 0},
		"Windows code page":     {"name,price,day\nZo\xeb,1.5,2026-03-04\n", "--encoding", 0},
		"UTF-16 without a mark": {utf16(unicode.LittleEndian, clean)[2:], "--encoding UTF-16LE", 4},
		"no header":             {"Bo,1.5,2026-03-04\nCy,2.5,2026-03-05\n", "--header=false", 4},
		"backslash escapes":     {"name,price,day\n\"B\\\"o\",1.5,2026-03-04\n", "--escape", 0},
		"a workbook":            {"PK\x03\x04\x14\x00", "save it as CSV", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := files{"a.csv": clean, "b.csv": c.file}.folder(t)
			load(t, source, c.code, "--schema-hints=price DOUBLE, day DATE").expectSaid(t, c.says)
			// Inference must not hide the cause by settling on a string.
			load(t, source, c.code, "--infer-column-types").expectSaid(t, c.says)
		})
	}
}
