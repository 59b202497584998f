package batch

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/text/display"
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
	if l.zone, err = column.LoadZone(o.Schema.TimeZone); err != nil {
		return err
	}
	l.captures = schema.StructOf()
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
	for _, name := range append(names(l.own), rescue.CorruptRecordKey) {
		if l.computes(name) || l.captures.Index(name) >= 0 {
			return options.Usagef("%s is a column of Silt's own, so --column and --path-pattern can't give it values: choose another name", name)
		}
	}
	return nil
}

// computes reports whether --column gives a column its values.
func (l *Loader) computes(column string) bool { return l.config.Options.Shaping.Computes(column) }

// asRead is the table's schema as the files fill it: without computed columns, but with the fields that they replace.
func (b *batch) asRead() schema.Type {
	if !b.steps.Any() {
		return b.shaped
	}
	var fields []schema.Field
	for _, f := range b.shaped.Fields {
		if !b.computes(f.Name) {
			fields = append(fields, f)
		} else if replaced, ok := b.replacedField(f); ok {
			fields = append(fields, replaced)
		}
	}
	return schema.StructOf(fields...)
}

// replacedField returns the files' field that a computed column takes the place of, if there is one.
// No row holds its type, so a hint may change that at any time.
func (b *batch) replacedField(computed schema.Field) (schema.Field, bool) {
	known := schema.StructOf()
	if b.stored != nil {
		known = schema.StructOf(slices.Concat(b.stored.Data.Fields, b.stored.Partition.Fields)...)
	}
	i := known.Index(computed.Name)
	if i < 0 {
		return computed, false
	}
	field := known.Fields[i]
	if given := b.given.Child(field.Name); given != nil && (!given.Nested() || given.Kind != field.Type.Kind) {
		field.Type = *given
	}
	return field, true
}

// shapeLayout makes the layout's table that of the shaped rows, where it was that of the fitted ones.
// If the steps can't be typed yet, the layout is marked unshaped, and its rows are not written.
func (b *batch) shapeLayout(l *layout, sampling bool) (err error) {
	o := b.config.Options.Schema
	fitted := fieldmeta.Nullable(l.table)
	l.shaping, err = b.steps.Check(shape.Config{
		Fitted: fitted, Table: b.shaped, Rules: b.request.Table.Rules, Widens: o.Evolution == options.AddAndWiden,
		RescueColumn: strings.Join(namesIn(fitted, []string{o.RescuedDataColumn}), ""), Zone: b.zone, Now: b.started,
	})
	switch {
	case err != nil && (sampling || b.awaitsFirstColumn() && !b.sawRows() && options.IsUsage(err)):
		// The rest of the sample, or a first record, may yet have the column.
		l.shaping, l.unshaped = nil, true
		l.table, l.changes = evolve.Widen(b.shaped, l.table.Only(func(name string) bool { return !b.computes(name) }))
	case err != nil:
		return refusal.Of(b.explainShaping(err))
	case l.shaping != nil:
		// New computed columns go before Silt's own.
		all, known := l.shaping.Type.Fields, len(fitted.Fields)
		own := slices.IndexFunc(all[:known], func(f schema.Field) bool { return b.own.Index(f.Name) >= 0 })
		if own < 0 {
			own = known
		}
		l.table, l.changes = evolve.Widen(b.shaped, schema.StructOf(slices.Concat(all[:own], all[known:], all[own:known])...))
	}
	return nil
}

// explainShaping adds what only the options can say of an unknown column.
func (b *batch) explainShaping(err error) error {
	path, o := shape.UnknownColumn(err), b.config.Options.Schema
	var advice string
	switch {
	case path == nil:
		return err
	case b.matches.Excludes(path[0]):
		advice = "--exclude-columns keeps it from expressions too"
	case o.SingleVariantColumn != "":
		advice = "The whole record is in " + o.SingleVariantColumn
	case o.Pinned != "":
		advice = "If the files have it, add it to --schema"
	default:
		advice = "If later files will have it, give it a type: " + display.Command("--schema-hints", schema.FormatPath(path)+" STRING")
	}
	if strings.HasSuffix(err.Error(), "?") {
		return fmt.Errorf("%w %s", err, advice)
	}
	return fmt.Errorf("%w. %s", err, advice)
}

