package iceberg

import (
	"encoding/json"
	"errors"
	"strconv"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// stats is table.Stats. Each member is a column's value, or a struct's members.
type stats struct {
	NumRecords *int64  `json:"numRecords"`
	MinValues  members `json:"minValues"`
	MaxValues  members `json:"maxValues"`
	NullCount  members `json:"nullCount"`
}

type members map[string]json.RawMessage

// flatten gives each scalar's text to the column that it is of.
func (m members) flatten(c *columns, visit func(*column, string)) {
	structs := map[string]members{"": m}
	for _, f := range c.all {
		raw := structs[schema.FormatPath(f.path[:len(f.path)-1])][f.Name]
		switch text := string(raw); {
		case raw == nil || f.repeated:
		case f.typ.Kind == schema.Struct:
			var inner members
			_ = json.Unmarshal(raw, &inner) // Its fields then have no statistics.
			structs[schema.FormatPath(f.path)] = inner
		case f.typ.Scalar() && (raw[0] != '"' || json.Unmarshal(raw, &text) == nil):
			visit(f, text)
		}
	}
}

// describe returns a manifest's record of a new data file.
func (c *commit) describe(f table.DataFile) (fileRecord, error) {
	var s stats
	if json.Unmarshal([]byte(f.Stats), &s) != nil || s.NumRecords == nil {
		return fileRecord{}, errors.New(f.Key + " has no row count")
	}
	counts, nulls, nans := map[int]int64{}, map[int]int64{}, map[int]int64{}
	s.NullCount.flatten(c.columns, func(f *column, text string) {
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			counts[f.ID], nulls[f.ID] = *s.NumRecords, n
		}
	})
	lower, upper := c.bounds(s.MinValues), c.bounds(s.MaxValues)
	for _, f := range c.columns.all {
		// A float column with a NaN or an infinity lacks the bound on that side.
		if _, has := lower[f.ID]; !has || upper[f.ID] == nil {
			delete(lower, f.ID)
			delete(upper, f.ID)
		} else if isFloat(f) {
			nans[f.ID] = 0
		}
	}
	return fileRecord{
		Path: c.base.pathOf(f.Key), Format: ice.ParquetFile, Rows: *s.NumRecords, Size: f.Size,
		ValueCounts: pairsOf(counts), NullCounts: pairsOf(nulls), NaNCounts: pairsOf(nans), Lower: pairsOf(lower), Upper: pairsOf(upper),
	}, nil
}

func isFloat(f *column) bool { return f.typ.Kind == schema.Float || f.typ.Kind == schema.Double }

func (c *commit) bounds(m members) map[int][]byte {
	bounds := map[int][]byte{}
	m.flatten(c.columns, func(f *column, text string) {
		// The writer sums up a required column whatever the table's default says.
		mode := c.base.Properties[columnMetricsPrefix+f.name()]
		if mode == "" && f.Required {
			mode = c.base.Properties[metricsProperty]
		}
		if !hasBounds(mode) {
			return // The table's owner keeps this column's values out of the metadata.
		}
		if literal, err := parseValue(f.Type, text); err == nil {
			if bound, err := literal.MarshalBinary(); err == nil {
				bounds[f.ID] = append([]byte{}, bound...)
			}
		}
	})
	return bounds
}

// statsOf is the way back, for the top-level columns, which are all that Silt looks up.
func (s *snapshot) statsOf(f ice.DataFile) table.Stats {
	out := stats{new(f.Count()), members{}, members{}, members{}}
	lower, upper, nulls, nans := f.LowerBoundValues(), f.UpperBoundValues(), f.NullValueCounts(), f.NaNValueCounts()
	for id, n := range nulls {
		if c := s.columns.byID[id]; c != nil && len(c.path) == 1 {
			out.NullCount[c.Name] = strconv.AppendInt(nil, n, 10)
		}
	}
	for id := range lower {
		c := s.columns.byID[id]
		if n, counted := nans[id]; c == nil || len(c.path) > 1 || isFloat(c) && (!counted || n > 0) {
			continue
		}
		if least, most := spellBound(c, lower[id]), spellBound(c, upper[id]); least != nil && most != nil {
			out.MinValues[c.Name], out.MaxValues[c.Name] = least, most
		}
	}
	return table.Stats(spelling.JSON(out))
}

// spellBound returns nil for a bound that is missing, or that JSON can't hold.
func spellBound(c *column, bound []byte) json.RawMessage {
	if bound == nil || !c.typ.Scalar() || c.typ.Kind == schema.Binary || c.typ.Kind == schema.Opaque {
		return nil
	}
	stored := c.Type
	if len(bound) == 4 { // It may be from before the column was widened.
		stored = map[schema.Kind]ice.Type{schema.Long: ice.Int32Type{}, schema.Double: ice.Float32Type{}}[c.typ.Kind]
	}
	if stored == nil {
		stored = c.Type
	}
	literal, err := ice.LiteralFromBytes(stored, bound)
	if err != nil {
		return nil
	}
	text := spellValue(c.Type, literal.Any())
	if c.typ.Kind == schema.String || c.typ.Temporal() {
		return spelling.JSON(text)
	} else if !json.Valid([]byte(text)) {
		return nil
	}
	return json.RawMessage(text)
}
