package cli

import (
	"context"
	"fmt"
	"path"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/wiring"
	"github.com/silt/silt/internal/ui/report"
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
		return nil, false, fmt.Errorf("%s is a table that Silt does not load: silt show prints its rows, and silt adopt takes it over", in.commands.Table)
	}
	return p, true, nil
}

func (in *invocation) noTable() error {
	if ext := path.Ext(in.commands.Table); ext == ".yaml" || ext == ".yml" {
		return fmt.Errorf("%s is no table; silt status and silt ui take a pipelines file after --pipelines", in.commands.Table)
	}
	if in.options.State.Catalog != "" {
		return fmt.Errorf("the catalog has no table %s; silt load SOURCE TABLE makes one from the first file it loads", in.commands.Table)
	}
	return fmt.Errorf("there is no table at %s; silt load SOURCE TABLE makes one from the first file it loads", in.commands.Table)
}

// reporting makes a command's run from a function of the pipeline's reports.
func reporting(run func(context.Context, *invocation, *report.Pipeline) error) func(context.Context, *invocation) error {
	return func(ctx context.Context, in *invocation) error {
		p, err := in.openStored(ctx)
		if err != nil {
			return err
		}
		reports, _, err := p.Reports(ctx, in.commands)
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
