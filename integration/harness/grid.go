package harness

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/silt/silt/internal/testkit/oracle"
)

// deltaGrid spells a table's types and sorted rows in columns, with the rescued data last and files by their path in the script.
func deltaGrid(s script, table oracle.Table, _ []string) []string {
	columns := slices.DeleteFunc(table.Schema(s), func(c oracle.Column) bool { return c.Name == "_source_file" || c.Name == "_ingested_at" })
	if at := slices.IndexFunc(columns, func(c oracle.Column) bool { return c.Name == "_rescued_data" }); at >= 0 {
		columns = slices.Concat(columns[:at], columns[at+1:], columns[at:at+1])
	}
	line := func(cell func(oracle.Column) string) string {
		cells := make([]string, len(columns))
		for i, column := range columns {
			cells[i] = cell(column)
		}
		return strings.ReplaceAll(strings.Join(cells, " | "), "file://"+filepath.ToSlash(s.Getenv("WORK"))+"/", "")
	}
	lines := []string{line(func(c oracle.Column) string { return c.Name + " " + c.Type })}
	for _, row := range table.Rows(s) {
		lines = append(lines, line(func(c oracle.Column) string { return spell(row[c.Name]) }))
	}
	slices.Sort(lines[1:])
	return lines
}

// spell writes a value as JSON, but text with quotes in it between backquotes.
func spell(value any) string {
	if text, isText := value.(string); isText && strings.Contains(text, `"`) {
		return fmt.Sprintf("%#q", text)
	}
	return strings.TrimSuffix(strings.TrimPrefix(oracle.Row{"": value}.String(), `{"":`), "}")
}
