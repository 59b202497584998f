package cli

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/schema"
)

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
		described := make([]report.Other, len(others))
		var group errgroup.Group
		group.SetLimit(8)
		for i, other := range others {
			group.Go(func() error {
				described[i] = describeOther(ctx, p, other, report.NewCommands(commands.Table, options.State{Pipeline: other.Name}))
				return nil
			})
		}
		_ = group.Wait()
		return described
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
