package batch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/format/json"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/schema"
)

// layout is the whole schema of one pass.
type layout struct {
	// table is what the table's schema must become, and changes how that differs from the head's.
	table       schema.Type
	changes     []schema.Change
	partitionBy []string
	fit         fit.Config
	// folders and captures are the columns that a file's path fills.
	folders, captures []schema.Field
	// shaping, if set, turns rows of fit.Type into rows of output, which is table with every NOT NULL of the options, and withChange.
	shaping *shape.Plan
	output  schema.Type
	// shapingDeferred marks a layout that lacks something that the steps need. Files are read under it only to learn their fields.
	shapingDeferred bool
}

func (b *batch) dialect() dialect.Dialect { return dialect.Of(b.request.Table.Metadata) }

// newLayout joins data columns to the table's and Silt's own. Guards are given only while sampling.
func (b *batch) newLayout(data schema.Type, guards map[string]column.Guard) (*layout, error) {
	o, head := b.config.Options.Schema, b.request.Table
	l := &layout{}
	// In a new table, columns first seen after the sample go after Silt's own, just as if a later batch had added them.
	isLate := func(name string) bool {
		path := schema.FormatPath([]string{name})
		return head.Schema == "" && slices.ContainsFunc(b.evolved, func(c schema.Change) bool { return c.Column == path })
	}
	early, late := data.Only(func(name string) bool { return !isLate(name) }), data.Only(isLate)
	l.table, l.changes = evolve.Widen(b.table, b.dialect().Types(schema.StructOf(slices.Concat(early.Fields, b.own.Fields, late.Fields)...)))
	fitted := l.table
	if err := b.shapeLayout(l, guards != nil); err != nil {
		return nil, err
	}
	l.table = b.dialect().Apply(l.table)
	l.fit = b.fitConfig(l.table)
	l.fit.Reserved, l.fit.Guards, l.fit.Sampling = namesIn(l.table, names(b.own)), guards, guards != nil
	if b.requireColumns(l); l.shaping != nil || l.shapingDeferred {
		l.output, l.fit.Type, l.fit.Provisional = l.fit.Type, fieldmeta.Nullable(fitted), l.shaping != nil
		l.output = l.withChange(l.output)
	}
	if o.RescuedDataColumn != "" {
		l.fit.Options.RescuedDataColumn = l.fit.Reserved[0]
	}
	l.folders, l.captures = b.fillFromPath(l, b.folderNames()), b.fillFromPath(l, names(b.captures))
	if err := b.partition(l); err != nil {
		return nil, err
	}
	if guards == nil && !o.MergeSchema && len(l.changes) > 0 && len(b.withoutOwn(b.shapedTable).Fields) > 0 {
		c, remedy := l.changes[0], "keep new fields out with --schema-evolution-mode rescue"
		if b.computed.Has(c.Column) || b.captures.Index(c.Column) >= 0 {
			remedy = "leave out the option that makes that column"
		}
		return nil, refusal.Errorf("the table's schema would have to change (%s %s), which --merge-schema=false forbids: allow it, or %s", c.Column, c.To, remedy)
	}
	return l, nil
}

// fillFromPath tells the fitter that a file's path fills some columns, and returns those of them that it has.
func (b *batch) fillFromPath(l *layout, columns []string) (filled []schema.Field) {
	t := l.fit.Type
	for _, name := range namesIn(t, columns) {
		if f := t.Fields[t.Index(name)]; !b.matches.Excludes(f.SourceName()) {
			l.fit.Folders, filled = append(l.fit.Folders, name), append(filled, f)
		}
	}
	return filled
}

// peekLayout has no columns, so that all of a file shows in its shape.
func (b *batch) peekLayout() *layout {
	l := &layout{fit: b.fitConfig(schema.StructOf())}
	l.fit.Sampling = true
	return l
}

func (b *batch) fitConfig(columns schema.Type) fit.Config {
	c := fit.Config{
		Type: columns, Options: b.config.Options.Schema, Rules: b.rules, Traits: b.kind.Traits, Matches: b.matches,
		NewParser: func() fit.JSONParser { return &json.Parser{} }, MaxDepth: b.config.Options.Format.MaxDepth,
	}
	if b.kind.Traits.TypedCells {
		// In a sheet, 46000 in a time column is a date that lost its cell format, so it must not be read as seconds since 1970.
		c.Rules = b.rules.WithoutEpochs()
	}
	if b.stored != nil {
		c.Contents = b.stored.Contents
	}
	return c
}

