package json

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/input"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/schema"
)

// envelope has the fields that --keep-envelope takes from the object around the records in hand.
type envelope struct {
	wanted format.Envelope
	// text spells them as a JSON object, less its closing brace, and count says how many they are.
	text  []byte
	count int
	// kept are the same, parsed.
	kept   value.Value
	parser Parser
	joined value.Value
}

// around returns a record with the envelope's fields before its own.
func (e *envelope) around(record value.Value) value.Value {
	if len(e.kept) == 0 {
		return record
	}
	root := value.Node{Kind: value.Object, Size: int32(len(e.kept) + len(record))}
	e.joined = append(append(append(e.joined[:0], root), e.kept...), record[1:]...)
	return e.joined
}

// enterEnvelope moves to the records at --records-path. An envelope may be far larger than any
// record may be, so it is held whole only if a field that its rows need comes after them.
func (r *reader) enterEnvelope() (value.Value, error) {
	w, e := &r.window, &r.envelope
	before := e.wanted
	end, err := r.scan(func(b []byte, i int) int {
		e.text, e.count, e.kept = append(e.text[:0], '{'), 0, nil
		start := r.findRecords(b, i)
		if start >= 0 && e.count < e.wanted.Wanted() && r.keepLaterFields(b, start) == ^len(b) && !w.EOF {
			return ^len(b)
		}
		return start
	})
	if errors.Is(err, input.ErrTooLong) && e.count < e.wanted.Wanted() {
		return nil, fmt.Errorf("a field that --keep-envelope names does not come before the records, so the envelope counts as one record, and %w", err)
	} else if err != nil {
		return nil, err
	}
	if end < 0 {
		e.wanted = before // The fields of an object with no records are not beside any.
		if _, err := r.record(); err != nil {
			return nil, err
		}
		w.Pos, end = r.start, w.Pos
		return nil, r.spoil(end, "the object has no array or object at --records-path "+r.options.RecordsPath)
	}
	if e.count > 0 {
		fields, err := e.parser.Parse(append(e.text, '}'))
		if err != nil {
			return nil, err
		}
		e.kept = fields[1:]
	}
	w.Pos, r.start, r.envelopes = end, end, len(r.recordsPath)
	if w.Buf[end] == '{' {
		return r.record()
	}
	w.Pos++
	r.inArray = true
	return nil, nil
}

// findRecords scans from an envelope's opening brace to the bracket or brace at the path.
func (r *reader) findRecords(b []byte, i int) int {
	for _, wanted := range r.recordsPath {
		if at(b, i) != '{' {
			return ^i
		}
		for i = skipSpace(b, i+1); ; {
			name, start := scanKey(b, i, &r.parser.scratch)
			if start >= 0 && strings.EqualFold(string(name), wanted) {
				i = start
				break
			}
			if i = r.besideRecords(b, i, true); i < 0 {
				return i
			}
			var more bool
			if i, more = afterItem(b, i); !more {
				return ^i
			}
		}
	}
	if c := at(b, i); c != '[' && c != '{' {
		return ^i
	}
	return i
}

// besideRecords passes one member of an envelope, and keeps it if it is wanted and may be kept.
func (r *reader) besideRecords(b []byte, i int, keep bool) int {
	key, start := scanKey(b, i, &r.parser.scratch)
	if start < 0 {
		return start
	}
	name, e := string(key), &r.envelope
	end := r.parse(b, start)
	switch {
	case end < 0:
	case e.wanted.Match(name) == "":
		e.wanted.Leave(name)
	case keep:
		if e.count++; e.count > 1 {
			e.text = append(e.text, ',')
		}
		e.text = append(e.text, b[i:end]...)
	}
	return end
}

// keepLaterFields looks past the records that start at i, to the envelope's end.
func (r *reader) keepLaterFields(b []byte, i int) int {
	i = r.skipRecords(b, i)
	for open := len(r.recordsPath); open > 0 && i >= 0; {
		var more bool
		if i, more = afterItem(b, i); more {
			i = r.besideRecords(b, i, true)
		} else if at(b, i) == '}' {
			i, open = i+1, open-1
		} else {
			return ^i
		}
	}
	return i
}

// skipRecords parses an array's items one at a time, which keeps the parser's memory at that of one.
func (r *reader) skipRecords(b []byte, i int) int {
	if b[i] == '{' {
		return r.parse(b, i)
	}
	i = skipSpace(b, i+1)
	for more := at(b, i) != ']'; more; i, more = afterItem(b, i) {
		if i = r.parse(b, i); i < 0 {
			return i
		}
	}
	if at(b, i) != ']' {
		return ^i
	}
	return i + 1
}

// leaveEnvelope passes one closing brace, or one member, of what follows the records.
func (r *reader) leaveEnvelope() error {
	w := &r.window
	if w.Buf[w.Pos] == '}' {
		w.Pos++
		r.envelopes--
		return nil
	}
	end, err := r.scan(func(b []byte, i int) int { return r.besideRecords(b, i, false) })
	if err != nil {
		return err
	}
	if end < 0 {
		// The envelope is broken: what follows is read as the next one.
		r.envelopes = 0
		return nil
	}
	w.Pos = end
	return nil
}

var envelopeNames = []string{"records", "events", "rows", "results", "data"}

// doubtEnvelope tells of a file that starts with an object whose only field is an array of objects. That is an envelope
// if the field has a name such as Records, or if the file is that one object and the array has more than one item.
func (r *reader) doubtEnvelope() {
	b := r.window.Buf
	i := skipSpace(b, r.window.Pos)
	if at(b, i) != '{' || r.in.Notice == nil {
		return
	}
	r.parser.reset()
	key, start := scanKey(b, skipSpace(b, i+1), &r.parser.scratch)
	first := skipSpace(b, start+1)
	if at(b, start) != '[' || at(b, first) != '{' {
		return
	}
	name := string(key)
	_, several := afterItem(b, r.parse(b, first))
	end := r.skipRecords(b, start)
	// One that outgrows the buffer is judged by what has been seen of it.
	sole, last := end == ^len(b) && !r.window.EOF, true
	if end = skipSpace(b, end); at(b, end) == '}' {
		sole, last = true, skipSpace(b, end+1) == len(b)
	}
	if sole && (several && last || slices.Contains(envelopeNames, strings.ToLower(name))) {
		r.in.Notice("the records seem to be inside an envelope, which was read as one row; for a row each, give " +
			display.Command("--records-path", schema.FormatPath([]string{name})))
	}
}
