package parquetout_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/parquet/parquetout"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/columntest"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/schema"
)

func parse(t *testing.T, ddl string) schema.Type {
	t.Helper()
	typ, err := schema.ParseDDL(ddl)
	if err != nil {
		t.Fatal(err)
	}
	return typ
}

func TestBounds(t *testing.T) {
	const top = "\U0010ffff"
	x32 := strings.Repeat("x", 32)
	for _, c := range []struct{ typ, values, low, high string }{
		{"BIGINT", "9223372036854775807|-9223372036854775808", "-9223372036854775808", "9223372036854775807"},
		{"DECIMAL(38,2)", "123456789012345678901234567890.12|-0.05|7", "-0.05", "123456789012345678901234567890.12"},
		{"DOUBLE", "0|0", "-0.0", "0.0"},
		{"DOUBLE", "1|NaN", "", ""},
		{"FLOAT", "1|-Infinity", "", ""},
		{"FLOAT", "0.1|-2", "-2", "0.10000000149011612"},
		{"DATE", "2026-03-09|1969-12-31", `"1969-12-31"`, `"2026-03-09"`},
		{"TIMESTAMP", "1969-12-31T23:59:59.999500Z|2026-03-09T08:07:06.000001Z", `"1969-12-31T23:59:59.999Z"`, `"2026-03-09T08:07:06.001Z"`},
		{"TIMESTAMP", "9999-12-31T23:59:59.999999Z", `"9999-12-31T23:59:59.999Z"`, `"9999-12-31T23:59:59.999Z"`},
		{"TIMESTAMP_NTZ", "2026-03-09T08:07:06", `"2026-03-09T08:07:06.000"`, `"2026-03-09T08:07:06.000"`},
		{"STRING", "|é|z", `""`, `"é"`},
		{"STRING", x32, `"` + x32 + `"`, `"` + x32 + `"`},
		{"STRING", x32 + "y", `"` + x32 + `"`, `"` + x32 + "\x7f" + `"`},
		{"STRING", x32 + "é", `"` + x32 + `"`, `"` + x32 + top + `"`},
		{"STRING", x32 + top + "a", `"` + x32 + `"`, `"` + x32 + top + "\x7f" + `"`},
		{"STRING", x32 + strings.Repeat(top, 40), "", ""},
		{"STRING", "a\xff", "", ""},
		{"BOOLEAN", "true", "true", "true"},
		{"BOOLEAN", "false", "false", "false"},
		{"BOOLEAN", "true|false", "false", "true"},
	} {
		typ := parse(t, "c "+c.typ)
		var groups [][]*column.Batch
		for text := range strings.SplitSeq(c.values, "|") {
			b := column.NewBatch(typ, &column.Rules{})
			if b.Root.Leaves[0].Append(value.Text, []byte(text), 0, 0) != column.Exact {
				t.Fatalf("%q is no %s", text, c.typ)
			}
			b.Rows = 2
			b.Seal()
			groups = append(groups, []*column.Batch{b})
		}
		bounds := ""
		if c.low != "" {
			bounds = fmt.Sprintf(`"minValues":{"c":%s},"maxValues":{"c":%s},`, c.low, c.high)
		}
		want := fmt.Sprintf(`{"numRecords":%d,%s"nullCount":{"c":%d}}`, 2*len(groups), bounds, len(groups))
		if got := write(t, typ, parquetout.OptionsFor(table.Encoding{}, ""), groups...).stats; got != want {
			t.Errorf("%s %q:\n got %s\nwant %s", c.typ, c.values, got, want)
		}
	}
}

