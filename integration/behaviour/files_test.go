package behaviour

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// files maps names to contents.
type files map[string]string

// folder writes the files into a new folder.
func (f files) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range f {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// loaded is one run of `silt load` into a new table.
type loaded struct {
	harness.Summary
	oracle.Table
	log string
}

func load(t *testing.T, source string, code int, flags ...string) loaded {
	t.Helper()
	table := filepath.Join(t.TempDir(), "table")
	result := harness.Silt(append([]string{"load", source, table, "--json", "--metadata-columns=none"}, flags...)...).Run(t).Expect(t, code)
	l := loaded{Table: oracle.Delta(table), log: result.Stderr + result.Stdout}
	result.JSON(t, &l.Summary)
	return l
}

// rows leaves out what is null at the top level, and the file's path from the rescued data.
func (l loaded) rows(t *testing.T, filters ...oracle.Filter) []string {
	t.Helper()
	rows := l.Table.Rows(t, filters...)
	for _, row := range rows {
		if rescued, has := row["_rescued_data"].(string); has {
			row["_rescued_data"] = rescued[:strings.LastIndex(rescued, `,"_file_path"`)] + "}"
		}
	}
	return withoutNulls(rows)
}

func withoutNulls(rows []oracle.Row) []string {
	for _, row := range rows {
		for name, value := range row {
			if value == nil {
				delete(row, name)
			}
		}
	}
	return oracle.Sorted(rows)
}

func (l loaded) expectSaid(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(l.log, text) {
			t.Errorf("the log does not say %q", text)
		}
	}
}

func expectRows(t *testing.T, got []string, want ...string) {
	t.Helper()
	if want = slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		t.Errorf("rows:\n%.1000s\nwant:\n%.1000s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func gz(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
		panic(err)
	}
	return out.String()
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
