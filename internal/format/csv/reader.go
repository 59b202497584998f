// Package csv reads delimited text as RFC 4180 has it, and as spreadsheets and people save it.
package csv

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/schema"
	"github.com/silt/silt/internal/value"
)

// minMaxCells bounds a row's memory while leaving room to rescue far more cells than there may be columns.
const minMaxCells = 1 << 16

// reader is the CSV format, and the reader of its current file.
type reader struct {
	rows
	options options.Format
	// given is the dialect as far as the options state it.
	given dialect
	// positional names the cells of files without a header.
	positional [][]byte

	in       format.Input
	sketches sample
	header   header
	noticed  [len(noticeTexts)]bool
	// peeked: the scanner holds the next data row, or else problem says why not.
	peeked  bool
	problem error
	// afterTotals: the last data row started as a row of totals does.
	afterTotals bool
	lineNumber  int64
	record      value.Builder
	binding     binding
}

// New returns the CSV format.
func New(o options.Options) (format.Format, error) {
	given, err := newDialect(o.Format)
	if err != nil {
		return nil, err
	}
	r := &reader{options: o.Format, given: given, positional: positionalNames(o.Schema)}
	r.comment, r.maxCells = []byte(o.Format.Comment), max(minMaxCells, o.Schema.MaxColumns)
	return r, input.CheckEncoding(o.Format.Encoding)
}

var numberedName = regexp.MustCompile(`^_c\d+$`)

// positionalNames are the columns of a pinned schema, in order, unless it speaks of _c0, _c1… itself.
func positionalNames(o options.Schema) (names [][]byte) {
	// Whoever builds the table reports DDL that does not parse.
	pinned, _ := schema.ParseDDL(o.Pinned)
	for _, field := range pinned.Fields {
		if numberedName.MatchString(field.Name) {
			return nil
		}
		if field.Name != o.RescuedDataColumn && field.Name != "_corrupt_record" {
			names = append(names, []byte(field.Name))
		}
	}
	return names
}

func (r *reader) Open(in format.Input) (format.Reader, error) {
	var err error
	if in.Part == nil {
		err = r.start(in)
	} else {
		err = r.startPart(in)
	}
	if err == io.EOF {
		r.header.clear()
		r.peeked, r.problem = true, io.EOF
	} else if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *reader) start(in format.Input) error {
	r.in, r.peeked, r.afterTotals, r.cutShort, r.lineNumber = in, false, false, false, 0
	clear(r.noticed[:])
	if err := r.window.Open(in, r.options); err != nil {
		return err
	}
	return r.readLayout()
}

func (r *reader) Declared() schema.Type { return r.header.declared }

func (r *reader) Line() int64 { return r.lineNumber }

func (r *reader) Close() {
	r.window.Close()
	r.in, r.buf = format.Input{}, nil
}

// peekData scans the next row of data, once however often it is called.
func (r *reader) peekData() error {
	for !r.peeked {
		if r.problem = r.peek(); r.problem == nil && r.passOver() {
			r.consume()
		} else {
			r.peeked = true
		}
	}
	return r.problem
}

// passOver reports whether the scanned record is no data.
func (r *reader) passOver() bool {
	first := r.cells[0]
	switch {
	case len(first) > 0 && first[0] >= '0' && first[0] <= '9' && !r.header.startsWithDigit():
		r.afterTotals = false
		return false
	case r.blankRow(r.window.Pos):
		r.notice(blankRows)
	case r.header.repeats(r.cells):
		r.notice(repeatedHeader)
	default:
		r.afterTotals = len(r.cells) > 1 && isTotals(first)
		return false
	}
	return true
}

func isTotals(cell []byte) bool {
	const word = "total"
	return len(cell) >= len(word) && cell[0]|0x20 == word[0] && bytes.EqualFold(bytes.TrimRight(cell, "sS: "), []byte(word))
}

// take moves past the row that peekData found.
func (r *reader) take() {
	r.lineNumber, r.peeked = r.passed+1, false
	r.consume()
}

func (r *reader) isNull(cell []byte) bool {
	return len(cell) == 0 || string(cell) == r.options.NullValue
}

// usedCells are the scanned row's, less empty ones past the declared columns.
func (r *reader) usedCells() [][]byte {
	cells := r.cells
	for len(cells) > len(r.header.declared.Fields) && isBlank(cells[len(cells)-1]) {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func (r *reader) Next() (value.Value, error) {
	if err := r.peekData(); err != nil {
		return nil, r.failed(err)
	}
	r.take()
	cells := r.usedCells()
	r.header.extend(len(cells))
	r.record.Reset()
	root := r.record.Open(nil, value.Object)
	for i, name := range r.header.names[:max(len(cells), len(r.header.declared.Fields))] {
		surplus := r.options.Header && i >= r.width
		switch null := i >= len(cells) || r.isNull(cells[i]); {
		case surplus && !null:
			r.notice(surplusCells)
			r.record.AddSurplus(name, value.Text, cells[i])
		case !null:
			r.record.Add(name, value.Text, cells[i])
		case !surplus:
			r.record.Add(name, value.Null, nil)
		}
	}
	r.record.Close(root, nil)
	return r.record.Value(), nil
}

func (r *reader) failed(err error) error {
	r.lineNumber = r.passed + 1
	if corrupt := new(format.Corrupt); errors.As(err, &corrupt) {
		r.take()
	} else if err == io.EOF && r.afterTotals && !r.cutShort {
		r.notice(totalsRow)
	}
	return err
}
