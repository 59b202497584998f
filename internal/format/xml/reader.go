// Package xml reads each element that --row-tag names as one record.
//
// It has its own parser so that it can pick up again after a malformed row. It
// reads no DTD but for short text entities, and never opens anything that a file refers to.
package xml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rows/value"
)

const (
	outsideNotice = "XML content outside the elements that --row-tag names was passed over"
	cutNotice     = "an XML file ends before its outer elements are closed, and may have been cut short"
	// surveyBytes is how much of a file is searched for candidates when there is no --row-tag.
	surveyBytes = 4 << 20
)

var declaredEncoding = regexp.MustCompile(`^<\?xml\s[^>]*encoding\s*=\s*["']([\w.:-]+)["']`)

// reader is the XML format, and the reader of its current file.
type reader struct {
	rowParser
	window input.Window
	record value.Builder
	file   progress
	around envelope
}

// progress is all that is forgotten between files.
type progress struct {
	notice  func(string)
	outline outline
	// line is where the last row began. Before the window's position lie bytes and breaks.
	line, bytes, breaks int64
	rows                int64
	// reread counts the bytes that were parsed as part of a malformed row and lie beyond it.
	reread     int64
	passedOver bool
	// topAttributes reports data in the attributes of an outermost element that held no row.
	topAttributes bool
}

// passAttributes notes that an element which held no row had data in its attributes.
func (p *progress) passAttributes() {
	if p.outline.depth > 0 {
		p.passedOver = true
	} else {
		p.topAttributes = true
	}
}

// New returns the XML format.
func New(o options.Options) (format.Format, error) {
	o.Format.RowTag = strings.Trim(o.Format.RowTag, "</> ")
	wanted, err := format.NewEnvelope(o.Format.KeepEnvelope)
	if err != nil {
		return nil, err
	}
	return &reader{rowParser: rowParser{options: o.Format, entities: entities{}}, around: envelope{wanted: wanted}}, input.CheckEncoding(o.Format.Encoding)
}

