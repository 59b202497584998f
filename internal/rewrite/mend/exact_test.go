package mend

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/internal/options"
)

// edges are values, in JSON, that each type holds exactly.
var edges = map[string]string{
	"BOOLEAN":        `true false`,
	"TINYINT":        `0 -128 127`,
	"SMALLINT":       `-32768 32767`,
	"INT":            `-2147483648 2147483647 16777217`,
	"BIGINT":         `-9223372036854775808 9223372036854775807 9007199254740993 1152921504606847000 1152921504606846976`,
	"FLOAT":          `0.1 -1.5 19.99 1e-45 16777216 1073741824 9223372036854775808 1267650600228229401496703205376 NaN -Infinity`,
	"DOUBLE":         `0.1 1.23456789012 0.30000000000000004 5e-324 1e-7 1073741800 1152921504606846976 -9223372036854775808 1180591620717411303424 1e300 NaN Infinity`,
	"DECIMAL(5,2)":   `0.01 -999.99 100`,
	"DECIMAL(20,2)":  `123456789012345678.50 -999999999999999999.99 16777216.01 100000000000000100`,
	"DECIMAL(38,0)":  `99999999999999999999999999999999999999 1000000000000000000000000000000 1180591620717411303424`,
	"DECIMAL(38,37)": `0.1 1.0000000000000000000000000000000000001 0.0000000000000000000000000000000000001`,
	"STRING":         `"" "abc" "007" "true" "0.1234567890123456789" "9007199254740993" "1e-400" "1e400" "2026-03-04T05:06:07.123456789Z"`,
	"BINARY":         `"/w==" "AID/"`,
	"DATE":           `"0001-01-01" "1969-12-31" "9999-12-31"`,
	"TIMESTAMP":      `"0001-01-02T00:00:00Z" "1969-12-31T23:59:59.999999Z" "2026-03-03T23:00:00Z" "2026-10-25T00:30:00Z" "2026-10-25T01:30:00Z"`,
	"TIMESTAMP_NTZ":  `"1969-12-31T23:59:59.999999" "2026-03-04T00:00:00" "2026-03-29T02:30:00" "9999-12-31T23:59:59.999999"`,
}

// places puts a type, or a value, in a column, a struct, an array and a map.
func places(ddl string) string {
	return fmt.Sprintf("v %s, s STRUCT<v: %[1]s>, a ARRAY<%[1]s>, m MAP<STRING, %[1]s>", ddl)
}

func isTime(ddl string) bool { return ddl == "DATE" || strings.HasPrefix(ddl, "TIMESTAMP") }

func TestEveryRetypeIsExactOrRescuesTheOriginal(t *testing.T) {
	for from, values := range edges {
		var records []string
		for n, v := range strings.Fields(values) {
			records = append(records, fmt.Sprintf(`{"n":%d,"v":%s,"s":{"v":%[2]s},"a":[%[2]s],"m":{"k":%[2]s}}`, 10+n, v))
		}
		for to := range edges {
			t.Run(from+" to "+to, func(t *testing.T) {
				f := newFixture(t, options.Settings{"schema-hints": "n INT, " + places(from), "time-zone": "Europe/Paris"})
				f.load("a.json", strings.Join(records, "\n"))
				before := f.rows()
				must(f.retype(t.Context(), f.config(nil), places(to)))
				for i, row := range f.rows() {
					expectSameNumberOrRescue(t, strings.Fields(values)[i], to, row)
				}
				// A number becomes a time as an epoch, and no time becomes a number. Text becomes bytes as base64, which comes back rescued too.
				if isTime(to) && !isTime(from) && from != "STRING" || from == "STRING" && to == "BINARY" {
					return
				}
				must(f.retype(t.Context(), f.config(nil), places(from)))
				for i, row := range f.rows() {
					if !reflect.DeepEqual(meaning([]byte(row)), meaning([]byte(before[i]))) {
						t.Errorf("there and back:\n got %s\nwant %s", row, before[i])
					}
				}
			})
		}
	}
}

