package mend

import (
	"context"
	"slices"
	"strings"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/format/formats"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/shape"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/internal/text/advice"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// retyping is a retype as it applies to one head's schema.
type retyping struct {
	Config
	// revision starts from what drops leave of the schema.
	*revision
	drops  *drops
	head   *table.Head
	rules  *column.Rules
	traits format.Traits
	// pathFields are the file-path columns.
	pathFields schema.Type
	// hashed are the columns of --hash-columns that the retype involves.
	hashed []string
	// unrewritable says why no file may be replaced. Such a table can still be given a column that has no values yet.
	unrewritable error
	// recomputation is what the retype does about the computed columns, and generated ones.
	computed      shape.Computed
	recomputation *shape.Recomputation
	// unsuited is what a load with the same expressions would say of the types that the request gives computed columns.
	unsuited error
	// rewritesAll is set if the request names a computed column, which is then computed for every row.
	rewritesAll bool
	// keys is nil unless the table is keyed.
	keys *retypedKeys
}

func (c Config) newRetyping(ctx context.Context, head *table.Head, request RetypeRequest) (*retyping, error) {
	before, err := rewrite.SchemaOf(head)
	if err != nil {
		return nil, err
	}
	t := &retyping{Config: c, head: head, computed: c.Options.Shaping.Columns, pathFields: c.PathColumns(head, before), unrewritable: rewrite.Check(head, before)}
	if t.drops, err = findDrops(before, request.Drops); err != nil {
		return nil, err
	}
	hints := slices.Clone(request.Hints)
	for i := range hints {
		hints[i].Type = dialect.Of(head.Metadata).Types(hints[i].Type)
	}
	if t.revision, err = revise(t.drops.rest, hints, request.Renames); err != nil {
		return nil, err
	}
	if err := t.planDrops(); err != nil {
		return nil, err
	}
	if name := c.Options.Schema.RescuedDataColumn; name != "" && t.after.Index(name) < 0 {
		t.after.Add(name, schema.Of(schema.String))
	}
	var stored schema.Version
	if c.Options.Shaping.Any() {
		if stored, _, err = schema.NewStore(c.Schemas).Latest(ctx); err != nil {
			return nil, err
		}
	}
	if err := t.planRecomputation(schema.StructOf(slices.Concat(stored.Data.Fields, stored.Partition.Fields)...)); err != nil {
		return nil, err
	}
	if err := t.checkColumns(); err != nil {
		return nil, err
	}
	if t.keys, err = t.findKeys(); err == nil {
		err = t.keys.checkDeletes(ctx, head)
	}
	if err != nil {
		return nil, err
	}
	t.after = dialect.Of(head.Metadata).ApplyRetyped(t.before, t.after)
	if t.rules, err = column.NewRules(c.Options.Schema); err != nil {
		return nil, err
	}
	t.rules = t.rules.Retyping()
	// A table that was adopted may not know its format yet.
	if kind, err := formats.Lookup(c.Options.Format.Name); err == nil {
		t.traits = kind.Traits
	}
	return t, t.findHashed()
}

// ownColumn reports whether Silt fills a column itself.
func (c Config) ownColumn(name string) bool {
	o := c.Options.Schema
	return strings.EqualFold(name, o.RescuedDataColumn) ||
		slices.ContainsFunc(o.MetadataColumns, func(m options.MetadataColumn) bool { return strings.EqualFold(name, m.Name) })
}

func (t *retyping) checkColumns() error {
	for _, f := range slices.Concat(t.before.Fields, t.after.Fields) {
		if t.involves(f.Name) && (t.ownColumn(f.Name) || t.pathFields.Index(f.Name) >= 0 || f.Name == rescue.CorruptRecordKey) {
			return options.Usagef("%s is a column of Silt's own, and can't be retyped or merged", f.Name)
		}
	}
	for _, f := range t.before.Fields {
		if t.involves(f.Name) && hasBinaryKeys(f.Type) {
			return refusal.Errorf("%s has a map with BINARY keys, which a retype can't carry over unchanged: change the column with another engine", f.Name)
		}
	}
	for _, name := range dialect.Of(t.head.Metadata).Sources(t.head.PartitionBy) {
		if err := t.checkPartition(name); err != nil {
			return err
		}
	}
	if i := t.before.Index(t.Options.Schema.RescuedDataColumn); i >= 0 && t.before.Fields[i].Type.Kind != schema.String {
		return refusal.Errorf("the rescue column %s is %s, and Silt reads only a STRING", t.before.Fields[i].Name, t.before.Fields[i].Type)
	}
	return nil
}

// hasBinaryKeys finds keys that a record can hold only in base64, where they can't be told from keys that are text.
func hasBinaryKeys(t schema.Type) bool {
	return t.Key != nil && t.Key.Kind == schema.Binary || t.Element != nil && hasBinaryKeys(*t.Element) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return hasBinaryKeys(f.Type) })
}

