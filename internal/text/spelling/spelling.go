// Package spelling writes bytes that may not be UTF-8 as text that a STRING column, or JSON, can hold.
package spelling

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Text spells each byte that is not UTF-8 as \xNN, and leaves the rest as it is.
func Text(raw string) string {
	if utf8.ValidString(raw) {
		return raw
	}
	var b strings.Builder
	for raw != "" {
		r, size := utf8.DecodeRuneInString(raw)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&b, `\x%02x`, raw[0])
		} else {
			b.WriteString(raw[:size])
		}
		raw = raw[size:]
	}
	return b.String()
}

// escape matches all that Path writes in place of a byte: one that is not ASCII, or a backslash.
var escape = regexp.MustCompile(`\\x(5c|[89a-f][0-9a-f])`)

// Path spells a file's URL or name for the table, where it is how the file's rows are found again.
//
// It is Text, except that no two files share a spelling. A name with the byte E9 is caf\xe9.json,
// so a name that really has those four characters is caf\x5cxe9.json. Other backslashes stay.
func Path(url string) string {
	if strings.Contains(url, `\x`) {
		url = escape.ReplaceAllString(url, `\x5cx$1`)
	}
	return Text(url)
}

// URL undoes Path.
func URL(path string) string {
	if !strings.Contains(path, `\x`) {
		return path
	}
	return escape.ReplaceAllStringFunc(path, func(found string) string {
		b, _ := strconv.ParseUint(found[len(`\x`):], 16, 8) // escape matches only hex digits
		return string([]byte{byte(b)})
	})
}

// JSON spells a value of Silt's own making, which can't fail. It leaves <, > and & as they are.
func JSON[T any](value T) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}