func expectSameNumberOrRescue(t *testing.T, original, ddl, row string) {
	t.Helper()
	type places struct {
		V json.RawMessage
		S struct{ V json.RawMessage }
		A [1]json.RawMessage
		M struct{ K json.RawMessage }
	}
	var got struct {
		places
		Rescued *string `json:"_rescued_data"`
	}
	must(0, json.Unmarshal([]byte(row), &got))
	if got.Rescued != nil {
		got.places = places{}
		must(0, json.Unmarshal([]byte(*got.Rescued), &got.places))
	} else if isTime(ddl) || ddl == "BINARY" {
		return
	}
	want, isNumber := new(big.Rat).SetString(strings.Trim(original, `"`))
	for _, v := range []json.RawMessage{got.V, got.S.V, got.A[0], got.M.K} {
		have, ok := new(big.Rat).SetString(strings.Trim(string(v), `"`))
		// With an exponent, a huge float is spelled by the digits that tell it from its neighbours.
		if ok && isNumber && strings.Contains(string(v), "e+") && !strings.Contains(original, "e") {
			bits := 64
			if ddl == "FLOAT" && got.Rescued == nil {
				bits = 32
			}
			have.SetFloat64(must(strconv.ParseFloat(strings.Trim(string(v), `"`), bits)))
		}
		if v == nil || string(v) == "null" || isNumber && (!ok || have.Cmp(want) != 0) {
			t.Errorf("%s became %s", original, row)
			return
		}
	}
}

func TestWhatARetypeMakesOfOneValue(t *testing.T) {
	for _, c := range []struct {
		from, value, to, want string
		rescued               bool
	}{
		{"FLOAT", `1073741824`, "BIGINT", `1073741824`, false},
		{"FLOAT", `19.99`, "DOUBLE", `19.99`, false},
		{"DOUBLE", `1152921504606846976`, "BIGINT", `1152921504606846976`, false},
		{"DOUBLE", `1180591620717411303424`, "DECIMAL(38,0)", `1180591620717411303424`, false},
		{"DOUBLE", `19.99`, "DECIMAL(4,2)", `19.99`, false},
		{"DOUBLE", `19.99`, "FLOAT", `19.99`, false},
		{"DOUBLE", `1.23456789012`, "FLOAT", `1.2345679`, true},
		{"DECIMAL(20,2)", `19.90`, "DOUBLE", `19.9`, false},
		{"DECIMAL(20,2)", `123456789012345678.50`, "DOUBLE", `123456789012345680.0`, true},
		{"DOUBLE", `1.5`, "TIMESTAMP", `"1970-01-01T00:00:01.5Z"`, false},
		{"DOUBLE", `1e-7`, "TIMESTAMP", `"1970-01-01T00:00:00Z"`, true},
		{"DOUBLE", `1e-30`, "TIMESTAMP", `"1970-01-01T00:00:00Z"`, true},
		{"TIMESTAMP", `"2026-03-04 10:00:00"`, "TIMESTAMP_NTZ", `"2026-03-04T10:00:00"`, false},
		{"TIMESTAMP", `"2026-03-04"`, "DATE", `"2026-03-04"`, false},
		{"STRING", `"AID/"`, "BINARY", `"AID/"`, false},
		{"MAP<STRING,INT>", `{"1":1,"1.0":2}`, "MAP<INT,INT>", `{"1":2}`, true},
	} {
		f := newFixture(t, options.Settings{"schema-hints": "v " + c.from, "time-zone": "Europe/Paris"})
		f.load("a.json", `{"v":`+c.value+`}`)
		result := must(f.retype(t.Context(), f.config(nil), "v "+c.to))
		if row := f.rows()[0]; !strings.HasPrefix(row, `{"v":`+c.want+",") || (result.Rescued == 1) != c.rescued {
			t.Errorf("%s %s as %s: %s", c.from, c.value, c.to, row)
		}
	}
}

func TestAMapWithBinaryKeysIsNotRetyped(t *testing.T) {
	f := newFixture(t, options.Settings{"schema-hints": "m MAP<BINARY, INT>"})
	f.load("a.json", `{"m":{"k":1}}`)
	if _, err := f.retype(t.Context(), f.config(nil), "m.value BIGINT"); err == nil || !strings.Contains(err.Error(), "BINARY keys") {
		t.Errorf("got %v", err)
	}
}
