package cli

import (
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/text/display"
)

// plannedShaping is what the filter and the expectations would do to the rows that a plan read.
type plannedShaping struct {
	FilteredRows int64                `json:"filtered_rows"`
	DroppedRows  int64                `json:"dropped_rows"`
	Expectations []plannedExpectation `json:"expectations"`

	where []string
}

type plannedExpectation struct {
	Name       string         `json:"name"`
	Action     options.Action `json:"action"`
	FailedRows int64          `json:"failed_rows"`

	expression string
}

func newPlannedShaping(o options.Shaping) plannedShaping {
	s := plannedShaping{where: o.Where, Expectations: []plannedExpectation{}}
	for _, e := range o.Expectations() {
		s.Expectations = append(s.Expectations, plannedExpectation{Name: e.Name, Action: e.Action, expression: e.Expression})
	}
	return s
}

func (s *plannedShaping) add(file shape.Counts) {
	s.FilteredRows, s.DroppedRows = s.FilteredRows+file.Filtered, s.DroppedRows+file.Dropped
	for i, rows := range file.Broken {
		s.Expectations[i].FailedRows += rows
	}
}

func (s plannedShaping) print(p *display.Printer) {
	var rows [][]string
	add := func(condition, expression string, notTrue int64, fate string) {
		rows = append(rows, []string{condition, strings.Join(strings.Fields(expression), " "), display.Count(notTrue, "row"), fate})
	}
	if len(s.where) == 1 {
		add("--where", s.where[0], s.FilteredRows, "filtered out")
	} else if len(s.where) > 1 {
		add("--where", "("+strings.Join(s.where, ") AND (")+")", s.FilteredRows, "filtered out")
	}
	fates := map[options.Action]string{options.Keep: "kept and counted", options.Drop: "dropped", options.Fail: "their files fail"}
	for _, e := range s.Expectations {
		add(e.Action.Flag()+" "+e.Name, e.expression, e.FailedRows, fates[e.Action])
	}
	if len(rows) > 0 {
		p.Blank()
		p.Table("", []string{"CONDITION", "EXPRESSION", "NOT TRUE OF", "THOSE ROWS"}, rows)
	}
}
