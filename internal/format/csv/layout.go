package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
)

// separators are tried in this order. A comma loses a tie, being the likeliest to turn up inside cells.
var separators = []string{"\t", ";", "|", ","}

// ampleBytes is enough of a file to judge it by, however few rows it holds.
const ampleBytes = 128 << 10

// readLayout finds the open file's separator and header, and leaves the window at its first data row.
// It returns io.EOF for a file with no rows.
func (r *reader) readLayout() error {
	r.dialect, r.passed = r.given, 0
	if r.sep == "" {
		r.sep = ","
	}
	r.restart()
	stated, err := r.skipPreface()
	if err != nil {
		return err
	}
	rows, err := r.findRows(stated || r.given.sep != "")
	if err != nil {
		return err
	}
	if !r.options.Header {
		r.width = rows.widest()
		r.header.numbered(r.width, r.positional)
		return nil
	}
	return r.readHeader(rows)
}

// skipPreface passes --skip-rows, and Excel's line that states the separator.
func (r *reader) skipPreface() (stated bool, err error) {
	if err := r.skipLines(int64(r.options.SkipRows)); err != nil {
		return false, err
	}
	if err := r.peekLine(); err != nil {
		return false, err
	}
	line := bytes.Trim(r.cells[0], `"`)
	const key = "sep="
	if len(line) != len(key)+1 || !bytes.EqualFold(line[:len(key)], []byte(key)) || line[len(key)] == r.quote {
		return false, nil
	}
	if r.consume(); r.given.sep == "" {
		r.sep = string(line[len(key):])
		r.restart()
	}
	return true, nil
}

// findRows samples the file under the separator that suits it best, reading on while the buffer shows too little.
func (r *reader) findRows(sepKnown bool) (sample, error) {
	for {
		if err := r.skipBlankLines(); err != nil {
			return nil, err
		}
		if !sepKnown {
			r.findSeparator()
		}
		r.sketches = r.sample(r.sketches[:0])
		if n := len(r.sketches); n > 2 || n > 0 && (r.eof || len(r.buf)-r.window.Pos >= ampleBytes) {
			return r.sketches, nil
		}
		if r.eof {
			return nil, r.skipLines(1 << 62)
		}
		if err := r.more(); errors.Is(err, input.ErrTooLong) && len(r.sketches) > 0 {
			return r.sketches, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// skipBlankLines passes what comes before the first row, so that no amount of it can fill the window.
func (r *reader) skipBlankLines() error {
	for {
		if err := r.peekLine(); err != nil {
			return err
		}
		if !r.isComment(r.window.Pos) {
			if !isBlank(r.cells[0]) {
				return nil
			}
			r.notice(blankRows)
		}
		r.consume()
	}
}

func (r *reader) findSeparator() {
	var best []int
	found, tied := ",", false
	for _, sep := range separators {
		if sep[0] == r.quote || sep[0] == r.escape || bytes.IndexByte(r.buf[r.window.Pos:], sep[0]) < 0 {
			continue
		}
		r.useSeparator(sep)
		r.sketches = r.sample(r.sketches[:0])
		merit := r.sketches.merit(r.headerIndex(r.sketches))
		if order := slices.Compare(merit, best); order > 0 {
			best, found, tied = merit, sep, false
		} else if order == 0 && merit != nil {
			tied = true
		}
	}
	if tied {
		r.notice(tiedSeparators)
	}
	r.useSeparator(found)
}

func (r *reader) useSeparator(sep string) {
	if r.doomed = 0; sep != r.sep {
		r.sep = sep
		r.reset(r.buf, r.eof)
	}
}

// headerIndex guesses at a title only where the user has said nothing of the first rows.
func (r *reader) headerIndex(rows sample) int {
	if !r.options.Header || r.options.SkipRows > 0 {
		return 0
	}
	return rows.header()
}

func (r *reader) readHeader(rows sample) error {
	at := r.headerIndex(rows)
	row := rows[at]
	switch {
	case at > 0:
		r.notice(titleRows)
	case row.numbers != 0 && len(rows) > 1 && !row.names && row.numbers == rows[1].numbers:
		r.notice(numericHeader)
	case len(rows) > 2 && row.filled < rows[1].filled && rows[1].names && rows.headsNumbers(1):
		r.notice(secondHeader)
	}
	for r.window.Pos < row.start {
		r.line(r.window.Pos)
		r.consume()
	}
	r.doomed = 0
	var corrupt *format.Corrupt
	if err := r.peek(); errors.As(err, &corrupt) {
		if bytes.ContainsAny(corrupt.Text[:1], "{[<") {
			return fmt.Errorf("%w: the file looks like JSON or XML, not CSV; check --format", format.ErrNoRecords)
		}
		return fmt.Errorf("the header on line %d cannot be read: %s", r.passed+1, corrupt.Reason)
	} else if err != nil {
		return err
	}
	r.header.read(r.cells)
	r.width = len(r.cells)
	r.consume()
	r.spaced = row.spaced && (at+1 == len(rows) || rows[at+1].spaced) && !strings.HasSuffix(r.sep, " ")
	return nil
}
