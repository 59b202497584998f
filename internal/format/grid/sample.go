package grid

import (
	"bytes"
	"slices"
)

const (
	// SampleRows is how many of a file's first rows it is judged by.
	SampleRows = 32
	// maxTitleRows leaves some of the sample to lie beneath a header.
	maxTitleRows = 20
)

// Sketch is what one of a file's first rows looks like.
type Sketch struct {
	// Start is where the format can find the row again.
	Start int
	// Cells counts them all.
	Cells int
	// Spaced: a space follows every separator, as in a sentence.
	Spaced bool
	// AfterBlank: a blank row is just above.
	AfterBlank bool

	// filled counts the cells that are not blank.
	filled int
	// values has a bit for each of the first 64 cells that IsValue.
	values uint64
	// names: every filled cell could name a column.
	names bool
	// leads: the first cell is filled.
	leads bool
	// wordy: the first cell is several words, or a label.
	wordy bool
	// label: the first cell ends with a colon, or is a label, a tab and a value.
	label bool
	// remark: the row starts with #, or with a code fence.
	remark bool
}

// Sample is the first rows of a file that are neither blank nor comments.
type Sample []Sketch

// SketchOf describes a row of at least one cell.
func SketchOf(cells [][]byte) Sketch {
	first := bytes.TrimSpace(cells[0])
	row := Sketch{
		Cells: len(cells), names: true, leads: len(first) > 0,
		wordy: bytes.ContainsAny(first, " :\t"), label: bytes.HasSuffix(first, []byte(":")) || bytes.Count(first, []byte("\t")) == 1,
		remark: bytes.HasPrefix(first, []byte("#")) || bytes.HasPrefix(first, []byte("```")),
	}
	for i, cell := range cells {
		if cell = bytes.TrimSpace(cell); len(cell) == 0 {
			continue
		}
		row.filled++
		if IsValue(cell) {
			row.values |= 1 << i
			row.names = row.names && i > 0 && isYear(cell)
		}
	}
	return row
}

// IsValue reports a cell that is far likelier to be data than a column's name: it starts
// with a number or a date, or is an address. 12.5 and "4 Mar 2026" are values; 24h_volume is not.
func IsValue(cell []byte) bool {
	word, _, _ := bytes.Cut(bytes.TrimLeft(cell, "+-.$("), []byte(" "))
	if len(word) > 0 && word[0]-'0' <= 9 {
		return len(bytes.TrimLeft(word, "0123456789+-.,:/%)TZEe")) == 0
	}
	at := bytes.IndexByte(word, '@')
	return at > 0 && bytes.IndexByte(word[at:], '.') > 0 || bytes.Contains(word, []byte("://"))
}

func isYear(cell []byte) bool {
	return len(cell) == 4 && string(cell) >= "1900" && string(cell) < "2100"
}

// LooksLikeData reports whether a header has cells that no one would name a column.
func LooksLikeData(names []string) bool {
	cells := make([][]byte, len(names))
	for i, name := range names {
		cells[i] = []byte(name)
	}
	return len(cells) > 0 && !SketchOf(cells).names
}

// header is the index of the header row: the first, unless the rows above another are plainly a title.
// Taking a data row for a header loses it, while a title taken for one has its rows rescued, so doubt favours the first.
func (s Sample) header() int {
	for at := 1; at < min(len(s), maxTitleRows); at++ {
		if s[at].filled > 1 && s[at].names && (s.titled(at) || s.detailed(at)) {
			return at
		}
	}
	return 0
}

func (s Sample) titled(at int) bool {
	header, remarks, wordy := s[at], true, true
	for _, row := range s[:at] {
		caption := row.leads && (row.filled == 1 || row.label || row.remark || row.Spaced && !header.Spaced)
		if !caption || row.filled >= header.filled && !row.label && (!row.remark || !row.wordy || !row.Spaced) {
			return false
		}
		remarks, wordy = remarks && row.remark, wordy && row.wordy
	}
	if header.label || header.remark && remarks || !s.agrees(at) {
		return false
	}
	if remarks || header.AfterBlank && (at == 1 || wordy) {
		return true
	}
	// Lines such as "Smith, Ann" under "name" are one column's values.
	return !header.Spaced && at+1 < len(s) && (wordy || at == 1 && s.headsValues(at))
}

// detailed reports export details: rows of a label and its value, such as Account and 12, above a wider table.
func (s Sample) detailed(at int) bool {
	const pair = 2
	header := s[at]
	isDetail := func(row Sketch) bool { return row.leads && row.values&1 == 0 && row.filled <= pair }
	return (at > 1 || header.AfterBlank) && header.filled > pair && !header.Spaced && at+1 < len(s) && s.agrees(at) &&
		!slices.ContainsFunc(s[:at], func(row Sketch) bool {
			return !isDetail(row) || row.Cells >= header.Cells && !header.AfterBlank && !s.headsValues(at)
		})
}

// headsValues reports whether a column that is a name in the given row is a value in the next.
func (s Sample) headsValues(at int) bool {
	return at+1 < len(s) && s[at+1].values&^s[at].values != 0
}

// isData reports whether the first row has values where the rows beneath have, and no name above a column of them.
// A header such as "region,2026-01" is ambiguous and counts, while "id,2026-01" over "1,5" does not.
func (s Sample) isData() bool {
	first, some, every := s[0], uint64(0), ^uint64(0)
	for _, row := range s[1:] {
		some, every = some|row.values, every&row.values
	}
	return !first.names && first.values&some != 0 && (every&^first.values == 0 || first.filled < first.Cells)
}

// matching counts the rows beneath a header that are as wide as it.
func (s Sample) matching(at int) int {
	count := 0
	for _, row := range s[at+1:] {
		if row.Cells >= s[at].filled && row.filled <= s[at].Cells {
			count++
		}
	}
	return count
}

// agrees reports whether most rows beneath a header are as wide as it.
func (s Sample) agrees(at int) bool { return 2*s.matching(at) >= len(s)-at-1 }

// Widest is the greatest number of cells in a row.
func (s Sample) Widest() int {
	return slices.MaxFunc(s, func(a, b Sketch) int { return a.Cells - b.Cells }).Cells
}

// Merit ranks one way of cutting the same rows into cells. The first place that differs decides.
func (s Sample) Merit(header int) []int {
	if len(s) == 0 || s[header].Cells == 1 {
		return nil
	}
	steady, uncut := 0, 0
	if s.agrees(header) && (header+1 == len(s) || s[header+1].Cells > 1) {
		steady = 1
	}
	for _, row := range s[header+1:] {
		if row.Cells == 1 {
			uncut++
		}
	}
	return []int{steady, -uncut, -header, s.matching(header), s[header].Cells}
}
