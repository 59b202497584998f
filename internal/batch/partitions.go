package batch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/fit"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/schema"
)

// TooManyPartitionsError refuses a batch whose rows fall in more partitions than one batch may write. A smaller batch may succeed.
type TooManyPartitionsError struct {
	Limit int

	// flag sets the limit.
	flag, where string
	columns     []string
	tableExists bool
}

func (e *TooManyPartitionsError) Error() string {
	remedy := "Give --partition-by a coarser column, such as a date in place of a timestamp or an id, or leave it out"
	if e.tableExists {
		remedy = "A new table could be partitioned by a coarser column, such as a date in place of a timestamp or an id"
	}
	return fmt.Sprintf("too many partitions: %s has more than %d values of %s, and each would take a file of its own. %s. If so many are meant, raise %s",
		e.where, e.Limit, strings.Join(e.columns, ", "), remedy, e.flag)
}

// mostPartitions returns how many partitions a batch may write, and the flag that sets that limit. It is --max-partitions,
// or less if a commit has no memory to list so many data files, whose statistics take most of it.
func (b *batch) mostPartitions() (limit int, flag string) {
	const perFile, perColumn, indexedColumns = 2 << 10, 256, 32
	fit := int(b.config.Pool.CommitBytes) / (perFile + perColumn*min(b.layout.table.LeafCount(), indexedColumns))
	if asked := b.config.Options.Service.MaxPartitions; asked <= fit {
		return asked, "--max-partitions"
	}
	return fit, "--memory-limit"
}

// refusePartitions returns the refusal for a pass that met too many partitions. But if the batch is one file and the table exists,
// it makes the file Stuck and returns nil, so that other files load. With no table yet, --partition-by can still be changed.
func (b *batch) refusePartitions() error {
	e := &TooManyPartitionsError{where: "the batch", columns: b.layout.partitionBy, tableExists: b.request.Table.Schema != ""}
	e.Limit, e.flag = b.mostPartitions()
	lone := len(b.request.Files) == 1
	if lone {
		e.where = b.files[0].URL
	}
	err := refusal.Of(options.Usagef("%w", e))
	if !lone || !e.tableExists {
		return err
	}
	b.files[0].done, b.files[0].Reading = true, decode.Reading{Status: decode.Stuck, Err: err}
	return nil
}

// checkPartitionBy refuses to make a table that is partitioned, for good, by a column that nothing fills.
func (b *batch) checkPartitionBy(ctx context.Context) error {
	if b.request.Table.Schema != "" {
		return nil
	}
	for _, name := range b.dialect().Sources(b.config.Options.Schema.PartitionBy) {
		why, err := b.whyUnfilled(ctx, name)
		if err != nil {
			return err
		} else if why != "" {
			return refusal.Of(options.Usagef("--partition-by %s would put every row in one null partition, because %s. "+
				"A table's partitioning can't be changed, so none was made", name, why))
		}
	}
	return nil
}

// whyUnfilled says why a column would be null in every row, or returns "" if it would not.
// Only a column that the options name can be so: an inferred one comes from the files.
func (b *batch) whyUnfilled(ctx context.Context, name string) (string, error) {
	o := b.config.Options.Schema
	if b.computed.Has(schema.CleanName(name)) || b.captures.Find(name) >= 0 {
		return "", nil
	}
	isKey := func(key string) bool { return fieldmeta.SameColumn(key, name) }
	listed, given := slices.ContainsFunc(o.PartitionColumns, isKey), b.given.Find(name)
	if given >= 0 {
		name = b.given.Fields[given].SourceName()
	} else if !listed && o.SingleVariantColumn != "" && b.own.Index(name) < 0 && !slices.ContainsFunc(b.folderKeys(), isKey) {
		return "--single-variant-column gives no field a column; compute one with --column, or take it from the path with --path-pattern", nil
	} else if !listed {
		return "", nil
	}
	hasFolder := slices.ContainsFunc(b.folderKeys(), isKey)
	if b.matches.Excludes(name) {
		return "--exclude-columns keeps it out", nil
	} else if hasFolder && (listed || o.PartitionColumns == nil) {
		return "", nil
	}
	isField := isKey
	if o.Pinned != "" && o.ReaderCaseSensitive && !b.kind.Traits.FoldNames {
		isField = func(field string) bool { return schema.CleanName(field) == schema.CleanName(name) }
	}
	fields, err := b.fieldsUntil(ctx, isField)
	switch found := slices.ContainsFunc(fields, isField); {
	case err != nil, found && given < 0, len(fields) == 0 && !listed:
		return "", err
	case found:
		return b.whyNothingFits(ctx, b.given.Fields[given])
	case hasFolder:
		return "--partition-columns leaves out the folders of that name", nil
	}
	why := fmt.Sprintf("no file is in a folder %s=…, and no record has such a field", name)
	if near, similar := options.Nearest(name, append(fields, b.folderKeys()...)); similar {
		why += "; the nearest is " + near
	}
	return why, nil
}

