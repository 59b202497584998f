package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/rescue"
)

func rescuedCommand() command {
	var since sinceFlag
	return command{
		use: "rescued TABLE", section: looking,
		short: "List what did not fit, with the command that mends it",
		long: "List what is in the rescued data, by column and reason, with an example and the command that mends it.\n" +
			"The counts were recorded at load, so the table is not scanned. What a retype has mended is left out.",
		example: "silt rescued ./orders\nsilt rescued s3://lake/orders --since 24h --json",
		options: stateOptions,
		flags: func(flags *pflag.FlagSet) {
			flags.Var(&since, "since", "Only files loaded since then, such as 24h or 2026-03-04")
		},
		run: reporting(func(ctx context.Context, in *invocation, reports *report.Pipeline) error {
			audit, err := reports.Audit(ctx, since.Time)
			if err != nil {
				return err
			}
			return in.print(audit, func(p *display.Printer) { printAudit(p, audit) })
		}),
	}
}

// rescuesListed is the most rescues that are spelled out. --json has them all.
const rescuesListed = 50

func printAudit(p *display.Printer, a *report.Audit) {
	rows := display.Count(a.Rows, "row")
	if !a.Since.IsZero() {
		rows += " loaded since " + display.Time(a.Since)
	}
	corrupt := ""
	if a.CorruptRows > 0 {
		corrupt = ", besides " + display.Count(a.CorruptRows, "corrupt record")
	}
	switch uncounted := slices.ContainsFunc(a.Rescues, func(r report.Rescue) bool { return r.Reason != rescue.Corrupt }); {
	case a.RescuedRows == 0 && uncounted:
		p.Linef("None of %s counts as rescued%s, but there is this to know.", rows, corrupt)
	case a.RescuedRows == 0:
		p.Linef("No rescued data in %s%s.", rows, corrupt)
	default:
		p.Linef("Rescued data in %s of %s (%s)%s.", display.Number(a.RescuedRows), rows, display.Percent(report.Rate(a.RescuedRows, a.Rows)), corrupt)
	}
	if a.EarlierRows > 0 {
		p.Linef("Rescued or corrupt before then: %s, which this lists without --since.", display.Count(a.EarlierRows, "row"))
	}
	for _, r := range a.Rescues[:min(len(a.Rescues), rescuesListed)] {
		p.Blank()
		printRescue(p, r)
	}
	if more := len(a.Rescues) - rescuesListed; more > 0 {
		p.Blank()
		p.Linef("%s more are listed by --json.", display.Number(more))
	}
	for _, r := range a.Renames {
		p.Blank()
		p.Headingf("%s appeared as %s went null: a likely rename", r.Column, r.RenamedFrom)
		p.Linef("  First seen %s in %s", display.Time(r.FirstSeen), r.File)
		printRemedy(p, r.Remedy)
	}
}

func printRescue(p *display.Printer, r report.Rescue) {
	p.Headingf("%s %s", r.Subject(), r.Explanation)
	var facts facts
	facts.addf(r.Files > 0, "Rows", "%s, in %s", display.Number(r.Rows), display.Count(r.Files, "file"))
	facts.addf(r.Files == 0, "Rows", "%s, left by a retype", display.Number(r.Rows))
	why := "there is no rescue column"
	if r.Reason == rescue.ExpressionError {
		why = "the rows were left out or " + why
	}
	facts.addf(r.Lost(), "Dropped", "%s, so the values are only in the files", why)
	first, last := display.Time(r.FirstSeen), display.Time(r.LastSeen)
	facts.addf(first == last, "Seen", "%s", first)
	facts.addf(first != last, "Seen", "%s to %s", first, last)
	facts.addf(r.Example != "", "Example", "%s", r.Example)
	facts.addf(r.ExampleFile != "", "From", "%s", r.ExampleFile)
	p.Table("  ", nil, facts)
	printRemedy(p, r.Remedy)
	if r.Alternative != nil {
		printRemedy(p, *r.Alternative)
	}
}
