package csv

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/text/display"
)

// Some files parse, and yet their result is implausible. It is loaded as it parses, and the user is told what else it could mean.

const (
	tiedSeparators grid.Notice = "more than one separator fits equally well; if the wrong one was taken, give --sep"
	rowsInCell     grid.Notice = "a quoted cell runs over lines that look like rows of their own, and was loaded as one value; " +
		"if quotes mean nothing in the file, give --quote ''"
	emptySurplus grid.Notice = "a row has empty cells past the header, which is not the file's habit, so a separator inside a cell, " +
		"or a lost line break, may have shifted its values; such a cell needs quotes"
	escapedSeparator grid.Notice = `rows with too many cells have a backslash before a separator; if that is an escape, give --escape '\'`
)

// doubtQuotes looks at a scanned record that has line breaks inside quotes. If most of its lines would be whole rows
// on their own, the quotes are likely two strays, as in a row with `"Open ended` and a later one with `12"`.
func (r *reader) doubtQuotes() {
	sep, numbered := []byte(r.sep), grid.IsValue(r.cells[0])
	// width counts the cells that the line in hand would have, and prose says that it starts as no row would.
	width, prose, lines, rows := 0, false, 0, 0
	endLine := func() {
		if lines++; width == r.Width() && !prose {
			rows++
		}
	}
	for _, cell := range r.cells {
		width++
		at := bytes.IndexAny(cell, "\r\n")
		if at < 0 {
			continue
		}
		// A doubled quote shows a writer that knows what quotes mean.
		if lines == 0 && bytes.IndexByte(cell[:at], r.quote) >= 0 {
			return
		}
		for ; at >= 0; at = bytes.IndexAny(cell, "\r\n") {
			width += bytes.Count(cell[:at], sep)
			endLine()
			cell, width = bytes.TrimLeft(cell[at:], "\r\n"), 1
			// Prose has no tabs, has a space after its commas, and does not start with a number where the rows do.
			first, rest, _ := bytes.Cut(cell, sep)
			prose = r.sep != "\t" && (!r.spaced && bytes.HasPrefix(rest, []byte(" ")) || numbered && len(first) > 0 && !grid.IsValue(first))
		}
		width += bytes.Count(cell, sep)
	}
	if endLine(); 2*rows > lines && r.Width() > 1 {
		r.Notice(rowsInCell)
	}
}

// doubtWideRow looks at a scanned row that has more cells than the header.
func (r *reader) doubtWideRow() {
	if r.escape == absent && bytes.Contains(r.text, []byte(`\`+r.sep)) {
		r.Notice(escapedSeparator)
	} else if !r.trailing && len(r.Used(r.cells)) <= r.Width() {
		r.Notice(emptySurplus)
	}
}

// hasTrailingSeparators reports whether the rows are all wider than the header. One row alone shows no habit.
func hasTrailingSeparators(rows grid.Sample, width int) bool {
	return len(rows) > 1 && !slices.ContainsFunc(rows, func(row grid.Sketch) bool { return row.Cells <= width })
}

// doubtOneColumn looks, in a file of one column, for a character that the lines have as often as the first does.
func (r *reader) doubtOneColumn(rows grid.Sample) {
	r.line(rows[0].Start)
	// A time of day has its colons on every line too.
	if len(rows) < 2 || clockTime.Match(r.cells[0]) {
		return
	}
	first, agreeing := r.countSeparators(r.cells[0]), map[string]int{}
	for _, row := range rows[1:] {
		r.line(row.Start)
		for sep, count := range r.countSeparators(r.cells[0]) {
			if count == first[sep] {
				agreeing[sep]++
			}
		}
	}
	// Any text has spaces, so they count only if every line agrees, and not once the user has named the separator.
	spaced := r.given.sep == "" && max(agreeing[" "], agreeing[spaceRun]) == len(rows)-1
	delete(agreeing, " ")
	delete(agreeing, spaceRun)
	likeliest := " "
	for _, sep := range slices.Sorted(maps.Keys(agreeing)) {
		if agreeing[sep]*first[sep] > agreeing[likeliest]*first[likeliest] {
			likeliest = sep
		}
	}
	if 2*agreeing[likeliest] < len(rows)-1 {
		if likeliest = " "; !spaced {
			return
		}
	}
	r.Notice(grid.Notice(fmt.Sprintf("the file was read as one column, but its lines have %q equally often; if that is the separator, give %s",
		likeliest, display.Command("--sep", strings.Trim(strconv.Quote(likeliest), `"`)))))
}

var clockTime = regexp.MustCompile(`^([\d/.-]+[ T])?\d\d?:\d\d(:\d\d)?[\d.+Z:-]*$`)

// spaceRun stands for one space or more, as between aligned columns.
const spaceRun = " +"

// countSeparators counts a line's characters outside quotes that could set cells apart.
func (r *reader) countSeparators(line []byte) map[string]int {
	const insideValues = `.-_/\@+'"()[]{}%$&=?#`
	counts, quoted, last := map[string]int{}, false, ' '
	for _, c := range string(line) {
		switch {
		case c == rune(r.quote):
			quoted = !quoted
		case quoted, c == 0, c == unicode.ReplacementChar, strings.ContainsRune(insideValues, c):
		case !unicode.In(c, unicode.Letter, unicode.Number, unicode.Mark):
			if counts[string(c)]++; c == ' ' && last != ' ' {
				counts[spaceRun]++
			}
		}
		last = c
	}
	return counts
}
