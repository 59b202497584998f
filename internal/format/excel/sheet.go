package excel

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/format/xml"
	"github.com/silt/silt/internal/rows/value"
)

// maxColumns is Excel's own limit: its last column is XFD.
const maxColumns = 1 << 14

// sheet gives the rows of one sheet after another.
type sheet struct {
	book    *workbook
	tags    xml.Tags
	strings sharedStrings
	notice  func(grid.Notice)
	// whole reports that the cells have come to their proper end.
	whole bool
	// lastMergedRow is the lowest row that a cell is merged down to. It is known once the rows have ended.
	lastMergedRow int64

	// Of the row in hand:
	line  int64
	cells []grid.Cell
	text  []byte
	// column counts the cells so far, the empty ones too.
	column int
	stored storedCell
}

func (s *sheet) open(book *workbook, part string) error {
	s.book, s.whole, s.lastMergedRow, s.line = book, false, 0, 0
	s.strings.reset(book)
	return book.stream(part, &s.tags)
}

func (s *sheet) close() {
	s.book = nil
	s.tags.Close()
	s.strings.reset(nil)
}

// hasData looks for a value in a sheet that is not to be read. One that is damaged may have some.
func (s *sheet) hasData(book *workbook, part string) bool {
	err := book.stream(part, &s.tags)
	for err == nil {
		var name []byte
		if name, _, err = s.tags.Next(); string(name) == "v" || string(name) == "is" {
			return true
		}
	}
	return err != io.EOF
}

// Next implements grid.Rows.
func (s *sheet) Next() ([]grid.Cell, int64, error) {
	inRow := false
	for {
		name, starts, err := s.tags.Next()
		if err == io.EOF && s.whole {
			return nil, 0, cmp.Or(s.strings.verify(), io.EOF)
		} else if err != nil {
			return nil, 0, damaged(err)
		}
		switch string(name) {
		case "row":
			if starts == inRow {
				return nil, 0, s.misplaced()
			}
			if inRow = starts; !starts {
				return s.cells, s.line, s.book.allowance.Spend(uint64(len(s.text) + len(s.cells)))
			}
			s.line = max(s.line+1, int64(number(s.tags.Attribute("r"))))
			s.cells, s.text, s.column = s.cells[:0], s.text[:0], 0
		case "c":
			if !inRow && !s.whole {
				return nil, 0, s.misplaced()
			}
			if err := s.readCell(); err != nil {
				return nil, 0, fmt.Errorf("row %d: %w", s.line, err)
			}
		case "sheetData":
			if s.whole = !starts; inRow {
				return nil, 0, s.misplaced()
			}
		case "mergeCell":
			if starts {
				s.noteMerge(s.tags.Attribute("ref"))
			}
		}
	}
}

// misplaced is the error for tags by which cells would be lost, or given twice.
func (s *sheet) misplaced() error {
	return fmt.Errorf("row %d: %w", s.line, damaged(errors.New("a row lacks its start or its end")))
}

func (s *sheet) noteMerge(span []byte) {
	from, to, _ := bytes.Cut(span, []byte(":"))
	_, first := place(from)
	if _, last := place(to); last > first {
		s.lastMergedRow = max(s.lastMergedRow, int64(last))
	}
}

// place reads a reference such as AB12, with both numbers counted from 1. A missing column is 0, and a missing row -1.
func place(reference []byte) (column, row int) {
	for len(reference) > 0 && (reference[0]|0x20)-'a' < 26 {
		column, reference = min(26*column+int(reference[0]|0x20-'a')+1, maxColumns+1), reference[1:]
	}
	return column, number(reference)
}

// number reads an index, and returns -1 for anything else.
func number(digits []byte) int {
	const mostDigits = 9
	if len(digits) == 0 || len(digits) > mostDigits {
		return -1
	}
	n := 0
	for _, digit := range digits {
		if digit-'0' > 9 {
			return -1
		}
		n = 10*n + int(digit-'0')
	}
	return n
}

