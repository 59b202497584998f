package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const replacement = "\uFFFD"

// marks are the byte order marks. UTF-32LE's starts with UTF-16LE's, so it comes first.
var marks = []struct {
	mark, name string
	encoding   encoding.Encoding
}{
	{"\xef\xbb\xbf", "UTF-8", unicode.UTF8},
	{"\xff\xfe\x00\x00", "UTF-32LE", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", "UTF-32BE", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", "UTF-16LE", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", "UTF-16BE", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// OldWorkbookMagic starts an .xls file, and also an .xlsx file that has a password.
const OldWorkbookMagic = "\xd0\xcf\x11\xe0"

// notText maps the first bytes of files that would otherwise load as rows of rubbish to what they are.
var notText = map[string]string{
	OldWorkbookMagic:       "a spreadsheet; save it as CSV, or as .xlsx with no password and load it with --format excel",
	"7z\xbc\xaf\x27\x1c":   "a 7z archive; pack it as zip or tar",
	"Rar!\x1a\x07":         "a RAR archive; pack it as zip or tar",
	"\x1f\x9d":             "compressed with compress (.Z); use gzip",
	"\x5d\x00\x00\x80\x00": "compressed with lzma; use xz",
	"PAR1\x15":             "Parquet; load it with --format parquet",
	"Obj\x01":              "Avro; load it with --format avro",
}

// CheckEncoding refuses a value of --encoding that names no known encoding.
func CheckEncoding(name string) error {
	_, err := lookUp(name)
	return err
}

func lookUp(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	for _, m := range marks {
		if strings.EqualFold(name, m.name) {
			return m.encoding, nil
		}
	}
	if e, err := ianaindex.IANA.Encoding(name); err == nil && e != nil {
		return e, nil
	}
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		return e, nil
	}
	return nil, fmt.Errorf("unknown encoding %q: --encoding takes names such as UTF-8, UTF-16LE, windows-1252 and Shift_JIS", name)
}

// doubtEncoding tells of a file that is plainly UTF-8 where --encoding names another: other text is hardly ever valid UTF-8 by chance.
func (w *Window) doubtEncoding(name string, notice func(string)) error {
	if e, _ := lookUp(name); e == unicode.UTF8 || notice == nil || hasPrefix(w.Buf, marks[0].mark) {
		return nil
	}
	if err := w.refill(); err != nil {
		return err
	}
	lines := w.Buf
	if !w.EOF {
		lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	}
	if utf8.Valid(lines) && utf8.RuneCount(lines) < len(lines) {
		notice("the file looks like UTF-8, but was read as " + name + ", which garbles its accents; load it without --encoding")
	}
	return nil
}

// decodeStart decodes the file by its byte order mark, or else by the given name.
func (w *Window) decodeStart(name string) error {
	for _, m := range marks {
		if hasPrefix(w.Buf, m.mark) {
			w.Pos = len(m.mark)
			return w.decode(m.encoding)
		}
	}
	for magic, what := range notText {
		if hasPrefix(w.Buf, magic) {
			return errors.New("the file is not text: it is " + what)
		}
	}
	if name != "" {
		return w.Declare(name)
	}
	if b := w.Buf; len(b) >= 4 && (b[0]|b[2] == 0) != (b[1]|b[3] == 0) {
		return errors.New("the file looks like UTF-16 without a byte order mark; give --encoding UTF-16LE or --encoding UTF-16BE")
	}
	return nil
}

// Declare decodes everything from Pos on as the named encoding, unless a byte order mark or --encoding has already chosen one.
func (w *Window) Declare(name string) error {
	if w.decoded {
		return nil
	}
	e, err := lookUp(name)
	if err != nil {
		return err
	}
	return w.decode(e)
}

func (w *Window) decode(e encoding.Encoding) error {
	w.decoded = true
	if e == unicode.UTF8 {
		return nil
	}
	strict := strictDecoder{Transformer: e.NewDecoder()}
	// The error only says that the encoding has no such character.
	strict.genuine, _ = e.NewEncoder().Bytes([]byte(replacement))
	return w.readFrom(transform.NewReader(w.rest(), strict))
}

// strictDecoder turns each U+FFFD that stands for undecodable bytes into invalid UTF-8.
type strictDecoder struct {
	transform.Transformer
	// genuine is how the source would spell U+FFFD itself. The encodings that can are free of shift states.
	genuine []byte
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	for out := dst[:written]; ; {
		at := bytes.Index(out, []byte(replacement))
		if at < 0 {
			return written, read, err
		}
		end, genuine := at+len(replacement), false
		if len(d.genuine) > 0 {
			// Decoding again into just enough room finds the bytes behind it.
			_, through, _ := d.Transformer.Transform(out[:end], src, atEOF)
			genuine, src = bytes.HasSuffix(src[:through], d.genuine), src[through:]
		}
		if !genuine {
			copy(out[at:], "\xff\xff\xff")
		}
		out = out[end:]
	}
}
