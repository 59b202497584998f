// Package json reads JSON records however they are laid out: one to a line,
// indented, back to back, in a top-level array, or inside an envelope.
package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// reader is both the format and the reader of its current file, so that nothing is allocated for a file.
type reader struct {
	options     options.Format
	recordsPath []string
	window      input.Window
	parser      parser
	filler      filler
	envelope    envelope
	file
}

// file is the state of one file.
type file struct {
	in format.Input
	// inArray reports being inside an array of records, and envelopes how many objects are open around it.
	inArray   bool
	envelopes int
	// broken reports that the last record was corrupt, and may have taken a closing bracket with it.
	broken bool
	// padding counts the bytes between records that were no space.
	padding int64
	// sawRecord reports that some record has been met, and sawNUL that some NUL byte has been passed over.
	sawRecord, sawNUL bool
	// lines counts the line breaks before the offset `counted` of the window.
	lines   int64
	counted int
	// start is where the last record began, and indent how much space is known to stand before it on its line.
	start, indent int
}

// New returns the JSON format.
func New(o options.Options) (format.Format, error) {
	r := &reader{options: o.Format}
	if o.Format.RecordsPath != "" {
		var err error
		if r.recordsPath, err = schema.ParsePath(o.Format.RecordsPath); err != nil {
			return nil, options.Usagef("--records-path: %v", err)
		}
	}
	if len(o.Format.KeepEnvelope) > 0 && r.recordsPath == nil {
		return nil, options.Usagef("--keep-envelope names fields beside the records: give --records-path too, the field that holds them")
	}
	var err error
	if r.envelope.wanted, err = format.NewEnvelope(o.Format.KeepEnvelope); err != nil {
		return nil, err
	}
	return r, input.CheckEncoding(o.Format.Encoding)
}

func (r *reader) Open(in format.Input) (format.Reader, error) {
	r.file, r.parser.room = file{in: in}, in.Room
	r.envelope.wanted.StartFile()
	err := r.window.Open(in, r.options)
	if err == nil && r.recordsPath == nil && (in.Part == nil || in.Part.Start == 0) {
		r.doubtEnvelope()
	}
	return r, err
}

func (r *reader) Close() { r.window.Close() }

func (r *reader) Split(in format.Input, size int64) ([]format.Part, error) {
	var head [1]byte
	if _, err := in.At.ReadAt(head[:], 0); err != nil || head[0] == '[' || r.recordsPath != nil {
		return nil, err
	}
	return input.SplitLines(in, r.options, size, func(line []byte) bool { return at(line, 0) == '{' })
}

func (r *reader) Line() int64 {
	r.countLines(r.start)
	return r.lines + 1
}

func (r *reader) countLines(upTo int) {
	if upTo > r.counted {
		r.lines += int64(bytes.Count(r.window.Buf[r.counted:upTo], []byte{'\n'}))
		r.counted = upTo
	}
}

// more reads on, keeping what is from the window's position.
func (r *reader) more() error {
	w := &r.window
	r.countLines(w.Pos)
	r.indent = r.indentAt(w.Pos)
	r.counted, r.start = r.counted-w.Pos, 0
	return w.More()
}

// indentAt counts the blanks just before an offset.
func (r *reader) indentAt(i int) int {
	before := bytes.TrimRight(r.window.Buf[:i], " \t")
	if len(before) == 0 {
		return r.indent + i
	}
	return i - len(before)
}

// scan runs a scanner from the window's position, with more bytes for as long as it runs out of them.
func (r *reader) scan(scanner func(b []byte, i int) int) (int, error) {
	w := &r.window
	for {
		end := scanner(w.Buf, w.Pos)
		if end != ^len(w.Buf) || w.EOF {
			return end, nil
		}
		if err := r.more(); err != nil {
			return 0, err
		}
	}
}

// skipBetween passes what may stand between records.
func skipBetween(b []byte, i int) int {
	for i = skipSpace(b, i); at(b, i) == ','; {
		i = skipSpace(b, i+1)
	}
	return i
}

