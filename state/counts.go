package state

import (
	"encoding/json"
	"maps"

	"github.com/silt/silt/internal/text/spelling"
)

// Counts has a number for each of some names. It is the text of a JSON object with sorted keys and no zeros, or is empty.
// So equal counts are ==, which keeps Entry and Totals comparable as a map would not.
type Counts string

// CountsOf returns the counts in a map.
func CountsOf(byName map[string]int64) Counts {
	byName = maps.Clone(byName)
	if maps.DeleteFunc(byName, func(_ string, n int64) bool { return n == 0 }); len(byName) == 0 {
		return ""
	}
	return Counts(spelling.JSON(byName))
}

// Map undoes CountsOf. It is nil if there are none.
func (c Counts) Map() (byName map[string]int64) {
	if c != "" {
		_ = json.Unmarshal([]byte(c), &byName) // CountsOf wrote it, and a run's checksums catch damage.
	}
	return byName
}

// Plus returns c with other added, so many times.
func (c Counts) Plus(other Counts, times int64) Counts {
	switch {
	case other == "":
		return c
	case c == "" && times == 1:
		return other
	}
	sum := map[string]int64{}
	maps.Copy(sum, c.Map())
	for name, n := range other.Map() {
		sum[name] += times * n
	}
	return CountsOf(sum)
}

// MarshalJSON writes an object.
func (c Counts) MarshalJSON() ([]byte, error) {
	if c == "" {
		return []byte("{}"), nil
	}
	return []byte(c), nil
}

// UnmarshalJSON reads an object.
func (c *Counts) UnmarshalJSON(data []byte) error {
	var byName map[string]int64
	err := json.Unmarshal(data, &byName)
	*c = CountsOf(byName)
	return err
}

// Shaped counts what filters, expectations and computed columns made of some rows.
type Shaped struct {
	// FilteredRows were left out by --where, and DroppedRows by --expect-or-drop. Neither are in the table.
	FilteredRows int64 `json:"filtered_rows,omitempty"`
	DroppedRows  int64 `json:"dropped_rows,omitempty"`
	// ExpressionErrors counts the times that an expression failed on a row. The findings say which.
	ExpressionErrors int64 `json:"expression_errors,omitempty"`
	// Broken counts the rows that broke each expectation.
	Broken Counts `json:"broken,omitempty"`
}

// Add adds other to s, so many times.
func (s *Shaped) Add(other Shaped, times int64) {
	s.FilteredRows += times * other.FilteredRows
	s.DroppedRows += times * other.DroppedRows
	s.ExpressionErrors += times * other.ExpressionErrors
	s.Broken = s.Broken.Plus(other.Broken, times)
}
