package json

import (
	"strings"

	"github.com/silt/silt/internal/value"
)

const besideRecords = "fields beside --records-path are not loaded"

// enterEnvelope moves to the records at --records-path. An envelope is never
// held whole, since it may be far larger than any record may be.
func (r *reader) enterEnvelope() (value.Value, error) {
	w := &r.window
	end, err := r.scan(r.findRecords)
	if err != nil {
		return nil, err
	}
	if end < 0 {
		if _, err := r.record(); err != nil {
			return nil, err
		}
		w.Pos, end = r.start, w.Pos
		return nil, r.spoil(end, "the object has no array or object at --records-path "+r.options.RecordsPath)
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
		i = skipSpace(b, i+1)
		for {
			var name []byte
			if name, i = scanKey(b, i, &r.parser.scratch); i < 0 {
				return i
			}
			if strings.EqualFold(string(name), wanted) {
				break
			}
			if i = r.parse(b, i); i < 0 {
				return i
			}
			var more bool
			if i, more = afterItem(b, i); !more {
				return ^i
			}
			r.in.Notice(besideRecords)
		}
	}
	if c := at(b, i); c != '[' && c != '{' {
		return ^i
	}
	return i
}

// leaveEnvelope passes one closing brace, or one member, of what follows the records.
func (r *reader) leaveEnvelope() error {
	w := &r.window
	if w.Buf[w.Pos] == '}' {
		w.Pos++
		r.envelopes--
		return nil
	}
	end, err := r.scan(func(b []byte, i int) int {
		if _, i = scanKey(b, i, &r.parser.scratch); i < 0 {
			return i
		}
		return r.parse(b, i)
	})
	if err != nil {
		return err
	}
	if end < 0 {
		// The envelope is broken: what follows is read as the next one.
		r.envelopes = 0
		return nil
	}
	r.in.Notice(besideRecords)
	w.Pos = end
	return nil
}
