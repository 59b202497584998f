// Package text reads files that have no structure: as lines, or each as one blob.
package text

import (
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

var valueName = []byte("value")

// lines is the text format, and the reader of its current file.
type lines struct {
	options     options.Format
	window      input.Window
	record      value.Builder
	line, ended int64
	// lineFeed is where the next \n is in the window, or its end. It is stale once it is not past Pos.
	lineFeed int
}

// New returns the text format: a row for each line, in the column "value".
func New(o options.Options) (format.Format, error) {
	return &lines{options: o.Format}, input.CheckEncoding(o.Format.Encoding)
}

func (r *lines) Open(in format.Input) (format.Reader, error) {
	r.line, r.ended, r.lineFeed = 0, 0, 0
	if err := r.window.Open(in, r.options); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *lines) Split(in format.Input, size int64) ([]format.Part, error) {
	return input.SplitLines(in, r.options, size, func([]byte) bool { return true })
}

func (r *lines) Declared() schema.Type {
	return schema.Type{Kind: schema.Struct, Fields: []schema.Field{{Name: string(valueName)}}}
}

func (r *lines) Next() (value.Value, error) {
	r.line = r.ended + 1
	line, err := r.readLine()
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(line) {
		return nil, &format.Corrupt{Text: line, Reason: input.NotUTF8}
	}
	r.record.Reset()
	root := r.record.Open(nil, value.Object)
	r.record.Add(valueName, value.String, line)
	r.record.Close(root, nil)
	return r.record.Value(), nil
}

// readLine ends a line at \n, \r\n or \r.
func (r *lines) readLine() ([]byte, error) {
	for w := &r.window; ; {
		rest := w.Buf[w.Pos:]
		if r.lineFeed <= w.Pos {
			r.lineFeed = w.Pos + indexOrEnd(rest, '\n')
		}
		end := indexOrEnd(w.Buf[w.Pos:r.lineFeed], '\r')
		switch {
		case w.EOF && len(rest) == 0:
			return nil, io.EOF
		case w.EOF && end == len(rest):
			w.Pos += end
			return rest, nil
		case w.EOF || end+1 < len(rest):
			w.Pos += end + 1
			if bytes.HasPrefix(rest[end:], []byte("\r\n")) {
				w.Pos++
			}
			r.ended++
			return rest[:end], nil
		}
		r.lineFeed = 0
		if err := w.More(); err != nil {
			return nil, err
		}
	}
}

func indexOrEnd(b []byte, c byte) int {
	if i := bytes.IndexByte(b, c); i >= 0 {
		return i
	}
	return len(b)
}

func (r *lines) Line() int64 { return r.line }

func (r *lines) Close() { r.window.Close() }
