package behaviour

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// randomDecimal is a number as JSON and CSV both spell it, of up to so many digits.
func randomDecimal(random *rand.Rand, most int, exponents bool) string {
	digits := fmt.Sprint(1 + random.IntN(9))
	for range random.IntN(most) {
		digits += fmt.Sprint(random.IntN(10))
	}
	point := random.IntN(len(digits) + 1)
	text := []string{"", "-"}[random.IntN(2)] + cmp.Or(digits[:point], "0") + "." + digits[point:] + strings.Repeat("0", 1+random.IntN(3))
	if exponents && random.IntN(4) == 0 {
		text += fmt.Sprintf("e%+d", random.IntN(700)-350)
	}
	return text
}

// judge has Python name each number that is neither in its column nor rescued, and each of a double's own spellings that is rescued.
const judge = `
import decimal, json, struct
def printed(stored, is_float):
    if not isinstance(stored, float):
        return [stored]
    spellings = [repr(stored), stored] + ["%.*e" % (places, stored) for places in range(17)]
    same = lambda s: struct.pack("f", float(s)) == struct.pack("f", stored) if is_float else float(s) == stored
    return [s for s in spellings if (not is_float or abs(float(s)) < 3.4028235e38) and same(s)]
result = []
rows = deltalake.DeltaTable(args["table"]).to_pyarrow_table().to_pylist()
for row in rows:
    rescued = json.loads(row["_rescued_data"] or "{}", parse_float=str, parse_int=str)
    for name, text in args["numbers"][row["id"]].items():
        stored = row[name]
        if name in rescued:
            if rescued[name] != text or name in ("own", "inferred"):
                result.append(f"{name}: {text} is rescued as {rescued[name]}")
            continue
        ways = printed(stored, name == "single") if stored is not None else []
        if isinstance(stored, float) and "e" in text:
            ways += ["%.*e" % (places, stored) for places in range(17, 25)]
        if decimal.Decimal(text) not in map(decimal.Decimal, ways):
            result.append(f"{name}: {text} became {stored!r}")
if len(rows) != len(args["numbers"]):
    result.append(f"the table has {len(rows)} rows")`

func TestEveryNumberComesBackOrIsRescued(t *testing.T) {
	random, columns := rand.New(rand.NewPCG(12, 1)), []string{"double", "single", "money", "own", "inferred"}
	var numbers []map[string]string
	var lines, cells strings.Builder
	cells.WriteString("id," + strings.Join(columns, ",") + "\n")
	for id := range 3000 {
		row := map[string]string{
			"double": randomDecimal(random, 22, true), "single": randomDecimal(random, 12, true), "money": randomDecimal(random, 16, true),
			"own": fmt.Sprintf([]string{"%v", "%.17g"}[id%2], random.NormFloat64()*math.Pow10(random.IntN(40)-20)),
			// Long numbers come only after the rows from which the type is first guessed.
			"inferred": randomDecimal(random, 6+12*(id/2000), false),
		}
		numbers = append(numbers, row)
		fmt.Fprintf(&lines, `{"id":%d`, id)
		fmt.Fprint(&cells, id)
		for _, name := range columns {
			fmt.Fprintf(&lines, ",%q:%s", name, row[name])
			cells.WriteString("," + row[name])
		}
		lines.WriteString("}\n")
		cells.WriteString("\n")
	}
	for name, content := range map[string]string{"a.json": lines.String(), "a.csv": cells.String()} {
		table := filepath.Join(t.TempDir(), "t")
		harness.Load(t, files{name: content}.folder(t), table, "--infer-column-types", "--schema-hints", "double DOUBLE, single FLOAT, money DECIMAL(18,4)")
		var wrong []string
		oracle.Python(t, "import deltalake"+judge, map[string]any{"table": table, "numbers": numbers}, &wrong)
		if len(wrong) > 0 {
			t.Errorf("%s: %d are wrong: %q", name, len(wrong), wrong[:min(len(wrong), 5)])
		}
	}
}

func TestTypedFilesKeepTheirMeaning(t *testing.T) {
	source, table := t.TempDir(), filepath.Join(t.TempDir(), "t")
	oracle.Python(t, `
import pyarrow as pa, pyarrow.parquet as pq
def write(name, took, day, **marks):
    table = pa.table({"took": took, "day": pa.array([day], pa.date32()), "at": [1772582400123]})
    pq.write_table(table.replace_schema_metadata({"org.apache.spark." + k: v for k, v in marks.items()}), f"{args}/{name}.parquet")
write("a", pa.array([90], pa.duration("s")), -171655, version="3.5.1", legacyDateTime="")
write("b", pa.array([90 * 10**9], pa.duration("ns")), -171664)`, source, nil)
	if run := harness.Silt("load", source, table, "--column-format", "at=epoch-millis").OK(t); strings.Contains(run.Stderr, "warning") {
		t.Errorf("clean files drew a warning: %s", run.Stderr)
	}
	const want = `{"at":"2026-03-04T00:00:00.123000Z","day":"1500-01-01","took":"90.000000000"}`
	if got := oracle.Sorted(oracle.Delta(table).DuckDB(t, `select took, day, "at" from t`)); !slices.Equal(got, []string{want, want}) {
		t.Errorf("got %s, want twice %s", got, want)
	}
	var comment string
	oracle.Python(t, "import deltalake; result = deltalake.DeltaTable(args).schema().fields[0].metadata.get('comment')", table, &comment)
	if comment != "Duration in seconds" {
		t.Errorf("the column's comment is %q", comment)
	}
}
