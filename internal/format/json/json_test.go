package json

import (
	stdjson "encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/testkit/formattest"
	"github.com/silt/silt/internal/testkit/jsongen"
	"github.com/silt/silt/internal/testkit/tools"
)

const a, b = `{"n":1}`, `{"n":2}`

func TestLayouts(t *testing.T) {
	both := []string{a, b}
	envelope := map[string]string{"records-path": "Records"}
	formattest.Run(t, New, []formattest.Case{
		{Name: "lines", File: a + "\r\n\r\n" + b, Records: both},
		{Name: "back to back", File: `{"s":"}{"}{"s":"b"}`, Records: []string{`{"s":"}{"}`, `{"s":"b"}`}},
		{Name: "indented", File: "{\n  \"n\": 1\n}\n{\n  \"n\": 2\n}\n", Records: both},
		{Name: "array", File: "[\n  " + a + ",\n  " + b + "\n]\n", Records: both},
		{Name: "an array to a line", File: "[" + a + "]\n[]\n[" + b + "]", Records: both},
		{Name: "commas without brackets", File: a + ",\n" + b + ",\n", Records: both},
		{Name: "not finite", File: `{"x":[NaN,-Infinity]}`, Records: []string{`{"x":["NaN","-Infinity"]}`}},
		{Name: "envelope", File: `{"Records":[` + a + `]}{"Records":` + b + `}`, Flags: envelope, Records: both},
		{Name: "envelope with more", File: `{"v":[1],"Records":[` + a + "," + b + `],"next":{"k":1}}`, Flags: envelope, Records: both, Says: "beside --records-path"},
		{Name: "deep envelope", File: `{"a":{"b":[` + a + `]}} {"a":{"b":[` + b + `]}}`, Flags: map[string]string{"records-path": "a.b"}, Records: both},
		{Name: "no envelope", File: a + `{"Records":[` + b + `]}`, Flags: envelope, Records: []string{"corrupt: " + a, b}},
		{
			Name: "an envelope larger than a record may be", File: `{"Records":[` + strings.Repeat(a+",", 999) + a + `]}`,
			Flags: map[string]string{"records-path": "Records", "max-record-bytes": "100"}, Records: slices.Repeat([]string{a}, 1000),
		},
	})
}

func TestABrokenRecordTakesNoGoodOneWithIt(t *testing.T) {
	var cases []formattest.Case
	for _, broken := range []string{
		`{"n":`, `{"n":[`, `{"n":"cut`, `{"n":1,`, `{"n":1,}`, `{n:1}`, `{"n":01}`, "{\"n\":\"\xff\"}", `{"n":"\x"}`, `{`,
		`[INFO] started`, `[1,2]`, `12 monkeys`, `null`, `]`, `"text"`, "{\n  \"l\": [\n    {\"x\": 1},\n    oops\n  ]\n}",
	} {
		cases = append(cases, formattest.Case{Name: broken, File: a + "\n" + broken + "\n" + b + "\n", Records: []string{a, "corrupt: " + broken, b}})
	}
	cut := slices.Repeat([]string{`{"n":`}, 300)
	formattest.Run(t, New, append(cases, []formattest.Case{
		{Name: "in a one-line array", File: "[" + a + `,{"n":oops},7,` + b + "]", Records: []string{a, `corrupt: {"n":oops}`, "corrupt: 7", b}},
		{Name: "last in an indented array", File: "[\n  " + a + ",\n  {\n    \"n\":\n]", Records: []string{a, "corrupt: {\n    \"n\":"}},
		{Name: "an array cut short", File: "[" + a + ",", Records: []string{a, "corrupt: "}},
		{Name: "before a padded line", File: "{\"n\":tru\n  " + b, Records: []string{`corrupt: {"n":tru`, b}},
		{Name: "many cut lines are not deep", File: strings.Join(cut, "\n") + "\n" + b, Records: append(slices.Repeat([]string{`corrupt: {"n":`}, 300), b)},
	}...))
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"n":`, depth) + "1" + strings.Repeat("}", depth) }
	formattest.Run(t, New, []formattest.Case{
		{Name: "at the depth", File: nested(200), Records: []string{nested(200)}},
		{Name: "past the depth", File: nested(201), Says: "--max-depth"},
		{Name: "only brackets", File: strings.Repeat("[", 1<<20), Says: "--max-depth"},
		{Name: "past the size", File: `{"s":"` + strings.Repeat("x", 5000) + `"}`, Flags: map[string]string{"max-record-bytes": "1000"}, Says: "--max-record-bytes"},
	})
}

func TestLinesAreCountedAcrossRefills(t *testing.T) {
	file := "\n" + strings.Repeat(a+"\n", 100) + "{\n\"n\":1}\noops\n" + b
	got := formattest.Read(t, formattest.New(t, New, map[string]string{"max-record-bytes": "20"}), formattest.File(file))
	if want := []int64{101, 102, 104, 105}; got.Err != nil || !slices.Equal(got.Lines[99:], want) {
		t.Fatalf("lines %v, want them to end in %v; error %v", got.Lines, want, got.Err)
	}
}

// Wherever the buffer happens to end, the records are the same.
func TestRecordsDoNotDependOnTheBuffer(tb *testing.T) {
	jsongen.Check(tb, func(t *rapid.T) {
		file := strings.Join(rapid.SliceOfN(rapid.Custom(maybeDamaged), 1, 30).Draw(t, "lines"), "\n")
		whole := formattest.Read(tb, formattest.New(tb, New, nil), formattest.File(file))
		limit := fmt.Sprint(rapid.IntRange(100, 400).Draw(t, "buffer"))
		small := formattest.Read(tb, formattest.New(tb, New, map[string]string{"max-record-bytes": limit}), formattest.File(file))
		if small.Err != nil {
			whole.Records = whole.Records[:len(small.Records)]
		}
		if !slices.Equal(small.Records, whole.Records) {
			t.Fatalf("got\n%s\nwant\n%s", strings.Join(small.Records, "\n"), strings.Join(whole.Records, "\n"))
		}
	})
}

func TestPartsGiveTheRecordsOfTheWhole(t *testing.T) {
	f := formattest.New(t, New, nil)
	file := strings.Repeat(a+"\n{\n \"n\":\n {}\n}\noops\n", 50)
	parts, err := f.(format.Splitter).Split(formattest.File(file), 100)
	if err != nil || len(parts) < 5 {
		t.Fatalf("%d parts, error %v", len(parts), err)
	}
	var got []string
	for _, part := range parts {
		got = append(got, formattest.Read(t, f, formattest.Part(formattest.File(file), part)).Records...)
	}
	if want := formattest.Read(t, f, formattest.File(file)).Records; !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	inside := formattest.Part(formattest.File("{\"n\":\n{}\n}"), format.Part{End: 6})
	if err := formattest.Read(t, f, inside).Err; err != format.ErrBadSplit { //nolint:errorlint // it must not be wrapped in damage
		t.Fatalf("a part that ends inside a record gave %v", err)
	}
}

func maybeDamaged(t *rapid.T) string {
	record := []byte(jsongen.Record(t, true))
	if rapid.IntRange(0, 3).Draw(t, "damaged") == 3 {
		i := rapid.IntRange(0, len(record)-1).Draw(t, "at")
		damage := rapid.SampledFrom([]string{"", `"`, `\`, "{", "}", "[", "]", ",", ":", "0", ".", "e", "-", "\t", "\xc3", `\ud83d`, `\ude00`}).Draw(t, "with")
		record = slices.Replace(record, i, i+rapid.IntRange(0, 1).Draw(t, "over"), []byte(damage)...)
	}
	return string(record)
}

