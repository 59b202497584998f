// Package csv reads delimited text as RFC 4180 has it, and as spreadsheets and people save it.
package csv

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/grid"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
)

// minMaxCells bounds a row's memory while leaving room to rescue far more cells than there may be columns.
const minMaxCells = 1 << 16

// reader is the CSV format, and the reader of its current file.
type reader struct {
	rows
	options options.Format
	// given is the dialect as far as the options state it.
	given dialect
	// protecting is the flag, if any, that excludes or hashes some column. A row whose cells may have shifted can't then be loaded.
	protecting string

	url      string
	sketches grid.Sample
	// trailing: the file's writer ends every row with a separator that the header lacks.
	trailing bool
	// peeked: the scanner holds the next data row, or else problem says why not.
	peeked     bool
	problem    error
	lineNumber int64
	// text is that of the last row that Next gave.
	text    []byte
	binding binding
}

// New returns the CSV format.
func New(o options.Options) (format.Format, error) {
	given, err := newDialect(o.Format)
	if err != nil {
		return nil, err
	}
	r := &reader{options: o.Format, given: given, protecting: o.Schema.Protecting()}
	if given.null != "" {
		o.Format.NullValue = ""
	}
	r.Grid, r.comment, r.maxCells = grid.New(o), []byte(o.Format.Comment), max(minMaxCells, o.Schema.MaxColumns)
	return r, input.CheckEncoding(o.Format.Encoding)
}

func (r *reader) Open(in format.Input) (format.Reader, error) {
	var err error
	if in.Part != nil {
		err = r.startPart(in)
	} else if err = r.start(in); err == nil && r.peekData() == io.EOF {
		r.Rowless()
	}
	if err == io.EOF {
		r.Clear()
		r.peeked, r.problem = true, io.EOF
	} else if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) start(in format.Input) error {
	r.url, r.peeked, r.cutShort, r.laterPart, r.lineNumber = in.URL, false, false, false, 0
	r.Start(in)
	if err := r.window.Open(in, r.options); err != nil {
		return err
	}
	return r.readLayout()
}

func (r *reader) Line() int64 { return r.lineNumber }

func (r *reader) Close() {
	r.window.Close()
	r.Start(format.Input{})
	r.buf, r.text = nil, nil
}

// peekData scans the next row of data, once however often it is called.
func (r *reader) peekData() error {
	for !r.peeked {
		if r.options.SkipFooter > 0 && !r.cutShort {
			r.problem = r.peekAboveFooter()
		} else {
			r.problem = r.peek()
		}
		if r.problem == nil && r.passOver() {
			r.consume()
		} else {
			r.peeked = true
		}
	}
	return r.problem
}

// passOver reports whether the scanned record is no data.
func (r *reader) passOver() bool {
	if r.spansLines {
		r.doubtQuotes()
	}
	switch {
	case r.IsPlainData(r.cells[0]):
		return false
	case r.blankRow(r.window.Pos):
		r.Notice(grid.BlankRows)
		return true
	}
	return r.PassOver(r.cells)
}

// take moves past the row that peekData found.
func (r *reader) take() {
	r.lineNumber, r.peeked = r.passed+1, false
	r.consume()
}

// isRegular reports whether the scanned row has as many cells as the file's rows should.
func (r *reader) isRegular() bool {
	return len(r.cells) >= r.Named() && (len(r.cells) <= r.Width() || r.trailing && r.protecting == "")
}

func (r *reader) Next() (value.Value, error) {
	if err := r.peekData(); err != nil {
		return nil, r.failed(err)
	}
	r.text = bytes.TrimRight(r.buf[r.window.Pos:r.end], "\r\n")
	r.take()
	switch {
	case r.protecting != "" && !r.isRegular():
		return nil, &format.Corrupt{Text: r.text, Reason: fmt.Sprintf(
			"the row has %d cells in place of %d, so the one that %s names can't be told from the others", len(r.cells), r.Width(), r.protecting)}
	case len(r.cells) > r.Width():
		r.doubtWideRow()
	}
	return r.Record(r.cells, nil), nil
}

// Padded implements format.Padder.
func (r *reader) Padded() (missing, text []byte) {
	if len(r.cells) >= r.Named() {
		return nil, nil
	}
	names, _ := r.Names()
	return names[len(r.cells)], r.text
}

func (r *reader) failed(err error) error {
	r.lineNumber = r.passed + 1
	if corrupt := new(format.Corrupt); errors.As(err, &corrupt) {
		r.take()
	} else if err == io.EOF && !r.cutShort {
		r.End()
	}
	return err
}
