//go:build jvm

package spark

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func randomJSON(r *rand.Rand, depth int) string {
	digits := func() string {
		text := []byte{'1' + byte(r.IntN(9))}
		for range r.IntN(22) {
			text = append(text, '0'+byte(r.IntN(10)))
		}
		return string(text)
	}
	sign := []string{"", "-"}[r.IntN(2)]
	var items []string
	switch kind := r.IntN(5 + 3*min(depth, 1)); kind {
	case 0:
		return []string{"null", "true", "false"}[r.IntN(3)]
	case 1:
		return sign + digits()
	case 2:
		return sign + digits() + "." + digits()
	case 3:
		return strconv.FormatFloat(r.NormFloat64()*1e9, 'e', -1, 64)
	case 4:
		return `"` + strings.Repeat([]string{"a", "é", `\t`, "😀"}[r.IntN(4)], r.IntN(40)) + `"`
	case 5:
		for range r.IntN(5) {
			items = append(items, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	keys := []string{"a", "A", "ab", "b", "é", "", "a.b", "😀"}
	for _, i := range r.Perm(len(keys))[:r.IntN(6)] {
		items = append(items, `"`+keys[i]+`": `+randomJSON(r, depth-1))
	}
	return "{" + strings.Join(items, ",") + "}"
}

// compareWithParseJSON leaves a line for each place where a table differs from parse_json of the texts, whose positions are the ids.
const compareWithParseJSON = `
table, id, places, texts = args
spell = lambda v: f"concat(to_json({v}), ' ', schema_of_variant({v}))"
s = spark()
want = s.createDataFrame(list(enumerate(texts)), "id int, text string").selectExpr("id", spell("parse_json(text)")).collect()
got = {row[0]: row[1:] for row in s.read.format("delta").load(table).selectExpr(id, *map(spell, places)).collect()}
result = [f"{place} of row {i} is {g!s:.200}, not {w:.200}" for i, w in want for place, g in zip(places, got[i]) if g != w]
assert len(got) == len(texts)`

func (s *site) expectParseJSON(when, id string, places, texts []string) {
	s.Helper()
	var differences []string
	oracle.Python(s.T, compareWithParseJSON, []any{s.table, id, places, texts}, &differences)
	if len(differences) > 0 {
		s.Fatalf("%s, %d differences:\n%s", when, len(differences), strings.Join(differences[:min(len(differences), 10)], "\n"))
	}
}

// expectSpelledAsSparkDoes checks a column that Silt has computed as to_json(v).
func (s *site) expectSpelledAsSparkDoes() {
	s.Helper()
	// Java 17 gives some large doubles a digit more than they need, so those must only be the same number.
	const sameButForDigits = `regexp_replace(spelled, '[0-9.]+E1[6-9]', '') = regexp_replace(to_json(v), '[0-9.]+E1[6-9]', '')
		and to_json(parse_json(spelled)) = to_json(v)`
	query := "select id, spelled, to_json(v) as want from delta.`" + s.table + "` where not spelled <=> to_json(v) and (" + sameButForDigits + ") is not true"
	if differ := oracle.Spark(s.T, query); len(differ) > 0 {
		s.Errorf("to_json differs from Spark's in %d rows: %.3000v", len(differ), differ[:min(len(differ), 10)])
	}
}

func TestSparkReadsVariantsAsItsOwnParseJSON(t *testing.T) {
	values, r := edgeJSON(), rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		values = append(values, randomJSON(r, 3))
	}
	var lines []string
	for id, v := range values {
		lines = append(lines, fmt.Sprintf(`{"id":%d,"v":%s,"s":{"n":1,"v":%[2]s},"a":[0,%[2]s],"m":{"k":%[2]s},"text":[%[2]s]}`, id, v))
	}
	nested := newSite(t, "--schema-hints", "id INT, v VARIANT, s STRUCT<n: INT, v: VARIANT>, a ARRAY<VARIANT>, m MAP<STRING, VARIANT>", "--column", "spelled=to_json(v)")
	whole := newSite(t, "--single-variant-column", "data")
	for _, s := range []*site{nested, whole} {
		for i, some := range slices.Collect(slices.Chunk(lines, 600)) {
			s.arrive(fmt.Sprint(i, ".json"), some)
			s.loader().OK(t) // Some numbers are rounded, as Spark rounds them, and so rescued too.
		}
	}

	const idInData = "variant_get(data, '$.id', 'int')"
	whole.expectParseJSON("after loading", idInData, []string{"data"}, lines)
	whole.compact()
	whole.expectParseJSON("after a compaction", idInData, []string{"data"}, lines)

	places := []string{"v", "s.v", "a[1]", "m['k']"}
	nested.expectParseJSON("after loading", "id", places, values)
	nested.expectSpelledAsSparkDoes()
	nested.compact()
	nested.silt("retype", "id BIGINT, s STRUCT<n: STRING, v: VARIANT>, text ARRAY<VARIANT>")
	nested.expectParseJSON("after a compaction and a retype", "id", append(places, "text[0]"), values)
}

// sparkVariants has a value of each type that Spark puts in a variant.
const sparkVariants = `select id, v, named_struct('n', id, 'vs', array(v, null)) s from values
    (1, parse_json('{"b":[1,2.50,null],"a":"x"}')), (2, parse_json('null')), (3, null), (4, 1.5f::variant), (5, 1.5d::variant), (6, 7bd::variant),
    (7, date'2026-03-04'::variant), (8, timestamp'2026-03-04 05:06:07.8'::variant), (9, timestamp_ntz'2026-03-04 05:06:07'::variant), (10, x'00ff'::variant) t(id, v)`

// writeVariants writes them in a format, under some settings.
const writeVariants = `
query, format, path, settings = args
s = spark()
try:
    for key, value in settings.items():
        s.conf.set(key, value)
    s.sql(query).coalesce(1).write.format(format).mode("append").save(path)
finally:
    for key in settings:
        s.conf.unset(key)`

// readVariants leaves the bytes of the rows' variants, in order, by id.
const readVariants = `
spell = lambda v: v.metadata.hex() + " " + v.value.hex() if v else "missing"
result = {}
for row in spark().read.format("delta").load(args).collect():
    result[row.id] = result.get(row.id, "") + " | ".join(spell(v) for v in [row.v] + (row.s.vs if row.s else [])) + ";"`

func (s *site) variantBytes() (byID map[string]string) {
	oracle.Python(s.T, readVariants, s.table, &byID)
	return byID
}

func TestSparksVariantTableIsAppendedToCompactedAndMended(t *testing.T) {
	s := newSite(t)
	// The second file is as Spark 4.0 writes them.
	for _, annotated := range []string{"true", "false"} {
		oracle.Python(t, writeVariants, []any{sparkVariants, "delta", s.table, map[string]string{"spark.sql.parquet.variant.annotateLogicalType.enabled": annotated}}, nil)
	}
	want := s.variantBytes()
	shown := s.silt("show", "--json", "--columns=v", "--limit=10").Stdout
	for _, v := range []string{`{"a":"x","b":[1,2.50,null]}`, "1.5", `"2026-03-04"`, `"2026-03-04T05:06:07.8Z"`, `"2026-03-04T05:06:07"`, `"AP8="`} {
		if !strings.Contains(strings.Join(strings.Fields(shown), ""), `"v":`+v) {
			t.Errorf("show lacks %s:\n%s", v, shown)
		}
	}
	s.arrive("a.json", []string{`{"id":11,"v":true,"s":{"n":11,"vs":[null]}}`})
	s.load("--allow-existing-table")
	want["11"] = "110000 04 | 110000 00;"
	s.compact()
	s.silt("retype", "s.n STRING")
	if got := s.variantBytes(); !maps.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
}

func TestSparksParquetVariantsLoadUnlessShredded(t *testing.T) {
	const shreds = "spark.sql.variant.writeShredding.enabled"
	s := newSite(t, "--format=parquet", "--column", "spelled=to_json(v)")
	oracle.Python(t, writeVariants, []any{sparkVariants, "parquet", s.source, map[string]string{shreds: "false"}}, nil)
	s.load()
	s.expectSpelledAsSparkDoes()
	const spelled = "select id, to_json(v), schema_of_variant(v), to_json(s) from "
	table, source := spelled+"delta.`"+s.table+"`", spelled+"parquet.`"+s.source+"`"
	if differ := oracle.Spark(t, source+" except all "+table); len(differ) > 0 {
		t.Errorf("the table lacks %v", differ)
	}

	oracle.Python(t, writeVariants, []any{sparkVariants, "parquet", filepath.Join(s.source, "more"),
		map[string]string{shreds: "true", "spark.sql.variant.forceShreddingSchemaForTest": "a string"}}, nil)
	if said := s.loader().Run(t).Expect(t, 4).Stdout; !strings.Contains(said, "column v is a shredded VARIANT") {
		t.Errorf("a shredded source gives: %s", said)
	}

	// Only a table with the feature variantShredding should have such a file, and Silt refuses that by the feature's name.
	shredded := newSite(t)
	oracle.Python(t, writeVariants, []any{sparkVariants, "delta", shredded.table, map[string]string{"spark.databricks.delta.properties.defaults.enableVariantShredding": "true"}}, nil)
	if said := harness.Silt("compact", shredded.table).Run(t).Stderr; !strings.Contains(said, "variantShredding") {
		t.Errorf("a shredded table gives: %s", said)
	}
}
