package oracle

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestValuesAreSpelledAsDocumented(t *testing.T) {
	rows := DuckDB(t, `SELECT 9007199254740993 AS a, 12.50 AS b, TIMESTAMPTZ '2026-03-04 06:06:07.12+01' AS c,
		DATE '2026-03-04' AS d, 'nan'::DOUBLE AS e, ?::BLOB AS f, MAP {1: [2.0::DOUBLE]} AS g, '<' AS h`, "hi")
	expect(t, rows, `[{"a":9007199254740993,"b":"12.50","c":"2026-03-04T05:06:07.120000Z","d":"2026-03-04","e":"NaN","f":"6869","g":{"1":[2.0]},"h":"<"}]`)
}

func TestAFailedSnippetLeavesTheNextOneWorking(t *testing.T) {
	Python(t, "print('not a reply')", nil, nil)
	for code, want := range map[string]string{"1/0": "ZeroDivisionError", "import os; os._exit(3)": "exit status 3"} {
		if err := Run(code, nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", code, err, want)
		}
		expect(t, evaluate[int](t, "result = args + 1", 1), "2")
	}
}

func TestDeltaTableIsReadAndMaintained(t *testing.T) {
	table := Delta(t.TempDir())
	Python(t, `
import datetime, deltalake, pyarrow as pa
for day in (1, 2):
    deltalake.write_deltalake(args, pa.Table.from_pylist([{"d": datetime.date(2026, 3, day), "s": {"n": [day]}}]), mode="append")`,
		table.URL, nil)
	expect(t, table.Schema(t), "[{d date} {s struct<n:array<long>>}]")
	expect(t, table.Rows(t, Filter{"d", ">", "2026-03-01"}), `[{"d":"2026-03-02","s":{"n":[2]}}]`)
	expect(t, table.SQL(t, "SELECT s FROM t WHERE d = '2026-03-01'"), `[{"s":{"n":[1]}}]`)
	expect(t, table.DuckDB(t, "SELECT count(*) AS n FROM t"), `[{"n":2}]`)

	table.Compact(t)
	expect(t, table.Version(t), "2")
	expect(t, len(table.Vacuum(t)), "2")
	table.SetProperty(t, "delta.logRetentionDuration", "interval 0 seconds")
	table.Checkpoint(t)
	table.CleanLog(t)
	commits, _ := filepath.Glob(filepath.Join(table.URL, "_delta_log", "*.json"))
	expect(t, len(commits), "1")
	expect(t, Sorted(Parquet(t, table.Files(t)[0])), `[{"d":"2026-03-01","s":{"n":[1]}} {"d":"2026-03-02","s":{"n":[2]}}]`)
}
