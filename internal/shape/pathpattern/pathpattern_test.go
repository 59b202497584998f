package pathpattern

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/testkit/jsongen"
	"github.com/silt/silt/schema"
)

const cloudTrail = "AWSLogs/{account}/CloudTrail/{region}/{day:yyyy/MM/dd}/*"

func parse(t rapid.TB, pattern string) *Pattern {
	t.Helper()
	p, err := Parse(pattern)
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	return p
}

func TestMatch(t *testing.T) {
	const none = "no match"
	for _, c := range []struct{ pattern, key, want string }{
		{cloudTrail, "AWSLogs/012/CloudTrail/eu-west-1/2026/03/04/a.json.gz", "account=012 region=eu-west-1 day=2026-03-04"},
		{cloudTrail, "AWSLogs/012/CloudTrail-Digest/eu-west-1/2026/03/04/a.json.gz", none},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu-west-1/2026/03/04/deeper/a.json.gz", none},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu-west-1/2026/02/29/a.json.gz", none},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu-west-1/2028/02/29/a.json.gz", "account=012 region=eu-west-1 day=2028-02-29"},
		{"{schema}/{table}/**", "shop/orders/2026/a.csv", "schema=shop table=orders"},
		{"{schema}/{table}/**", "shop/orders", none},
		{"**/{parent}/*", "a/b/c/d.json", "parent=c"},
		{"{shop}/{in/**,out/*}", "a/in/b/c.json", "shop=a"},
		{"{shop}/{in/**,out/*}", "a/out/b/c.json", none},
		{"{shop}/{x,{y,**}}", "a/b/c.json", "shop=a"},
		{"{shop}/{x,**/in}/*", "a/in/c.json", "shop=a"},
		{"{shop}/{x,**/in}/*", "a/b/c/in/d.json", "shop=a"},
		{"{shop}/{in/**/,out/}*", "a/in/b/c/d.json", "shop=a"},
		{"{shop}/{in/**,out}.json", "a/in/b.json", "shop=a"},
		{"{shop}/{in/**,out}.json", "a/in/b/c.json", none},
		{"{shop}/x{y,**}", "a/xb/c.json", none},
		{"{kind}_{day:yyyyMMdd}.csv", "any/folder/big_orders_20260304.csv", "kind=big_orders day=2026-03-04"},
		{"{a}_{b}", "x_y_z", "a=x b=y_z"},
		{"{a}_*", "x_y_z", "a=x"},
		{"*_{b}", "x_y_z", "b=z"},
		{"{a}_{b}", "_z", none},
		{"*{day:yyyyMMdd}*", "20260304120101.csv", "day=2026-03-04"},
		{"*{day:yyyyMMdd}*", "id99999999_20260304.csv", "day=2026-03-04"},
		{"{day:yyyy-MM-dd}*", "2026-03-45.csv", none},
		{"{t:'year='yyyy'/month='MM}/*", "year=2026/month=3/a", "t=2026-03-01"},
		{"*_{t:yyyyMMdd'T'HHmm'Z'}_*", "012_CloudTrail_20260304T1205Z_x.gz", "t=2026-03-04T12:05:00"},
		{"{t:yyyy/MM/dd/HH}/*", "2026/03/04/24/a", none},
		{"{t:yyyy-MM-dd'T'HHmmss.SSSX}.log", "2026-03-04T120506.250+0530.log", "t=2026-03-04T12:05:06.25+05:30"},
		{"{t:yyyyMMddHHX}", "2026030412Z", "t=2026-03-04T12:00:00Z"},
		{"{d:MMM d, yyyy}.csv", "Mar 4, 2026.csv", "d=2026-03-04"},
		{"{d:yyyy年MM月dd日}.csv", "2026年03月04日.csv", "d=2026-03-04"},
		{"{d:yyyy/MM[/dd]}/*", "2026/03/a", "d=2026-03-01"},
		{"{d:yyyy'}'DDD}", "2026}063", "d=2026-03-04"},
		{"{eu,us/east}/{shop}.{csv,json}", "us/east/a.b.json", "shop=a.b"},
		{`\{a\}/{b}`, "{a}/c", "b=c"},
		{"{name}/*", "caf\xe9/a", `name=caf\xe9`},
		{"{name}/*", `caf\xe9/a`, `name=caf\x5cxe9`},
		{"caf?/{name}", "caf\xe9/a\nb", "name=a\nb"},
		{"x/a[+-9]b", "x/a/b", none},
		{"x/a[!c]b", "x/a/b", none},
	} {
		p := parse(t, c.pattern)
		got := none
		if nodes, matches := p.Match(c.key); matches {
			var values []string
			for _, n := range nodes {
				values = append(values, string(n.Name)+"="+string(n.Text))
			}
			got = strings.Join(values, " ")
			checkEntered(t, p, c.key)
		}
		if got != c.want {
			t.Errorf("%s on %q: %s, want %s", c.pattern, c.key, got, c.want)
		}
	}
}