// namesIn spells columns as a table does, and leaves out those that it lacks.
func namesIn(t schema.Type, columns []string) []string {
	var found []string
	for _, name := range columns {
		if i := t.Find(name); i >= 0 {
			found = append(found, t.Fields[i].Name)
		}
	}
	return found
}

// termsIn is namesIn for the terms of a partitioning.
func (b *batch) termsIn(t schema.Type, by []string) (found []string, err error) {
	if !b.request.Table.Encoding.KeepsPartitionColumns {
		return namesIn(t, by), nil
	}
	terms, err := b.dialect().Terms(by)
	for _, term := range terms {
		if i := t.Find(term.Column); i >= 0 {
			term.Column = t.Fields[i].Name
			found = append(found, term.String())
		}
	}
	return found, err
}

func (b *batch) partition(l *layout) error {
	head, asked := b.request.Table, b.config.Options.Schema.PartitionBy
	l.partitionBy = head.PartitionBy
	found, err := b.termsIn(l.table, asked)
	switch {
	case err != nil:
		return refusal.Of(options.Usagef("--partition-by %v", err))
	case head.Schema == "" && l.fit.Sampling:
		// The rest of the sample may yet have the column. Until then write unpartitioned; settle deletes those files if it turns up.
		if l.partitionBy = found; datafile.CheckPartitionBy(l.table, l.partitionBy, head.Encoding) != nil {
			l.partitionBy = nil
		}
	case head.Schema == "":
		if l.partitionBy = found; len(l.partitionBy) < len(asked) {
			if b.awaitsFirstColumn() && !b.sawRows() {
				return b.tooEarlyToPartition()
			}
			l.partitionBy = asked
		}
		if err := datafile.CheckPartitionBy(l.table, l.partitionBy, head.Encoding); err != nil {
			return refusal.Of(options.Usagef("--partition-by: %v", err))
		}
	case len(asked) == 0 || slices.Equal(found, head.PartitionBy):
	case head.SchemaVersion >= 0 && (head.Mapping.Strict || head.Mapping.On && len(asked) == len(head.PartitionBy)):
		// Another engine may have renamed the column, or in Iceberg have changed the partitioning, which must not stop the pipeline.
		if b.warner.firstTime("partition by") {
			b.config.Log.Warn(fmt.Sprintf("--partition-by %s has no effect: the table is partitioned by [%s]", strings.Join(asked, ","), strings.Join(head.PartitionBy, ",")))
		}
	default:
		return refusal.Of(options.Usagef("--partition-by %s: the table is partitioned by [%s], and that can't change",
			strings.Join(asked, ","), strings.Join(head.PartitionBy, ",")))
	}
	l.fit.PartitionBy = slices.DeleteFunc(slices.Clone(b.dialect().LeftOut(l.partitionBy)), b.computed.Has)
	return nil
}

// tooEarlyToPartition returns an outage, not a refusal, so that a long-running process tries again until a file has a record.
func (b *batch) tooEarlyToPartition() error {
	err := errors.New("the table can't be made until a file has a record, which gives the columns of --partition-by their types")
	for _, f := range b.files {
		if f.Err != nil {
			return fmt.Errorf("%v; %s: %v", err, f.URL, f.Err) //nolint:errorlint // The file's error is not the batch's.
		}
	}
	return err
}

// canRead reports whether data files written under an earlier layout can be committed under this one.
func (l *layout) canRead(earlier *layout) bool {
	return slices.Equal(l.partitionBy, earlier.partitionBy) && slices.Equal(l.fit.Folders, earlier.fit.Folders) &&
		evolve.CanRead(l.table, earlier.table)
}

// requireColumns applies the NOT NULL of --schema and the hints. It is always enforced on the batch's rows,
// but goes into the table's schema only if the table is new, since existing rows may have nulls.
func (b *batch) requireColumns(l *layout) {
	if !fieldmeta.HasRequired(b.required) {
		return
	}
	if b.request.Table.Schema == "" {
		l.table, _ = fieldmeta.Require(l.table, b.required, false)
	} else {
		_, nullable := fieldmeta.Require(l.table, b.required, false)
		for _, column := range nullable {
			if b.warner.firstTime("nullable " + column) {
				b.config.Log.Warn(column + " is NOT NULL in the options, so a file with a null there fails. " +
					"The table's column still allows nulls, because its earlier rows may have some")
			}
		}
	}
	l.fit.Type, _ = fieldmeta.Require(l.table, b.required, true)
}
