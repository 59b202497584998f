package parquetout

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/silt/silt/internal/schema"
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

func (t statsTree) set(path []string, value string) {
	for _, name := range path[:len(path)-1] {
		if t[name] == nil {
			t[name] = &statsMember{fields: statsTree{}}
		}
		t = t[name].fields
	}
	t[path[len(path)-1]] = &statsMember{value: json.RawMessage(value)}
}

// Stats returns Delta's statistics for the rows so far. A wrong bound would hide rows from queries, so a doubtful one is left out.
func (f *File) Stats() string {
	stats := struct {
		NumRecords int64     `json:"numRecords"`
		MinValues  statsTree `json:"minValues"`
		MaxValues  statsTree `json:"maxValues"`
		NullCount  statsTree `json:"nullCount"`
	}{f.footer.NumRows, statsTree{}, statsTree{}, statsTree{}}
	for i := range f.leaves {
		l, s := &f.leaves[i], &f.totals[i]
		switch {
		case l.statsPath == nil:
		case l.shape.MaxRep != 0:
			stats.NullCount.set(l.statsPath, strconv.FormatInt(s.nullContainers, 10))
		default:
			stats.NullCount.set(l.statsPath, strconv.FormatInt(s.nulls, 10))
			if low, high := s.deltaBounds(l); low != "" && high != "" {
				stats.MinValues.set(l.statsPath, low)
				stats.MaxValues.set(l.statsPath, high)
			}
		}
	}
	// Every member is valid JSON.
	text, _ := json.Marshal(stats)
	return string(text)
}

// deltaBounds returns the bounds as JSON. One that can't be given is empty.
func (s *summary) deltaBounds(l *leafLayout) (low, high string) {
	if !s.bounded {
		return "", ""
	}
	switch t := l.shape.Type; t.Kind {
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
			return jsonDecimal(unflip(s.first), t.Scale), jsonDecimal(unflip(s.last), t.Scale)
		}
		return jsonDecimal(big.NewInt(s.low), t.Scale), jsonDecimal(big.NewInt(s.high), t.Scale)
	case schema.Date:
		const day = 24 * 60 * 60
		return jsonTime(time.Unix(s.low*day, 0), time.DateOnly), jsonTime(time.Unix(s.high*day, 0), time.DateOnly)
	case schema.Timestamp, schema.TimestampNTZ:
		layout := "2006-01-02T15:04:05.000"
		if t.Kind == schema.Timestamp {
			layout += "Z"
		}
		// The layout rounds down to the millisecond, and the upper bound must round up.
		return jsonTime(time.UnixMicro(s.low), layout), jsonTime(time.UnixMicro(s.high).Add(999*time.Microsecond), layout)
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

func jsonDecimal(unscaled *big.Int, scale int) string {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return new(big.Rat).SetFrac(unscaled, unit).FloatString(scale)
}

func jsonTime(t time.Time, layout string) string {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return ""
	}
	return `"` + t.Format(layout) + `"`
}
