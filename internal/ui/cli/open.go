package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/schema"
)

// openStored opens the pipeline that loads the table in the first argument, with its stored options under any that were given.
func (in *invocation) openStored(ctx context.Context) (*wiring.Pipeline, error) {
	p, exists, err := in.openAwaited(ctx)
	if err == nil && !exists {
		return nil, in.noTable()
	}
	return p, err
}

// openAwaited is openStored for a command that has something to say of a table that does not exist yet.
func (in *invocation) openAwaited(ctx context.Context) (p *wiring.Pipeline, exists bool, err error) {
	p, err = wiring.OpenStored(ctx, in.args[0], in.options, in.pool, in.log, in.settings)
	if err != nil {
		return nil, false, err
	}
	switch head, err := p.Table.Head(ctx); {
	case err != nil:
		return nil, false, err
	case head.Version < 0:
		return p, false, nil
	case !head.Started:
		return nil, false, fmt.Errorf("%s is a Delta table that Silt does not load: silt show prints its rows, and silt adopt takes it over", in.commands.Table)
	}
	return p, true, nil
}

func (in *invocation) noTable() error {
	return fmt.Errorf("there is no table at %s; silt load SOURCE TABLE makes one from the first file it loads", in.commands.Table)
}

// reporting makes a command's run from a function of the pipeline's reports.
func reporting(run func(context.Context, *invocation, *report.Pipeline) error) func(context.Context, *invocation) error {
	return func(ctx context.Context, in *invocation) error {
		p, err := in.openStored(ctx)
		if err != nil {
			return err
		}
		reports, _, err := currentReports(ctx, p, in.commands)
		if err != nil {
			return err
		}
		return run(ctx, in, reports)
	}
}

// durationFlag is a command's own flag that takes what the options' durations do.
type durationFlag struct {
	time.Duration
	given bool
}

func (*durationFlag) Type() string { return "DURATION" }

func (*durationFlag) String() string { return "" }

func (f *durationFlag) Set(typed string) (err error) {
	f.given = true
	f.Duration, err = options.ParseDuration(typed)
	return err
}

// sinceFlag is an instant, given as itself or as how long ago it was.
type sinceFlag struct{ time.Time }

func (*sinceFlag) Type() string { return "WHEN" }

func (*sinceFlag) String() string { return "" }

func (f *sinceFlag) Set(typed string) error {
	ago, err := options.ParseDuration(typed)
	if f.Time = time.Now().Add(-ago); err == nil {
		return nil
	}
	var timeErr error
	if f.Time, timeErr = options.ParseTime(typed); timeErr != nil {
		return fmt.Errorf("%w, or %w", err, timeErr)
	}
	return nil
}

func currentReports(ctx context.Context, p *wiring.Pipeline, commands report.Commands) (*report.Pipeline, *table.Head, error) {
	head, err := p.Table.Head(ctx)
	if err != nil {
		return nil, nil, err
	}
	reports, err := report.New(ctx, p.Options.State.Pipeline, head, schema.NewStore(p.Schemas), commands)
	return reports, head, err
}

// statusReports is currentReports with all else that a status tells of: the last run, and the table's other pipelines.
func statusReports(ctx context.Context, p *wiring.Pipeline, commands report.Commands) (*report.Pipeline, error) {
	reports, head, err := currentReports(ctx, p, commands)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(head.Pipelines), func(other table.Pipeline) bool { return other.Name == p.Options.State.Pipeline })
	reports.Others = func(ctx context.Context) []report.Other {
		return each.All(8, others, func(other table.Pipeline) report.Other {
			return describeOther(ctx, p, other, report.NewCommands(commands.Table, options.State{Pipeline: other.Name}))
		})
	}
	reports.LastRun, err = lastrun.Read(ctx, p.State)
	return reports, err
}

// describeOther never fails: another pipeline may keep its state where this process has no right to read, or in a store that hangs.
func describeOther(ctx context.Context, p *wiring.Pipeline, other table.Pipeline, commands report.Commands) report.Other {
	ctx, cancel := context.WithTimeout(ctx, otherWithin)
	defer cancel()
	described := report.Other{Name: other.Name, Command: commands.Line("status")}
	sibling, err := p.Sibling(ctx, other)
	var reports *report.Pipeline
	if err == nil {
		reports, err = statusReports(ctx, sibling, commands)
	}
	if err != nil {
		described.Verdict = report.Verdict{Health: report.NeedsAttention, HealthReason: "its state can't be read from here: " + err.Error()}
	} else {
		described.Verdict = reports.Glance(report.Limits{}).Verdict
	}
	return described
}

// otherWithin is the longest that one pipeline's status waits for another's.
const otherWithin = 10 * time.Second