func (r *reader) Next() (value.Value, error) {
	w := &r.window
	for {
		w.Pos = skipBetween(w.Buf, w.Pos)
		r.start = w.Pos
		var record value.Value
		var err error
		switch c := at(w.Buf, w.Pos); {
		case w.Pos == len(w.Buf) && w.EOF:
			return nil, r.end()
		case w.Pos == len(w.Buf):
			err = r.more()
		case c == 0, c == ctrlZ, c == recordSeparator, c == byteOrderMark[0]:
			record, err = r.skipPadding()
		case c == ']' && r.inArray:
			w.Pos++
			r.inArray = false
		case r.envelopes > 0 && !r.inArray:
			err = r.leaveEnvelope()
		case c == '{' && r.recordsPath != nil && r.envelopes == 0:
			record, err = r.enterEnvelope()
		case c == '[':
			record, err = r.enterArray()
		default:
			record, err = r.record()
		}
		if record != nil || err != nil {
			return record, err
		}
	}
}

// What joining files, or writing them in blocks, leaves between records.
const (
	ctrlZ           = 0x1a
	recordSeparator = 0x1e
	byteOrderMark   = "\uFEFF"
)

var errOnlyNULs = errors.New("the file has NUL bytes and no record where it starts, as a crash or an unfinished copy leaves it; write it again")

// skipPadding passes those, or else reads the record that only starts like one.
func (r *reader) skipPadding() (value.Value, error) {
	w := &r.window
	if len(w.Buf)-w.Pos < len(byteOrderMark) && !w.EOF {
		return nil, r.more()
	}
	r.sawNUL = r.sawNUL || w.Buf[w.Pos] == 0
	rest := bytes.TrimLeft(w.Buf[w.Pos:], "\x00\x1a\x1e"+byteOrderMark)
	if len(rest) == len(w.Buf)-w.Pos {
		return r.record()
	}
	// A disk image, or a compressed run of zeros, is not searched to its end.
	if r.padding += int64(len(w.Buf) - len(rest) - w.Pos); !r.sawRecord && r.padding > r.options.MaxRecordBytes {
		return nil, errOnlyNULs
	}
	w.Pos = len(w.Buf) - len(rest)
	return nil, nil
}

// cutShort reports that the window ends before the file does.
func (r *reader) cutShort() bool { return r.in.Part != nil && r.in.Part.End < r.in.Size }

func (r *reader) end() error {
	open := r.inArray || r.envelopes > 0
	r.inArray, r.envelopes = false, 0
	switch {
	case open && r.cutShort():
		return format.ErrBadSplit
	case open && !r.broken:
		return &format.Corrupt{Reason: "the file ends before its array of records is closed, so it may have been cut short"}
	case r.sawNUL && !r.sawRecord && r.in.Part == nil:
		return errOnlyNULs
	}
	r.envelope.wanted.EndFile(r.in.Notice, "fields beside --records-path")
	return io.EOF
}

// enterArray takes a bracket as the start of records only if an object follows: "[INFO] started" is just a bad line.
func (r *reader) enterArray() (value.Value, error) {
	w := &r.window
	end, err := r.scan(func(b []byte, i int) int { return ^skipSpace(b, i+1) })
	if err != nil {
		return nil, err
	}
	if c := at(w.Buf, ^end); c != '{' && c != ']' || r.inArray && !r.broken {
		return r.record()
	}
	w.Pos++
	r.inArray = true
	return nil, nil
}

func (r *reader) parse(b []byte, i int) int {
	end := r.parser.parse(b, i, r.options.MaxDepth)
	if end == len(b) && !r.window.EOF && !r.parser.tree.Value().Nested() {
		return ^end // a number may go on
	}
	return end
}

func (r *reader) record() (value.Value, error) {
	w := &r.window
	r.sawRecord = true
	end, err := r.scan(r.parse)
	if err != nil {
		return nil, err
	}
	if end < 0 {
		return nil, r.corrupt(^end)
	}
	record := r.parser.tree.Value()
	if record.Kind() != value.Object {
		return nil, r.notObject(end, record.Kind())
	}
	if w.Pos, r.broken = end, false; r.envelopes > 0 {
		record = r.envelope.around(record)
	}
	return record, nil
}
