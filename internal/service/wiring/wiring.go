// Package wiring turns locations and options into opened stores, a table and queues, for every command.
package wiring

import (
	"cmp"
	"context"
	"iter"
	"log/slog"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/internal/text/display"
	"github.com/silt/silt/internal/ui/report"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

// Pipeline is one source's way into one table. It holds nothing that needs closing.
type Pipeline struct {
	Options options.Options
	// Source is nil where there is none. SourceName is its location without secrets.
	Source     *discovery.Source
	SourceName string
	Table      *table.Table
	// Data is the table's store. BadRecords and MoveTo are nil unless the options name them.
	Data, State, Schemas, BadRecords, MoveTo storage.Store

	whereabouts
	// typed has SOURCE and TABLE as they were given.
	typed struct{ source, table string }
	// kept is Options with the stored values that Recall has added, or nil.
	kept *options.Options
	// distinct reports that the source has been compared with the pipeline's others, and is no copy.
	distinct bool

	// pattern, if set, takes the place of --path-pattern. reserved are more folders that hold no input.
	pattern  discovery.KeyPattern
	reserved []storage.Store

	recall recall
	// oftenIdle is set for one of the many tables that a process loads.
	oftenIdle bool
	// buckets is nil unless the process has many tables.
	buckets   *Buckets
	pool      *memory.Pool
	log       *slog.Logger
	telemetry *telemetry.Recorder
	watchdog  *outage.Watchdog
}

// Open opens a pipeline with the given options, and writes nothing. The source may be empty. So may the
// table, for a dry run: it is then an empty one in memory.
func Open(ctx context.Context, source, tableLocation string, o options.Options, pool *memory.Pool, log *slog.Logger) (*Pipeline, error) {
	p := &Pipeline{Options: o, pool: pool, log: log}
	return p, p.open(ctx, source, tableLocation)
}

func (p *Pipeline) open(ctx context.Context, source, tableLocation string) (err error) {
	p.typed.source = source
	if err := p.openTable(ctx, tableLocation); err != nil {
		return err
	}
	if err := p.openState(ctx); err != nil {
		return err
	}
	if err := p.openOutputs(ctx); err != nil || source == "" {
		return err
	}
	if err := p.checkLoadable(ctx); err != nil {
		return err
	}
	p.Source, p.SourceName, err = p.openSource(ctx, source)
	return err
}

func (p *Pipeline) openState(ctx context.Context) (err error) {
	o := p.Options.State
	config := table.Config{
		Log: p.openLog(), Data: p.Data, Name: p.name, Pipeline: o.Pipeline, AllowExistingTable: o.AllowExistingTable, Cache: p.pool.Ledgers, Logger: p.log,
	}
	if config.StateLocation, err = p.openStateFolder(ctx, config.Log); err != nil {
		return err
	}
	if config.State = p.State; p.lister != nil {
		config.Register = p.lister.Register
	}
	config.CountRows = func(ctx context.Context, head *table.Head, files iter.Seq2[state.Entry, error]) (func(state.Entry) bool, error) {
		return p.Mending(false).CountRows(ctx, head, files)
	}
	p.Table, err = table.Open(config)
	return err
}

func (p *Pipeline) openOutputs(ctx context.Context) (err error) {
	o := p.Options
	if p.Schemas = p.State; o.State.SchemaLocation != "" {
		if p.Schemas, err = p.folder(ctx, "schema-location", o.State.SchemaLocation); err != nil {
			return err
		}
	}
	if o.Format.BadRecordsPath != "" {
		if p.BadRecords, err = p.folder(ctx, "bad-records-path", o.Format.BadRecordsPath); err != nil {
			return err
		}
	}
	if o.Files.CleanSource == "move" {
		if p.MoveTo, err = p.folder(ctx, "clean-source-move-destination", o.Files.CleanSourceMoveTo); err != nil {
			return err
		}
	}
	return p.checkOutside(p.Data)
}

// folder opens a store that Silt writes to. Its role names it in errors and metrics.
func (p *Pipeline) folder(ctx context.Context, role, location string) (storage.Store, error) {
	l, err := stores.ParseLocation(location)
	if err != nil {
		return nil, options.Usagef("%s: %w", role, err)
	}
	store, err := p.buckets.open(ctx, l.Folder())
	if err != nil {
		return nil, options.Usagef("%s: %w", role, err)
	}
	return p.observed(role, store), nil
}

func (p *Pipeline) observed(role string, store storage.Store) storage.Store {
	// Every process may read these. A probe of another store could be denied, and fill an audit log.
	if role == "source" || role == "table" || role == "checkpoint-location" {
		p.watchdog.Watch(role, store)
	}
	return p.telemetry.Store(role, store)
}

func (p *Pipeline) openSource(ctx context.Context, location string) (*discovery.Source, string, error) {
	store, l, err := p.findSource(ctx, location)
	if err != nil {
		return nil, "", err
	}
	source, err := p.sourceIn(store, l.Glob)
	return source, l.String(), err
}

// findSource asks the store whether a location is one file.
func (p *Pipeline) findSource(ctx context.Context, location string) (storage.Store, stores.Location, error) {
	l, err := stores.ParseLocation(location)
	if err != nil {
		return nil, l, options.Usagef("source: %w", err)
	}
	return stores.OpenSource(ctx, func(ctx context.Context, l stores.Location) (storage.Store, error) {
		store, err := p.buckets.open(ctx, l)
		if err != nil {
			return nil, options.Usagef("source: %w", err)
		}
		return p.observed("source", store), nil
	}, l)
}

func (p *Pipeline) sourceIn(store storage.Store, glob string) (*discovery.Source, error) {
	filter, err := p.filter()
	if err != nil {
		return nil, err
	}
	filter.Glob = glob
	source, err := discovery.NewSource(store, filter)
	if err != nil {
		return nil, options.Usagef("%w", err)
	}
	source.Log = p.log
	return source, nil
}

// workerConfig is the pipeline as a worker or a notifier takes it.
func (p *Pipeline) workerConfig() worker.Config {
	c := worker.Config{
		Options: p.Options, Source: p.Source, SourceName: p.SourceName, Table: p.Table, MoveTo: p.MoveTo,
		Written:   []storage.Store{p.State},
		NewLoader: func(progress func(int64)) (batch.FileLoader, error) { return p.Loader(progress) },
		Pool:      p.pool, Recall: p.Recall, CheckCopy: p.CheckCopy, Log: p.log, Telemetry: p.telemetry,
	}
	// An Iceberg catalog decides its own commits.
	if p.keeper == nil && (p.iceberg || p.Options.State.CheckpointLocation != "") {
		c.Written = append(c.Written, p.Data)
	}
	if p.Options.State.SchemaLocation != "" {
		c.Written = append(c.Written, p.Schemas)
	}
	return c
}

// Loader returns the loader of the source's files. Progress may be nil.
func (p *Pipeline) Loader(progress func(bytes int64)) (*batch.Loader, error) {
	return batch.New(batch.Config{
		Options: *cmp.Or(p.kept, &p.Options), Source: p.Source.Store, Data: p.Data, Schemas: p.Schemas, BadRecords: p.BadRecords,
		Pool: p.pool, Log: p.log, Progress: progress,
	})
}

// Command spells `silt verb SOURCE TABLE flags...` so that it works from any folder. Where there is no table, the word stays.
func (p *Pipeline) Command(verb string, flags ...string) string {
	table := "TABLE"
	if p.typed.table != "" {
		table = report.TableAnywhere(p.typed.table, p.Options.State)
	}
	return display.Command(append([]string{"silt", verb, report.Anywhere(p.typed.source), table}, flags...)...)
}

// Mending returns what compaction and the mends need of the pipeline.
func (p *Pipeline) Mending(dryRun bool) mend.Config {
	return mend.Config{Rewriter: rewrite.Rewriter{Table: p.Table, Options: p.Options, Pool: p.pool, DryRun: dryRun}, Schemas: p.Schemas}
}