// folderKeys are those of the key=value folders above the batch's files.
func (b *batch) folderKeys() []string {
	var keys []string
	for _, f := range b.files {
		for _, node := range decode.FolderValues(f.Key) {
			if key := string(node.Name); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// peekUntil reads up to limit rows of each file in turn, until enough returns true. The first file is nearly always enough.
func (b *batch) peekUntil(ctx context.Context, limit int64, enough func(*decode.Reading) bool) error {
	for _, f := range filter(b.files, func(f *file) bool { return !f.done }) {
		peeked := &file{File: decode.File{File: f.File.File, RowLimit: limit}}
		if err := b.peek(ctx, []*file{peeked}); err != nil || enough(&peeked.Reading) {
			return err
		}
	}
	return nil
}

// fieldsUntil reads the names of the records' top-level fields, until it meets a wanted one.
func (b *batch) fieldsUntil(ctx context.Context, wanted func(field string) bool) (fields []string, err error) {
	b.layout = b.peekLayout()
	limits := []int64{peekRows, -1}
	if b.kind.Traits.Typed {
		limits = []int64{0}
	}
	seen, found := map[string]bool{}, false
	for i := 0; i < len(limits) && !found && err == nil; i++ {
		err = b.peekUntil(ctx, limits[i], func(r *decode.Reading) bool {
			for _, field := range cmp.Or(r.Shape, &evolve.Shape{}).Fields {
				seen[field.Name], found = true, found || wanted(field.Name)
			}
			return found
		})
	}
	return slices.Sorted(maps.Keys(seen)), err
}

// whyNothingFits says why the column would be all null, if every file's first rows have only values that don't fit its type.
// Otherwise it returns "".
func (b *batch) whyNothingFits(ctx context.Context, column schema.Field) (why string, err error) {
	if column.Type.Kind == schema.String || b.config.Options.Schema.Evolution == options.AddAndWiden {
		return "", nil
	}
	kept := schema.Field{Name: column.Name + "_rescued", Type: schema.Of(schema.String)}
	b.layout = &layout{fit: b.fitConfig(schema.StructOf(column, kept))}
	b.layout.fit.Options.RescuedDataColumn = kept.Name
	err = b.peekUntil(ctx, peekRows, func(r *decode.Reading) bool {
		i := slices.IndexFunc(r.Findings, func(f fit.Finding) bool { return f.Reason == rescue.TypeMismatch && f.Rows == r.Rows })
		if i >= 0 && why == "" {
			misfit := r.Findings[i]
			why = fmt.Sprintf("its values, such as %s, do not fit %s.%s", misfit.Example, misfit.ColumnType, flagRemedy(&warning{Finding: misfit}))
		} else if i < 0 && r.Rows > 0 {
			why = ""
			return true
		}
		return false
	})
	return strings.TrimSuffix(why, "."), err
}

// warnOfUnfilledColumns warns of a column that nothing fills, where checkPartitionBy does not refuse it:
// the table already exists, or the column does not partition it.
func (b *batch) warnOfUnfilledColumns() {
	warn := func(column, text string) {
		if b.warner.firstTime("unfilled " + column) {
			b.config.Log.Warn(text)
		}
	}
	for _, name := range b.dialect().Sources(b.layout.partitionBy) {
		source := b.layout.table.Fields[b.layout.table.Index(name)].SourceName()
		if b.computed.Has(name) {
			continue
		} else if b.matches.Excludes(source) {
			warn(name, name+" partitions the table, and --exclude-columns keeps it out, so new rows are in its null partition")
		} else if slices.Contains(b.folders, name) && !slices.Contains(b.layout.fit.Folders, name) {
			warn(name, name+" partitions the table, and --partition-columns leaves out its folders, so a record with no such field is in its null partition")
		}
	}
	for _, key := range b.config.Options.Schema.PartitionColumns {
		isNew := slices.ContainsFunc(b.layout.changes, func(c schema.Change) bool { return fieldmeta.SameColumn(key, strings.Trim(c.Column, "`")) })
		if isNew && !slices.ContainsFunc(b.folderKeys(), func(seen string) bool { return strings.EqualFold(seen, key) }) {
			warn(key, fmt.Sprintf("--partition-columns makes a column %s, but no file is in a folder %[1]s=…", key))
		}
	}
}
