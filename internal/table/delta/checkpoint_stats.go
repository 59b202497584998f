package delta

import (
	"encoding/json"
	"math/big"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/silt/silt/internal/rows/unscaled"
)

// parsedStats rebuilds the statistics JSON of a file from a checkpoint that has
// only add.stats_parsed, so that writing the next checkpoint does not lose them.
type parsedStats struct {
	value    json.RawMessage
	children map[string]*parsedStats
	// incomplete is set at the root if a value has no spelling in JSON, as NaN has none.
	incomplete bool
}

func isParsedStat(column *parquet.Column) bool {
	path := column.Path()
	return len(path) > 2 && path[0] == "add" && path[1] == "stats_parsed" && column.MaxRepetitionLevel() == 0
}

func (s *parsedStats) set(column *parquet.Column, v parquet.Value) {
	text, err := statJSON(column.Type().LogicalType(), v)
	if err != nil || text == nil {
		s.incomplete = true
		return
	}
	for _, name := range column.Path()[2:] {
		if s.children == nil {
			s.children = map[string]*parsedStats{}
		}
		if s.children[name] == nil {
			s.children[name] = &parsedStats{}
		}
		s = s.children[name]
	}
	s.value = text
}

func (s *parsedStats) MarshalJSON() ([]byte, error) {
	if s.value != nil {
		return s.value, nil
	}
	return json.Marshal(s.children)
}

func (s *parsedStats) json() string {
	if s.children == nil {
		return ""
	}
	if s.incomplete {
		// A reader may take a column that the bounds leave out for a null one: see parquetout's Stats.
		delete(s.children, "minValues")
		delete(s.children, "maxValues")
	}
	text, _ := s.MarshalJSON()
	return string(text)
}

// statJSON spells a value as the JSON statistics do, or returns nil.
func statJSON(logical *format.LogicalType, v parquet.Value) ([]byte, error) {
	const (
		julianEpoch = 2440588
		day         = 24 * 60 * 60
		millis      = "2006-01-02T15:04:05.000"
	)
	if logical == nil {
		logical = &format.LogicalType{}
	}
	switch t := logical.Value.(type) {
	case *format.StringType:
		return json.Marshal(v.String())
	case *format.DateType:
		return timeJSON(time.Unix(integer(v)*day, 0), time.DateOnly)
	case *format.DecimalType:
		return []byte(unscaled.Text(decimalDigits(v), int(t.Scale))), nil
	case *format.TimestampType:
		if _, micros := t.Unit.Value.(*format.MicroSeconds); !micros {
			return nil, nil
		}
		if t.IsAdjustedToUTC {
			return timeJSON(time.UnixMicro(v.Int64()), millis+"Z")
		}
		return timeJSON(time.UnixMicro(v.Int64()), millis)
	}
	switch v.Kind() {
	case parquet.Boolean:
		return json.Marshal(v.Boolean())
	case parquet.Int32, parquet.Int64:
		return json.Marshal(integer(v))
	case parquet.Float:
		return json.Marshal(v.Float())
	case parquet.Double:
		return json.Marshal(v.Double())
	case parquet.Int96:
		words := v.Int96()
		return timeJSON(time.Unix((int64(words[2])-julianEpoch)*day, words.Int64()), millis+"Z")
	}
	return nil, nil
}

func timeJSON(t time.Time, layout string) ([]byte, error) {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return nil, nil
	}
	return json.Marshal(t.Format(layout))
}

func decimalDigits(v parquet.Value) *big.Int {
	if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
		return big.NewInt(integer(v))
	}
	return unscaled.FromBytes(v.ByteArray())
}
