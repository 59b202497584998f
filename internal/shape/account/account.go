// Package account adds up what --where and the expectations did to files' rows, in the form that every report gives.
package account

import (
	"fmt"
	"log/slog"
	"slices"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/state"
)

// Shaping is the account of some files. A result that embeds it has its JSON keys.
type Shaping struct {
	FilteredRows int64 `json:"filtered_rows"`
	DroppedRows  int64 `json:"dropped_rows"`
	// Expectations has each one that the options give, broken or not.
	Expectations []Expectation `json:"expectations"`
}

// Expectation counts the rows that broke one.
type Expectation struct {
	Name       string         `json:"name"`
	Action     options.Action `json:"action"`
	FailedRows int64          `json:"failed_rows"`
	// Expression is for people. Scripts have the options.
	Expression string `json:"-"`
}

// New returns the account of no files, under some expectations.
func New(given []options.Expectation) Shaping {
	s := Shaping{Expectations: []Expectation{}}
	s.Expect(given)
	return s
}

// Of returns the account of the files that the ledger has these counts for.
func Of(given []options.Expectation, counts state.Shaped) Shaping {
	s := New(given)
	s.Add(counts)
	return s
}

// Expect lists more expectations. Of two with one name, as when two sources have it, the first stands for both.
func (s *Shaping) Expect(given []options.Expectation) {
	for _, e := range given {
		if !slices.ContainsFunc(s.Expectations, func(listed Expectation) bool { return listed.Name == e.Name }) {
			s.Expectations = append(s.Expectations, Expectation{Name: e.Name, Action: e.Action, Expression: e.Expression})
		}
	}
}

// Add counts in what the ledger has of some files. An expectation that is not listed is left out.
func (s *Shaping) Add(counts state.Shaped) {
	s.FilteredRows += counts.FilteredRows
	s.DroppedRows += counts.DroppedRows
	broken := counts.Broken.Map()
	for i := range s.Expectations {
		s.Expectations[i].FailedRows += broken[s.Expectations[i].Name]
	}
}

// LeftOut counts the records that were read, and are not in the table by the user's wish.
func (s Shaping) LeftOut() int64 { return s.FilteredRows + s.DroppedRows }

// Broken returns the expectations that some row broke.
func (s Shaping) Broken() []Expectation {
	return slices.DeleteFunc(slices.Clone(s.Expectations), func(e Expectation) bool { return e.FailedRows == 0 })
}

// Outcome says what came of an expectation, as in "broken by 3 rows, dropped".
func (e Expectation) Outcome() string {
	if e.FailedRows == 0 {
		return "met"
	}
	fate := map[options.Action]string{options.Keep: "kept", options.Drop: "dropped", options.Fail: "in files that failed"}[e.Action]
	return "broken by " + display.Count(e.FailedRows, "row") + ", " + fate
}

// Warn gives one warning for each expectation that is broken.
func (s Shaping) Warn(log *slog.Logger) {
	for _, e := range s.Broken() {
		log.Warn(fmt.Sprintf("%s %s (%s) is %s.", e.Action.Flag(), e.Name, e.Expression, e.Outcome()))
	}
}
