package batch

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// tester is what both testing.T and rapid.T offer.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Context() context.Context
}

// rig is a source and a table in memory, with commits that can't lose a race.
type rig struct {
	t      tester
	config Config
	log    bytes.Buffer
	// tune, if set, shrinks a loader's budget, so that small files act as large ones do.
	tune func(*memory.Pool)
	// adapt, if set, changes a new loader.
	adapt func(*Loader)
	files []discovery.File
	table Table
	adds  []table.DataFile
	names int
}

// newRig takes flags as name=value.
func newRig(t tester, flags ...string) *rig {
	t.Helper()
	settings := map[string]string{"metadata-columns": "none"}
	for _, flag := range flags {
		name, value, _ := strings.Cut(flag, "=")
		settings[name] = value
	}
	r := &rig{t: t, table: Table{Metadata: table.Metadata{Version: -1}, SchemaVersion: -1}}
	o, err := options.Parse(settings)
	r.check(err)
	r.config = Config{
		Options: o, Source: stores.NewMemory("in"), Data: stores.NewMemory("table"), Schemas: stores.NewMemory("state"),
		Pool: memory.NewPool(o.Service), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
	}
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) put(key, content string) discovery.File {
	r.check(stores.Put(r.t.Context(), r.config.Source, key, []byte(content)))
	object, err := r.config.Source.Stat(r.t.Context(), key)
	r.check(err)
	f := discovery.File{URL: r.config.Source.URL(key), Key: key, Version: object.Version, Size: object.Size, Modified: object.Modified}
	r.files = append(r.files, f)
	return f
}

func (r *rig) request(files []discovery.File) Request {
	return Request{
		Files: files, Table: r.table,
		Sample: func(_ context.Context, limit int) ([]discovery.File, error) {
			return r.files[:min(limit, len(r.files))], nil
		},
		NewName: func() string { r.names++; return fmt.Sprintf("part-%d.parquet", r.names) },
	}
}

// try loads a batch with a new loader, as after a restart, and commits it.
func (r *rig) try(files ...discovery.File) (*Result, error) {
	loader, err := New(r.config)
	r.check(err)
	if loader.config.Pool = memory.NewPool(r.config.Options.Service); r.tune != nil {
		r.tune(loader.config.Pool)
	}
	if r.adapt != nil {
		r.adapt(loader)
	}
	result, err := loader.Load(r.t.Context(), r.request(files))
	if err != nil {
		return nil, err
	}
	r.table.Schema, err = mergeSchema(r.table.Schema, result.Schema)
	r.check(err)
	r.table.Version, r.table.PartitionBy = r.table.Version+1, result.PartitionBy
	r.table.SchemaVersion = max(r.table.SchemaVersion, result.SchemaVersion)
	r.adds = append(r.adds, result.Data...)
	if result.Widened {
		result.SchemaVersion, err = loader.Record(r.t.Context(), r.table)
	}
	return result, err
}

func (r *rig) load(files ...discovery.File) *Result {
	r.t.Helper()
	result, err := r.try(files...)
	r.check(err)
	return result
}

func (r *rig) schema() schema.Type {
	t, err := schema.ParseJSON(r.table.Schema)
	r.check(err)
	return t
}

// rows are the table's, as JSON, sorted.
func (r *rig) rows() []string {
	var rows []string
	reader := datafile.NewReader(r.config.Data, r.schema(), table.Mapping{})
	for _, add := range r.adds {
		for record, err := range reader.Records(r.t.Context(), add) {
			r.check(err)
			rows = append(rows, string(record.AppendJSON(nil)))
		}
	}
	slices.Sort(rows)
	return rows
}

func (r *rig) keys(store storage.Store) (keys []string) {
	for object, err := range store.List(r.t.Context(), storage.Query{}) {
		r.check(err)
		keys = append(keys, object.Key)
	}
	return keys
}

func (r *rig) history() []schema.Version {
	versions, err := schema.NewStore(r.config.Schemas).History(r.t.Context())
	r.check(err)
	return versions
}

func same[T comparable](t tester, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n%v\nwant:\n%v", what, got, want)
	}
}

func lines(all ...string) string { return strings.Join(all, "\n") }
