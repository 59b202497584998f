package schema

import (
	"slices"
	"strings"
	"testing"
)

func mustDDL(t *testing.T, ddl string) Type {
	t.Helper()
	if ddl == "" {
		return StructOf()
	}
	parsed, err := ParseDDL(ddl)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

var ddlCases = map[string]string{
	"id long, ok bool, n Integer NOT NULL COMMENT 'it''s', s varchar(10),": "id BIGINT, ok BOOLEAN, n INT, s STRING",
	"a decimal, b NUMERIC(12), c dec( 38 , 38 )":                           "a DECIMAL(10,0), b DECIMAL(12,0), c DECIMAL(38,38)",
	"STRUCT<a:INT,b:ARRAY<MAP<STRING,STRUCT<c DATE>>>>":                    "a INT, b ARRAY<MAP<STRING, STRUCT<c: DATE>>>",
	"struct STRING,\n\tprénom TIMESTAMP_NTZ":                               "struct STRING, prénom TIMESTAMP_NTZ",
	"`first name` STRING, first_name INT, `a``b` BINARY, user-id REAL":     "first_name STRING, first_name_2 INT, `a``b` BINARY, `user-id` FLOAT",
}

func TestDDL(t *testing.T) {
	for input, want := range ddlCases {
		if got := mustDDL(t, input).DDL(); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

func TestBadDDLSaysWhereAndWhy(t *testing.T) {
	for input, want := range map[string]string{
		"":                                    "at the end: expected a column's name",
		"id":                                  "at the end: expected a type",
		"id INT, amount MONEY":                `at character 16 ("MONEY"): MONEY is not a type`,
		"first name STRING":                   "`backticks`",
		"a INT b INT":                         "expected a comma",
		"a INT, A INT":                        "named twice",
		"a.b INT":                             "STRUCT<child: TYPE>",
		"a DECIMAL(39,0)":                     "1 to 38 digits",
		"a DECIMAL(2,3)":                      "no more places than digits",
		"a ARRAY<INT":                         `expected ">"`,
		"a STRUCT<>":                          "needs a field",
		"a MAP<ARRAY<INT>,INT>":               "key can't be",
		"`a INT":                              "closing ` is missing",
		"a " + strings.Repeat("ARRAY<", 1000): "nest more than",
	} {
		if _, err := ParseDDL(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %s", input, err, want)
		}
	}
}

func FuzzDDL(f *testing.F) {
	for input := range ddlCases {
		f.Add(input)
	}
	f.Add("a.element.b INT, `m n`.value DATE, a.element.c STRUCT<d INT>")
	f.Fuzz(func(t *testing.T, input string) {
		parsed, err := ParseDDL(input)
		if err != nil {
			hints, _ := ParseHints(input)
			if parsed, err = ApplyHints(StructOf(), hints); err != nil || len(hints) == 0 {
				return
			}
		} else if again, err := ParseDDL(parsed.DDL()); err != nil || !again.Equal(parsed) {
			t.Fatalf("%s came back as %s, %v", parsed, again, err)
		}
		if again, err := ParseJSON(parsed.JSON()); err != nil || !again.Equal(parsed) || again.JSON() != parsed.JSON() {
			t.Fatalf("%s came back as %s, %v", parsed.JSON(), again.JSON(), err)
		}
		if utf8Path := strings.Split(strings.ToValidUTF8(input, ""), ","); !pathRoundTrips(utf8Path) {
			t.Fatalf("the path %q does not survive %s", utf8Path, FormatPath(utf8Path))
		}
	})
}

func pathRoundTrips(path []string) bool {
	again, err := ParsePath(FormatPath(path))
	return err == nil && slices.Equal(again, path)
}

func TestPaths(t *testing.T) {
	if got, err := ParsePath("Customer Info.`a.b`.c"); err != nil || !slices.Equal(got, []string{"Customer Info", "a.b", "c"}) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ParsePath("a..b"); err == nil {
		t.Error("an empty name needs backticks")
	}
	if path := []string{"", " a", "`", "a.b"}; !pathRoundTrips(path) {
		t.Errorf("%s does not come back", FormatPath(path))
	}
}

func TestHints(t *testing.T) {
	for _, c := range []struct{ before, hints, want string }{
		{"id STRING, Amount STRING", "amount DECIMAL(12,2), later DATE", "id STRING, Amount DECIMAL(12,2), later DATE"},
		{"c STRUCT<id INT, n INT>", "c.id STRING", "c STRUCT<id: STRING, n: INT>"},
		{"c STRING", "c.id BIGINT", "c STRUCT<id: BIGINT>"},
		{"", "lines.element.qty INT", "lines ARRAY<STRUCT<qty: INT>>"},
		{"lines STRUCT<sku STRING>", "lines.element.qty INT", "lines ARRAY<STRUCT<sku: STRING, qty: INT>>"},
		{"tags STRUCT<a INT>", "tags.value DOUBLE, tags.key INT", "tags MAP<INT, DOUBLE>"},
		{"price STRUCT<value INT>", "price.value DOUBLE", "price STRUCT<value: DOUBLE>"},
		{"", "price.value DOUBLE, price.unit STRING", "price STRUCT<value: DOUBLE, unit: STRING>"},
		{"", "value INT, element INT", "value INT, element INT"},
		{"", "m MAP<STRING,STRUCT<a INT>>, m.value.b DATE", "m MAP<STRING, STRUCT<a: INT, b: DATE>>"},
		{"`Unit Price` STRING", "`unit price` DOUBLE, `a.b` INT", "Unit_Price DOUBLE, a_b INT"},
		{"", "a.b INT, a STRING", "put it first"},
		{"", "a INT, A DATE", "two types"},
		{"", "m.key.x INT", "key can't be"},
	} {
		before := mustDDL(t, c.before)
		hints, err := ParseHints(c.hints)
		if err != nil {
			t.Fatal(err)
		}
		after, err := ApplyHints(before, hints)
		if err != nil && !strings.Contains(err.Error(), c.want) || err == nil && after.DDL() != c.want {
			t.Errorf("%s on %s: got %s, %v; want %s", c.hints, c.before, after.DDL(), err, c.want)
		}
		if !before.Equal(mustDDL(t, c.before)) {
			t.Errorf("%s changed its input", c.hints)
		}
	}
}

func TestTwoSourceNamesNeverShareAColumn(t *testing.T) {
	s := StructOf()
	for _, c := range [][2]string{
		{"a b", "a_b"}, {"A.B", "A_B_2"}, {"a_b", "a_b_3"}, {"", "_"}, {"_Rescued_Data", "_Rescued_Data_2"}, {"x(=)\t;{,}\n", "x_________"},
	} {
		if f := s.Add(c[0], Of(String), "_rescued_data"); f.Name != c[1] || f.SourceName() != c[0] {
			t.Errorf("%q became %q with source %q, want %q", c[0], f.Name, f.SourceName(), c[1])
		}
	}
}

func TestAnotherEnginesSchemaSurvives(t *testing.T) {
	const foreign = `{"type":"struct","fields":[` +
		`{"name":"id","type":"decimal(20,2)","nullable":false,"metadata":{"delta.columnMapping.id":7,"delta.columnMapping.physicalName":"col-x","x":{"big":12345678901234567890}}},` +
		`{"name":"v","type":"interval day","nullable":true,"metadata":{}},` +
		`{"name":"vs","type":{"type":"array","elementType":"interval day","containsNull":true},"nullable":true,"metadata":{}},` +
		`{"name":"m","type":{"type":"map","keyType":"string","valueType":{"type":"struct","fields":[{"name":"<n>","type":"long","nullable":true,"metadata":{}}]},"valueContainsNull":false},"nullable":true,"metadata":{}}]}`
	parsed, err := ParseJSON(foreign)
	if err != nil || parsed.JSON() != foreign {
		t.Fatalf("got %s, %v", parsed.JSON(), err)
	}
	if parsed.Fields[2].Type.Kind != Opaque || parsed.LeafCount() != 3 {
		t.Errorf("got %s with %d leaves", parsed, parsed.LeafCount())
	}
	for _, bad := range []string{"", "{", `{"type":"array"}`, `{"type":"struct","fields":[{"name":"a"}]}`} {
		if _, err := ParseJSON(bad); err == nil {
			t.Errorf("%s was read", bad)
		}
	}
}

func TestWidening(t *testing.T) {
	for _, c := range []struct {
		a, b, widest string
		legal        bool
	}{
		{"TINYINT", "BIGINT", "BIGINT", true},
		{"INT", "INT", "INT", false},
		{"BIGINT", "INT", "BIGINT", false},
		{"INT", "DOUBLE", "DOUBLE", true},
		{"FLOAT", "DOUBLE", "DOUBLE", true},
		{"BIGINT", "DOUBLE", "DOUBLE", false},
		{"INT", "FLOAT", "DOUBLE", false},
		{"INT", "DECIMAL(12,2)", "DECIMAL(12,2)", true},
		{"BIGINT", "DECIMAL(21,2)", "DECIMAL(22,2)", false},
		{"DECIMAL(5,2)", "DECIMAL(6,3)", "DECIMAL(6,3)", true},
		{"DECIMAL(5,2)", "DECIMAL(5,3)", "DECIMAL(6,3)", false},
		{"DECIMAL(38,0)", "DECIMAL(5,3)", "STRING", false},
		{"DECIMAL(20,2)", "DOUBLE", "STRING", false},
		{"DATE", "TIMESTAMP_NTZ", "TIMESTAMP_NTZ", true},
		{"DATE", "TIMESTAMP", "TIMESTAMP", false},
		{"INT", "STRING", "STRING", false},
		{"BOOLEAN", "INT", "STRING", false},
	} {
		fields := mustDDL(t, "a "+c.a+", b "+c.b).Fields
		a, b := fields[0].Type, fields[1].Type
		if CanWiden(a, b) != c.legal || Widest(a, b).String() != c.widest || Widest(b, a).String() != c.widest {
			t.Errorf("%s and %s: legal %t, widest %s and %s", a, b, CanWiden(a, b), Widest(a, b), Widest(b, a))
		}
	}
}

func TestAVariantIsSpelledAtAnyDepthButIsNoKey(t *testing.T) {
	const ddl = "v VARIANT, s STRUCT<a: ARRAY<VARIANT>, m: MAP<STRING, VARIANT>>"
	parsed, err := ParseDDL(ddl)
	if err != nil || parsed.DDL() != ddl {
		t.Fatalf("got %s, %v", parsed.DDL(), err)
	}
	if back, err := ParseJSON(parsed.JSON()); err != nil || !back.Equal(parsed) || back.LeafCount() != 7 {
		t.Errorf("%s came back as %s, %v", parsed.JSON(), back, err)
	}
	if _, err := ApplyHints(StructOf(), []Hint{{Path: []string{"m", "key"}, Type: Of(Variant)}}); err == nil {
		t.Error("a hint made a map's key a variant")
	}
	if got := Widest(Of(Long), Of(Variant)); got.Kind != Variant {
		t.Errorf("files that disagree get %s", got)
	}
}
