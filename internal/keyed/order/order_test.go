package order

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// readerOf reads one row, whose columns are all both keys and sequence. Its cells are separated by bars.
func readerOf(t *testing.T, ddl, row string) *Reader {
	t.Helper()
	typ, err := schema.ParseDDL(ddl)
	if err != nil {
		t.Fatal(err)
	}
	rows := column.NewBatch(typ, &column.Rules{})
	for i, cell := range strings.Split(row, "|") {
		if rows.Root.Leaves[i].Append(value.Text, []byte(cell), 0, 0) == column.Misfit {
			t.Fatalf("%q is no %s", cell, typ.Fields[i].Type)
		}
	}
	r := Columns{Keys: typ.Fields, Sequence: typ.Fields}.NewReader()
	r.Start(rows.Root.Children)
	return r
}

func must(t *testing.T) func([]byte, error) []byte {
	return func(encoded []byte, err error) []byte {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return encoded
	}
}

func expectRising(t *testing.T, rising map[string][]string, encode func(*Reader, []byte, int) ([]byte, error)) {
	t.Helper()
	for ddl, rows := range rising {
		var last []byte
		for i, row := range rows {
			encoded := must(t)(encode(readerOf(t, ddl, row), nil, 0))
			if i > 0 && (bytes.Compare(last, encoded) >= 0 || bytes.HasPrefix(encoded, last)) {
				t.Errorf("%s: %q is not clearly after %q", ddl, row, rows[i-1])
			}
			last = encoded
		}
	}
}

var typedRising = map[string][]string{
	"a BIGINT":        {"-9223372036854775808", "-10", "-9", "0", "9", "10", "256", "9223372036854775807"},
	"a INT":           {"-2147483648", "-1", "0", "255", "256"},
	"a DECIMAL(38,2)": {"-100000000000000000000000.5", "-1.25", "-1.2", "-0.01", "0", "0.01", "0.1", "100000000000000000000000"},
	"a BOOLEAN":       {"false", "true"},
	"a DATE":          {"1969-12-31", "1970-01-01", "2026-03-04"},
	"a TIMESTAMP":     {"1969-12-31T23:59:59Z", "2026-03-04T10:00:00+02:00", "2026-03-04T09:00:00Z", "2026-03-04T09:00:00.000001Z"},
	"a BINARY":        {"\x00", "\x00\x00", "\x00\x01", "\x01", "a", "a\x00", "aa"},
	"a INT, b INT":    {"1|9", "1|10", "2|-5"},
}

func TestKeysCompareAsTheirValuesDo(t *testing.T) {
	expectRising(t, typedRising, (*Reader).AppendKey)
	expectRising(t, map[string][]string{"a STRING, b STRING": {"|z", "10|", "9|", "a|", "a|b", "a\x00|", "ab|"}}, (*Reader).AppendKey)
}

func TestSequencesCompareByWhatTheyMean(t *testing.T) {
	expectRising(t, typedRising, (*Reader).AppendSequence)
	expectRising(t, map[string][]string{
		"numbers DOUBLE": {"-1e30", "-0.5", "0", "1e-9", "2.5", "1e30"},
		"numbers STRING": {"-10", "-9.5", "-9", "0", ".5", "+1", "1.05", "1.5", "9", " 010 ", "123456789012345678901234567890"},
		"counter STRING": {"0009", "000a", "0010", "01e1", "0200", "ffff", "00dec0f", "1dec2026"},
		"ulid STRING":    {"01JAN3XKQ8ZZZZZZZZZZZZZZZZ", "01JAN41000AAAAAAAAAAAAAAAA", "01MAY26AAAAAAAAAAAAAAAAAAA"},
		"lsn STRING":     {"00000027:00000ac0:0002", "00000027:00000ac0:0010", "00000028:00000000:0001"},
		"names STRING":   {"2026-03-04.json", "aa.json", "b.json"},
		"slashes STRING": {"2026/03/04 09:00:00", "2026/03/04 10:00:00", "2026/11/01 00:00:00"},
		"worded STRING":  {"4 Mar 2026", "Wed, 04 Mar 2026 10:00:00 GMT", "2026/03/04 11:00 AM", "2026/03/04 01:00 PM", "March 5, 2026", "1 Apr 2026"},
		"times STRING": {
			"2026-03-04", "2026-03-04T10:00:00+02:00", "2026-03-04 09:00:00", "2026-03-04T09:00:00.0000001Z", "2026-03-04T09:00:00.00000011Z", "2026-03-04T09:00:00.1Z",
		},
	}, (*Reader).AppendSequence)
}

