package order

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"unicode/utf8"

	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// Range has every key of a data file: none is before Least, and none is after Most, unless it starts with Most.
// So the zero value has all keys.
type Range struct{ Least, Most []byte }

// EndsBefore reports whether a key is past the range.
func (r Range) EndsBefore(key []byte) bool {
	return bytes.Compare(r.Most, key[:min(len(key), len(r.Most))]) < 0
}

// Meets reports whether two ranges may have a key in common.
func (r Range) Meets(other Range) bool {
	return !r.EndsBefore(other.Least) && !other.EndsBefore(r.Least)
}

// Bound is what a table's log says of one key column in one data file.
type Bound struct {
	// Least and Most are JSON, or empty if unknown.
	Least, Most json.RawMessage
	// Exact reports that the file's writer is known not to round decimals, or to cut text short without rounding it up.
	Exact bool
}

const (
	// Text shorter than a writer's usual prefix has not been cut. A decimal of up to exactDigits survives a trip through a double.
	usualPrefix, exactDigits = 32, 15
	// The log has timestamps to the millisecond, rounded down by some writers.
	roundedMicros = 999
)

// Ranger makes ranges from bounds. It belongs to one goroutine.
type Ranger struct{ leaves []*column.Leaf }

// NewRanger returns one for these keys.
func (c Columns) NewRanger() Ranger { return Ranger{blankLeaves(c.Keys)} }

// Range takes a bound for each key column. It goes only as far as the first that it can't trust.
func (g Ranger) Range(bounds []Bound) (r Range) {
	for i, l := range g.leaves {
		b := bounds[i]
		l.Reset()
		if l.Type.Kind == schema.Binary || l.Type.Precision > exactDigits && !b.Exact || !appendBound(l, b.Least) || !appendBound(l, b.Most) {
			break
		}
		least, most := l.At(0), l.At(1)
		if l.Type.Kind == schema.Timestamp || l.Type.Kind == schema.TimestampNTZ {
			most = binary.LittleEndian.AppendUint64(nil, binary.LittleEndian.Uint64(most)+roundedMicros)
		}
		if r.Least = appendValue(r.Least, l.Width, least); l.Width == 0 && !b.Exact && len(most) >= usualPrefix {
			r.Most = appendEscaped(r.Most, most[:len(most)-utf8.UTFMax]) // The cut may have spoilt the last character.
			break
		}
		r.Most = appendValue(r.Most, l.Width, most)
	}
	return r
}

func appendBound(l *column.Leaf, bound json.RawMessage) bool {
	text, before := []byte(bound), l.Count()
	if bytes.HasPrefix(bound, []byte(`"`)) {
		var unquoted string
		if json.Unmarshal(bound, &unquoted) != nil {
			return false
		}
		text = []byte(unquoted)
	} else if l.Width == 0 {
		return false
	}
	return l.Append(value.Text, text, 0, 0) == column.Exact && l.Count() > before
}
