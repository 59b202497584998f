package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/silt/silt/internal/fit"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/schema"
)

// checkPartitionBy refuses to make a table that is partitioned, for good, by a column that
// nothing fills. An option can make such a column: --partition-columns, a hint or --schema.
func (j *job) checkPartitionBy(ctx context.Context) error {
	o := j.config.Options.Schema
	if j.request.Table.Schema != "" {
		return nil
	}
	for _, name := range o.PartitionBy {
		source, listed := name, slices.ContainsFunc(o.PartitionColumns, func(key string) bool { return namesColumn(key, name) })
		if i := j.given.Find(name); i >= 0 {
			source = j.given.Fields[i].SourceName()
		} else if !listed {
			continue
		}
		if j.matches.Excludes(source) {
			return refuseNullPartition(name, "--exclude-columns keeps it out")
		}
		isKey := func(key string) bool { return namesColumn(key, name) }
		hasFolder := slices.ContainsFunc(j.folderKeys(), isKey)
		if hasFolder && (listed || o.PartitionColumns == nil) {
			continue
		}
		fields, err := j.fieldsUntil(ctx, isKey)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(fields, isKey), len(fields) == 0 && !listed:
		case hasFolder:
			return refuseNullPartition(name, "--partition-columns leaves out the folders of that name")
		default:
			why := fmt.Sprintf("no file is in a folder %s=…, and no record has such a field", source)
			if near, similar := options.Nearest(name, append(fields, j.folderKeys()...)); similar {
				why += "; the nearest is " + near
			}
			return refuseNullPartition(name, why)
		}
	}
	return nil
}

func refuseNullPartition(column, why string) error {
	return refusal{options.Usagef("--partition-by %s would put every row in one null partition, because %s. "+
		"A table's partitioning can't be changed, so none was made", column, why)}
}

// namesColumn reports whether a source's name is that of a column, as it stands or cleaned up.
func namesColumn(source, column string) bool {
	return strings.EqualFold(schema.CleanName(source), schema.CleanName(column))
}

// folderKeys are those of the key=value folders above the job's files.
func (j *job) folderKeys() []string {
	var keys []string
	for _, f := range j.files {
		for _, node := range folderValues(f.Key) {
			if key := string(node.Name); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// fieldsUntil reads the names of the records' top-level fields, until it meets a wanted one.
// That is almost always in the first rows of the first file.
func (j *job) fieldsUntil(ctx context.Context, wanted func(field string) bool) ([]string, error) {
	j.layout = j.peekLayout()
	seen := &fit.Shape{}
	var fields []string
	for _, limit := range []int64{headRows, -1} {
		for _, f := range filter(j.files, func(f *file) bool { return !f.done }) {
			peeked := &file{File: f.File, rowLimit: limit}
			if j.kind.Traits.Typed {
				peeked.rowLimit = 0
			}
			if _, err := j.pass(ctx, []*file{peeked}, passMode{peek: true}); err != nil {
				return nil, err
			}
			if peeked.shape == nil {
				continue
			}
			for _, field := range peeked.shape.Fields {
				seen.Field(field.Name)
			}
			for _, field := range seen.Fields[len(fields):] {
				fields = append(fields, field.Name)
			}
			if slices.ContainsFunc(fields, wanted) {
				return fields, nil
			}
		}
	}
	return fields, nil
}

// warnOfUnfilledColumns tells of the mistakes that checkPartitionBy refuses, where the table exists or can be mended.
func (j *job) warnOfUnfilledColumns() {
	warn := func(column, text string) {
		if j.warner.fresh("unfilled " + column) {
			j.config.Log.Warn(text)
		}
	}
	for _, name := range j.layout.partitionBy {
		source := j.layout.table.Fields[j.layout.table.Index(name)].SourceName()
		if j.matches.Excludes(source) {
			warn(name, name+" partitions the table, and --exclude-columns keeps it out, so new rows are in its null partition")
		} else if slices.Contains(j.folders, name) && !slices.Contains(j.layout.fit.Folders, name) {
			warn(name, name+" partitions the table, and --partition-columns leaves out its folders, so a record with no such field is in its null partition")
		}
	}
	for _, key := range j.config.Options.Schema.PartitionColumns {
		isNew := slices.ContainsFunc(j.layout.changes, func(c schema.Change) bool { return namesColumn(key, strings.Trim(c.Column, "`")) })
		if isNew && !slices.ContainsFunc(j.folderKeys(), func(seen string) bool { return strings.EqualFold(seen, key) }) {
			warn(key, fmt.Sprintf("--partition-columns makes a column %s, but no file is in a folder %[1]s=…", key))
		}
	}
}
