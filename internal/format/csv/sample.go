package csv

import (
	"bytes"
	"slices"
	"unicode"
)

const (
	sampleRows = 32
	// maxTitleRows leaves some of the sample to lie beneath a header.
	maxTitleRows = 20
)

// sketch is what one of a file's first rows looks like under one separator.
type sketch struct {
	// start is the row's place in the buffer.
	start int
	// cells counts them all, and filled those that are not blank.
	cells, filled int
	// numbers has a bit for each of the first 64 cells that starts as a number or a date does.
	numbers uint64
	// names: every filled cell could name a column.
	names bool
	// spaced: a space follows every separator, as in a sentence.
	spaced bool
	// leads: the first cell is filled.
	leads bool
	// wordy: the first cell is several words, or a label.
	wordy bool
	// label: the first cell ends with a colon.
	label bool
	// remark: the row starts with #, or with a code fence.
	remark bool
	// afterBlank: a blank row is just above.
	afterBlank bool
}

// sample is the first rows of a file that are neither blank nor comments.
type sample []sketch

// sample reads what the buffer has, without moving the window.
func (r *rows) sample(into sample) sample {
	afterBlank := false
	for p := r.window.Pos; p < len(r.buf) && len(into) < sampleRows; p = r.end {
		comment := r.isComment(p)
		result := misquoted
		if !comment {
			result = r.scan(p)
		}
		if result == incomplete || result != complete && r.line(p) != complete {
			break
		}
		if blank := r.blankRow(p); blank || comment {
			afterBlank = afterBlank || blank
			continue
		}
		row := sketchOf(r.cells, r.buf[p:r.end], r.sep)
		row.start, row.afterBlank, afterBlank = p, afterBlank, false
		into = append(into, row)
	}
	return into
}

func sketchOf(cells [][]byte, text []byte, sep string) sketch {
	first := bytes.TrimSpace(cells[0])
	row := sketch{
		cells: len(cells), names: true, leads: len(first) > 0,
		spaced: len(cells) > 1 && text[0] != ' ' && bytes.Count(text, []byte(sep+" ")) >= len(cells)-1,
		wordy:  bytes.ContainsAny(first, " :"), label: bytes.HasSuffix(first, []byte(":")),
		remark: bytes.HasPrefix(first, []byte("#")) || bytes.HasPrefix(first, []byte("```")),
	}
	for i, cell := range cells {
		if cell = bytes.TrimSpace(cell); len(cell) == 0 {
			continue
		}
		row.filled++
		if digits := bytes.TrimLeft(cell, "+-.$"); len(digits) > 0 && unicode.IsDigit(rune(digits[0])) {
			row.numbers |= 1 << i
			row.names = row.names && i > 0 && isYear(cell)
		}
	}
	return row
}

func isYear(cell []byte) bool {
	return len(cell) == 4 && string(cell) >= "1900" && string(cell) < "2100"
}

// header is the index of the header row: the first, unless the rows above another are plainly a title.
// Taking a data row for a header loses it, while a title taken for one has its rows rescued, so doubt favours the first.
func (s sample) header() int {
	for at := 1; at < min(len(s), maxTitleRows); at++ {
		if s[at].filled > 1 && s[at].names && s.titled(at) {
			return at
		}
	}
	return 0
}

func (s sample) titled(at int) bool {
	header, remarks, wordy := s[at], true, true
	for _, row := range s[:at] {
		caption := row.leads && (row.filled == 1 || row.label || row.remark || row.spaced && !header.spaced)
		if !caption || row.filled >= header.filled && !row.label && (!row.remark || !row.wordy || !row.spaced) {
			return false
		}
		remarks, wordy = remarks && row.remark, wordy && row.wordy
	}
	if header.label || header.remark && remarks || !s.agrees(at) {
		return false
	}
	if remarks || header.afterBlank && (at == 1 || wordy) {
		return true
	}
	// Lines such as "Smith, Ann" under "name" are one column's values.
	return !header.spaced && at+1 < len(s) && (wordy || at == 1 && s.headsNumbers(at))
}

// headsNumbers reports whether a column that is text in the given row is a number in the next.
func (s sample) headsNumbers(at int) bool {
	return at+1 < len(s) && s[at+1].numbers&^s[at].numbers != 0
}

// matching counts the rows beneath a header that are as wide as it.
func (s sample) matching(at int) int {
	count := 0
	for _, row := range s[at+1:] {
		if row.cells >= s[at].filled && row.filled <= s[at].cells {
			count++
		}
	}
	return count
}

// agrees reports whether most rows beneath a header are as wide as it.
func (s sample) agrees(at int) bool { return 2*s.matching(at) >= len(s)-at-1 }

// widest is the greatest number of cells in a row.
func (s sample) widest() int {
	return slices.MaxFunc(s, func(a, b sketch) int { return a.cells - b.cells }).cells
}

// merit ranks the separator under which the sample was read. The first place that differs decides.
func (s sample) merit(header int) []int {
	if len(s) == 0 || s[header].cells == 1 {
		return nil
	}
	steady := 0
	if s.agrees(header) && (header+1 == len(s) || s[header+1].cells > 1) {
		steady = 1
	}
	return []int{steady, -header, s.matching(header), s[header].cells}
}
