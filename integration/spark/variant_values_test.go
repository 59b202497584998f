package spark

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

// edgeJSON stand on each side of every choice of type, and of every width of an offset.
func edgeJSON() []string {
	values := strings.Fields(`null true false 0 -0 -0.0 127 128 -128 -129 32767 32768 -32769 2147483647 2147483648 -2147483649
		9223372036854775807 9223372036854775808 -9223372036854775808 -9223372036854775809 1.0 1.50 0.001 -12345678.9 123456789.1
		0.000000001 0.0000000001 12345678901234567.8 123456789012345678.9 1e3 1E-7 -2.5e+300 1e999 1e-999 0.1000000000000000000001e0
		"" "x" "450" "2026-03-04" "é😀\u00e9\ud83d\ude00\n\"\\\u0000" {} [] [[]] [null] {"":null} {"b":1,"a":{"b":[{"a":2}]},"B":3,"é":4}`)
	for _, digits := range []int{37, 38, 39} {
		nines := strings.Repeat("9", digits)
		values = append(values, nines, "-0."+nines, "1."+nines)
	}
	for _, size := range []int{63, 64, 255, 256, 70_000} {
		values = append(values, strconv.Quote(strings.Repeat("s", size)), "["+strings.Repeat("1,", size-1)+"1]", `{"`+strings.Repeat("k", min(size, 40_000))+`":1}`)
	}
	var members []string
	for i := range 300 {
		members = append(members, fmt.Sprintf(`"k%d":%[1]d`, 300-i))
	}
	return append(values, "{"+strings.Join(members, ",")+"}", strings.Repeat(`[{"a":`, 40)+"1"+strings.Repeat("}]", 40))
}

func (s *site) arrive(name string, lines []string) {
	s.ok(os.WriteFile(filepath.Join(s.source, name), []byte(strings.Join(lines, "\n")), 0o644))
}

// duckReadsVariants leaves the ids of the rows that DuckDB reads otherwise than Python reads their JSON. Numbers are compared as doubles.
const duckReadsVariants = `
import json
table, values = args
read = lambda text: json.loads({"inf": "Infinity"}.get(text, text), parse_int=float)
got = dict(duck_with_delta().execute("select id, coalesce(v::json::varchar, 'null') from delta_scan(?)", [table]).fetchall())
result = [i for i, text in enumerate(values) if read(got[i]) != read(text)]`

func TestDuckDBReadsVariants(t *testing.T) {
	s := newSite(t, "--schema-hints", "id INT, v VARIANT")
	values := edgeJSON()
	var lines []string
	for id, v := range values {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"v":%s}`, id, v))
	}
	s.arrive("a.json", lines)
	s.loader().OK(t)
	var differ []int
	oracle.Python(t, duckReadsVariants, []any{s.table, values}, &differ)
	for _, id := range differ {
		t.Errorf("DuckDB misreads %.80s", values[id])
	}
}
