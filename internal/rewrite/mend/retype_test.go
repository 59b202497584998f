package mend

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
)

// meaning reduces JSON to what no retype may change. A cast may add or drop quotes and trailing zeros, and a struct forgets its nulls.
func meaning(text []byte) any {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	var v any
	if !json.Valid(text) || decoder.Decode(&v) != nil {
		return string(text)
	}
	return reduce(v)
}

func reduce(v any) any {
	switch v := v.(type) {
	case string:
		return meaning([]byte(v))
	case json.Number:
		n, _ := new(big.Rat).SetString(v.String())
		return "number " + n.String()
	case []any:
		for i := range v {
			v[i] = reduce(v[i])
		}
	case map[string]any:
		maps.DeleteFunc(v, func(_ string, member any) bool { return member == nil })
		for name := range v {
			v[name] = reduce(v[name])
		}
	}
	return v
}

func TestNoSeriesOfRetypesLosesAValue(t *testing.T) {
	values := strings.Fields(`1 300 -7 "450" "007" "abc" 1.255 9007199254740993 true "2026-03-04" null {"k":1} {"k":"v","j":[2]} [1,"x",null] [] [[1.5]]`)
	types := strings.Fields(`STRING TINYINT BIGINT DOUBLE DECIMAL(6,2) BOOLEAN STRUCT<k:INT> ARRAY<INT> MAP<STRING,INT> ARRAY<ARRAY<STRING>>`)
	paths := []string{"a", "o.x", "o.`y y`", "l.element.q", "m.value"}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(from []string) any { return from[random.IntN(len(from))] }
		var history []string
		for _, path := range paths {
			history = append(history, fmt.Sprint(path, " ", pick(types)))
		}
		f := newFixture(t, options.Settings{"schema-hints": strings.Join(history, ", "), "schema-evolution-mode": "rescue"})
		var want []string
		for n := range 30 {
			want = append(want, fmt.Sprintf(`{"n":%d,"a":%s,"o":{"x":%s,"y y":%s},"l":[{"q":%s},{"q":%s}],"m":{"p":%s}}`,
				100+n, pick(values), pick(values), pick(values), pick(values), pick(values), pick(values)))
			if n%6 == 5 {
				want[n] = fmt.Sprintf(`{"n":%d,"a":1,"o":%s,"l":%s,"m":%s}`, 100+n, pick(values), pick(values), pick(values))
			}
		}
		f.load("a.json", strings.Join(want, "\n"))

		for step := range 6 {
			ddl := fmt.Sprint(pick(paths), " ", pick(types))
			if step == 5 {
				ddl = "a STRING, o STRING, l STRING, m STRING"
			}
			history = append(history, ddl)
			if _, err := f.retype(t.Context(), f.config(nil), ddl); err != nil {
				t.Fatalf("seed %d, %q: %v", seed, history, err)
			}
		}
		for i, row := range f.rows() {
			if !reflect.DeepEqual(meaning([]byte(row)), meaning([]byte(want[i]))) {
				t.Fatalf("seed %d, after %q:\n got %s\nwant %s", seed, history, row, want[i])
			}
		}
	}
}

func TestAColumnKeepsAValueThatIsNotTheRescuedOne(t *testing.T) {
	f := newFixture(t, options.Settings{"schema-hints": "a BIGINT, l ARRAY<INT>"})
	f.load("a.json", `{"a":1,"a":2,"l":[1],"l":[2]}`+"\n"+`{"a":300,"a":400}`+"\n"+`{broken`)
	result := must(f.retype(t.Context(), f.config(nil), "a TINYINT, l ARRAY<STRING>"))
	file := f.source.Root() + "a.json"
	f.expect(
		`{"a":2,"l":["2"],"_rescued_data":"{\"a\":[1],\"l\":[[1]],\"_file_path\":\"`+file+`\"}"}`,
		`{"a":null,"l":null,"_rescued_data":"{\"_corrupt_record\":\"{broken\",\"_file_path\":\"`+file+`\"}"}`,
		`{"a":null,"l":null,"_rescued_data":"{\"a\":[[300],400],\"_file_path\":\"`+file+`\"}"}`,
	)
	if result.Rescued != 2 || result.Mended != 0 || len(result.Left) != 3 {
		t.Errorf("got %+v", result)
	}
}

func TestMarkupIsFittedAsMarkup(t *testing.T) {
	f := newFixture(t, options.Settings{"format": "xml", "row-tag": "r", "schema-hints": "item ARRAY<INT>, price STRUCT<_VALUE: INT, _unit: STRING>"})
	f.load("a.xml", `<rows><r><item>one</item><price>free</price></r><r><item>1</item><item>two</item><price unit="EUR">1.5</price></r></rows>`)
	must(f.retype(t.Context(), f.config(nil), "item.element STRING, price._VALUE STRING"))
	f.expect(
		`{"item":["1","two"],"price":{"_VALUE":"1.5","_unit":"EUR"},"_rescued_data":null}`,
		`{"item":["one"],"price":{"_VALUE":"free","_unit":null},"_rescued_data":null}`,
	)
}

func TestRenameInsideAnArray(t *testing.T) {
	f := newFixture(t, nil)
	f.load("a.json", `{"lines":[{"qty":1}]}`)
	f.load("b.json", `{"lines":[{"count":2},{"qty":3}]}`)
	must(f.retype(t.Context(), f.config(nil), "", options.Rename{From: "lines.element.count", To: "qty"}))
	f.load("c.json", `{"lines":[{"count":4}]}`)
	f.expect(`{"lines":[{"qty":1}],"_rescued_data":null}`, `{"lines":[{"qty":2},{"qty":3}],"_rescued_data":null}`, `{"lines":[{"qty":4}],"_rescued_data":null}`)
}

func TestOnlyTheFilesThatMustAreRewritten(t *testing.T) {
	f := newFixture(t, nil)
	f.load("a.json", `{"id":1}`)
	f.load("b.json", `{"id":2,"late":1}`)
	f.load("c.json", `{"id":"3","late":2}`)
	for _, c := range []struct {
		ddl   string
		files int
	}{{"id BIGINT", 1}, {"id BIGINT", 0}, {"unseen DATE", 0}, {"late STRING", 2}} {
		if result := must(f.retype(t.Context(), f.config(nil), c.ddl)); result.Files != c.files {
			t.Errorf("%s rewrote %d files, want %d", c.ddl, result.Files, c.files)
		}
	}
}

func TestARefusedRetypeNamesTheColumnThatDoesNotFit(t *testing.T) {
	f := newFixture(t, options.Settings{"schema": "n LONG", "rescued-data-column": "", "column": "q=10/n"})
	// The expression fails in an earlier column batch than that of the value which does not fit.
	f.load("a.json", `{"n":0}`+strings.Repeat("\n"+`{"n":1}`, 100_000)+"\n"+`{"n":5000000000}`)
	if _, err := f.retype(t.Context(), f.config(nil), "n INT"); err == nil || !strings.HasPrefix(err.Error(), "n has a value that would not fit") {
		t.Errorf("got %v", err)
	}
}
