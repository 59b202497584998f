package cli

import (
	"context"
	"maps"

	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

// Routing is the part of a plan that says which tables a TABLE with captures names.
type Routing struct {
	Tables []plannedTable `json:"tables"`
	// Unrouted counts, by reason, what gets no table.
	Unrouted map[string]int64 `json:"unrouted"`
	command  string
	// shown names the table whose plan is shown, as a map of keys does.
	shown string
}

type plannedTable struct {
	Table string `json:"table"`
	Files int64  `json:"files"`
}

// runRoutedPlan lists the tables, and shows the plan of the first.
func runRoutedPlan(ctx context.Context, in *invocation, rows int) error {
	e := in.file.Entries[0]
	tables, unrouted, err := in.file.Opener(in.pool, in.log).Routes(ctx, e)
	if err != nil {
		return err
	}
	words := []string{"silt", "load", report.Anywhere(in.args[0]), report.TableAnywhere(in.args[1], in.options.State)}
	routing := &Routing{Tables: []plannedTable{}, Unrouted: unrouted, command: display.Command(append(words, in.options.Flags()...)...)}
	for _, t := range tables {
		routing.Tables = append(routing.Tables, plannedTable{wiring.CommandsOf(e, &t.Table).Table, t.Files})
	}
	if len(tables) == 0 {
		return in.print(routing, routing.printTables)
	}
	first := tables[0].Table
	in.args[1], in.options, in.commands = first.Location, first.Options, wiring.CommandsOf(e, &first)
	in.settings, routing.shown = maps.Clone(in.settings), first.Route.Name()
	in.settings["path-pattern"] = first.Options.Files.PathPattern
	return runPlan(ctx, in, rows, routing)
}

func (r *Routing) printTables(p *display.Printer) {
	if r == nil {
		return
	}
	p.Headingf("The source has files for %s.", display.Count(len(r.Tables), "table"))
	var facts facts
	for i, t := range r.Tables {
		facts.addf(i < 2*listed, t.Table, "%s", display.Count(t.Files, "file"))
	}
	facts.addf(len(r.Tables) > 2*listed, "and more", "which --json lists")
	facts.addf(len(r.Unrouted) > 0, "Passed over", "%s", passedOver(r.Unrouted))
	if p.Table("  ", nil, facts); len(r.Tables) > 0 {
		p.Blank()
		p.Headingf("For the first of them:")
	}
}
