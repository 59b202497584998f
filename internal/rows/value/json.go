package value

import "encoding/base64"

// AppendJSON appends the value as compact JSON. Numbers keep their spelling.
// JSON has no NaN, Infinity or bytes, so they become strings, bytes in base64.
func (v Value) AppendJSON(dst []byte) []byte {
	text := v.Text()
	switch kind := v.Kind(); {
	case kind == Null:
		return append(dst, "null"...)
	case kind == Bool, kind == Integer, kind == Number && !NonFinite(text):
		return append(dst, text...)
	case kind == Binary:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), text), '"')
	case !v.Nested():
		return AppendQuoted(dst, text)
	case text != nil:
		return AppendCompact(dst, text)
	}
	brackets := "[]"
	if v.Kind() == Object {
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	for item := range v.Items() {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if v.Kind() == Object {
			dst = append(AppendQuoted(dst, item.Name()), ':')
		}
		dst = item.AppendJSON(dst)
	}
	return append(dst, brackets[1])
}

// NonFinite reports whether a Number's spelling is NaN or an infinity.
func NonFinite(number []byte) bool { return number[len(number)-1] > '9' }

// AppendQuoted appends UTF-8 text as a JSON string.
func AppendQuoted(dst, text []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := 0
	for i, c := range text {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(append(dst, text[from:i]...), '\\')
		from = i + 1
		switch c {
		case '"', '\\':
			dst = append(dst, c)
		case '\n':
			dst = append(dst, 'n')
		case '\r':
			dst = append(dst, 'r')
		case '\t':
			dst = append(dst, 't')
		default:
			dst = append(dst, 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(append(dst, text[from:]...), '"')
}

// AppendCompact appends valid JSON without the space between its tokens.
func AppendCompact(dst, json []byte) []byte {
	from := 0
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			for i++; json[i] != '"'; i++ {
				if json[i] == '\\' {
					i++
				}
			}
		case c <= ' ':
			dst = append(dst, json[from:i]...)
			from = i + 1
		}
	}
	return append(dst, json[from:]...)
}
