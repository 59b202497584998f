package display

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"
)

// JSONWriter escapes the Unsafe characters that JSON allows inside strings. Each Write must hold whole characters.
type JSONWriter struct{ io.Writer }

func (w JSONWriter) Write(encoded []byte) (int, error) {
	out := make([]byte, 0, len(encoded))
	for rest := encoded; len(rest) > 0; {
		at := bytes.IndexFunc(rest, func(r rune) bool { return r > '~' && Unsafe(r) })
		if at < 0 {
			out = append(out, rest...)
			break
		}
		r, size := utf8.DecodeRune(rest[at:])
		out, rest = fmt.Appendf(append(out, rest[:at]...), `\u%04x`, r), rest[at+size:]
	}
	if _, err := w.Writer.Write(out); err != nil {
		return 0, err
	}
	return len(encoded), nil
}
