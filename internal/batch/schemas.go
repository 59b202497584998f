package batch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// schemaState is what a batch knows of the schema.
type schemaState struct {
	// shapedTable is the table's schema at the request's head, and table is that as the files fill it: see asRead.
	shapedTable, table schema.Type
	// stored is the schema store's newest version, or nil.
	stored *schema.Version
	// data has every column but Silt's own: the table's, then the store's, then what the batch has added or widened.
	data schema.Type
	// folders are the columns of data that key=value folders fill.
	folders []string
	// inferred, if set, is a first schema that the store does not have yet.
	inferred *evolve.Inference
	// evolved are the changes that the batch's files made.
	evolved []schema.Change
	// contents has the kind of values, such as numbers, in each string column that the sample or the batch has just added.
	contents map[string]schema.Content
	layout   *layout
}

func (b *batch) readTable() (err error) {
	b.shapedTable, b.contents = schema.StructOf(), map[string]schema.Content{}
	if b.request.Table.Schema != "" {
		if b.shapedTable, err = schema.ParseJSON(b.request.Table.Schema); err != nil {
			return refusal.Errorf("reading the table's schema: %w", err)
		}
	}
	b.table = b.shapedTable
	return nil
}

// readStore sets stored, data and folders from the table and the schema store. What the batch had added or widened is lost.
func (b *batch) readStore(ctx context.Context) error {
	latest, found, err := b.schemas.Latest(ctx)
	if err != nil {
		return fmt.Errorf("reading the schema store: %w", err)
	}
	if b.stored, b.folders = nil, nil; found {
		b.stored, b.folders = &latest, names(latest.Partition)
	}
	b.table = b.asRead()
	if b.data = b.withoutOwn(b.table); found {
		current, _ := b.currentColumns()
		// A folder column that was dropped from the table stays in the store, which alone says that its key=value folders are read.
		// Leave it out, unless one of the batch's files is in such a folder and it is not excluded.
		current = current.Only(func(name string) bool {
			i := latest.Partition.Index(name)
			return i < 0 || b.isUncommitted(schema.FormatPath([]string{name})) || b.hasFolder(latest.Partition.Fields[i]) && !b.matches.Excludes(name)
		})

		b.data, _ = evolve.Union(b.data, b.withoutOwn(current))
	}
	return nil
}

func (b *batch) hasFolder(column schema.Field) bool {
	return slices.ContainsFunc(b.files, func(f *file) bool {
		return slices.ContainsFunc(decode.FolderValues(f.Key), func(key value.Node) bool { return strings.EqualFold(string(key.Name), column.SourceName()) })
	})
}

// isUncommitted reports whether a column is in the schema store but not yet committed to the table.
// If the table lacks a column that was committed, another engine has dropped it.
func (b *batch) isUncommitted(column string) bool {
	committed := b.request.Table.SchemaVersion
	// If the table has used no version of this store, nothing shows that a column was dropped, so all count as uncommitted.
	return committed < 0 || committed > b.stored.Number || b.stored.AddedIn[column] > committed
}

// currentColumns are the store's, less those that another engine has dropped from the table.
func (b *batch) currentColumns() (_ schema.Type, dropped []schema.Change) {
	if b.stored == nil {
		return schema.StructOf(), nil
	}
	data, dropped := evolve.WithoutDropped(b.stored.Data, b.table, b.isUncommitted)
	return fieldmeta.WithoutIDs(schema.StructOf(slices.Concat(data.Fields, b.stored.Partition.Fields)...)), dropped
}

// tableChanges lists the columns that commits have dropped, added or changed since the store's newest version was written.
func (b *batch) tableChanges() []schema.Change {
	if b.stored == nil || b.request.Table.Version <= b.stored.TableVersion {
		return nil
	}
	current, dropped := b.currentColumns()
	_, changes := evolve.Union(current, b.withoutOwn(b.table))
	return append(dropped, changes...)
}

