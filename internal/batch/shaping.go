package batch

import (
	"context"
	"slices"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// The schema store describes the files, and the table the shaped rows. So a computed column is in the table alone, and a
// field that one replaces is in the store under the files' type. Inference and evolution see only the files' side.

// parseShaping reads the expressions and the path pattern.
func (l *Loader) parseShaping() (err error) {
	o := l.config.Options
	if l.steps, err = shape.Parse(o.Shaping); err != nil {
		return err
	}
	if err := l.steps.AddKeys(o.Keyed); err != nil {
		return err
	}
	if l.zone, err = column.LoadZone(o.Schema.TimeZone); err != nil {
		return err
	}
	l.computed, l.captures = o.Shaping.Columns, schema.StructOf()
	if o.Files.PathPattern != "" {
		if l.pattern, err = pathpattern.Parse(o.Files.PathPattern); err != nil {
			return options.Usagef("--path-pattern: %w", err)
		}
		for _, f := range l.pattern.Columns() {
			if !l.matches.Excludes(f.Name) {
				l.captures.Add(f.Name, f.Type)
			}
		}
	}
	if name := o.Schema.SingleVariantColumn; l.captures.Index(name) >= 0 {
		return options.Usagef("--path-pattern and --single-variant-column both name a column %s", name)
	}
	for _, name := range append(names(l.own), rescue.CorruptRecordKey) {
		if l.computed.Has(name) || l.captures.Index(name) >= 0 {
			return options.Usagef("%s is a column of Silt's own, so --column and --path-pattern can't give it values: choose another name", name)
		}
	}
	return nil
}

// asRead is the table's schema as the files fill it. No row holds the type of a field that a computed column replaces, so a hint may change that at any time.
func (b *batch) asRead() schema.Type {
	if !b.steps.Any() {
		return b.shapedTable
	}
	fields := schema.StructOf()
	if b.stored != nil {
		fields.Fields = slices.Concat(b.stored.Data.Fields, b.stored.Partition.Fields)
	}
	for i, f := range fields.Fields {
		if given := b.given.Child(f.Name); given != nil && (!given.Nested() || given.Kind != f.Type.Kind) {
			fields.Fields[i].Type = *given
		}
	}
	return b.steps.AsRead(b.shapedTable, fields)
}

// shapeLayout makes the layout's table that of the shaped rows, where it was that of the fitted ones.
// If the steps can't be typed yet, shaping is deferred, and the layout's rows are not written.
func (b *batch) shapeLayout(l *layout, sampling bool) (err error) {
	o, head := b.config.Options.Schema, b.request.Table
	if b.steps.Idle(head.Rules) {
		return nil
	}
	fitted := fieldmeta.Nullable(l.table)
	c := shape.Config{
		Fitted: fitted, Table: b.shapedTable, Rules: head.Rules, PartitionBy: b.dialect().LeftOut(slices.Concat(head.PartitionBy, o.PartitionBy)),
		RescueColumn: o.RescuedDataColumn, Zone: b.zone, Now: b.started,
	}
	if o.Evolution == options.AddAndWiden {
		c.Widens = b.dialect().CanWiden
	}
	if l.shaping, err = b.steps.Check(c); err == nil {
		err = b.checkProtected(l.shaping)
	}
	switch {
	case err != nil && (sampling || b.awaitsFirstColumn() && !b.sawRows() && options.IsUsage(err)):
		// The rest of the sample, or a first record, may yet have the column.
		l.shaping, l.shapingDeferred = nil, true
		l.table, l.changes = evolve.Widen(b.shapedTable, b.computed.Without(l.table))
	case err != nil:
		return refusal.Of(b.explainShaping(err))
	default:
		// New computed columns go before Silt's own.
		all, known := l.shaping.Type.Fields, len(fitted.Fields)
		own := slices.IndexFunc(all[:known], func(f schema.Field) bool { return b.own.Index(f.Name) >= 0 })
		if own < 0 {
			own = known
		}
		l.table, l.changes = evolve.Widen(b.shapedTable, schema.StructOf(slices.Concat(all[:own], all[known:], all[own:known])...))
	}
	return nil
}

// Check finds out, before any file is read, whether the hash key and the keys are the pipeline's, and whether the expressions and the
// table's rules suit the schema so far. With no schema yet, the first batch will check those two.
func (l *Loader) Check(ctx context.Context, table Table) error {
	if err := l.hashKey.Check(ctx); err != nil {
		return err
	}
	if err := l.checkKeying(table); err != nil {
		return err
	}
	if l.steps.Idle(table.Rules) {
		return nil
	}
	b, err := l.newBatch(Request{Table: table})
	if err != nil {
		return err
	}
	if b.dry = true; table.Schema == "" {
		return nil
	}
	if err := b.readStore(ctx); err != nil {
		return err
	}
	if err := b.addOptionColumns(ctx); err != nil {
		return err
	}
	_, err = b.newLayout(b.data, nil)
	return err
}

// rereadIfShapingChanged marks each file that was loaded without shaping, or with expressions typed for an earlier schema.
// settle can't find those by their data files, since a filter may have left them no row.
func (b *batch) rereadIfShapingChanged() {
	alike := map[*shape.Plan]bool{b.layout.shaping: true}
	for _, f := range b.files {
		if _, known := alike[f.shapedBy]; !known {
			alike[f.shapedBy] = b.layout.shaping.Alike(f.shapedBy)
		}
		if f.loaded() && f.Rows > 0 && (f.NeedsReread || !alike[f.shapedBy]) {
			f.done = false
		}
	}
}

// countsOf says what shaping did to a file. Of one that failed, only the rows that broke --expect-or-fail count.
func (b *batch) countsOf(f *file) shape.Counts {
	if f.Status == decode.Loaded {
		return f.Shaped
	}
	// Those expectations come last.
	broken := slices.Clone(f.Shaped.Broken)
	clear(broken[:max(0, len(broken)-len(b.config.Options.Shaping.ExpectOrFail))])
	return shape.Counts{Broken: broken}
}

// holdBackWidening makes Stuck each pending file that would widen a column until an expression no longer suits it, so that the others load.
// It reports whether there was one.
func (b *batch) holdBackWidening(crowded map[string]bool, pending []*file, seen []evolve.Seen) (found bool) {
	if b.layout.shaping == nil {
		return false
	}
	for i, f := range pending {
		grown, changes := evolve.NewGrowth(b.policy, crowded).Apply(b.data, seen[i:i+1])
		if _, err := b.newLayout(grown, nil); err != nil && len(changes) > 0 {
			c := changes[max(0, slices.IndexFunc(changes, func(c schema.Change) bool { return c.Kind == schema.Widened }))]
			err = refusal.Of(options.Usagef("%s needs %s to be %s. Nothing of that file is loaded, because then %w", f.URL, c.Column, c.To, err))
			f.done, f.Reading, found = true, decode.Reading{Status: decode.Stuck, Err: err}, true
		}
	}
	return found
}