// readCell adds to the row the cell that has just started.
func (s *sheet) readCell() error {
	column, _ := place(s.tags.Attribute("r"))
	if column == 0 {
		column = s.column + 1
	}
	if column > maxColumns {
		return damaged(errors.New("a cell lies past the last column"))
	}
	s.column = column
	if err := s.stored.read(&s.tags); err != nil {
		return damaged(err)
	}
	start := len(s.text)
	kind, err := s.appendValue(&s.stored)
	if err != nil || kind == value.Null {
		return err
	}
	if limit := s.book.options.Format.MaxRecordBytes; int64(len(s.text)) > limit {
		return input.TooLong(limit)
	}
	s.book.in.Room.Await(int64(len(s.text)))
	for len(s.cells) < column {
		s.cells = append(s.cells, grid.Cell{})
	}
	if s.cells[column-1].Kind != value.Null {
		return damaged(errors.New("two cells have the same place"))
	}
	s.cells[column-1] = grid.Cell{Kind: kind, Text: s.text[start:]}
	return nil
}

// storedCell is a cell as the file has it.
type storedCell struct {
	// kind is the letters that say how to read the text.
	kind, text []byte
	style      int
	// valued tells an empty text from none at all.
	valued, formula bool
}

func (c *storedCell) read(tags *xml.Tags) error {
	*c = storedCell{kind: append(c.kind[:0], tags.Attribute("t")...), text: c.text[:0], style: max(0, number(tags.Attribute("s")))}
	for {
		name, starts, err := tags.Next()
		switch {
		case err != nil:
		case string(name) == "c" && !starts:
			return nil
		case string(name) == "c", string(name) == "row":
			err = errors.New("a cell is not closed")
		case !starts:
		case string(name) == "v":
			c.valued = true
			c.text, err = appendString(c.text[:0], tags)
		case string(name) == "is":
			c.valued, c.kind = true, append(c.kind[:0], "str"...)
			c.text, err = appendRuns(c.text[:0], tags, "is")
		case string(name) == "f":
			c.formula = true
		}
		if err != nil {
			return err
		}
	}
}

// appendValue spells a cell's value at the end of the row's text.
func (s *sheet) appendValue(c *storedCell) (kind value.Kind, err error) {
	text := bytes.TrimSpace(c.text)
	switch stored := string(c.kind); {
	case c.valued && (stored == "str" || stored == "inlineStr"):
		kind, text = value.String, c.text
	case len(text) == 0:
		if c.formula {
			s.notice(noResult)
		}
		return value.Null, nil
	case stored == "s":
		kind = value.String
		text, err = s.strings.at(number(text))
	case stored == "b":
		var truth bool
		if truth, err = strconv.ParseBool(string(text)); err != nil {
			return 0, damaged(errors.New("a boolean is neither true nor false"))
		}
		s.text = strconv.AppendBool(s.text, truth)
		return value.Bool, nil
	case stored == "e":
		if kind = value.String; string(text) != s.book.options.Format.NullValue {
			s.notice(errorNotice(text))
		}
	case stored == "d":
		kind, text = isoMoment(text, s.book.formatOf(c.style))
	default:
		if c.formula && s.book.stale && string(text) == "0" {
			s.notice(zeroResult)
		}
		return s.appendNumber(text, s.book.formatOf(c.style))
	}
	s.text = append(s.text, text...)
	return kind, err
}

func (s *sheet) appendNumber(stored []byte, f numberFormat) (kind value.Kind, err error) {
	start := len(s.text)
	if isPlainInteger(stored) && !f.isMoment() {
		s.text, kind = append(s.text, stored...), value.Integer
	} else if n, err := strconv.ParseFloat(string(stored), 64); err != nil {
		return 0, damaged(errors.New("a cell that should hold a number holds something else"))
	} else {
		s.text, kind = f.appendValue(s.text, n, s.book.from1904)
	}
	if kind == value.Integer && len(s.text)-start < f.digits {
		s.notice(paddedNumbers)
	}
	return kind, nil
}