func TestTextThatHasNoOrderIsUnusable(t *testing.T) {
	for fault, texts := range map[Fault][]string{
		Missing: {"", " ", "NULL", "n/a", `\N`},
		Misspelled: {
			"03/04/2026", "3.4.26 10:00", "04MAR2026", "4 Mar 26", "0000-00-00 00:00:00", "9:30", "10:05 AM", "Mon Jan  5 10:00:00 UTC 2026", "1,5", "1,234.50", "1.5e3", "1E+5",
		},
	} {
		for _, text := range texts {
			_, err := readerOf(t, "a STRING", text).AppendSequence(nil, 0)
			if u, _ := errors.AsType[*Unusable](err); u == nil || u.Fault != fault {
				t.Errorf("%q gives %v", text, err)
			}
		}
	}
	if _, err := readerOf(t, "a DOUBLE", "NaN").AppendSequence(nil, 0); err == nil {
		t.Error("NaN has a place")
	}
}

func TestAValueIsTheSameInEveryTypeThatHoldsIt(t *testing.T) {
	for _, alike := range [][][2]string{
		{{"a STRING", "-70"}, {"a INT", "-70"}, {"a BIGINT", "-70"}, {"a DECIMAL(9,2)", "-70"}, {"a DECIMAL(38,0)", "-70"}},
		{{"a STRING", "2026-03-04"}, {"a DATE", "2026-03-04"}, {"a TIMESTAMP_NTZ", "2026-03-04T00:00:00"}, {"a TIMESTAMP", "2026-03-04T00:00:00Z"}},
		{{"a STRING, b STRING", "x|10"}, {"a STRING, b DECIMAL(5,1)", "x|10.0"}},
	} {
		var forms []string
		for _, v := range alike {
			r := readerOf(t, v[0], v[1])
			forms = append(forms, string(must(t)(r.AppendSequence(r.NewSpeller().Text(must(t)(r.AppendKey(nil, 0))), 0))))
		}
		if len(slices.Compact(forms)) != 1 {
			t.Errorf("%q have the forms %q", alike, forms)
		}
	}
}

func TestARangeHasEveryKeyThatItsBoundsAllow(t *testing.T) {
	long := strings.Repeat("m", 32)
	for _, c := range []struct {
		ddl, least, most string
		inside, outside  []string
	}{
		{"a BIGINT", `[5]`, `[9]`, []string{"5", "9"}, []string{"4", "10", "-7"}},
		{"a BIGINT", `[null]`, `[null]`, []string{"-4", "10"}, nil},
		{"a STRING, b INT", `["x",5]`, `["x",9]`, []string{"x|5", "x|9"}, []string{"x|4", "x|10", "w|7", "xa|7"}},
		{"a STRING, b INT", `["x",null]`, `["y",null]`, []string{"x|-5", "y|99"}, []string{"ya|1"}},
		// Another writer may have cut the text short, rounded the time down, or put the decimal through a double.
		{"a STRING, b INT", `["a",1]`, `["` + long + `",1]`, []string{long + "z|7"}, []string{"n|1"}},
		{"a TIMESTAMP", `["2026-03-04T10:00:00.000Z"]`, `["2026-03-04T10:00:00.000Z"]`, []string{"2026-03-04T10:00:00.000999Z"}, []string{"2026-03-04T10:00:00.001Z"}},
		{"a DECIMAL(20,0)", `[12345678901234567000]`, `[12345678901234567000]`, []string{"12345678901234567891"}, nil},
	} {
		var least, most []json.RawMessage
		if err := errors.Join(json.Unmarshal([]byte(c.least), &least), json.Unmarshal([]byte(c.most), &most)); err != nil {
			t.Fatal(err)
		}
		var bounds []Bound
		for i := range least {
			bounds = append(bounds, Bound{Least: least[i], Most: most[i]})
		}
		for _, row := range slices.Concat(c.inside, c.outside) {
			r := readerOf(t, c.ddl, row)
			key := must(t)(r.AppendKey(nil, 0))
			if has := r.NewRanger().Range(bounds).Meets(Range{key, key}); has != slices.Contains(c.inside, row) {
				t.Errorf("%s from %s to %s has %q: %t", c.ddl, c.least, c.most, row, has)
			}
		}
	}
}
