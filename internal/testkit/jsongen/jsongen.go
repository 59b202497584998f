// Package jsongen draws drifting JSON records for property tests. Few names and
// few values make the same column meet different types and spellings often.
package jsongen

import (
	"flag"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var (
	names   = []string{"a", "b", "c", "d", "A", "a_name_longer_than_two_words"}
	scalars = []string{
		"null", "true", "false", "0", "-7", "512", "3000000000", "9007199254740993", "100000000000000000001", "1.5", "-2.25e3", "4.0",
		`""`, `"x"`, `"450"`, `"007"`, `"2026-03-04"`, `"2026-03-04T05:06:07Z"`, `"é\n\"q\" \u00e9 and more than thirty-two bytes of text"`,
	}
	// types are DDL for columns that such records sometimes fit.
	types = []string{
		"VARIANT", "ARRAY<VARIANT>", "STRUCT<a:VARIANT>", "MAP<STRING,VARIANT>", "STRING", "INT", "BIGINT", "DOUBLE", "BOOLEAN", "DECIMAL(12,1)", "ARRAY<BIGINT>", "ARRAY<STRING>", "MAP<STRING,INT>", "MAP<STRING,STRING>",
		"STRUCT<a:BIGINT,b:STRING>", "ARRAY<STRUCT<a:INT,c:ARRAY<DOUBLE>>>", "STRUCT<b:STRUCT<c:STRING>,d:MAP<STRING,ARRAY<INT>>>",
	}
)

// Record draws an object. With repeats it may have a key more than once.
func Record(t *rapid.T, repeats bool) string { return object(t, 3, repeats) }

func object(t *rapid.T, depth int, repeats bool) string {
	keys := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 4, rapid.ID)
	if repeats {
		keys = rapid.SliceOfN(rapid.SampledFrom(names), 0, 3)
	}
	var members []string
	for _, key := range keys.Draw(t, "keys") {
		members = append(members, `"`+key+`"`+space(t)+":"+space(t)+item(t, depth-1, repeats))
	}
	return "{" + space(t) + strings.Join(members, ","+space(t)) + "}"
}

func item(t *rapid.T, depth int, repeats bool) string {
	switch kind := rapid.IntRange(0, 5).Draw(t, "kind"); {
	case depth > 0 && kind == 4:
		return object(t, depth, repeats)
	case depth > 0 && kind == 5:
		items := make([]string, rapid.IntRange(0, 3).Draw(t, "length"))
		for i := range items {
			items[i] = item(t, depth-1, repeats)
		}
		return "[" + strings.Join(items, ",") + space(t) + "]"
	}
	return rapid.SampledFrom(scalars).Draw(t, "scalar")
}

func space(t *rapid.T) string { return rapid.SampledFrom([]string{"", "", "", " "}).Draw(t, "space") }

// Columns draws DDL for some of the records' columns.
func Columns(t *rapid.T, atLeast int) string {
	var columns []string
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(names[:4]), atLeast, 4, rapid.ID).Draw(t, "columns") {
		columns = append(columns, name+" "+rapid.SampledFrom(types).Draw(t, "type"))
	}
	return strings.Join(columns, ", ")
}

// Check runs a property from a fixed seed, unless the command line gives -rapid.seed.
func Check(t *testing.T, property func(t *rapid.T)) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
			if err := flag.Set(name, value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, property)
}
