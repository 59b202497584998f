package cli

import (
	"slices"
	"strings"

	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/display"
)

const (
	// A page of rows is measured and printed at once, and ends at either of these.
	pageRows, pageBytes = 1000, 16 << 20
	// narrowestCell is the least to which a column is cut before rows are printed vertically instead.
	narrowestCell = 12
)

// grid is one page of rows as text.
type grid struct {
	header []string
	rows   [][]string
	bytes  int
	// before counts the rows of earlier pages.
	before int
}

// printRecords prints records that all have the same members.
func printRecords(p *display.Printer, all records, vertical bool) error {
	var g grid
	for record, err := range all {
		if err != nil {
			return err
		}
		if g.add(record); len(g.rows) == pageRows || g.bytes > pageBytes {
			g.flush(p, vertical)
		}
	}
	if g.flush(p, vertical); g.before == 0 {
		p.Linef("No rows.")
	}
	return nil
}

func (g *grid) add(record value.Value) {
	var row []string
	for member := range record.Items() {
		if len(g.header) == len(row) {
			g.header = append(g.header, string(member.Name()))
		}
		row = append(row, cell(member))
		g.bytes += len(row[len(row)-1])
	}
	g.rows = append(g.rows, row)
}

func cell(v value.Value) string {
	switch {
	case v.IsMissing():
		return "NULL"
	case v.Nested() || v.Kind() == value.Binary:
		return strings.Trim(string(v.AppendJSON(nil)), `"`)
	}
	return string(v.Text())
}

func (g *grid) flush(p *display.Printer, vertical bool) {
	switch {
	case len(g.rows) == 0:
	case !vertical && g.fit(p.Width):
		p.Table("", g.header, g.rows)
	default:
		for i, row := range g.rows {
			p.Headingf("Row %s", display.Number(g.before+i+1))
			pairs := make([][]string, len(row))
			for j, text := range row {
				pairs[j] = []string{g.header[j], text}
			}
			p.Table("  ", nil, pairs)
		}
	}
	g.rows, g.bytes, g.before = nil, 0, g.before+len(g.rows)
}

// fit cuts the widest columns until the lines fit a terminal's width, and reports whether they can. Zero is any width.
func (g *grid) fit(width int) bool {
	if width == 0 {
		return true
	}
	layout, headings := display.Measure(append(slices.Clip(g.rows), g.header)), display.Measure([][]string{g.header})
	for limit := width; layout.Width() > width; limit-- {
		if limit < narrowestCell {
			return false
		}
		for i := range layout {
			layout[i] = min(layout[i], max(limit, headings[i]))
		}
	}
	for _, row := range g.rows {
		for i := range row {
			row[i] = display.Shorten(row[i], layout[i])
		}
	}
	return true
}
