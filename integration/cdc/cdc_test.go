// Package cdc tests --cdc with the real binary and outside readers.
package cdc

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// sorted spells rows as JSON, in an order that does not depend on theirs.
func sorted(t *testing.T, rows []oracle.Row) []string {
	t.Helper()
	var lines []string
	for _, row := range rows {
		line, err := json.Marshal(row)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, string(line))
	}
	slices.Sort(lines)
	return lines
}

// checkRows compares a table, as delta-rs reads it, with the source's rows. Silt's own columns are left out, and nothing may be rescued.
func checkRows(t *testing.T, table string, want []oracle.Row) {
	t.Helper()
	rows := oracle.Delta(table).Rows(t)
	for _, row := range rows {
		maps.DeleteFunc(row, func(name string, v any) bool { return name[0] == '_' && (name != "_rescued_data" || v == nil) })
	}
	if got, want := sorted(t, rows), sorted(t, want); !slices.Equal(got, want) || len(want) == 0 {
		t.Errorf("%s has\n%s\nwant\n%s", table, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// rowsOf reads a JSON array of rows.
func rowsOf(t *testing.T, text string) (rows []oracle.Row) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&rows); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return rows
}

func checkSays(t *testing.T, output string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(output, want) {
			t.Errorf("want %q in\n%s", want, output)
		}
	}
}

// typesOf spells the types of a table's columns, as in "id integer".
func typesOf(t *testing.T, table string) string {
	t.Helper()
	var columns []string
	for _, c := range oracle.Delta(table).Schema(t) {
		columns = append(columns, c.Name+" "+c.Type)
	}
	return strings.Join(columns, ", ")
}
