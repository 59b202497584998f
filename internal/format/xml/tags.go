package xml

import (
	"errors"
	"io"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/options"
)

// Tags reads a document tag by tag, for a format that is built on XML. It does not check that tags are nested properly.
// The zero value is ready to open.
type Tags struct {
	window input.Window
	token  token
	limit  int64
}

// Open starts on a document.
func (t *Tags) Open(in format.Input, o options.Format) error {
	t.token.empty, t.limit = false, o.MaxRecordBytes
	return t.window.Open(in, o)
}

// Next moves to the next tag, and returns its name less any prefix. A tag that closes itself, as <a/> does,
// comes as a start and an end. The name lasts until the next call. After the last tag the error is io.EOF.
func (t *Tags) Next() (name []byte, starts bool, err error) {
	if t.token.empty {
		t.token.empty = false
		return localName(t.token.text), false, nil
	}
	for {
		if err := t.scan(); err != nil {
			return nil, false, err
		}
		if kind := t.token.kind; kind == startToken || kind == endToken {
			return localName(t.token.text), kind == startToken, nil
		}
	}
}

func localName(name []byte) []byte {
	for i, c := range name {
		if c == ':' {
			return name[i+1:]
		}
	}
	return name
}

// Attribute is a value of the start tag in hand as it is written, or nil.
func (t *Tags) Attribute(name string) []byte {
	for _, a := range t.token.attributes {
		if string(a.name) == name {
			return a.raw
		}
	}
	return nil
}

// AppendText appends the text of the element that has just started, which may hold no other, and moves past its end.
func (t *Tags) AppendText(dst []byte) (_ []byte, err error) {
	if t.token.empty {
		t.token.empty = false
		return dst, nil
	}
	for err == nil {
		if err = t.scan(); err != nil {
			break
		}
		switch t.token.kind {
		case endToken:
			return dst, nil
		case textToken:
			dst, err = entities(nil).appendExpanded(dst, t.token.text, t.limit)
		case cdataToken:
			if dst = appendLines(dst, t.token.text); int64(len(dst)) > t.limit {
				err = input.TooLong(t.limit)
			}
		case startToken, declarationToken:
			err = errTag
		case asideToken:
		}
	}
	return dst, err
}

// scan reads one whole token.
func (t *Tags) scan() error {
	for w := &t.window; ; {
		if w.EOF && w.Pos == len(w.Buf) {
			return io.EOF
		}
		switch err := t.token.scan(w.Buf, w.Pos); {
		case err == nil && (t.token.end < len(w.Buf) || w.EOF):
			w.Pos = t.token.end
			return nil
		case err != nil && !errors.Is(err, errShort):
			return err
		case w.EOF:
			return io.ErrUnexpectedEOF
		}
		if err := w.More(); err != nil {
			return err
		}
		t.token.empty = false
	}
}

// Close lets go of the document, and keeps the buffers for the next.
func (t *Tags) Close() { t.window.Close() }
