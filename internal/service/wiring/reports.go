package wiring

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// Reports reads the head, and returns the reports as of it.
func (p *Pipeline) Reports(ctx context.Context, commands report.Commands) (*report.Pipeline, *table.Head, error) {
	head, err := p.Table.Head(ctx)
	if err != nil {
		return nil, nil, err
	}
	reports, err := report.New(ctx, p.Options.State.Pipeline, head, schema.NewStore(p.Schemas), commands)
	return reports, head, err
}

// StatusReports is Reports with all else that a status tells of: the last run, and the table's other pipelines.
func (p *Pipeline) StatusReports(ctx context.Context, commands report.Commands) (*report.Pipeline, error) {
	reports, head, err := p.Reports(ctx, commands)
	if err != nil {
		return nil, err
	}
	others := slices.DeleteFunc(slices.Clone(head.Pipelines), func(other table.Pipeline) bool { return other.Name == p.Options.State.Pipeline })
	reports.Others = func(ctx context.Context) []report.Other {
		return each.All(8, others, func(other table.Pipeline) report.Other {
			finders := options.State{Pipeline: other.Name, Catalog: p.Options.State.Catalog, TableLocation: p.Options.State.TableLocation}
			return p.describeOther(ctx, other, report.NewCommands(commands.Table, finders))
		})
	}
	reports.LastRun, err = lastrun.Read(ctx, p.State)
	return reports, err
}

// describeOther never fails: another pipeline may keep its state where this process has no right to read, or in a store that hangs.
func (p *Pipeline) describeOther(ctx context.Context, other table.Pipeline, commands report.Commands) report.Other {
	ctx, cancel := context.WithTimeout(ctx, otherWithin)
	defer cancel()
	described := report.Other{Name: other.Name, Command: commands.Line("status")}
	sibling, err := p.sibling(ctx, other)
	var reports *report.Pipeline
	if err == nil {
		reports, err = sibling.StatusReports(ctx, commands)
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

// Reports reads one of an entry's tables. If its state is not where the options say, it asks the table where:
// the processes that load it may have been given a --checkpoint-location that the file lacks.
func (o *Opener) Reports(ctx context.Context, t pipelines.Table) (*report.Pipeline, error) {
	commands := report.NewCommands(t.Location, t.Options.State)
	p := o.pipeline(t.Options, o.Log)
	if err := p.open(ctx, "", t.Location); err != nil {
		return nil, err
	}
	reports, err := p.StatusReports(ctx, commands)
	if table.Permanent(err) && t.Options.State.CheckpointLocation == "" && p.findState(ctx) == nil && p.open(ctx, "", t.Location) == nil {
		reports, err = p.StatusReports(ctx, commands)
	}
	return reports, err
}

// StateRoot opens the folder below which a routed entry's tables have their state.
func (o *Opener) StateRoot(ctx context.Context, e *pipelines.Entry) (storage.Store, error) {
	return o.pipeline(e.Options, o.Log).folder(ctx, "table", e.StateRoot())
}
