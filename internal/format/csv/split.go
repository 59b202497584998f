package csv

import (
	"io"
	"sync"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
)

// startAside reads a file's layout through in.At, so that every part finds the same one.
func (r *reader) startAside(in format.Input) error {
	in.Stream, in.Part = io.NewSectionReader(in.At, 0, in.Size), nil
	return r.start(in)
}

// Split cuts before lines that are rows as wide as the header. One inside a quoted cell is caught by the part before it.
func (r *reader) Split(in format.Input, size int64) ([]format.Part, error) {
	in.Notice = nil
	defer r.Close()
	// The layout is read only once a cut is in sight. If it cannot be, reading the file whole will say why.
	hasLayout := sync.OnceValue(func() bool { return r.startAside(in) == nil && !r.directives })
	return input.SplitLines(in, r.options, size, func(line []byte) bool {
		if !hasLayout() {
			return false
		}
		r.reset(line, true)
		return r.scan(0) == complete && !r.bareQuote && len(r.cells) == r.Width()
	})
}

func (r *reader) startPart(in format.Input) error {
	aside := in
	if in.Part.Start > 0 {
		aside.Notice = nil
	}
	if err := r.startAside(aside); err != nil {
		return err
	}
	if err := r.window.Open(in, r.options); err != nil {
		return err
	}
	linesAbove := r.passed
	r.passed, r.cutShort, r.laterPart = 0, in.Part.End < in.Size, in.Part.Start > 0
	r.restart()
	r.Start(in)
	if in.Part.Start > 0 {
		return nil
	}
	err := r.skipLines(linesAbove)
	if err == io.EOF {
		return format.ErrBadSplit
	}
	return err
}
