package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
)

func statusCommand() command {
	var maxAge durationFlag
	var since sinceFlag
	return command{
		use: "status TABLE", section: looking,
		short: "Show the health, totals, what is wrong and what to do next",
		long: "Show a pipeline's health (healthy, waiting, attention or stuck), its totals, what is wrong and what to do next.\n" +
			"With a limit, it is a health check that exits 4 when the limit is passed.",
		example: `silt status ./orders
silt status s3://lake/orders --since 24h --max-rescued-rate 1% --max-failed-files 0 --max-age 1h --json
silt status --pipelines pipelines.yaml`,
		options: slices.Concat(limitOptions, stateOptions),
		flags: func(flags *pflag.FlagSet) {
			flags.Var(&maxAge, "max-age", "Exit 4 if no file has been loaded for this long, such as 1h")
			flags.Var(&since, "since", "Count only the rows loaded since then, such as 24h or 2026-03-04")
		},
		run: func(ctx context.Context, in *invocation) error {
			return runStatus(ctx, in, since.Time, maxAge.Duration)
		},
		many: func(ctx context.Context, in *invocation) error {
			return runOverview(ctx, in, since.Time, maxAge.Duration)
		},
	}
}

// limitOptions are those past which load and status exit 4.
var limitOptions = []options.Group{"max-rescued-rate", "max-corrupt-rate", "max-failed-files"}

func runStatus(ctx context.Context, in *invocation, since time.Time, maxAge time.Duration) error {
	p, exists, err := in.openAwaited(ctx)
	if table.Permanent(err) {
		// What keeps this from reading the pipeline, such as a state whose table is gone, stops every load too.
		verdict := report.Verdict{Health: report.Stuck, HealthReason: in.commands.Fill(err.Error())}
		return errors.Join(err, in.print(verdict, func(p *display.Printer) { printVerdict(p, verdict) }))
	} else if err != nil {
		return err
	}
	reports, err := p.StatusReports(ctx, in.commands)
	if err != nil {
		return err
	}
	limits := report.LimitsOf(p.Options)
	if exists {
		limits.MaxAge = maxAge
	}
	status, err := reports.Status(ctx, since, limits)
	if err != nil {
		return err
	}
	if err := in.print(status, func(p *display.Printer) { printStatus(p, status) }); err != nil {
		return err
	}
	if !exists {
		// Scripts tell by the exit code whether the table exists.
		return in.noTable()
	}
	return attention(status.Attention).orNil()
}

func printVerdict(p *display.Printer, v report.Verdict) {
	p.Headingf("%s: %s", v.Health, v.HealthReason)
}

func printStatus(p *display.Printer, s *report.Status) {
	printVerdict(p, s.Verdict)
	if s.TableVersion >= 0 {
		printTotals(p, s)
	}
	printTrouble(p, s)
	if len(s.Others) > 0 {
		p.Blank()
		p.Headingf("Other pipelines of this table")
	}
	for _, other := range s.Others {
		p.Linef("  %s  %s: %s", other.Name, other.Health, other.HealthReason)
		p.Linef("    %s", other.Command)
	}
	if len(s.Next) > 0 {
		p.Blank()
		p.Headingf("Next")
	}
	for _, remedy := range s.Next {
		printRemedy(p, remedy)
	}
}

func printTotals(p *display.Printer, s *report.Status) {
	p.Blank()
	p.Headingf("%s, pipeline %s", s.Table, s.Pipeline)
	var facts facts
	facts.addf(len(s.Sources) > 0, "Source", "%s", display.Some(s.Sources, 3))
	loaded := display.Count(s.Rows, "row") + " from " + display.Count(s.Files, "file")
	facts.addf(s.Since.IsZero(), "Loaded", "%s (%s)", loaded, display.Bytes(s.Bytes))
	facts.addf(!s.Since.IsZero(), "Loaded", "%s since %s", loaded, display.Time(s.Since))
	facts.addKeyed(s.Keyed)
	facts.addf(true, "Rescued", "%s (%s)", display.Count(s.RescuedRows, "row"), display.Percent(s.RescuedRate))
	facts.addf(s.CorruptRows > 0, "Corrupt", "%s (%s)", display.Count(s.CorruptRows, "record"), display.Percent(s.CorruptRate))
	facts.addShaping(s.Shaping)
	facts.addf(s.ExpressionErrors > 0, "Errors", "%s, each of an expression on a row", display.Number(s.ExpressionErrors))
	facts.addf(s.EarlierRows > 0, "Before then", "%s rescued or corrupt", display.Count(s.EarlierRows, "row"))
	facts.addf(s.MissingFiles > 0, "Missing", "%s", display.Count(s.MissingFiles, "file"))
	facts.addf(s.SkippedFiles > 0, "Skipped", "%s", display.Count(s.SkippedFiles, "file"))
	facts.addf(s.UnloadedFiles > 0, "Unloaded", "%s", display.Count(s.UnloadedFiles, "file"))
	facts.addf(!s.LastLoad.IsZero(), "Last load", "%s (%s)", display.Time(s.LastLoad), display.Ago(s.LastLoad))
	facts.addf(true, "Last commit", "%s, table version %d", display.Time(s.LastCommit), s.TableVersion)
	facts.addf(s.SchemaVersion >= 0, "Schema", "version %d, %s", s.SchemaVersion, display.Count(s.Columns, "column"))
	p.Table("  ", nil, facts)
}

func printTrouble(p *display.Printer, s *report.Status) {
	printTroubled(p, "Held back", s.Stuck, s.StuckFiles)
	for _, d := range s.Disagreements {
		p.Blank()
		p.Headingf("Workers disagree on %s, last at %s", d.Source, display.Time(d.LastSeen))
		for _, difference := range d.Options {
			p.Linef("  %s", difference)
		}
	}
	printTroubled(p, "Failed", s.Failed, s.FailedFiles)
	printTroubled(p, "Changed after loading", s.Changed, s.ChangedFiles)
}

// facts are the labelled lines of a summary.
type facts [][]string

func (f *facts) addf(when bool, label, format string, args ...any) {
	if when {
		*f = append(*f, []string{label, fmt.Sprintf(format, args...)})
	}
}

func printTroubled(p *display.Printer, heading string, files []report.File, total int64) {
	if total == 0 {
		return
	}
	p.Blank()
	p.Headingf("%s: %s", heading, display.Count(total, "file"))
	files = files[:min(len(files), listed)]
	for _, f := range files {
		if p.Linef("  %s", f.Path); f.Reason != "" {
			p.Linef("    %s", f.Reason)
		}
	}
	if more := total - int64(len(files)); more > 0 {
		p.Linef("  and %s more, which silt files lists", display.Number(more))
	}
}

// printRemedy gives the command a line of its own, so that it can be copied whole.
func printRemedy(p *display.Printer, r report.Remedy) {
	switch {
	case r.Command != "":
		p.Linef("  %s:", r.Advice)
		p.Linef("    %s", r.Command)
	case r.Advice != "":
		p.Linef("  %s.", r.Advice)
	}
}
