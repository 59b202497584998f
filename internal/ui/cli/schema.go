package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/schema"
)

func schemaCommand() command {
	var history bool
	return command{
		use: "schema TABLE", section: looking,
		short:   "Print the schema as DDL, or how it came to be",
		example: "silt schema ./orders\nsilt schema ./orders --history",
		options: stateOptions,
		flags: func(flags *pflag.FlagSet) {
			flags.BoolVar(&history, "history", false, "Print each version's changes and the file behind them")
		},
		run: reporting(func(ctx context.Context, in *invocation, reports *report.Pipeline) error {
			if history {
				versions, err := reports.History(ctx)
				if err != nil {
					return err
				}
				return in.print(versions, func(p *display.Printer) { printHistory(p, versions) })
			}
			current := reports.Schema()
			if len(current.Columns) == 0 {
				return fmt.Errorf("%s has no columns yet, because no file has been loaded into it", in.commands.Table)
			}
			return in.print(current, func(p *display.Printer) { printDDL(p, current.Columns) })
		}),
	}
}

// printDDL prints one column to a line, in a form that --schema takes.
func printDDL(p *display.Printer, columns []report.Column) {
	for i, c := range columns {
		comma := ","
		if i == len(columns)-1 {
			comma = ""
		}
		p.Linef("%s %s%s", schema.FormatPath([]string{c.Name}), c.Type, comma)
	}
}

func printHistory(p *display.Printer, versions []report.Version) {
	if len(versions) == 0 {
		p.Linef("No schema has been stored yet.")
	}
	for i, v := range versions {
		if i > 0 {
			p.Blank()
		}
		p.Headingf("Version %d  %s", v.Version, display.Time(v.Time))
		var rows [][]string
		file := ""
		for _, change := range v.Changes {
			if change.File != file && change.File != "" {
				p.Table("  ", nil, rows)
				p.Linef("  From %s", change.File)
				rows, file = nil, change.File
			}
			for _, line := range change.Diff() {
				rows = append(rows, []string{line.Sign() + " " + line.Text, line.Note})
			}
		}
		p.Table("  ", nil, rows)
	}
}
