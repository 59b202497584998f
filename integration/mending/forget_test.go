package mending_test

import (
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// stateText is every object of a table's state, with the ledger's parts decoded by pyarrow.
func stateText(t *testing.T, table string) (text string) {
	t.Helper()
	oracle.Python(t, `
import pathlib, pyarrow.parquet as pq
files = [f for f in pathlib.Path(args, "_silt").rglob("*") if f.is_file()]
result = "".join(str(pq.read_table(f).to_pylist()) + str(f.read_bytes()) if f.suffix == ".parquet" else f.read_text() for f in files)`, table, &text)
	return text
}

func alter(t *testing.T, table, call string) {
	t.Helper()
	oracle.Python(t, "import deltalake\ndeltalake.DeltaTable(args)."+call, table, nil)
}

func TestVacuumLeavesNoValueOfARowThatIsGone(t *testing.T) {
	const secret, kept = "Wilhelmina", "Bartholomew"
	remove := func(t *testing.T, _, table string) { alter(t, table, `delete("id = 1")`) }
	for name, c := range map[string]struct {
		// before runs between the load and the change.
		before []string
		change func(t *testing.T, source, table string)
		// keeps reports that the other file's example must stay.
		keeps bool
	}{
		"deleted":              {change: remove, keeps: true},
		"deleted after replay": {before: []string{"replay", "**"}, change: remove, keeps: true},
		"left by a retype":     {before: []string{"retype", "n INT"}, change: remove},
		"vacuumed by the other engine": {keeps: true, change: func(t *testing.T, source, table string) {
			remove(t, source, table)
			oracle.Delta(table).Vacuum(t)
		}},
		"blanked": {keeps: true, change: func(t *testing.T, _, table string) {
			alter(t, table, `update({"_rescued_data": "NULL"}, predicate="id = 1")`)
		}},
		"replayed without it": {keeps: true, change: func(t *testing.T, source, table string) {
			put(t, source, "a.json", `{"id":2,"n":2}`)
			harness.Silt("replay", table, "a.json").OK(t)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source, table := folders(t)
			put(t, source, "a.json", `{"id":1,"n":"`+secret+`"}`+"\n"+`{"id":2,"n":2}`)
			put(t, source, "b.json", `{"id":3,"m":"`+kept+`"}`)
			harness.Load(t, source, table, "--schema-hints", "id INT, n BIGINT, m BIGINT")
			if c.before != nil {
				harness.Silt(c.before[0], table, c.before[1]).OK(t)
			}
			if !strings.Contains(harness.Silt("rescued", table).OK(t).Stdout, secret) || !strings.Contains(stateText(t, table), secret) {
				t.Fatal("the value was never quoted")
			}
			c.change(t, source, table)
			harness.Silt("vacuum", table, "--retention", "0").OK(t)

			printed := harness.Silt("rescued", table).OK(t).Stdout
			if strings.Contains(printed+stateText(t, table), secret) || c.keeps && !strings.Contains(printed, kept) {
				t.Errorf("rescued prints\n%s\nand the state is\n%s", printed, stateText(t, table))
			}
			if again := harness.Load(t, source, table, "--schema-hints", "id INT, m BIGINT"); again.Files != 0 {
				t.Errorf("the ledger has lost files: %+v", again)
			}
		})
	}
}

func TestVacuumKeepsExamplesThroughCompaction(t *testing.T) {
	source, table := folders(t)
	for _, name := range []string{"a.json", "b.json"} {
		put(t, source, name, `{"n":"example"}`)
		harness.Load(t, source, table, "--schema-hints", "n INT")
	}
	oracle.Delta(table).Compact(t)
	harness.Silt("vacuum", table, "--retention", "0").OK(t)
	if printed := harness.Silt("rescued", table).OK(t).Stdout; !strings.Contains(printed, `"example"`) {
		t.Errorf("rescued prints\n%s", printed)
	}
}
