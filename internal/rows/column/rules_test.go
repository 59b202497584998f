package column

import (
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func mustRules(t fataler, o options.Schema) *Rules {
	t.Helper()
	r, err := NewRules(o)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

func mustType(t fataler, ddl string) schema.Type {
	t.Helper()
	typ, err := schema.ParseType(ddl)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return typ
}

// outcome spells what a leaf holds after one Append: the value, "~" and the value if it was rounded, "null" or "misfit".
func outcome(l *Leaf, fit Fit) string {
	switch {
	case fit == Misfit && len(l.Def)+len(l.Data) == 0:
		return "misfit"
	case len(l.Def) != 1 || l.Count() != int(l.Def[0]):
		return "broken levels"
	case l.Count() == 0:
		return "null"
	}
	_, text := Spell(nil, l.Type, l.At(0))
	if fit == Rounded {
		return "~" + string(text)
	}
	return string(text)
}

func appendOne(r *Rules, typ schema.Type, guard Guard, kind value.Kind, text string) string {
	l := newLeaf(typ, 1, 0, r)
	l.Guard = guard
	return outcome(l, l.Append(kind, []byte(text), 0, 0))
}

// literal reads a value written as in JSON, or between bars if it is a cell of text.
func literal(s string) (value.Kind, string) {
	switch {
	case s == "null":
		return value.Null, ""
	case s == "true" || s == "false":
		return value.Bool, s
	case s[0] == '"':
		return value.String, s[1 : len(s)-1]
	case s[0] == '|':
		return value.Text, s[1 : len(s)-1]
	case s[0] == '{':
		return value.Object, s
	case s[0] == '[':
		return value.Array, s
	case strings.Trim(s, "-0123456789") == "":
		return value.Integer, s
	}
	return value.Number, s
}

func TestWhatFits(t *testing.T) {
	plain, cast, comma := options.Schema{}, options.Schema{Cast: true}, options.Schema{DecimalComma: true}
	paris, lenient := options.Schema{TimeZone: "Europe/Paris"}, options.Schema{LenientNumbers: true}
	format := func(f string) options.Schema { return options.Schema{TimestampFormat: f} }
	for _, group := range []struct {
		ddl   string
		o     options.Schema
		cases string
	}{
		{"STRING", plain, `"a" → a; 1.50 → 1.50; true → true; {"a":1} → {"a":1}; [1] → [1]; null → null; | x| →  x`},
		{"BIGINT", plain, `512 → 512; "450" → misfit; 4.0 → misfit; true → misfit; {} → misfit; null → null; -0 → 0
			9223372036854775807 → 9223372036854775807; 9223372036854775808 → misfit
			-9223372036854775808 → -9223372036854775808; -9223372036854775809 → misfit; 18446744073709551617 → misfit
			| 12 | → 12; |+12| → 12; |  | → null; |007| → ~7; |-01| → ~-1; |0| → 0; |1,234| → misfit; |1 234| → misfit
			|1e3| → misfit; |4.0| → misfit; |-| → misfit; |0x10| → misfit; |1_000| → misfit; |１| → misfit`},
		{"BIGINT", cast, `"450" → 450; " 450" → 450; 4.0 → 4; 4e2 → 400; 1200e-2 → 12; 4.5 → misfit; "" → misfit; "007" → ~7
			true → misfit; NaN → misfit; 1e19 → misfit; 0e999999999999 → 0; 1e-999999999999 → misfit; |4.00| → 4`},
		{"TINYINT", plain, `127 → 127; 128 → misfit; -128 → -128; -129 → misfit`},
		{"SMALLINT", plain, `32767 → 32767; 32768 → misfit`},
		{"INT", plain, `2147483647 → 2147483647; 2147483648 → misfit; -2147483648 → -2147483648; "twelve" → misfit`},
		{"DOUBLE", plain, `1.5 → 1.5; 3 → 3.0; 1e300 → 1e+300; 1e999 → misfit; 1e-999 → ~0.0; NaN → NaN; -Infinity → -Infinity
			9007199254740992 → 9007199254740992.0; 9007199254740993 → ~9007199254740992.0; 18014398509481984 → 18014398509481984.0
			"1.5" → misfit; |.5| → 0.5; |5.| → 5.0; |.| → misfit; |inf| → Infinity; |1e| → misfit; |0x1p2| → misfit; |1_0.5| → misfit
			|12,50| → misfit; |1.2.3| → misfit; |01.5| → ~1.5; -0.0 → -0.0`},
		{"DOUBLE", comma, `|12,50| → 12.5; |1.234,5| → 1234.5; |1.234| → misfit; |0.125| → 0.125; |12.5| → 12.5; |1,234.5| → misfit
			|1.23,5| → misfit; |1,2,3| → misfit; |-,5| → -0.5; |,| → misfit; 1.234 → 1.234; |1,5E3| → 1500.0`},
		{"DOUBLE", plain, `98765432109876543.21 → ~98765432109876544.0; 1234567890123456.78 → ~1234567890123456.8; 1234567890123456.75 → 1234567890123456.8
			0.10000000000000001 → 0.1; 0.100000000000000006 → ~0.1; 1.000000000000000056e-01 → 0.1; 9.199999999999999 → 9.2
			0.1000000000000000000000000 → 0.1; 0.1000000000000000055511151231257827021181583404541015625 → 0.1
			9007199254740993.0 → ~9007199254740992.0; 123456789012345.68 → ~123456789012345.69; 5.684341886080802e-14 → 5.684341886080802e-14
			4.9e-324 → 5e-324; 1.234567e-320 → ~1.2347e-320; 1e400 → misfit; 1e-400 → ~0.0; 0e-400 → 0.0; |12E3| → 12000.0`},
		{"FLOAT", plain, `19.99 → 19.99; 0.100000001 → 0.1; 0.10000000149011612 → 0.1; 1.23456789012 → ~1.2345679; 1234567.89 → ~1234567.9
			1e-46 → ~0.0; 1.234e-44 → ~1.3e-44`},
		{"DECIMAL(38,0)", plain, `|12E3| → ~12000; 12E3 → 12000; |1.2E4| → 12000`},
		{"BIGINT", cast, `|12E3| → ~12000; "12E3" → ~12000; |12E+3| → 12000`},
		{"DECIMAL(12,2)", lenient, `|($1,234.50)| → -1234.50; |$(5)| → -5.00; |-$5| → -5.00; |$-5| → -5.00; |5 €| → 5.00; |£ .5| → 0.50
			|1 234 567.8| → 1234567.80; |1'234| → 1234.00; |₹12,34,567| → 1234567.00; "$9.99" → 9.99; |1e3| → 1000.00; |$007| → ~7.00
			|1,23| → misfit; |12,34,5| → misfit; |1234,567| → misfit; |0,123| → misfit; |,123| → misfit; |1,| → misfit; |1,234 567| → misfit
			|1,234,56,789| → misfit; |1.234,5| → misfit; |1.234,567| → misfit; |(-5)| → misfit; |--5| → misfit; |(5| → misfit; |5-| → misfit
			|$5€| → misfit; |$| → misfit; |()| → misfit; |5%| → misfit; |50¢| → misfit; |USD 5| → misfit`},
		{"DOUBLE", options.Schema{LenientNumbers: true, DecimalComma: true}, `|(1.234,50 €)| → -1234.5; |1.234| → 1234.0; |1,234| → 1.234
			|1 234,5| → 1234.5; |12.5| → misfit; |1,234.50| → misfit; 1.234 → 1.234; |NaN| → NaN`},
		{"BIGINT", lenient, `|1,234| → 1234; |($5)| → -5; |$5.50| → misfit; "1,234" → misfit`},
		{"FLOAT", plain, `0.1 → 0.1; 16777216 → 16777216.0; 16777217 → ~16777216.0; 1e39 → misfit; Infinity → Infinity`},
		{"DECIMAL(5,2)", plain, `12.5 → 12.50; "12.50" → 12.50; 12.500 → 12.50; 1.005 → ~1.01; -1.005 → ~-1.01; 1.004 → ~1.00
			999.99 → 999.99; 999.995 → misfit; 99.995 → ~100.00; 1000 → misfit; 1e2 → 100.00; "1e2" → misfit; 0.0005 → ~0.00; 0.005 → ~0.01
			NaN → misfit; |12,50| → misfit; "abc" → misfit; "" → misfit; true → misfit`},
		{"DECIMAL(5,2)", comma, `|12,50| → 12.50; "12,50" → 12.50`},
		{"DECIMAL(38,0)", plain, `100000000000000000001 → 100000000000000000001
			-99999999999999999999999999999999999999 → -99999999999999999999999999999999999999; 1e38 → misfit`},
		{"BOOLEAN", plain, `true → true; false → false; |TRUE| → true; | False| → false; "true" → misfit; 1 → misfit; |yes| → misfit`},
		{"BOOLEAN", cast, `"true" → true; 1 → misfit`},
		{"BINARY", plain, `"aGk=" → hi; "hi" → misfit; |hi| → hi; 1 → misfit`},
		{"DATE", plain, `"2026-03-04" → 2026-03-04; |2026/03/04| → 2026-03-04; |2026-3-4| → 2026-03-04; |4 Mar 2026| → 2026-03-04
			|Mar 4, 2026| → 2026-03-04; |04-MAR-2026| → 2026-03-04; |Sept. 4 2026| → 2026-09-04; |Wednesday, March 4, 2026| → 2026-03-04
			|Monday, March 4, 2026| → misfit; |03/04/2026| → misfit; |04.03.2026| → misfit; |4 Mar 26| → misfit; |2026-02-29| → misfit
			|2024-02-29| → 2024-02-29; |1900-02-29| → misfit; |2026-04-31| → misfit; |0000-01-01| → misfit; |2026-13-01| → misfit
			|2026-03-04 00:00:00| → 2026-03-04; |2026-03-04T10:00:00| → misfit; |2026-03-04T00:00:00+01:00| → ~2026-03-04
			86400 → 1970-01-02; 20260304 → misfit; |20260304| → misfit; |2026-03/04| → misfit`},
		{"DATE", options.Schema{DateFormat: "dd/MM/yyyy"}, `|03/04/2026| → 2026-04-03; |3/4/2026| → 2026-04-03; |2026-03-04| → 2026-03-04
			|04/13/2026| → misfit; |03/04/26| → misfit`},
		{"DATE", options.Schema{DateFormat: "yyyyMMdd"}, `20260304 → 2026-03-04; |20260304| → 2026-03-04; |2026034| → misfit; 86400 → misfit`},
		{"DATE", options.Schema{DateFormat: "yy.DDD"}, `|24.366| → 2024-12-31; |26.366| → misfit`},
		{"TIMESTAMP", plain, `"2026-03-04T05:06:07Z" → 2026-03-04T05:06:07Z; "2026-03-04 05:06:07.5" → 2026-03-04T05:06:07.5Z
			"2026-03-04T05:06:07.123456789+01:30" → 2026-03-04T03:36:07.123456Z; "2026-03-04T05:06-0800" → 2026-03-04T13:06:00Z
			"2026-03-04 05:06:07 UTC" → 2026-03-04T05:06:07Z; "2026-03-04 05:06:07+01" → 2026-03-04T04:06:07Z; "2026-03-04" → 2026-03-04T00:00:00Z
			"20260304T050607Z" → 2026-03-04T05:06:07Z; "Wed, 04 Mar 2026 05:06:07 GMT" → 2026-03-04T05:06:07Z
			"Wed, 04 Mar 2026 05:06:07 EST" → 2026-03-04T10:06:07Z; "2026-03-04 05:06:07 CST" → misfit
			"Mar 4, 2026, 12:06 AM" → 2026-03-04T00:06:00Z; "Mar 4, 2026 1:06:07 pm" → 2026-03-04T13:06:07Z; "Mar 4, 2026 13:06 AM" → misfit
			"2026-03-04T24:00:00" → misfit; "2026-03-04T05:60:00" → misfit; "2026-03-04T05:06:07+25:00" → misfit; "2026-03-04T" → misfit
			"1969-12-31T23:59:59.9999999Z" → 1969-12-31T23:59:59.999999Z
			1772600767 → 2026-03-04T05:06:07Z; -1 → 1969-12-31T23:59:59Z; 1772600767000 → misfit; |1772600767| → misfit; "1772600767" → misfit
			1772600767.5 → misfit; true → misfit`},
		{"TIMESTAMP", cast, `1772600767.5 → 2026-03-04T05:06:07.5Z; "20260304" → misfit`},
		{"TIMESTAMP", format("epoch-millis"), `1772600767123 → 2026-03-04T05:06:07.123Z; |1772600767123| → 2026-03-04T05:06:07.123Z
			-1 → 1969-12-31T23:59:59.999Z; 1772600767123456 → misfit; "2026-03-04T05:06:07Z" → 2026-03-04T05:06:07Z`},
		{"TIMESTAMP", format("epoch-nanos"), `1772600767123456789 → 2026-03-04T05:06:07.123456Z`},
		{"TIMESTAMP", paris, `"2026-03-04 05:06:07" → 2026-03-04T04:06:07Z; "2026-07-04" → 2026-07-03T22:00:00Z
			"2026-03-04T05:06:07Z" → 2026-03-04T05:06:07Z; "2026-03-29 02:30:00" → 2026-03-29T01:30:00Z; "2026-03-29 03:30:00" → 2026-03-29T01:30:00Z
			"2026-10-25 02:30:00" → 2026-10-25T00:30:00Z; "2026-10-25 03:00:00" → 2026-10-25T02:00:00Z; 0 → 1970-01-01T00:00:00Z`},
		{"TIMESTAMP", options.Schema{TimeZone: "-05:00"}, `"2026-03-04 05:06:07" → 2026-03-04T10:06:07Z`},
		{"TIMESTAMP", format("dd/MMM/yyyy:HH:mm:ss Z"), `|04/Mar/2026:05:06:07 +0100| → 2026-03-04T04:06:07Z`},
		{"TIMESTAMP", format("M/d/yy h:mm a"), `|3/4/26 5:06 PM| → 2026-03-04T17:06:00Z`},
		{"TIMESTAMP", format("dd.MM.yyyy['T'HH:mm[:ss[.SSS]]][XXX]"), `|04.03.2026| → 2026-03-04T00:00:00Z
			|04.03.2026T05:06Z| → 2026-03-04T05:06:00Z; |04.03.2026T05:06:07.25+01:00| → 2026-03-04T04:06:07.25Z; |04.03.2026T05| → misfit`},
		{"TIMESTAMP", format("yyyyMMddHHmmssSSS"), `20260304050607123 → 2026-03-04T05:06:07.123Z; 20261304 → misfit`},
		{"TIMESTAMP", format("EEE d.M.yyyy H 'o''clock' VV"), `|Wed 4.3.2026 5 o'clock Asia/Tokyo| → 2026-03-03T20:00:00Z
			|Wed 4.3.2026 5 o'clock Mars/Base| → misfit; |Wed 4.3.2026 5 o'clock Asia//Tokyo| → misfit; |Wed 4.3.2026 5 o'clock localtime| → misfit`},
		{"TIMESTAMP_NTZ", paris, `"2026-03-04 05:06:07" → 2026-03-04T05:06:07; "2026-03-04 05:06:07+02:00" → ~2026-03-04T05:06:07
			0 → 1970-01-01T01:00:00`},
	} {
		rules, typ := mustRules(t, group.o), mustType(t, group.ddl)
		for input, want := range arrows(group.cases) {
			kind, text := literal(input)
			if got := appendOne(rules, typ, Unguarded, kind, text); got != want {
				t.Errorf("%s into %s: got %s, want %s", input, group.ddl, got, want)
			}
		}
	}
}

func TestARetypeNoticesEveryDigitThatATimeLoses(t *testing.T) {
	rules := mustRules(t, options.Schema{}).Retyping()
	for text, want := range arrows(`2026-03-04T05:06:07.123456000000Z → 2026-03-04T05:06:07.123456Z
		2026-03-04T05:06:07.123456001Z → ~2026-03-04T05:06:07.123456Z
		2026-03-04T05:06:07.123456000001Z → ~2026-03-04T05:06:07.123456Z`) {
		if got := appendOne(rules, schema.Of(schema.Timestamp), Unguarded, value.String, text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

// arrows reads "input → result" pairs between semicolons or line breaks.
func arrows(cases string) map[string]string {
	pairs := map[string]string{}
	for _, c := range strings.FieldsFunc(cases, func(r rune) bool { return r == ';' || r == '\n' }) {
		input, want, _ := strings.Cut(strings.TrimSpace(c), " → ")
		pairs[input] = want
	}
	return pairs
}

func TestBytesInAStringColumn(t *testing.T) {
	rules := mustRules(t, options.Schema{})
	for text, want := range map[string]string{"héllo": "héllo", "\xff\x00": "~/wA="} {
		if got := appendOne(rules, schema.Of(schema.String), Unguarded, value.Binary, text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestGuards(t *testing.T) {
	rules := mustRules(t, options.Schema{Cast: true})
	for _, group := range []struct {
		ddl   string
		guard Guard
		cases string
	}{
		{"BIGINT", Guessed, `1 → 1; | 1| → 1; "450" → misfit; 4.0 → misfit; |007| → misfit; null → null; || → null`},
		{"DOUBLE", Guessed, `1 → 1.0; |12E3| → misfit; 12E3 → 12000.0; 9007199254740993 → ~9007199254740992.0; "1.5" → misfit`},
		{"DECIMAL(38,0)", Guessed, `1 → 1; 1.0 → misfit; "1" → misfit`},
		{"DATE", Guessed, `|2026-03-04| → 2026-03-04; |2026-03-04 00:00:00| → misfit`},
		{"TIMESTAMP", Guessed, `|2026-03-04| → 2026-03-04T00:00:00Z; 0 → misfit`},
		{"STRING", GuessedFromNulls, `null → null; "" → misfit; 1 → misfit; {} → misfit`},
		{"STRING", NotEmpty, `"" → misfit; || → misfit; "a" → a; null → null`},
	} {
		for input, want := range arrows(group.cases) {
			kind, text := literal(input)
			if got := appendOne(rules, mustType(t, group.ddl), group.guard, kind, text); got != want {
				t.Errorf("%s into %s with guard %d: got %s, want %s", input, group.ddl, group.guard, got, want)
			}
		}
	}
}

func TestInferredTypes(t *testing.T) {
	for o, cases := range map[bool]string{
		false: `98765432109876543.21 → DECIMAL(29,9); 1.5 & 1234567890123456.78 → DECIMAL(29,9); 9007199254740993 & 1.0 → DECIMAL(29,9)
			0.30000000000000004 & 0.10000000000000001 → DOUBLE; 1234567890123456.78 & 0.30000000000000004 → DECIMAL(38,18)
			1234567890123456.78 & NaN → DOUBLE; 1234567890123456.78 & 1e-30 → DOUBLE; 0.1234567890123456789012345678901 → DECIMAL(38,31)
			|12E3| & |5512| → STRING; |7e21| → STRING; |1e+21| & |1.5e3| & |1e-3| & |-2e3| → DOUBLE; 1e5 → DOUBLE; 1e-400 → STRING
			null → STRING; 1 & null → BIGINT; 1 & 1.5 → DOUBLE; 1 & 100000000000000000001 → DECIMAL(38,0); 1 & "1" → STRING
			1000000000000000000000000000000000000000 → STRING; 1e999 → STRING; NaN → DOUBLE; true & 1 → STRING; true & |FALSE| → BOOLEAN
			|007| → STRING; |+4915112345678| → STRING; |0.5| & |-3| → DOUBLE; | 1 | & | | → BIGINT; |1,234| → STRING; |03/04/2026| → STRING
			|2026-03-04| → DATE; |2026-03-04| & |2026-03-04 05:06| → TIMESTAMP; |2026-03-04| & |1| → STRING; "2026-03-04T05:06:07Z" → STRING`,
		true: `"2026-03-04T05:06:07Z" → TIMESTAMP; "2026-03-04" → DATE; "2026-03-04" & "" → STRING; "12" → STRING`,
	} {
		rules := mustRules(t, options.Schema{InferTimestamp: o, Cast: true})
		for inputs, want := range arrows(cases) {
			var class Class
			for input := range strings.SplitSeq(inputs, " & ") {
				kind, text := literal(input)
				class = class.Merge(rules.Classify(kind, []byte(text)))
			}
			if got := class.Type().String(); got != want {
				t.Errorf("%s: got %s, want %s", inputs, got, want)
			}
		}
	}
}

func TestBadOptionsNameTheirCause(t *testing.T) {
	for want, o := range map[string]options.Schema{
		"Europe/Paris":    {TimeZone: "Paris"},
		"the year is y":   {DateFormat: "YYYY-MM-dd"},
		"day of the year": {DateFormat: "yyyy-MM-DD"},
		"M is the month":  {DateFormat: "dd/mm/yyyy"},
		"AM or PM":        {TimestampFormat: "yyyy-MM-dd hh:mm"},
		"'quotes'":        {TimestampFormat: "yyyy-MM-ddTHH:mm"},
		"strftime":        {DateFormat: "%d/%m/%Y"},
		"epoch-millis":    {TimestampFormat: "epoch_ms"},
		"needs a year":    {TimestampFormat: "HH:mm"},
		"epoch-days":      {ColumnFormats: []options.ColumnFormat{{Column: "a", Pattern: "epoch-weeks"}}},
		`"a=YYYY"`:        {ColumnFormats: []options.ColumnFormat{{Column: "a", Pattern: "YYYY"}}},
		"not closed":      {DateFormat: "yyyy'"},
	} {
		if _, err := NewRules(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a message with %q", err, want)
		}
	}
}