func checkEntered(t rapid.TB, p *Pattern, key string) {
	t.Helper()
	for i := range len(key) {
		if key[i] == '/' && !p.Enters(key[:i+1]) {
			t.Fatalf("%q matches, but its folder %q is ruled out", key, key[:i+1])
		}
	}
}

func TestColumnsAndValuesAgreeOnTypes(t *testing.T) {
	p := parse(t, "{s}/{d:yyyy}/{t:yyyyMMddHH}")
	nodes, _ := p.Match("a/2026/2026030412")
	for i, want := range []struct {
		name   string
		column schema.Kind
		value  value.Kind
	}{{"s", schema.String, value.String}, {"d", schema.Date, value.Date}, {"t", schema.Timestamp, value.Timestamp}} {
		if f := p.Columns()[i]; f.Name != want.name || f.Type.Kind != want.column || nodes[i].Kind != want.value {
			t.Errorf("capture %d is %v, with a value of kind %d", i, f, nodes[i].Kind)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                        "is empty",
		"/logs/*":                 "below SOURCE",
		"s3://b/{a}/*":            "below SOURCE",
		"{a}/":                    "/** for all below it",
		"é/{a":                    "at character 3, a { is not closed",
		"a}":                      "at character 2, a } has no {",
		"{a}/{A}":                 "at character 5, a second capture is named A",
		"{my-name}":               "neither a capture nor alternatives",
		"{}":                      "neither a capture nor alternatives",
		"{x,{a}}":                 "inside alternatives",
		"x/{in/**,out}/*":         "at character 3, an alternative ends in **",
		"{d:}":                    "pattern is missing",
		"{d:yyyy":                 "d is not closed",
		"{d:yyyy'T}":              "quote is not closed",
		"{d:%Y}":                  "not a strftime format",
		"{d:yyyy-mm-dd}":          "M is the month",
		"{h:HH}":                  "needs a year",
		"{d:yyyy VV}":             "--time-zone",
		"[a":                      "[ is not closed",
		"[]":                      "match no character",
		"[9-0]":                   "write 0-9",
		`a\`:                      "backslash ends",
		"\xe9":                    "not UTF-8",
		strings.Repeat("{", 5000): "longer than",
	} {
		if _, err := Parse(pattern); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %q", pattern, err, want)
		}
	}
}

func TestFolders(t *testing.T) {
	for _, c := range []struct {
		pattern, folder string
		enters, prunes  bool
	}{
		{cloudTrail, "", true, true},
		{cloudTrail, "other/", false, true},
		{cloudTrail, "AWSLogs/012/", true, true},
		{cloudTrail, "AWSLogs/012/Config/", false, false},
		{cloudTrail, "AWSLogs/012/CloudTrail/", true, false},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu/tmp/", false, false},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu/2026/03/04/", true, false},
		{cloudTrail, "AWSLogs/012/CloudTrail/eu/2026/03/04/05/", false, false},
		{"{day:yyyy-MM-dd}/orders/*", "", true, false},
		{"day=*/hour={hour}/*", "", true, false},
		{"{shop}/{in,out}/**/x/*", "a/", true, true},
		{"{shop}/{in,out}/**/x/*", "a/in/b/c/", true, false},
		{"{name}.json", "a/b/", true, false},
	} {
		p := parse(t, c.pattern)
		if enters, prunes := p.Enters(c.folder), p.Prunes(c.folder); enters != c.enters || prunes != c.prunes {
			t.Errorf("%s at %q: enters %t, prunes %t", c.pattern, c.folder, enters, prunes)
		}
	}
}

// With no captures a pattern is a glob, on which a library that we did not write has the last word.
func TestAGlobMatchesAsDoublestarDoes(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"a", "b", "a*", "*b", "?", "[ab]", "[!a]b", "{a,bb}", "{a,b/a}", "{a,**/b}", "*", "**"})
	names := rapid.SampledFrom([]string{"a", "b", "ab", "bb", "é"})
	jsongen.Check(t, func(t *rapid.T) {
		// The last piece is not **, which for doublestar matches the folder above it too.
		glob := strings.Join(rapid.SliceOfN(pieces, 1, 3).Draw(t, "folders"), "/") + "/*"
		p := parse(t, glob)
		for range 20 {
			key := strings.Join(rapid.SliceOfN(names, 1, 4).Draw(t, "key"), "/")
			if got := p.Matches(key); got != doublestar.MatchUnvalidated(glob, key) {
				t.Fatalf("%s on %s: %t", glob, key, got)
			} else if got {
				checkEntered(t, p, key)
			}
		}
	})
}

func BenchmarkMatch(b *testing.B) {
	p := parse(b, cloudTrail)
	for b.Loop() {
		p.Match("AWSLogs/123456789012/CloudTrail/eu-west-1/2026/03/04/123456789012_CloudTrail_eu-west-1_20260304T1205Z_0123456789abcdef.json.gz")
	}
}
