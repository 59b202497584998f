// Package excel reads one sheet of an .xlsx workbook, as a stream.
//
// A workbook is a zip of XML parts. The list of sheets and the cells' formats are small and read whole. The sheet is
// read row by row, and its text comes from the table of shared strings, which is the one large thing held in memory.
package excel

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
)

const (
	otherSheets grid.Notice = "only the first sheet was read, though others hold data too; to say which to read, give --sheet NAME"
	noResult    grid.Notice = "formulas have no saved result, and were read as null; open the workbook in a spreadsheet program, and save it"
	zeroResult  grid.Notice = "formulas have the saved result 0 in a workbook that asks to be calculated again, so it may only stand in for the true one; " +
		"open the workbook in a spreadsheet program, and save it"
	paddedNumbers grid.Notice = "numbers that are shown with leading zeros were read without them; if they are codes, have them stored as text"
	mergedRows    grid.Notice = "cells beneath the header are merged across rows, and only the first of those rows has the value"
)

// errorNotice names the error only if it is one of Excel's own, since there is a warning for each text.
func errorNotice(cell []byte) grid.Notice {
	const known = "#N/A #DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC!"
	if !slices.Contains(strings.Fields(known), string(cell)) {
		return "cells hold errors, which were read as text"
	}
	return grid.Notice(fmt.Sprintf("cells hold the error %s, which was read as text; to read it as null, give --null-value '%[1]s'", cell))
}

// reader is the Excel format, and the reader of its current file.
type reader struct {
	*grid.Reader
	options options.Options
	sheet   sheet
	// headerLine is the last row that is no data.
	headerLine int64
}

// New returns the Excel format.
func New(o options.Options) (format.Format, error) {
	r := &reader{Reader: grid.NewReader(o), options: o}
	r.sheet.notice = r.Notice
	return r, nil
}

func (r *reader) Open(in format.Input) (format.Reader, error) {
	if err := r.open(in); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) open(in format.Input) error {
	book, err := openWorkbook(in, r.options)
	if err != nil {
		return err
	}
	chosen, err := book.choose(r.options.Format.Sheet)
	if err != nil {
		return err
	}
	othersHaveData := false
	for i := 0; i < len(book.sheets) && r.options.Format.Sheet == "" && !othersHaveData; i++ {
		othersHaveData = book.sheets[i] != chosen && r.sheet.hasData(book, book.sheets[i].part)
	}
	if err := r.sheet.open(book, chosen.part); err != nil {
		return err
	}
	if err := r.Reader.Open(in, &r.sheet); err != nil {
		return err
	}
	if othersHaveData {
		r.Notice(otherSheets)
	}
	r.headerLine = r.Line()
	return nil
}

func (r *reader) Next() (value.Value, error) {
	record, err := r.Reader.Next()
	if errors.Is(err, io.EOF) && r.sheet.lastMergedRow > r.headerLine {
		r.Notice(mergedRows)
	}
	return record, err
}

func (r *reader) Close() { r.sheet.close() }
