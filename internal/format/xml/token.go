package xml

import (
	"bytes"
	"errors"
)

// errShort means that the buffer ends inside a token or a row.
var errShort = errors.New("the file ends inside the row")

var (
	errTag       = errors.New("a tag is malformed; a < in text must be written &lt;")
	errAttribute = errors.New(`an attribute is not written as name="value"`)
)

type tokenKind uint8

const (
	textToken tokenKind = iota
	cdataToken
	startToken
	endToken
	// declarationToken is <!DOCTYPE up to its internal subset, or one declaration in that.
	declarationToken
	// asideToken is a comment or a processing instruction.
	asideToken
)

type attribute struct{ name, raw []byte }

// token is one piece of markup or one run of text.
type token struct {
	kind tokenKind
	// text is a tag's name, or else the token's contents as written.
	text       []byte
	attributes []attribute
	// empty marks a start tag that closes itself.
	empty bool
	// end is where the next token starts.
	end int
}

// scan reads the token at p. Text may end with the buffer.
func (t *token) scan(buf []byte, p int) error {
	switch rest := buf[p:]; {
	case len(rest) > 0 && rest[0] != '<':
		length := bytes.IndexByte(rest, '<')
		if length < 0 {
			length = len(rest)
		}
		t.kind, t.text, t.end = textToken, rest[:length], p+length
		return nil
	case len(rest) < 2:
		return errShort
	case rest[1] == '/':
		t.kind = endToken
		t.text, p = name(buf, p+2)
		return t.closeTag(buf, skipSpace(buf, p))
	case rest[1] == '?':
		return t.enclosed(buf, p+len("<?"), "?>", asideToken)
	case rest[1] != '!':
		return t.startTag(buf, p+1)
	case bytes.HasPrefix(rest, []byte("<!--")):
		return t.enclosed(buf, p+len("<!--"), "-->", asideToken)
	case bytes.HasPrefix(rest, []byte("<![CDATA[")):
		return t.enclosed(buf, p+len("<![CDATA["), "]]>", cdataToken)
	case len(rest) < len("<![CDATA["):
		return errShort
	}
	return t.declaration(buf, p+len("<!"))
}

func (t *token) enclosed(buf []byte, p int, closer string, kind tokenKind) error {
	length := bytes.Index(buf[p:], []byte(closer))
	if length < 0 {
		return errShort
	}
	t.kind, t.text, t.end = kind, buf[p:p+length], p+length+len(closer)
	return nil
}

func (t *token) declaration(buf []byte, start int) error {
	var quote byte
	for p, c := range buf[start:] {
		switch {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '<':
			return errTag
		case c == '>' || c == '[':
			t.kind, t.text, t.end = declarationToken, buf[start:start+p], start+p+1
			return nil
		}
	}
	return errShort
}

func (t *token) startTag(buf []byte, p int) error {
	t.kind, t.attributes = startToken, t.attributes[:0]
	t.text, p = name(buf, p)
	for {
		var key []byte
		if key, p = name(buf, skipSpace(buf, p)); len(key) == 0 || len(t.text) == 0 {
			break
		}
		raw, end, err := attributeValue(buf, p)
		if err != nil {
			return err
		}
		t.attributes, p = append(t.attributes, attribute{key, raw}), end
	}
	if t.empty = p < len(buf) && buf[p] == '/'; t.empty {
		p++
	}
	return t.closeTag(buf, p)
}

func attributeValue(buf []byte, p int) (raw []byte, end int, err error) {
	if p = skipSpace(buf, p); p < len(buf) && buf[p] != '=' {
		return nil, 0, errAttribute
	}
	if p = skipSpace(buf, p+1); p >= len(buf) {
		return nil, 0, errShort
	}
	quote := buf[p]
	if quote != '"' && quote != '\'' {
		return nil, 0, errAttribute
	}
	for end = p + 1; end < len(buf); end++ {
		switch buf[end] {
		case quote:
			return buf[p+1 : end], end + 1, nil
		case '<':
			return nil, 0, errAttribute
		}
	}
	return nil, 0, errShort
}

func (t *token) closeTag(buf []byte, p int) error {
	if p == len(buf) {
		return errShort
	}
	if buf[p] != '>' || len(t.text) == 0 {
		return errTag
	}
	t.end = p + 1
	return nil
}

// name reads the name at p, which is empty if there is none.
func name(buf []byte, start int) ([]byte, int) {
	p := start
	for p < len(buf) && (startsName(buf[p]) || p > start && continuesName(buf[p])) {
		p++
	}
	return buf[start:p], p
}

func startsName(c byte) bool { return (c|0x20)-'a' < 26 || c == '_' || c == ':' || c >= 0x80 }

func continuesName(c byte) bool { return c-'0' < 10 || c == '-' || c == '.' }

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func skipSpace(buf []byte, p int) int {
	for p < len(buf) && isSpace(buf[p]) {
		p++
	}
	return p
}

func trimSpace(text []byte) []byte {
	text = text[skipSpace(text, 0):]
	for len(text) > 0 && isSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}
