package grid

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
)

// Cell is one cell of a source that knows its cells' types. An empty one is value.Null.
type Cell struct {
	Kind value.Kind
	Text []byte
}

// Rows is a source of typed cells, such as a sheet.
type Rows interface {
	// Next returns the next row and its number, counted from 1; empty rows may be left out.
	// The cells last until the next call. io.EOF ends the rows, and any other error fails the file.
	Next() (cells []Cell, line int64, err error)
}

// Reader is a format.Reader over Rows, but for Close.
type Reader struct {
	Grid
	source Rows
	// ahead are rows that have been read and not yet given out. None is blank.
	ahead []*row
	// spare is the row last given out, whose memory the next one read may take.
	spare *row
	ended bool
	// line is the number of the last row given out or passed over.
	line int64
}

// row is a copy of one row of the source.
type row struct {
	line  int64
	cells [][]byte
	kinds []value.Kind
	text  []byte
}

// NewReader returns a reader that is ready to Open.
func NewReader(o options.Options) *Reader { return &Reader{Grid: New(o)} }

// Open finds the header of a file's rows.
func (r *Reader) Open(in format.Input, source Rows) error {
	r.Start(in)
	r.source, r.ahead, r.ended, r.line = source, nil, false, int64(r.options.SkipRows)
	rows, err := r.sample()
	if err != nil || len(rows) == 0 {
		if err == nil && len(r.ahead) > 0 {
			r.NothingAboveFooter()
		}
		r.Clear()
		return err
	}
	if !r.options.Header {
		r.Number(rows.Widest())
		return nil
	}
	header := rows[r.FindHeader(rows)].Start
	r.ReadHeader(r.ahead[header].cells)
	r.line, r.ahead = r.ahead[header].line, r.ahead[header+1:]
	if err := r.peekData(); !errors.Is(err, io.EOF) {
		return err
	}
	r.Rowless()
	return nil
}

func (r *Reader) sample() (rows Sample, err error) {
	above := r.line
	for i := 0; len(rows) < SampleRows; i++ {
		if isData, err := r.reach(i); err != nil || !isData {
			return rows, err
		}
		if next := r.ahead[i]; !r.isComment(next) {
			sketch := SketchOf(next.cells)
			sketch.Start, sketch.AfterBlank = i, next.line > above+1
			// A sheet leaves out the empty cells at a row's end, where a CSV file would have its separators.
			if len(rows) > 0 && r.options.Header {
				sketch.Cells = max(sketch.Cells, rows[len(rows)-1].Cells)
			}
			rows = append(rows, sketch)
		}
		above = r.ahead[i].line
	}
	return rows, nil
}

func (r *Reader) isComment(next *row) bool {
	return r.options.Comment != "" && bytes.HasPrefix(next.cells[0], []byte(r.options.Comment))
}

// reach reads far enough ahead to tell whether there is an i-th row above the footer.
func (r *Reader) reach(i int) (bool, error) {
	for i >= len(r.ahead) || r.ahead[len(r.ahead)-1].line-r.ahead[i].line < int64(r.options.SkipFooter) {
		if r.ended {
			return false, nil
		}
		cells, line, err := r.source.Next()
		if r.ended = errors.Is(err, io.EOF); err != nil && !r.ended {
			return false, err
		}
		if !r.ended && line > int64(r.options.SkipRows) {
			if len(r.ahead) > maxFooterRows+SampleRows {
				return false, fmt.Errorf("more than %d rows are comments above the header, or within --skip-footer", maxFooterRows)
			}
			r.keep(cells, line)
		}
	}
	return true, nil
}

// maxFooterRows bounds the rows that are held while it is not known whether they are data.
const maxFooterRows = 10_000

func (r *Reader) keep(cells []Cell, line int64) {
	kept := r.spare
	if kept == nil {
		kept = &row{}
	}
	kept.line, kept.cells, kept.kinds, kept.text = line, kept.cells[:0], kept.kinds[:0], kept.text[:0]
	for _, c := range cells {
		start := len(kept.text)
		kept.text = append(kept.text, c.Text...)
		kept.cells, kept.kinds = append(kept.cells, kept.text[start:]), append(kept.kinds, c.Kind)
	}
	for len(kept.cells) > 0 && IsBlank(kept.cells[len(kept.cells)-1]) {
		kept.cells = kept.cells[:len(kept.cells)-1]
	}
	if r.spare = kept; len(kept.cells) > 0 {
		r.ahead, r.spare = append(r.ahead, kept), nil
	}
}

// peekData leaves the next row of data first in r.ahead.
func (r *Reader) peekData() error {
	for {
		if isData, err := r.reach(0); err != nil {
			return err
		} else if !isData {
			for _, footer := range r.ahead {
				r.Footer(footer.cells)
			}
			r.End()
			return io.EOF
		}
		next := r.ahead[0]
		if next.line > r.line+1 {
			r.Notice(BlankRows)
		}
		// A row's empty last cells make it no shorter. Only a lone "# remark" is left as it is, so as not to pass for a row.
		for len(next.cells) < r.Named() && (len(next.cells) > 1 || !isRemark(next.cells[0])) {
			next.cells = append(next.cells, nil)
		}
		if !r.isComment(next) && !r.PassOver(next.cells) {
			return nil
		}
		r.take()
	}
}

func (r *Reader) take() *row {
	r.spare, r.line, r.ahead = r.ahead[0], r.ahead[0].line, r.ahead[1:]
	return r.spare
}

// Next implements format.Reader.
func (r *Reader) Next() (value.Value, error) {
	if err := r.peekData(); err != nil {
		return nil, err
	}
	next := r.take()
	return r.Record(next.cells, next.kinds), nil
}

// Line implements format.Reader.
func (r *Reader) Line() int64 { return r.line }