func TestWhichColumnsAreIndexed(t *testing.T) {
	typ := parse(t, "m MAP<STRING,INT>, s STRUCT<a: INT, b: INT>, d INT, path STRING")
	typ.Fields[1].Type.Fields[1].Name = "b,c"
	b := column.NewBatch(typ, &column.Rules{})
	path := strings.Repeat("p", 900)
	b.Root.Children[3].Leaf.AppendStored([]byte(path), 0)
	b.Rows = 1
	b.Seal()
	for _, c := range []struct{ key, value, nulls string }{
		{"delta.dataSkippingNumIndexedCols", "2", `"m":1,"path":0,"s":{"a":1}`},
		{"delta.dataSkippingNumIndexedCols", "0", `"path":0`},
		{"delta.dataSkippingNumIndexedCols", "-1", `"d":1,"m":1,"path":0,"s":{"a":1,"b,c":1}`},
		{"delta.dataSkippingStatsColumns", "D, s.`b,c`", `"d":1,"path":0,"s":{"b,c":1}`},
		{"delta.dataSkippingStatsColumns", "s", `"path":0,"s":{"a":1,"b,c":1}`},
	} {
		got := write(t, typ, parquetout.OptionsFor(delta.Metadata{Configuration: map[string]string{c.key: c.value}}.Encoding(), "", "path"), []*column.Batch{b}).stats
		bounds := fmt.Sprintf(`"path":%q`, path)
		if strings.Contains(c.nulls, `"s"`) {
			bounds += `,"s":{}`
		}
		if want := fmt.Sprintf(`{"numRecords":1,"minValues":{%s},"maxValues":{%[1]s},"nullCount":{%s}}`, bounds, c.nulls); got != want {
			t.Errorf("%s = %s: got %s", c.key, c.value, strings.ReplaceAll(got, path, "…"))
		}
	}
}

// checkStatistics holds the log's and the footer's statistics against the rows, and makes the folder a Delta table.
const checkStatistics = `
import datetime, decimal, json, math, os, pyarrow as pa, pyarrow.compute as pc, pyarrow.parquet as pq
folder, schema, stats = args
file = pq.ParquetFile(folder + '/f.parquet')

def check(column, low, high, nulls):
    kind = column.type
    if pa.types.is_struct(kind):
        for i, field in enumerate(kind):
            check(pc.struct_field(column, i), (low or {}).get(field.name), (high or {}).get(field.name), nulls[field.name])
        return
    assert nulls == column.null_count, (kind, nulls, column.null_count)
    values = [] if pa.types.is_nested(kind) or kind == pa.binary() else column.drop_null().to_pylist()
    if pa.types.is_floating(kind) and not all(map(math.isfinite, values)):
        unbounded.append(kind)
    if not values or 'minValues' not in parsed:
        assert low is None and high is None, (kind, low, high)
        return
    like = type(values[0])
    low, high = (getattr(like, 'fromisoformat', like)(bound) for bound in (low, high))
    if like is datetime.datetime:
        assert all(0 <= gap.total_seconds() < 0.001 for gap in (min(values) - low, high - max(values))), (low, high)
    elif like is str:
        assert low == min(values)[:32] and high >= max(values) and high[:32] == max(values)[:32], (low, high)
    else:
        assert (low, high) == (min(values), max(values)), (kind, low, high)

parsed, table, unbounded = json.loads(stats, parse_float=str), file.read(), []
for name in table.column_names:
    check(table[name], parsed.get('minValues', {}).get(name), parsed.get('maxValues', {}).get(name), parsed['nullCount'][name])
assert ('minValues' in parsed) == (not unbounded), unbounded

for index in range(file.num_row_groups):
    group, data = file.metadata.row_group(index), file.read_row_group(index)
    for chunk in map(group.column, range(group.num_columns)):
        if chunk.path_in_schema in data.column_names:
            column, found = data[chunk.path_in_schema], chunk.statistics
            assert found.null_count == column.null_count
            assert not found.has_min_max or all(found.min <= v <= found.max for v in column.drop_null().to_pylist()), chunk

os.mkdir(folder + '/_delta_log')
with open(folder + '/_delta_log/%020d.json' % 0, 'w') as log:
    for action in (
        dict(protocol=dict(minReaderVersion=3, minWriterVersion=7, readerFeatures=['timestampNtz'], writerFeatures=['timestampNtz'])),
        dict(metaData=dict(id='t', format=dict(provider='parquet', options={}), schemaString=schema, partitionColumns=[], configuration={})),
        dict(add=dict(path='f.parquet', partitionValues={}, size=os.path.getsize(folder + '/f.parquet'), modificationTime=0, dataChange=True, stats=stats)),
    ):
        print(json.dumps(action), file=log)
`

func TestStatisticsAreTrueAndDeltaRsReadsTheRows(t *testing.T) {
	for seed := range 16 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			typ, w := randomFile(t, seed, 1500)
			dir := t.TempDir()
			w.save(t, dir, "f.parquet")
			oracle.Python(t, checkStatistics, []string{dir, typ.JSON(), w.stats}, nil)
			columntest.Expect(t, w.rows, dir, columntest.DeltaRs("select * from t"))
		})
	}
}
