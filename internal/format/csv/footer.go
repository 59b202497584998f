package csv

import (
	"io"

	"github.com/silt/silt/internal/format"
)

// peekAboveFooter is peek under --skip-footer. A row is data only once enough others are known to follow it.
func (r *reader) peekAboveFooter() error {
	for {
		if r.footer == unknown {
			var whole bool
			if r.footer, whole = r.findFooter(); !whole && r.eof && r.laterPart {
				return format.ErrBadSplit
			}
		}
		var err error
		switch p := r.window.Pos; {
		case p >= r.footer && r.eof:
			return r.skipFooter()
		case p >= r.footer:
			err = r.more()
		case r.isComment(p):
			err = r.skipComment()
		default:
			return r.peek()
		}
		if err != nil {
			return err
		}
	}
}

// findFooter returns where the buffer's last --skip-footer rows start, and whether it has that many.
// Blank rows count, as they do for --skip-rows, but not those at the very end, which no one sees.
func (r *reader) findFooter() (start int, whole bool) {
	defer func(doomed int) { r.doomed = doomed }(r.doomed)
	var starts []int
	filled := 0
	for p := r.window.Pos; p < len(r.buf); p = r.end {
		if _, ok := r.look(p); !ok {
			break
		}
		if starts = append(starts, p); !r.blankRow(p) {
			filled = len(starts)
		}
	}
	if filled < r.options.SkipFooter {
		return r.window.Pos, false
	}
	return starts[filled-r.options.SkipFooter], true
}

func (r *reader) skipFooter() error {
	for r.window.Pos < len(r.buf) {
		r.look(r.window.Pos)
		r.Footer(r.cells)
		r.consume()
	}
	return io.EOF
}
