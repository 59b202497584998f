package json

import (
	"bytes"
	"math"
)

// Records that stand back to back have no line break at which to pick up after a broken one:
//
//	{"id":9}{"id":10,"v":"tru{"id":11}{"id":12}
//
// So the rest of the line is searched for an object that is plainly a record. One that might be a value
// inside the broken record is left there, where its text is kept, since it would otherwise be a false row.

// none is what nextOnLine returns if the line has no further record.
const none = math.MinInt

// nextOnLine finds the next record on the line of one that starts at i and failed to parse at failedAt.
func (r *reader) nextOnLine(b []byte, i, failedAt int) int {
	from := i + 1
	if b[i] != '{' && b[i] != '[' {
		from = max(from, failedAt)
	}
	for start, searched := from, 0; ; start++ {
		skip := bytes.IndexAny(b[start:], "{\r\n")
		if start += skip; skip < 0 && !r.window.EOF {
			return ^len(b)
		} else if skip < 0 || b[start] != '{' {
			return none
		}
		is, known := r.isRecord(b, i, start, failedAt)
		if !known {
			return ^len(b)
		}
		// A record that is broken but not cut ends at its own brace, and the next may be broken too.
		// Looking for that each time the distance has doubled keeps a line of such records linear.
		if b[i] == '{' && (is || start-i > 2*searched) {
			if end := balancedEnd(b[:start], i); end >= 0 && at(b, skipBetween(b, end)) == '{' {
				return end
			}
			searched = start - i
		}
		if is {
			return start
		}
	}
}

// isRecord judges the object at start. It is not known if the buffer ends too soon.
func (r *reader) isRecord(b []byte, broken, start, failedAt int) (is, known bool) {
	keys, end := r.keysOf(b, start)
	if end < 0 || keys == "" {
		return false, end != ^len(b) || r.window.EOF
	}
	next := skipBlanks(b, end)
	if at(b, next) == ',' && r.inArray {
		next = skipBlanks(b, next+1)
	}
	if next == len(b) && !r.window.EOF {
		return false, false
	}
	followed := at(b, next) == '{'
	endsLine := next == len(b) || b[next] == '\n' || b[next] == '\r' || b[next] == ']' && r.inArray
	before := bytes.TrimRight(b[broken:start], " \t")
	// The parser stumbles inside a whole object only if it came to it inside a string.
	inString := start < failedAt && failedAt < end
	couldBeValue := !inString && bytes.ContainsAny(before[len(before)-1:], ":[,")
	switch {
	case !couldBeValue:
		return followed || endsLine && b[broken] == '{', true
	case !followed || r.inArray && !bytes.HasPrefix(b[start:], firstKey(b[broken:start])):
		return false, true
	}
	nextKeys, end := r.keysOf(b, next)
	return keys == nextKeys, end != ^len(b) || r.window.EOF
}

// keysOf parses the object at i, and joins its keys.
func (r *reader) keysOf(b []byte, i int) (keys string, end int) {
	if end = r.parser.parse(b, i, r.options.MaxDepth); end < 0 {
		return "", end
	}
	var joined []byte
	for member := range r.parser.tree.Value().Items() {
		joined = append(append(joined, member.Name()...), ':')
	}
	return string(joined), end
}

// firstKey is a record's text up to its first colon.
func firstKey(record []byte) []byte {
	key, _, _ := bytes.Cut(record, []byte(":"))
	return bytes.TrimSuffix(key, []byte(","))
}
