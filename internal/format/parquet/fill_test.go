package parquet_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/schema"
)

// fitted is a file's rows under a table's type.
type fitted struct {
	rows     []string
	findings map[string]int64
	// filled is how many of them took the fast path.
	filled int
}

func fitFile(t *testing.T, data []byte, table schema.Type, flags map[string]string, fast bool) fitted {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	o, err := options.Parse(flags)
	check(err)
	rules, err := column.NewRules(o.Schema)
	check(err)
	table = table.Clone()
	table.Add(o.Schema.RescuedDataColumn, schema.Of(schema.String))
	plan, err := fit.NewFitter(fit.Config{Type: table, Options: o.Schema, Rules: rules, Traits: format.Traits{Typed: true}})
	check(err)
	r, err := newFormat(t, flags).Open(inputOf(data))
	check(err)
	check(plan.StartFile(fit.File{URL: "f", Line: r.Line}))
	result := fitted{findings: map[string]int64{}}
	for {
		if fast {
			rows := plan.Fill(r.(format.Filler))
			if result.filled += rows; rows > 0 {
				continue
			}
		}
		record, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		check(err)
		plan.Row(record)
	}
	plan.Batch().Seal()
	result.rows = columntest.JSON(plan.Batch())
	for _, f := range plan.Findings() {
		result.findings[f.Column+" "+string(f.Reason)] = f.Rows
	}
	return result
}

// drift returns the type with a few places retyped, dropped, added, renamed or moved.
func drift(r *rand.Rand, t schema.Type) schema.Type {
	other := func() schema.Type { return columntest.Struct(r, r.IntN(2)).Fields[0].Type }
	switch t = t.Clone(); t.Kind {
	case schema.Struct:
		for i := range t.Fields {
			if t.Fields[i].Type = drift(r, t.Fields[i].Type); r.IntN(12) == 0 {
				t.Fields[i].Type = other()
			}
		}
		switch at := r.IntN(len(t.Fields)); r.IntN(8) {
		case 0:
			t.Fields[at].Name += "x"
		case 1, 2, 3:
			t.Add("added", other())
			slices.Reverse(t.Fields)
		}
	case schema.Array, schema.Map:
		*t.Element = drift(r, *t.Element)
	case schema.Byte, schema.Short, schema.Integer, schema.Float, schema.Decimal, schema.Timestamp, schema.TimestampNTZ:
		near := []schema.Type{t, t, t, schema.Widest(t, other()), schema.Widest(t, schema.Of(schema.Long)), schema.Widest(t, schema.Of(schema.Date))}
		return near[r.IntN(len(near))]
	}
	return t
}

func TestTheFastPathEqualsTheGeneralOne(t *testing.T) {
	filled, total := 0, 0
	for seed := range 300 {
		data, typ, spelled := randomFile(t, seed, 60)
		if same := fitFile(t, data, typ, nil, true); same.filled != len(spelled) {
			t.Fatalf("seed %d: only %d rows took the fast path under the file's own type", seed, same.filled)
		}
		r := rand.New(rand.NewPCG(uint64(seed), 9))
		table := drift(r, typ)
		flags := []map[string]string{nil, {"time-zone": "+02:00"}, {"cast": "true"}, {"exclude-columns": "s1,nested.f0"}}[seed%4]
		fast, general := fitFile(t, data, table, flags, true), fitFile(t, data, table, flags, false)
		for i, want := range general.rows {
			if fast.rows[i] != want {
				t.Fatalf("seed %d, %s as %s:\n got %s\nwant %s", seed, typ, table, fast.rows[i], want)
			}
		}
		if len(fast.rows) != len(general.rows) || !reflect.DeepEqual(fast.findings, general.findings) {
			t.Fatalf("seed %d: findings %v, not %v", seed, fast.findings, general.findings)
		}
		filled, total = filled+fast.filled, total+len(fast.rows)
	}
	if filled < total/5 || filled > total*4/5 {
		t.Errorf("%d of %d rows took the fast path, so one of the two is hardly tested", filled, total)
	}
}

func TestRowsThatOnlyLookCleanAreRescued(t *testing.T) {
	data := byPython(t, nil, `
text = pa.array([b'ok', b'\xc3', b'\xa9' * 0xa9, 'é'.encode() * 99, b'ok'], pa.binary()).view(pa.string())
maps = [[], [], [], [('k', 1)], [(str(i % 20), i) for i in range(21)]]
write({'s': text, 'm': pa.array(maps, pa.map_(pa.string(), pa.int32())), 'nothing': pa.nulls(5)})`)
	table, err := schema.ParseDDL("s STRING, m MAP<STRING,INT>, nothing STRUCT<a: INT>")
	if err != nil {
		t.Fatal(err)
	}
	fast, general := fitFile(t, data, table, nil, true), fitFile(t, data, table, nil, false)
	if fast.filled != 2 || !slices.Equal(fast.rows, general.rows) {
		t.Errorf("%d rows took the fast path, giving\n%s\nand not\n%s", fast.filled, fast.rows, general.rows)
	}
}

func TestHashedColumnsOfAnyTypeTakeTheFastPath(t *testing.T) {
	for seed := range 40 {
		data, typ, spelled := randomFile(t, seed, 60)
		var scalars []string
		for i, f := range typ.Fields {
			if f.Type.Scalar() {
				scalars, typ.Fields[i].Type = append(scalars, f.Name), schema.Of(schema.String)
			}
		}
		flags := map[string]string{"hash-columns": strings.Join(scalars, ","), "hash-key": "k"}
		fast, general := fitFile(t, data, typ, flags, true), fitFile(t, data, typ, flags, false)
		if len(scalars) == 0 || fast.filled != len(spelled) || !slices.Equal(fast.rows, general.rows) {
			t.Fatalf("seed %d: with %q hashed, %d of %d rows took the fast path, or they differ", seed, scalars, fast.filled, len(spelled))
		}
	}
}

func TestAnExcludedColumnDoesNotSlowTheOthers(t *testing.T) {
	data, typ, spelled := randomFile(t, 1, 60)
	flags := map[string]string{"exclude-columns": "s0,s1,s2,s3"}
	fast, general := fitFile(t, data, typ, flags, true), fitFile(t, data, typ, flags, false)
	if fast.filled != len(spelled) || !slices.Equal(fast.rows, general.rows) {
		t.Errorf("%d of %d rows took the fast path, or they differ", fast.filled, len(spelled))
	}
}