func (r *reader) Open(in format.Input) (format.Reader, error) {
	r.file, r.room = progress{notice: in.Notice}, in.Room
	clear(r.entities)
	r.around.startFile()
	w := &r.window
	if err := w.Open(in, r.options); err != nil {
		return nil, err
	}
	// A declaration that can be read as ASCII is wrong if it says UTF-16, as .NET's often do.
	if match := declaredEncoding.FindSubmatch(w.Buf); match != nil && !bytes.HasPrefix(bytes.ToUpper(match[1]), []byte("UTF")) {
		if err := w.Declare(string(match[1])); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func (r *reader) Line() int64 { return r.file.line }

func (r *reader) Close() { r.window.Close() }

func (r *reader) advance(to int) {
	w := &r.window
	r.file.breaks += int64(bytes.Count(w.Buf[w.Pos:to], []byte("\n")))
	r.file.bytes += int64(to - w.Pos)
	w.Pos = to
}

func (r *reader) Next() (value.Value, error) {
	err := r.seekRow()
	if r.file.line = r.file.breaks + 1; err == io.EOF {
		return nil, r.finish()
	} else if err != nil {
		return nil, err
	}
	r.file.rows++
	for w := &r.window; ; {
		switch err := r.parse(w.Buf, w.Pos); {
		case err == nil:
			return r.accept()
		case errors.Is(err, input.ErrTooLong), errors.Is(err, input.ErrTooDeep):
			return nil, err
		case !errors.Is(err, errShort) || w.EOF:
			return nil, r.spoil(err)
		}
		// An unclosed row swallows those after it, and is not one long record.
		if err := w.More(); errors.Is(err, input.ErrTooLong) && r.nextRowTag() < len(w.Buf) {
			return nil, r.spoil(errNesting)
		} else if err != nil {
			return nil, err
		}
	}
}

func (r *reader) accept() (value.Value, error) {
	text := r.window.Buf[r.window.Pos:r.reached]
	if r.advance(r.reached); !utf8.Valid(text) {
		return nil, &format.Corrupt{Text: text, Reason: input.NotUTF8}
	}
	r.record.Reset()
	root := r.record.Open(nil, value.Object)
	r.around.addTo(&r.record)
	r.tree.buildMembers(&r.record, 0)
	r.record.Close(root, nil)
	return r.record.Value(), nil
}

// spoil gives up a malformed row, as far as its end tag or else the next row's start.
func (r *reader) spoil(reason error) error {
	w := &r.window
	reached := r.reached - w.Pos
	end := r.nextRowTag()
	for ; end == len(w.Buf) && !w.EOF; end = r.nextRowTag() {
		if err := w.More(); err != nil {
			return err
		}
	}
	text := w.Buf[w.Pos:end]
	tag, _ := name(text, 1)
	closer := []byte("</" + string(tag) + ">")
	if at := bytes.LastIndex(text, closer); at >= 0 {
		text = text[:at+len(closer)]
	}
	r.advance(w.Pos + len(text))
	if r.file.reread += int64(max(0, reached-len(text))); r.file.reread/8-r.file.bytes > r.options.MaxRecordBytes {
		return fmt.Errorf("too many rows are malformed to tell where each ends: %w", reason)
	}
	return &format.Corrupt{Text: trimSpace(text), Reason: reason.Error()}
}

// nextRowTag finds the next row's start after the window's position, trusting no markup on the way. Without one it gives the buffer's end.
func (r *reader) nextRowTag() int {
	buf := r.window.Buf
	for p := r.window.Pos; ; {
		skip := bytes.IndexByte(buf[p+1:], '<')
		if skip < 0 {
			return len(buf)
		}
		if p += 1 + skip; r.startsRow(p) {
			return p
		}
	}
}

// startsRow matches the row tag with or without a namespace prefix.
func (r *reader) startsRow(p int) bool {
	buf := r.window.Buf
	if p == len(buf) || buf[p] != '<' {
		return false
	}
	tag, end := name(buf, p+1)
	local := tag[bytes.IndexByte(tag, ':')+1:]
	return (end < len(buf) || r.window.EOF) && len(local) > 0 && (string(tag) == r.options.RowTag || string(local) == r.options.RowTag)
}

// seekRow moves the window to the start of the next row.
func (r *reader) seekRow() error {
	for w := &r.window; !r.startsRow(w.Pos); {
		if w.EOF && w.Pos == len(w.Buf) || r.options.RowTag == "" && r.file.bytes > surveyBytes {
			return io.EOF
		}
		switch err := r.token.scan(w.Buf, w.Pos); {
		case err == nil:
			if err := r.passOver(&r.token); err != nil {
				return err
			}
			r.advance(r.token.end)
		case !errors.Is(err, errShort):
			r.file.passedOver = true
			r.advance(w.Pos + 1)
		case w.EOF:
			return r.skipUnclosed()
		default:
			if err := w.More(); err != nil {
				return err
			}
		}
	}
	return nil
}

// skipUnclosed deals with markup outside the rows that runs to the end of the file.
func (r *reader) skipUnclosed() error {
	if r.nextRowTag() < len(r.window.Buf) {
		return fmt.Errorf("a comment or other markup on line %d is never closed, and hides the rows after it", r.file.breaks+1)
	}
	r.file.outline.depth++
	r.advance(len(r.window.Buf))
	return io.EOF
}

func (r *reader) passOver(t *token) error {
	f := &r.file
	switch t.kind {
	case startToken:
		if t.empty && slices.ContainsFunc(t.attributes, isOuterData) {
			f.passAttributes()
		}
		if f.outline.start(t.text); !t.empty {
			f.outline.depth++
			return r.enter(t)
		}
	case endToken:
		f.outline.depth--
		r.leave()
	case textToken, cdataToken:
		// The brackets end a DOCTYPE.
		f.passedOver = f.passedOver || len(bytes.Trim(t.text, "]> \t\r\n")) > 0
	case declarationToken:
		r.entities.declare(t.text)
	case asideToken:
	}
	return nil
}

// finish says, at the end of a file, what is amiss with it as a whole.
func (r *reader) finish() error {
	f := &r.file
	// A lone <orders count="0"/> is an empty file. Beside other elements it may be a record of a file with no root.
	f.passedOver = f.passedOver || f.topAttributes && (f.rows > 0 || f.outline.outermost > 1)
	switch {
	case r.options.RowTag == "" && len(f.outline.candidates) > 0:
		return options.Usagef("XML needs --row-tag, the element that is one row; %s", f.outline.suggestion())
	case f.rows == 0 && (f.outline.content || f.passedOver):
		return fmt.Errorf("%w: the file has no <%s>, which --row-tag names; %s", format.ErrNoRecords, r.options.RowTag, f.outline.suggestion())
	}
	if f.notice != nil && f.passedOver {
		f.notice(outsideNotice)
	}
	if f.notice != nil && f.outline.depth > 0 {
		f.notice(cutNotice)
	}
	r.around.wanted.EndFile(f.notice, "attributes of the elements around the rows")
	f.notice = nil
	return io.EOF
}