// Check finds out whether the expressions, and the table's rules, suit the schema so far. With no schema yet, the first batch will.
func (l *Loader) Check(ctx context.Context, table Table) error {
	if !l.steps.Any() && len(table.Rules) == 0 {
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

// reshape marks to be read again each file that was loaded without shaping, or with expressions typed for an earlier schema.
// settle can't find those by their data files, since a filter may have left them no row.
func (b *batch) reshape() {
	alike := map[*shape.Plan]bool{b.layout.shaping: true}
	for _, f := range b.files {
		if _, known := alike[f.shapedBy]; !known {
			alike[f.shapedBy] = b.layout.shaping.Alike(f.shapedBy)
		}
		if f.loaded() && f.Rows > 0 && (f.Unshaped || !alike[f.shapedBy]) {
			f.done = false
		}
	}
}

// countsOf says what shaping did to a file. Of one that failed, only the rows that broke --expect-or-fail count.
func (b *batch) countsOf(f *file) shape.Counts {
	if f.Status == decode.Loaded {
		return f.Shaped
	}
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

// reportShaping warns of what the steps do that the user may not expect.
func (w *warner) reportShaping(b *batch) {
	plan := b.layout.shaping
	if plan == nil {
		return
	}
	warn := func(text string) {
		if w.firstTime(text) {
			w.log.Warn(text)
		}
	}
	for _, text := range plan.Unfilled {
		warn(text)
	}
	for _, f := range plan.AsText {
		name := schema.FormatPath([]string{f.Name})
		warn(fmt.Sprintf("--column %s gives %s, and is stored as text because the table's column is STRING. To change the column: %s", name, f.Type, retype(name, f.Type.String())))
	}
	for _, c := range b.layout.changes {
		if c.Kind == schema.Added && b.computes(c.Column) && b.request.Table.HasRows {
			warn(fmt.Sprintf("%s is a new computed column, and is null in the rows that are already loaded. To compute it for them: %s", c.Column, retype(c.Column, c.To)))
		}
	}
	for _, c := range b.evolved {
		if b.computes(c.Column) && !b.steps.Reads(c.Column) {
			warn(fmt.Sprintf("%s has a new field %s, and --column %[2]s takes its place, so its values are not kept. To keep them: %s",
				c.File, c.Column, display.Command("--rename", c.Column+"=source_"+c.Column)))
		}
	}
}

func explainFault(w *warning) string {
	what := fmt.Sprintf("%s met %s in %s", w.Column, w.Cause, w.Example)
	if !strings.HasPrefix(w.Column, "--") {
		what = "the expression for " + what
	}
	fate := "it is null there, and its inputs were rescued"
	switch {
	case w.Dropped && strings.HasPrefix(w.Column, "--where"):
		fate = "it is not true, and the row was filtered out"
	case w.Dropped && strings.HasPrefix(w.Column, options.Drop.Flag()):
		fate = "it is not true, and the row was dropped"
	case w.Dropped:
		fate = "it is null there, and with no --rescued-data-column its inputs were not rescued"
	}
	return fmt.Sprintf("%s, so %s (%s). Mend the expression or the column's type, and then read those files again with silt replay.", what, fate, display.Count(w.Rows, "row"))
}

// NoLongerFilled names the columns that --column or --path-pattern filled under a source's stored options, and that these options don't.
func NoLongerFilled(stored options.Settings, o options.Options) []string {
	filled := func(o options.Options) (columns []string) {
		for _, c := range o.Shaping.Columns {
			columns = append(columns, c.Name)
		}
		if pattern, err := pathpattern.Parse(o.Files.PathPattern); o.Files.PathPattern != "" && err == nil {
			columns = append(columns, names(schema.StructOf(pattern.Columns()...))...)
		}
		return columns
	}
	last, _ := options.Parse(stored) // Options that this release can't read name no column.
	kept := filled(o)
	return slices.DeleteFunc(filled(last), func(name string) bool {
		return slices.ContainsFunc(kept, func(other string) bool { return namesColumn(other, name) })
	})
}