// decoded is whatever encoding/json makes of a text.
type decoded = any

func plain(v value.Value) decoded {
	switch v.Kind() {
	case value.Null:
		return nil
	case value.Bool:
		return string(v.Text()) == "true"
	case value.String:
		return string(v.Text())
	case value.Object:
		members := map[string]decoded{}
		for item := range v.Items() {
			members[string(item.Name())] = plain(item)
		}
		return members
	case value.Array:
		items := []decoded{}
		for item := range v.Items() {
			items = append(items, plain(item))
		}
		return items
	default:
		return stdjson.Number(v.Text())
	}
}

// agreesWithStandard knows our two differences: NaN and Infinity parse, and bytes that are not UTF-8 do not.
func agreesWithStandard(text string) error {
	got, err := new(Parser).Parse([]byte(text))
	valid := stdjson.Valid([]byte(text)) && utf8.ValidString(text)
	if !valid && (err != nil || strings.Contains(text, "NaN") || strings.Contains(text, "Infinity")) {
		return nil
	}
	if !valid || err != nil {
		return fmt.Errorf("%q: valid is %v, but our error is %w", text, valid, err)
	}
	for _, spelling := range []string{text, string(got.AppendJSON(nil))} {
		var want decoded
		d := stdjson.NewDecoder(strings.NewReader(spelling))
		d.UseNumber()
		if err := d.Decode(&want); err != nil || !reflect.DeepEqual(plain(got), want) {
			return fmt.Errorf("%q: got %#v, want %#v (%w)", spelling, plain(got), want, err)
		}
	}
	return nil
}

func TestScannerEqualsEncodingJSON(t *testing.T) {
	jsongen.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.Custom(maybeDamaged), 10, 10).Draw(t, "texts") {
			if err := agreesWithStandard(text); err != nil {
				t.Fatal(err)
			}
		}
	})
}

func TestPublicDocuments(t *testing.T) {
	files, err := filepath.Glob(filepath.Join(tools.PublicTestdata(t, "json"), "*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no documents: %v", err)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = agreesWithStandard(`{"field":` + string(text) + "}")
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestVectorScanEqualsPortable(t *testing.T) {
	for c := range 256 {
		for at := range 70 {
			text := []byte(strings.Repeat("x", 70))
			text[at] = byte(c)
			want := len(text)
			if c < ' ' || c >= utf8.RuneSelf || c == '"' || c == '\\' {
				want = at
			}
			if fast, portable := plainEnd(text, at%3), plainEndPortable(text, at%3); fast != want || portable != want {
				t.Fatalf("byte %#x at %d: vector %d, portable %d, want %d", c, at, fast, portable, want)
			}
		}
	}
}

func FuzzScanner(f *testing.F) {
	f.Add(`{"a":[1,-2.5e3,"\u00e9\ud83d\ude00\n",true,null,{}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) < maxStoredDepth {
			if err := agreesWithStandard(text); err != nil {
				t.Fatal(err)
			}
		}
	})
}
