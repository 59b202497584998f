package csv

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// A W3C extended log, such as CloudFront's or IIS's, has no header row. Among its
// lines that start with #, "#Fields: date time c-ip" names the cells of the rows after it.

var fieldsDirective = []byte("#Fields:")

// isW3C looks for the directive among the # lines that the buffer starts with.
func (r *reader) isW3C() bool {
	for p := r.window.Pos; p < len(r.buf) && r.buf[p] == '#' && r.line(p) == complete; p = r.end {
		if names, is := bytes.CutPrefix(r.cells[0], fieldsDirective); is && len(bytes.Fields(names)) > 0 && !bytes.ContainsAny(names, ",;") {
			return true
		}
	}
	return false
}

// readW3C leaves the window at the first row, whose cells are set apart by tabs if it has any, and else by spaces.
func (r *reader) readW3C() error {
	for r.directives = true; ; {
		if err := r.peekLine(); err != nil {
			return err
		}
		if !r.isComment(r.window.Pos) {
			break
		}
		if err := r.skipComment(); err != nil {
			return err
		}
	}
	switch {
	case r.given.sep != "":
	case bytes.IndexByte(r.cells[0], '\t') >= 0:
		r.useSeparator("\t")
	default:
		r.useSeparator(" ")
	}
	return nil
}

func (r *rows) skipComment() error {
	if err := r.peekLine(); err != nil {
		return err
	}
	if rest, is := bytes.CutPrefix(r.cells[0], fieldsDirective); is && r.directives {
		names := bytes.Fields(rest)
		if len(names) == 0 || len(names) > r.maxCells || !utf8.Valid(rest) {
			return errors.New("a #Fields: line of the log does not name its fields; mend the line")
		}
		r.ReadHeader(names)
	}
	r.consume()
	return nil
}