// store writes b.data as the next version, if the table or the batch has changed anything. It returns fs.ErrExist if another worker was first.
func (b *batch) store(ctx context.Context, added []schema.Change) error {
	next := schema.Version{Time: now(), TableVersion: b.request.Table.Version, Changes: append(b.tableChanges(), added...), AddedIn: map[string]int64{}}
	if len(next.Changes) == 0 {
		return nil
	}
	// Only a commit may change a column's type. So the types come from settled, and grown gives only its new columns.
	settled, _ := b.currentColumns()
	grown := b.data
	switch {
	case b.stored == nil || b.request.Table.Version > b.stored.TableVersion:
		settled, _ = evolve.Union(b.withoutOwn(b.table), settled)
	case b.request.Table.Version < b.stored.TableVersion || b.request.Table.Revision != "":
		// The store has seen a newer version of the table than this batch has, or may have, where one version has several revisions.
		// A stored column that the batch's table lacks may have been added since, so it does not count as dropped.
		settled, next.TableVersion = schema.StructOf(slices.Concat(b.stored.Data.Fields, b.stored.Partition.Fields)...), b.stored.TableVersion
		isAdded := func(column string) bool {
			return slices.ContainsFunc(added, func(c schema.Change) bool { return c.Column == column })
		}
		// A column that the batch brings back starts afresh, without the fields that it had before it was dropped.
		settled, _ = evolve.WithoutDropped(settled, b.table, func(column string) bool { return !isAdded(column) })
		// A column that the batch's table has and the store lacks was dropped since, so it is not stored again.
		grown, _ = evolve.WithoutDropped(b.data, settled, isAdded)
	}
	if b.stored != nil {
		next.Number = b.stored.Number + 1
		maps.Copy(next.AddedIn, b.stored.AddedIn)
		for _, c := range added {
			next.AddedIn[c.Column] = next.Number
		}
	}
	settled, _ = evolve.Union(settled, grown)
	next.Contents = b.contentsAfter(next.Changes)
	next.Data = settled.Only(func(name string) bool { return !slices.Contains(b.folders, name) })
	next.Partition = settled.Only(func(name string) bool { return slices.Contains(b.folders, name) })
	// A schema that can't be used is not stored, or it would outlast the mistake that made it.
	if _, err := b.newLayout(b.data, nil); err != nil {
		return err
	}
	if !b.dry {
		if err := b.schemas.Create(ctx, next); err != nil {
			return err
		}
	}
	b.stored = &next
	b.warnOfDrops(next.Changes)
	return nil
}

// contentsAfter returns Version.Contents for the version that stores these changes.
func (b *batch) contentsAfter(changes []schema.Change) map[string]schema.Content {
	contents := map[string]schema.Content{}
	if b.stored != nil {
		maps.Copy(contents, b.stored.Contents)
	}
	for _, c := range changes {
		if content, known := b.contents[c.Column]; known {
			contents[c.Column] = content
		} else if c.Kind == schema.Dropped {
			delete(contents, c.Column)
		}
	}
	return contents
}

func (b *batch) warnOfDrops(changes []schema.Change) {
	for _, c := range changes {
		if c.Kind == schema.Dropped && b.warner.firstTime("dropped "+c.Column) {
			b.config.Log.Warn(fmt.Sprintf("%s has been dropped from the table, or renamed. In a file it counts as a new field: "+
				"--exclude-columns keeps it out, and --rename reads it into another column", c.Column))
		}
	}
}

// update runs step, which may change b.data and returns the columns that it added, and stores the result.
// If another worker stores a version first, update reads that one and runs step again.
func (b *batch) update(ctx context.Context, step func() ([]schema.Change, error)) error {
	lost := false
	return schema.Retry(func() error {
		if lost {
			if err := b.readStore(ctx); err != nil {
				return err
			}
		}
		lost = true
		added, err := step()
		if err != nil {
			return err
		}
		return b.store(ctx, added)
	})
}

// awaitsFirstColumn reports that the schema is to be inferred, and that no file has shown a column yet.
func (b *batch) awaitsFirstColumn() bool {
	return b.stored == nil && b.inferred == nil && b.infers()
}

// addOptionColumns adds the columns of a first sample, of --schema or the hints, and of --partition-columns.
func (b *batch) addOptionColumns(ctx context.Context) error {
	b.reserveVariantColumn()
	return b.update(ctx, func() ([]schema.Change, error) {
		if b.inferred != nil && b.stored == nil {
			b.data, _ = evolve.Union(b.data, b.inferred.Type)
			b.contents = maps.Clone(b.inferred.Contents)
		}
		var differences []schema.Change
		b.data, differences = evolve.Union(b.data, b.given)
		for _, d := range differences {
			if d.Kind != schema.Added {
				b.warner.keptType(d)
			}
		}
		b.data, _ = evolve.Union(b.data, b.captures)
		knownFolders := len(b.folders)
		b.addFolderColumns()
		if b.awaitsFirstColumn() {
			// Store nothing yet: once any version is stored, even of hinted columns alone, no batch takes a sample.
			return nil, nil
		}
		current, _ := b.currentColumns()
		if b.stored != nil {
			// Leave out the columns that only the table has: store gets those from tableChanges.
			current, _ = evolve.Union(current, b.withoutOwn(b.table))
		}
		_, changes := evolve.Union(current, b.data)
		if b.stored != nil {
			changes = onlyAdded(changes)
			// A column that exists, but that folders now fill for the first time, counts as added, so that a version is stored.
			for _, name := range b.folders[knownFolders:] {
				if i := current.Index(name); i >= 0 {
					changes = append(changes, schema.Change{Kind: schema.Added, Column: name, To: current.Fields[i].Type.String()})
				}
			}
		}
		return changes, nil
	})
}
