package mend

import (
	"context"
	"log/slog"
	"slices"
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// fixture is a pipeline in memory.
type fixture struct {
	*testing.T
	options options.Options
	source  *discovery.Source
	data    storage.Store
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newFixture(t *testing.T, settings options.Settings) *fixture {
	return &fixture{
		T: t, options: must(options.Parse(options.Settings{"infer-column-types": "true"}, settings)),
		source: must(discovery.NewSource(stores.NewMemory("in"), discovery.Filter{})), data: stores.NewMemory("table"),
	}
}

// config opens the table as another process would, through an interceptor if one is given.
func (f *fixture) config(around stores.Interceptor) Config {
	data := f.data
	if around != nil {
		data = stores.Intercept(data, around)
	}
	state := stores.Sub(data, table.StatePrefix("default"))
	t := must(tabletest.Open(table.Config{Data: data, State: state}))
	return Config{Rewriter: rewrite.Rewriter{Table: t, Options: f.options, Pool: memory.NewPool(f.options.Service)}, Schemas: state}
}

func (f *fixture) loader(c Config) (batch.FileLoader, error) {
	return batch.New(batch.Config{Options: f.options, Source: f.source.Store, Data: c.Table.Data, Schemas: c.Schemas, Pool: memory.NewPool(f.options.Service)})
}

func (f *fixture) put(key, content string) {
	f.Helper()
	if err := stores.Put(f.Context(), f.source.Store, key, []byte(content)); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) load(key, content string) {
	f.Helper()
	f.put(key, content)
	c := f.config(nil)
	_, err := worker.Load(f.Context(), worker.Config{
		Options: f.options, Source: f.source, SourceName: "in", Table: c.Table, Pool: c.Pool, Log: slog.New(slog.DiscardHandler),
		NewLoader: func(func(int64)) (batch.FileLoader, error) { return f.loader(c) },
	}, nil)
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) retype(ctx context.Context, c Config, ddl string, renames ...options.Rename) (*Retyped, error) {
	return Retype(ctx, c, RetypeRequest{Hints: must(schema.ParseHints(ddl)), Renames: renames})
}

func (f *fixture) replay(ctx context.Context, c Config, globs ...string) (*Replayed, error) {
	return Replay(ctx, c, ReplayRequest{
		Globs: globs, Sources: []*discovery.Source{f.source},
		SourceOf:  func(string) (*discovery.Source, error) { return f.source, nil },
		NewLoader: func(*discovery.Source) (batch.FileLoader, error) { return f.loader(c) },
	})
}

func (f *fixture) head() *table.Head { return must(f.config(nil).Table.Head(f.Context())) }

// rows returns the table as sorted lines of JSON, without the metadata columns.
func (f *fixture) rows() (rows []string) {
	head := f.head()
	columns := must(rewrite.SchemaOf(head)).Only(func(name string) bool { return name != "_source_file" && name != "_ingested_at" })
	reader := datafile.NewReader(f.data, columns, head.Mapping)
	for file, err := range head.Files(f.Context()) {
		for record, err := range reader.Records(f.Context(), must(file, err)) {
			rows = append(rows, string(must(record, err).AppendJSON(nil)))
		}
	}
	slices.Sort(rows)
	return rows
}

func (f *fixture) expect(want ...string) {
	f.Helper()
	if got := f.rows(); !slices.Equal(got, want) {
		f.Fatalf("got rows\n%q\nwant\n%q", got, want)
	}
}
