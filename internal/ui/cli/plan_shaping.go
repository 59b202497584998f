package cli

import (
	"strings"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/text/display"
)

// plannedShaping is what the filter and the expectations would do to the rows that a plan read.
type plannedShaping struct {
	account.Shaping

	where []string
}

func newPlannedShaping(o options.Shaping) plannedShaping {
	return plannedShaping{Shaping: account.New(o.Expectations()), where: o.Where}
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
		add(e.Action.Flag()+" "+e.Name, e.Expression, e.FailedRows, fates[e.Action])
	}
	if len(rows) > 0 {
		p.Blank()
		p.Table("", []string{"CONDITION", "EXPRESSION", "NOT TRUE OF", "THOSE ROWS"}, rows)
	}
}