func (t *retyping) checkPartition(name string) error {
	from, to := t.before.Child(name), t.after.Child(name)
	switch {
	case to == nil:
		return options.Usagef("the table is partitioned by %s, so it can't be merged away: merge the other column into it", name)
	case dialect.Of(t.head.Metadata).ForbidsRetype(t.head.PartitionBy, name, *from, *to):
		return options.Usagef("the table is partitioned by %s, which Iceberg lets only widen: INT to BIGINT, FLOAT to DOUBLE, or a DECIMAL to more digits. "+
			"For %s, load a new table with that hint", name, to)
	case t.head.Mapping.Strict || advice.CanRetypePartition(*from, *to):
		return nil
	}
	return options.Usagef("the table is partitioned by %s, which can become only STRING or a wider integer, because readers "+
		"parse the log's old partition values by the new type. For %s, load a new table with that hint", name, to)
}

// leftOut are the partition columns whose values are in the log alone.
func (t *retyping) leftOut() []string { return dialect.Of(t.head.Metadata).LeftOut(t.head.PartitionBy) }

// piece is what became of some of the table's files. It is good for as long as those that it removes are live.
type piece struct {
	rewrite.Result
	moves  Moves
	left   []rescue.Finding
	leftIn fewFiles
}

// rewrite replaces those of the files that it must.
func (t *retyping) rewrite(ctx context.Context, tx *table.Transaction, files []table.DataFile, done func(table.DataFile)) (*piece, error) {
	f, err := t.newRefitter()
	if err != nil {
		return nil, err
	}
	rescueOnly := t.before.Only(func(name string) bool { return strings.EqualFold(name, t.Options.Schema.RescuedDataColumn) })
	rescueReader := datafile.NewReader(t.Table.Data, rescueOnly, t.head.Mapping)
	wholeReader := datafile.NewReader(t.Table.Data, t.drops.whole.Only(t.drops.touch), t.head.Mapping)
	result, err := t.Rewrite(ctx, tx, rewrite.Job{
		Head: t.head, Files: files, From: t.before, To: t.after, Edit: t.keys.guard(f.refit), Done: done,
		Needs: func(file table.DataFile, opened *datafile.File) (must bool, err error) {
			if must = t.rewritesAll || t.isStale(opened); !must {
				must, err = t.hasDropped(ctx, wholeReader, file)
			}
			if !must && err == nil && f.oldRescue >= 0 && opened.Has([]string{rescueOnly.Fields[0].Name}) {
				must, err = f.anyConcerning(ctx, rescueReader, file)
			}
			if must {
				err = t.unrewritable
			}
			return must, err
		},
	})
	return &piece{result, f.Moves, f.findings(), f.leftIn}, err
}

// isStale reports whether a file has a column under a type that the table will no longer have.
func (t *retyping) isStale(file *datafile.File) bool {
	return slices.ContainsFunc(t.stale, func(path []string) bool {
		return file.Has(path) || slices.Contains(t.leftOut(), path[0])
	})
}

// anyConcerning searches a file's rescue column, which is all that the reader fetches.
func (f *refitter) anyConcerning(ctx context.Context, reader *datafile.Reader, file table.DataFile) (bool, error) {
	for rows, err := range reader.Batches(ctx, file) {
		if err != nil {
			return false, err
		}
		leaf := rows.Root.Leaves[0]
		for i := range leaf.Count() {
			if _, drops := f.withoutDropped(leaf.At(i)); drops || f.concerning(leaf.At(i)) != nil {
				return true, nil
			}
		}
	}
	return false, nil
}
