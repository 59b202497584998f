package parquetout

import (
	"cmp"
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/silt/silt/internal/rows/unscaled"
	"github.com/silt/silt/schema"
)

// statsTree is nested like the schema. A member is a JSON value or a struct's tree.
type statsTree map[string]*statsMember

type statsMember struct {
	value  json.RawMessage
	fields statsTree
}

func (m *statsMember) MarshalJSON() ([]byte, error) {
	if m.fields != nil {
		return json.Marshal(m.fields)
	}
	return m.value, nil
}

// set gives the column at a path a value. Without one, it only adds the structs that the column is in.
func (t statsTree) set(path []string, value string) {
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = &statsMember{fields: statsTree{}}
		}
		t = t[name].fields
	}
	if value != "" {
		t[path[len(path)-1]] = &statsMember{value: json.RawMessage(value)}
	}
}

// Stats returns Delta's statistics for the rows so far.
//
// delta-rs's pyarrow reader takes a column or struct that the bounds leave out for one that is null throughout,
// and skips the file. So if any column has values that can't be bounded, such as 1.5 and NaN, no column gets bounds,
// unless the statistics are to be exact.
func (f *File) Stats() string {
	stats := struct {
		NumRecords int64     `json:"numRecords"`
		MinValues  statsTree `json:"minValues,omitzero"`
		MaxValues  statsTree `json:"maxValues,omitzero"`
		NullCount  statsTree `json:"nullCount"`
	}{f.footer.NumRows, statsTree{}, statsTree{}, statsTree{}}
	complete := true
	for i := range f.leaves {
		l, s := &f.leaves[i], &f.totals[i]
		if l.statsPath == nil {
			continue
		}
		nulls, low, high := s.nulls, "", ""
		if l.shape.MaxRep != 0 {
			nulls = s.nullContainers
		} else if s.bounded {
			low, high = s.deltaBounds(l, f.exact)
			complete = complete && low != "" && high != ""
		}
		stats.NullCount.set(l.statsPath, strconv.FormatInt(nulls, 10))
		stats.MinValues.set(l.statsPath, low)
		stats.MaxValues.set(l.statsPath, high)
	}
	if !complete && !f.exact {
		stats.MinValues, stats.MaxValues = nil, nil
	}
	// Every member is valid JSON.
	text, _ := json.Marshal(stats)
	return string(text)
}

// deltaBounds returns the bounds as JSON. One that can't be given is empty.
func (s *summary) deltaBounds(l *leafLayout, exact bool) (low, high string) {
	switch t := l.shape.Type; t.Kind {
	case schema.Boolean:
		return strconv.FormatBool(s.low == 1), strconv.FormatBool(s.high == 1)
	case schema.String:
		if first, last, ok := s.strings(l.prefix); ok {
			return jsonString(first), jsonString(last)
		}
		return "", ""
	case schema.Float, schema.Double:
		least, most := s.floats()
		return jsonFloat(least), jsonFloat(most)
	case schema.Decimal:
		if l.shape.Width == 16 {
			return unscaled.Text(unflip(s.first), t.Scale), unscaled.Text(unflip(s.last), t.Scale)
		}
		return unscaled.Text(big.NewInt(s.low), t.Scale), unscaled.Text(big.NewInt(s.high), t.Scale)
	case schema.Date:
		const day = 24 * 60 * 60
		return jsonTime(time.Unix(s.low*day, 0), time.DateOnly), jsonTime(time.Unix(s.high*day, 0), time.DateOnly)
	case schema.Timestamp, schema.TimestampNTZ:
		layout := "2006-01-02T15:04:05.000"
		if exact {
			layout += "000"
		}
		if t.Kind == schema.Timestamp {
			layout += "Z"
		}
		if exact {
			return jsonTime(time.UnixMicro(s.low), layout), jsonTime(time.UnixMicro(s.high), layout)
		}
		// The layout rounds down to the millisecond. The protocol has readers allow for that, but not all do,
		// so the upper bound rounds up, unless that would take it out of the year 9999.
		last := time.UnixMicro(s.high)
		return jsonTime(time.UnixMicro(s.low), layout), cmp.Or(jsonTime(last.Add(999*time.Microsecond), layout), jsonTime(last, layout))
	}
	return strconv.FormatInt(s.low, 10), strconv.FormatInt(s.high, 10)
}

func jsonString(text []byte) string {
	quoted, _ := json.Marshal(string(text))
	return string(quoted)
}

func jsonFloat(f float64) string {
	if f == 0 {
		// Written as an integer, zero would lose its sign.
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return ""
	}
	return strconv.FormatFloat(f, 'g', -1, 64)
}

// unflip reads a wide decimal whose sign bit is flipped, which adds 2¹²⁷.
func unflip(wide []byte) *big.Int {
	n := new(big.Int).SetBytes(wide)
	return n.Sub(n, new(big.Int).Lsh(big.NewInt(1), 127))
}

func jsonTime(t time.Time, layout string) string {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return ""
	}
	return `"` + t.Format(layout) + `"`
}
