package expr

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/schema"
)

func envOf(t testing.TB, ddl string) Env {
	return Env{Columns: must[schema.Type](t)(schema.ParseDDL(ddl))}
}

func rowsOf(t testing.TB, lines ...string) *column.Batch {
	var samples []sample
	for _, line := range lines {
		samples = append(samples, parseSample(t, line))
	}
	return batchOf(t, samples)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func TestNamesAndInputs(t *testing.T) {
	const text = "A.B[0].c + a.d + `unit price` + a.D + size(a.b)"
	e := must[*Expr](t)(Parse(text))
	expect(t, "text", e.String(), text)
	expect(t, "names", e.Names(), []string{"A", "a", "unit price"})
	p := must[*Program](t)(e.Check(envOf(t, "a STRUCT<b: ARRAY<STRUCT<c: INT>>, d: INT, e: INT>, `unit price` INT, unused INT")))
	expect(t, "inputs", p.Inputs(), [][]string{{"a", "b"}, {"a", "d"}, {"unit_price"}})
}

func TestAMissingNameComesWithItsPathAndTheNearest(t *testing.T) {
	env := envOf(t, "amount INT, customer STRUCT<phone: STRING>, tags MAP<STRING, STRUCT<label: STRING>>")
	for text, want := range map[string]UnknownColumnError{
		"1 + amuont":      {Path: []string{"amuont"}, Nearest: "amount"},
		"CUSTOMER.phon":   {Path: []string{"customer", "phon"}, Nearest: "phone"},
		"tags['a'].other": {Path: []string{"tags", "value", "other"}},
	} {
		_, err := compile(text, env)
		if got, ok := errors.AsType[*UnknownColumnError](err); !ok || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %#v", text, err)
		}
	}
}

func TestCastTo(t *testing.T) {
	rows := rowsOf(t, `s STRING = ["1,2", "x", null]`)
	p := must[*Program](t)(compile("split(s, ',')", Env{Columns: rows.Root.Field.Type}))
	if same := must[*Program](t)(p.CastTo(schema.ArrayOf(stringType))); same != p {
		t.Error("a cast to its own type made another program")
	}
	expect(t, "cast", answer(must[*Program](t)(p.CastTo(schema.ArrayOf(intType))), rows), "ARRAY<INT> [1,2], !CAST_INVALID_INPUT, null")
	_, err := p.CastTo(dateType)
	expect(t, "refusal", fmt.Sprint(err), "ARRAY<STRING> can't be cast to DATE")
}

func TestColumnsAreFoundByNameOnEachCall(t *testing.T) {
	env := envOf(t, "a INT, b INT")
	env.Columns.Fields = append(env.Columns.Fields, schema.Field{Name: "nothing", Type: schema.Of(schema.Void)})
	e := must[*Program](t)(compile("coalesce(nothing, a, 0) > b", env)).NewEvaluator()
	for _, c := range []struct {
		columns []string
		want    string
	}{
		{[]string{"a INT = [2, 1, null]", "b INT = [1, 2, null]"}, "true,false false,false false,true"},
		{[]string{`other STRING = ["x"]`, "b INT = [1]", "a INT = [2]"}, "true,false"},
		{[]string{"b INT = [-1, 1]"}, "true,false false,false"},
		{[]string{"a INT = []", "b INT = []"}, ""},
	} {
		rows := rowsOf(t, c.columns...)
		result := e.Eval(rows)
		var got []string
		for row := range rows.Rows {
			got = append(got, fmt.Sprintf("%t,%t", result.IsTrue(row), result.IsNull(row)))
		}
		expect(t, fmt.Sprint(c.columns), strings.Join(got, " "), c.want)
	}
}

func TestAnyColumnIsCopiedWhole(t *testing.T) {
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		columns := columntest.Struct(r, 4)
		source := columntest.NewRows(r, columns)
		for i, f := range columns.Fields {
			forms := []string{"`%s`", "if(true, `%s`, NULL)"}
			if contains(f.Type, isForeign) {
				forms = forms[:1]
			}
			for _, form := range forms {
				e := must[*Program](t)(compile(fmt.Sprintf(form, f.Name), Env{Columns: columns})).NewEvaluator()
				for _, count := range []int{20, 3, 40} {
					rows := source.Batch(count)
					out := column.NewBatch(schema.StructOf(f), nil)
					e.Eval(rows).AppendTo(out.Root.Children[0])
					out.Rows = count
					expect(t, fmt.Sprintf("seed %d, %s", seed, f.Type), columntest.JSON(out), columntest.JSON(rows.Columns([]int{i})))
				}
			}
		}
	}
}

