package wiring

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite/mend"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/display"
)

// recall is what decides the options of a pipeline that is opened by its table alone.
type recall struct {
	// given are the command's own options, and over are those of them that overrule stored ones.
	given options.Options
	over  []options.Settings
	// sources are the latest first.
	sources []table.Source
}

// OpenStored opens a pipeline with the options of its last run; of those given it takes only State and Service.
// It leaves the source alone, which a report needs no right to: SourceName names it, and Feeds opens it.
func OpenStored(ctx context.Context, tableLocation string, o options.Options, pool *memory.Pool, log *slog.Logger, over ...options.Settings) (*Pipeline, error) {
	p := &Pipeline{Options: o, pool: pool, log: log}
	if err := p.openTable(ctx, tableLocation); err != nil {
		return nil, err
	}
	if err := p.findState(ctx); err != nil {
		return nil, err
	}
	if err := p.openState(ctx); err != nil {
		return nil, err
	}
	head, err := p.Table.Head(ctx)
	if err != nil {
		return nil, err
	}
	p.recall = recall{given: p.Options, over: over, sources: head.Manifest.Sources}
	return p, p.takeOptions(ctx, p.recall.latest())
}

func (r recall) latest() table.Source {
	if len(r.sources) == 0 {
		return table.Source{}
	}
	return r.sources[0]
}

// options are those of a source's last run, or of the latest source where its own are unknown.
func (r recall) options(s table.Source) (options.Options, error) {
	if s.Options == nil {
		s = r.latest()
	}
	stored, err := options.Parse(append([]options.Settings{s.Options}, r.over...)...)
	// One column's format that is given does not take the others' away.
	if own, _ := options.Parse(s.Options); len(r.given.Schema.ColumnFormats) > 0 {
		others := slices.DeleteFunc(own.Schema.ColumnFormats, func(f options.ColumnFormat) bool {
			return slices.ContainsFunc(stored.Schema.ColumnFormats, func(g options.ColumnFormat) bool { return strings.EqualFold(f.Column, g.Column) })
		})
		stored.Schema.ColumnFormats = append(others, stored.Schema.ColumnFormats...)
	}
	o := r.given
	o.Files, o.Format, o.Schema, o.Shaping, o.Keyed = stored.Files, stored.Format, stored.Schema, stored.Shaping, stored.Keyed
	o.State.SchemaLocation = cmp.Or(o.State.SchemaLocation, r.latest().Options["schema-location"])
	o.Service.Compression = cmp.Or(o.Service.Compression, stored.Service.Compression)
	if o.Service.TargetFileSize == options.Default().Service.TargetFileSize {
		o.Service.TargetFileSize = stored.Service.TargetFileSize
	}
	return o.Keeping(optionsOf(r.sources)...), err
}

func optionsOf(sources []table.Source) (stored []options.Settings) {
	for _, s := range sources {
		stored = append(stored, s.Options)
	}
	return stored
}

// Recall returns the pipeline's options, with the stored value of each lasting one that they leave out: the
// source's own, or else that of the latest source that has one. Loaders that are made afterwards go by them.
func (p *Pipeline) Recall(sources []table.Source) options.Options {
	own := batch.NewOrigin(p.Options, p.SourceName, nil).Stored(sources)
	p.kept = new(p.Options.Keeping(own).Keeping(optionsOf(sources)...))
	p.tellOfKept(p.Options, *p.kept)
	return *p.kept
}

func (p *Pipeline) tellOfKept(given, used options.Options) {
	kept := used.KeptBeyond(given)
	for _, name := range slices.Sorted(maps.Keys(kept)) {
		p.log.Info(fmt.Sprintf("Keeping %s from an earlier run. To replace it, give another; to lift it: --%s ''.", display.Command("--"+name, kept[name]), name))
	}
}

// takeOptions makes the pipeline read files as a source's last run did.
func (p *Pipeline) takeOptions(ctx context.Context, s table.Source) (err error) {
	if p.Options, err = p.recall.options(s); err != nil {
		return err
	}
	if p.SourceName = s.Location; s.Options == nil {
		s = p.recall.latest()
	}
	p.Options.Format.Name = cmp.Or(p.Options.Format.Name, s.Format)
	p.BadRecords, p.MoveTo = nil, nil
	return p.openOutputs(ctx)
}

// OptionsFor returns the options of the last run on a source, or on any source if that one is new.
func (p *Pipeline) OptionsFor(ctx context.Context, source string) (options.Options, error) {
	_, location, err := p.openSource(ctx, source)
	if err != nil {
		return options.Options{}, err
	}
	s := p.recall.latest()
	if at := slices.IndexFunc(p.recall.sources, func(s table.Source) bool { return s.Location == location }); at >= 0 {
		s = p.recall.sources[at]
	}
	o, err := p.recall.options(s)
	p.tellOfKept(p.recall.given, o)
	return o, err
}

// OptionsToAdopt returns the options under which the source is adopted. Where it is one of
// the pipeline's own that has moved, they are that one's, under those that were given.
func (p *Pipeline) OptionsToAdopt(ctx context.Context, prefixes []mend.Prefix, given options.Settings) (options.Options, error) {
	head, err := p.Table.Head(ctx)
	if err != nil {
		return options.Options{}, err
	}
	r := recall{given: p.Options, over: []options.Settings{given}, sources: head.Manifest.Sources}
	if s, moved := mend.MovedSource(r.sources, prefixes); moved {
		o, err := r.options(s)
		p.tellOfKept(p.Options, o)
		return o, err
	}
	return p.Recall(r.sources), nil
}

// HashKey returns the key under which the feeds' files would be read. It is nil if none of them hashes anything.
func (feeds Feeds) HashKey() (*batch.HashKey, error) {
	for _, f := range feeds {
		if key, err := batch.NewHashKey(f.Options.Schema, f.Schemas); key != nil || err != nil {
			return key, err
		}
	}
	return nil, nil
}

// findState learns from the table where the pipeline keeps its state, and its name if the table has only one.
func (p *Pipeline) findState(ctx context.Context) error {
	var known []table.Pipeline
	if s, err := p.openLog().Snapshot(ctx); err == nil {
		known = s.Metadata().Pipelines
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	own := &p.Options.State
	at := slices.IndexFunc(known, func(k table.Pipeline) bool { return k.Name == own.Pipeline })
	if at < 0 && len(known) == 1 && own.Pipeline == options.Default().State.Pipeline {
		at = 0
	}
	if at >= 0 {
		own.Pipeline, own.CheckpointLocation = known[at].Name, cmp.Or(own.CheckpointLocation, known[at].StateLocation)
	} else if len(known) > 0 {
		var names []string
		for _, k := range known {
			names = append(names, k.Name)
		}
		return options.Usagef("the table has no pipeline %q: give --pipeline one of %s", own.Pipeline, strings.Join(names, ", "))
	}
	return nil
}

// sibling opens another pipeline of the same table, far enough to tell its health. It heeds none of that one's options.
func (p *Pipeline) sibling(ctx context.Context, other table.Pipeline) (*Pipeline, error) {
	sibling := &Pipeline{Options: options.Default(), Data: p.Data, whereabouts: p.whereabouts, typed: p.typed, buckets: p.buckets, pool: p.pool, log: p.log}
	sibling.Options.State.Catalog = p.Options.State.Catalog
	sibling.Options.State.Pipeline, sibling.Options.State.CheckpointLocation = other.Name, other.StateLocation
	if err := sibling.openState(ctx); err != nil {
		return nil, err
	}
	return sibling, sibling.openOutputs(ctx)
}
