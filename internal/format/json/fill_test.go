package json

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/testkit/formattest"
	"github.com/silt/silt/internal/testkit/jsongen"
	"github.com/silt/silt/schema"
)

// columnsOf loads a file, and spells out every leaf's levels and bytes. It also says how many rows took the fast path.
func columnsOf(t testing.TB, file, ddl string, flags map[string]string, fast bool) (leaves []string, filled int) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	o, err := options.Parse(flags)
	check(err)
	rules, err := column.NewRules(o.Schema)
	check(err)
	columns, err := schema.ParseDDL(ddl + ", _rescued_data STRING")
	check(err)
	plan, err := fit.NewFitter(fit.Config{Type: columns, Options: o.Schema, Rules: rules})
	check(err)
	in := formattest.File(file)
	in.Notice = func(string) {}
	reader, err := formattest.New(t, New, flags).Open(in)
	if err != nil {
		return []string{err.Error()}, 0
	}
	check(plan.StartFile(fit.File{Line: reader.Line}))
	for err == nil {
		if fast {
			filled += plan.Fill(reader.(format.Filler))
		}
		record, failure := reader.Next()
		if corrupt, ok := errors.AsType[*format.Corrupt](failure); ok {
			plan.CorruptRow(corrupt.Text)
		} else if err = failure; err == nil {
			plan.Row(record)
		}
	}
	if err != io.EOF {
		return []string{err.Error()}, filled
	}
	plan.Batch().Seal()
	for _, l := range plan.Batch().Root.Leaves {
		leaves = append(leaves, fmt.Sprintf("%s %v %v %q %v", l.Type, l.Def, l.Rep, l.Data, l.Ends))
	}
	return leaves, filled
}

func pathsAgree(t testing.TB, file, ddl string, flags map[string]string) (filled int, err error) {
	fast, filled := columnsOf(t, file, ddl, flags, true)
	if general, _ := columnsOf(t, file, ddl, flags, false); !slices.Equal(fast, general) {
		err = fmt.Errorf("the fast path gave\n%s\nand the general one\n%s", strings.Join(fast, "\n"), strings.Join(general, "\n"))
	}
	return filled, err
}

func TestFastPathEqualsGeneralPath(tb *testing.T) {
	total := 0
	jsongen.Check(tb, func(t *rapid.T) {
		file := strings.Join(rapid.SliceOfN(rapid.Custom(maybeDamaged), 1, 30).Draw(t, "lines"), "\n")
		flags := rapid.SampledFrom([]map[string]string{
			nil, {"cast": "true"}, {"reader-case-sensitive": "false"}, {"rename": "d=a"}, {"exclude-columns": "b,a.c"}, {"max-depth": "2"},
			{"hash-columns": "b,a.c", "hash-key": "k"},
		}).Draw(t, "flags")
		filled, err := pathsAgree(tb, file, jsongen.Columns(t, 4), flags)
		if total += filled; err != nil {
			t.Fatal(err)
		}
	})
	if total < 200 {
		tb.Fatalf("only %d rows took the fast path, too few to prove anything", total)
	}
}

func FuzzReader(f *testing.F) {
	f.Add(`{"s":{"x": [1]},"l":[{"n":1,"t":"é"},null],"m":{"k":[1.5]}}`+"\n[{\"s\":1},{]", false)
	f.Add(`{"v":1,"r":{"s":[{"s":"x"},{"l":[]}]},"w":2}`, true)
	f.Fuzz(func(t *testing.T, file string, envelope bool) {
		flags := map[string]string{"max-record-bytes": "200", "max-depth": "6"}
		if envelope {
			flags["records-path"] = "r.s"
		}
		if _, err := pathsAgree(t, file, "s STRING, l ARRAY<STRUCT<n:INT,t:STRING>>, m MAP<STRING,ARRAY<DOUBLE>>", flags); err != nil {
			t.Fatal(err)
		}
	})
}
