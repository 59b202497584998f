package wiring

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/pipelines"
	"github.com/silt/silt/internal/service/fleet"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/storage"
)

// Opener opens the entries of a pipelines file, and their tables, for one process.
type Opener struct {
	Buckets *Buckets
	Pool    *memory.Pool
	Log     *slog.Logger

	telemetry *telemetry.Recorder
	watchdog  *outage.Watchdog
}

func (o *Opener) pipeline(of options.Options, log *slog.Logger) *Pipeline {
	return &Pipeline{Options: of, buckets: o.Buckets, pool: o.Pool, log: log, telemetry: o.telemetry, watchdog: o.watchdog}
}

// Entry is a fleet.Config's Open.
func (o *Opener) Entry(ctx context.Context, e *pipelines.Entry) (opened fleet.Opened, err error) {
	whole := o.pipeline(e.Options, o.Log.With("pipeline", e.Name))
	if err := whole.openEntry(ctx, e); err != nil {
		return opened, err
	}
	if opened.State = whole.State; e.Routed() && e.Options.State.CheckpointLocation == "" {
		opened.State = whole.Data
	}
	for _, url := range e.Reserved {
		whole.reserved = append(whole.reserved, reservedFolder{url: url})
	}
	store, source, err := whole.findSource(ctx, e.Source)
	if err == nil {
		opened.Source, err = whole.sourceIn(store, source.Glob)
	}
	opened.SourceName = source.String()
	opened.Log = func(t pipelines.Table) *slog.Logger {
		return slog.New(filling{whole.log.With("table", t.URL).Handler(), CommandsOf(e, &t)})
	}
	opened.Table = func(ctx context.Context, t pipelines.Table, recorder *telemetry.Recorder) (worker.Config, error) {
		p := o.pipeline(t.Options, opened.Log(t))
		p.oftenIdle, p.pattern, p.reserved = true, t.Pattern, append([]storage.Store{whole.Data, whole.State}, whole.reserved...)
		if err := p.open(ctx, "", t.Location); err != nil {
			return worker.Config{}, err
		}
		err := p.checkLoadable(ctx)
		if err != nil {
			return worker.Config{}, err
		}
		p.typed.source, p.SourceName = e.Source, source.String()
		p.Source, err = p.sourceIn(store, source.Glob)
		c := p.workerConfig()
		c.Telemetry, c.Creates = recorder, &o.Buckets.creates
		return c, err
	}
	return opened, err
}

// openEntry opens a routed entry as if the folder above its tables were a Delta table, which keeps all that they write out of its source.
func (p *Pipeline) openEntry(ctx context.Context, e *pipelines.Entry) (err error) {
	if !e.Routed() {
		return p.open(ctx, "", e.Root)
	}
	if p.Data, err = p.folder(ctx, "table", cmp.Or(e.Root, e.StateRoot())); err != nil {
		return err
	}
	if err := p.openState(ctx); err != nil {
		return err
	}
	return p.openOutputs(ctx)
}

// reservedFolder is a folder that a source has only to know the place of. This process may have no right to open it.
type reservedFolder struct {
	storage.Store
	url string
}

func (r reservedFolder) URL(key string) string { return r.url + key }

// CheckOptions refuses what a loader would, such as an expression that does not parse. It makes no request.
func CheckOptions(o options.Options) error {
	_, err := batch.New(batch.Config{Options: o, Schemas: stores.NewMemory("schemas")})
	return err
}
