package batch

import (
	"context"
	"log/slog"
	"time"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/cdc"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

// Config is what a Loader works with.
type Config struct {
	Options      options.Options
	Source, Data storage.Store
	// Schemas is rooted at the schema location.
	Schemas storage.Store
	// BadRecords is nil without --bad-records-path.
	BadRecords storage.Store
	Log        *slog.Logger
	// Progress, if set, is told of source bytes as they are read, from any goroutine.
	Progress func(bytes int64)
	Pool     *memory.Pool
}

// Loader decodes one pipeline's batches, one at a time.
type Loader struct {
	config  Config
	rules   *column.Rules
	schemas *schema.Store
	hints   []schema.Hint
	// given has the columns that --schema or the hints name.
	given schema.Type
	// required is given before NOT NULL and Silt's own columns are taken out. NOT NULL comes from the options, and is never stored.
	required schema.Type
	// matches tracks which names of --exclude-columns, --hash-columns and --parse-json have matched a field. notedMatches are
	// those that the schema store already has a note of (see matchedKey).
	matches      *fit.Matches
	notedMatches map[fit.Name]bool
	hashKey      *HashKey
	// own are the columns that Silt adds to every row: first the rescue column, if any, and then the metadata columns.
	// newLayout and decode's appendConstants rely on that order.
	own schema.Type
	// steps are the options' expressions, which read times in zone. captures are the columns of pattern, which may be nil.
	steps    *shape.Steps
	computed shape.Computed
	zone     *time.Location
	pattern  *pathpattern.Pattern
	captures schema.Type
	warner   warner
	denials  denials
	// formats finds a format by its name.
	formats func(name string) (formats.Kind, error)
}

// New checks the options and returns a loader. It does no I/O.
func New(c Config) (*Loader, error) {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	c.Options = cdc.Options(c.Options)
	o := c.Options.Schema
	l := &Loader{config: c, schemas: schema.NewStore(c.Schemas), warner: warner{log: c.Log}, formats: formats.Lookup}
	var err error
	if l.rules, err = column.NewRules(o); err != nil {
		return nil, err
	}
	if c.Options.Keyed.CDC == options.Debezium {
		// Its dates count days, and its times may count in any unit, so no number is taken for seconds since 1970.
		l.rules = l.rules.WithoutEpochs()
	}
	if l.own, err = ownColumns(o); err != nil {
		return nil, err
	}
	if o.Pinned != "" {
		if l.given, err = schema.ParseDDL(o.Pinned); err != nil {
			return nil, options.Usagef("--schema: %v", err)
		}
	} else if l.hints, err = schema.ParseHints(o.Hints); err != nil {
		return nil, options.Usagef("--schema-hints: %v", err)
	} else if l.given, err = schema.ApplyHints(schema.StructOf(), l.hints); err != nil {
		return nil, options.Usagef("--schema-hints: %v", err)
	}
	l.given, _ = evolve.Union(l.given, cdc.Columns(c.Options))
	if err := l.addVariantColumn(); err != nil {
		return nil, err
	}
	l.required, l.given = l.given, fieldmeta.Nullable(l.withoutOwn(l.given))
	if l.hashKey, err = NewHashKey(o, c.Schemas); err != nil {
		return nil, err
	}
	l.notedMatches = map[fit.Name]bool{}
	if l.matches, err = fit.NewMatches(o); err != nil {
		return nil, err
	}
	if err := l.parseShaping(); err != nil {
		return nil, err
	}
	if name := c.Options.Format.Name; name != "" {
		_, err = l.lookupFormat(name)
	}
	return l, err
}

func ownColumns(o options.Schema) (schema.Type, error) {
	own := schema.StructOf()
	if o.RescuedDataColumn != "" {
		own.Fields = append(own.Fields, schema.Field{Name: o.RescuedDataColumn, Type: schema.Of(schema.String)})
	}
	for _, m := range o.MetadataColumns {
		own.Fields = append(own.Fields, schema.Field{Name: m.Name, Type: schema.Of(factKind(m.Fact))})
	}
	for i, f := range own.Fields {
		if schema.CleanName(f.Name) != f.Name || own.Index(f.Name) != i || f.Name == rescue.CorruptRecordKey {
			return own, options.Usagef("%q can't name a rescue or metadata column: each needs a name of its own, with no space or punctuation", f.Name)
		}
	}
	return own, nil
}

func (l *Loader) withoutOwn(t schema.Type) schema.Type {
	return t.Only(func(name string) bool { return l.own.Index(name) < 0 })
}

func (l *Loader) lookupFormat(name string) (formats.Kind, error) {
	kind, err := l.formats(name)
	if err == nil {
		kind = cdc.Wrap(kind, l.config.Options.Keyed.CDC)
		_, err = kind.New(l.config.Options)
	}
	if err != nil {
		return kind, options.Usagef("%v", err)
	}
	return kind, nil
}

// Load decodes a batch into data files, and stores any new schema version that it needs.
// After an error it leaves no data file behind, as far as the store allows.
func (l *Loader) Load(ctx context.Context, request Request) (*Result, error) {
	b, err := l.newBatch(request)
	if err != nil {
		return nil, err
	}
	if err := l.hashKey.guard(ctx, b.run); err != nil {
		datafile.Discard(ctx, b.config.Data, dataFiles(b.written))
		return nil, err
	}
	l.warner.report(b)
	b.checkNames(ctx)
	b.warnOfUnfilledColumns()
	result := b.result()
	l.denials.judge(ctx, l.config.Source, result.Files)
	return result, nil
}

// Record brings the schema store up to date with the table's schema, as after a commit that widened a column.
// It returns the store's newest version, or -1 if it has none.
func (l *Loader) Record(ctx context.Context, table Table) (int64, error) {
	b, err := l.newBatch(Request{Table: table})
	if err != nil {
		return -1, err
	}
	if err := b.readStore(ctx); err != nil || b.stored == nil {
		return -1, err
	}
	if err := b.update(ctx, func() ([]schema.Change, error) { return nil, nil }); err != nil || b.stored == nil {
		return -1, err
	}
	return b.stored.Number, nil
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

func factKind(fact options.Fact) schema.Kind {
	switch fact {
	case options.FileSize, options.RowNumber:
		return schema.Long
	case options.FileModificationTime, options.IngestedAt:
		return schema.Timestamp
	default:
		return schema.String
	}
}