func TestAVariantCanOnlyBeCopiedTestedForNullOrSpelled(t *testing.T) {
	env := envOf(t, "v VARIANT")
	rows := column.NewBatch(env.Columns, nil)
	v := rows.Root.Children[0]
	v.Children[0].Leaf.AppendStored([]byte{1, 0, 0}, 0) // No names.
	v.Children[1].Leaf.AppendStored([]byte{3 << 2, 42}, 0)
	rows.Rows = 2
	rows.Seal()
	expect(t, "copy", answer(must[*Program](t)(compile("v", env)), rows), "VARIANT 42, null")
	expect(t, "test", answer(must[*Program](t)(compile("v IS NOT NULL", env)), rows), "BOOLEAN true, false")
	expect(t, "spell", answer(must[*Program](t)(compile("TO_JSON(v) = '42'", env)), rows), "BOOLEAN true, null")
	for _, text := range []string{"v.a", "v['a']", "v[0]"} {
		if _, err := compile(text, env); err == nil || !strings.Contains(err.Error(), "get_json_object(to_json(v)") {
			t.Errorf("%s does not say how to read a variant: %v", text, err)
		}
	}
	for _, text := range []string{"v = v", "coalesce(v, v)", "CAST(v AS STRING)", "v.a", "v[0]", "CAST('1' AS VARIANT)"} {
		if _, err := compile(text, env); err == nil || !strings.Contains(err.Error(), "VARIANT") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// An evaluator's vectors keep what the last batch left in them, which must never show.
func TestAnEvaluatorForgetsItsLastBatch(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	first, second := edgeRows(t, r), edgeRows(t, r)
	second.Truncate(25)
	checked := 0
	for _, text := range newGenerator(t, r).expressions(0.15) {
		p, err := compile(text, Env{Columns: first.Root.Field.Type})
		if err != nil {
			continue
		}
		used := p.NewEvaluator()
		used.Eval(first)
		got, gotErrors := evaluate(used, p.Type(), second)
		want, wantErrors := evaluate(p.NewEvaluator(), p.Type(), second)
		if checked++; !slices.Equal(columntest.JSON(got), columntest.JSON(want)) || !slices.Equal(gotErrors, wantErrors) {
			t.Errorf("%s gives other results on a second batch", text)
		}
	}
	if checked < 1000 {
		t.Errorf("only %d expressions were checked", checked)
	}
}

func TestExpressionsPastALimitAreRefused(t *testing.T) {
	env := envOf(t, "a INT, s STRING")
	nest := func(levels int, before, after string) string {
		return strings.Repeat(before, levels) + "a" + strings.Repeat(after, levels)
	}
	for _, c := range [][2]string{
		{nest(200, "", "+a"), ""},
		{nest(199, "(", ")"), ""},
		{"a IN (0" + strings.Repeat(",12345", 10_000) + ")", ""},
		// Each level uses its subject twice, which must not double the work.
		{nest(60, "CASE ", " WHEN 1 THEN 2 WHEN 2 THEN 1 END"), ""},
		{nest(150, "nullif(", ", 1)"), ""},
		{nest(201, "", "+a"), "200 levels"},
		{nest(30_000, "(", ")"), "200 levels"},
		{nest(30_000, "- ", ""), "200 levels"},
		{nest(15_000, "NOT ", ""), "200 levels"},
		{nest(30_000, "", ".a"), "200 levels"},
		{"'" + strings.Repeat("a", 64<<10) + "'", "the limit is 65536"},
		{"concat(s" + strings.Repeat(",a+1", 1001) + ")", "2000 operations"},
		{"s RLIKE '((a{1000}){1000}){1000}'", "too large"},
		{"concat(s" + strings.Repeat(",s RLIKE '(abcdefghij){1000}'", 1000) + ")", "too large"},
		{"s RLIKE '" + nest(20_000, "(", ")") + "'", "100 deep"},
		{"date_format(s, '" + strings.Repeat("[", 50_000) + "')", "20 deep"},
		{"lpad('', 2000000000)", "RESULT_TOO_LARGE"},
	} {
		_, err := compile(c[0], env)
		if err == nil && c[1] != "" || err != nil && (c[1] == "" || !strings.Contains(err.Error(), c[1]) || len(err.Error()) > 400) {
			t.Errorf("%.40s: got %.500v, want %q", c[0], err, c[1])
		}
	}
}

func TestAHugeResultIsARowsError(t *testing.T) {
	long := strings.Repeat("a", 100_000)
	rows := rowsOf(t, fmt.Sprintf(`s STRING = ["aaaa", "", %q]`, long), "n INT = [2000000000, 60000, 1000000]")
	const tooLarge = "!RESULT_TOO_LARGE"
	for text, want := range map[string]string{
		"length(lpad(s, n))":         tooLarge + ", 60000, 1000000",
		"length(replace(s, 'a', s))": "16, 0, " + tooLarge,
		"length(" + strings.Repeat("replace(", 30) + "s" + strings.Repeat(", 'a', 'aaaa')", 30) + ")": tooLarge + ", 0, " + tooLarge,
		"length(regexp_replace(s, '', s))":                   "24, 0, " + tooLarge,
		"length(concat_ws(s, split(s, '')))":                 "16, 0, " + tooLarge,
		"length(concat(s" + strings.Repeat(", s", 99) + "))": "400, 0, " + tooLarge,
		"length(if(n < 0, lpad(s, n * -1), upper(s)))":       "4, 0, 100000",
	} {
		expect(t, text, answer(must[*Program](t)(compile(text, Env{Columns: rows.Root.Field.Type})), rows), "INT "+want)
	}
}

func FuzzExpressions(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 0))
	rows := edgeRows(f, r)
	for _, text := range newGenerator(f, r).expressions(0.01)[:300] {
		f.Add(text)
	}
	for _, file := range readCaseFiles(f) {
		for _, text := range file.expressions() {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := compile(text, Env{Columns: rows.Root.Field.Type})
		if err != nil {
			return
		}
		out, _ := evaluate(p.NewEvaluator(), p.Type(), rows)
		for _, l := range out.Root.Leaves {
			expect(t, "rows", l.Rows(), rows.Rows)
		}
	})
}
