package batch

import (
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
	"github.com/silt/silt/internal/rows/value"
	"github.com/silt/silt/schema"
)

// schemaState is what a job knows of the schema.
type schemaState struct {
	// table is the table's schema at the request's head.
	table schema.Type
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
	// contents says what the string columns hold that the sample or the batch has just added.
	contents map[string]schema.Content
	layout   *layout
}

func (j *job) readTable() (err error) {
	j.table, j.contents = schema.StructOf(), map[string]schema.Content{}
	if j.request.Table.Schema != "" {
		if j.table, err = schema.ParseJSON(j.request.Table.Schema); err != nil {
			return refusal.Errorf("reading the table's schema: %w", err)
		}
	}
	return nil
}

// readStore forgets what the batch has added or widened.
func (j *job) readStore(ctx context.Context) error {
	latest, found, err := j.schemas.Latest(ctx)
	if err != nil {
		return fmt.Errorf("reading the schema store: %w", err)
	}
	j.data, j.stored, j.folders = j.withoutOwn(j.table), nil, nil
	if found {
		j.stored, j.folders = &latest, names(latest.Partition)
		current, _ := j.currentColumns()
		// The store keeps a dropped folder column, because nothing else would tell that the key is to be read.
		current = current.Only(func(name string) bool {
			i := latest.Partition.Index(name)
			return i < 0 || j.isPending(schema.FormatPath([]string{name})) || j.hasFolder(latest.Partition.Fields[i])
		})

		j.data, _ = evolve.Union(j.data, j.withoutOwn(current))
	}
	return nil
}

func (j *job) hasFolder(column schema.Field) bool {
	return slices.ContainsFunc(j.files, func(f *file) bool {
		return slices.ContainsFunc(decode.FolderValues(f.Key), func(key value.Node) bool { return strings.EqualFold(string(key.Name), column.SourceName()) })
	})
}

// isPending reports whether a stored column has yet to reach the table. Any other that the table lacks has been dropped from it.
func (j *job) isPending(column string) bool {
	committed := j.request.Table.SchemaVersion
	// A table that has used no version, or one that this store never had, can't be compared with it.
	return committed < 0 || committed > j.stored.Number || j.stored.AddedIn[column] > committed
}

// currentColumns are the store's, less those that another engine has dropped from the table.
func (j *job) currentColumns() (_ schema.Type, dropped []schema.Change) {
	if j.stored == nil {
		return schema.StructOf(), nil
	}
	data, dropped := evolve.WithoutDropped(j.stored.Data, j.table, j.isPending)
	return fieldmeta.WithoutIDs(schema.StructOf(slices.Concat(data.Fields, j.stored.Partition.Fields)...)), dropped
}

// tableChanges are the columns that commits have dropped, added or changed since the store last looked.
func (j *job) tableChanges() []schema.Change {
	if j.stored == nil || j.request.Table.Version <= j.stored.TableVersion {
		return nil
	}
	current, dropped := j.currentColumns()
	_, changes := evolve.Union(current, j.withoutOwn(j.table))
	return append(dropped, changes...)
}

// store writes j.data as the next version, if the table or the batch has changed anything. It returns fs.ErrExist if another worker was first.
func (j *job) store(ctx context.Context, added []schema.Change) error {
	next := schema.Version{Time: now(), TableVersion: j.request.Table.Version, Changes: append(j.tableChanges(), added...), AddedIn: map[string]int64{}}
	if len(next.Changes) == 0 {
		return nil
	}
	// An existing column's type changes only by a commit, so none that the batch has widened is stored.
	settled, _ := j.currentColumns()
	grown := j.data
	switch {
	case j.stored == nil || j.request.Table.Version > j.stored.TableVersion:
		settled, _ = evolve.Union(j.withoutOwn(j.table), settled)
	case j.request.Table.Version < j.stored.TableVersion:
		// The store has seen a later table than this batch has, so what the batch's lacks may be newer, and not dropped.
		settled, next.TableVersion = schema.StructOf(slices.Concat(j.stored.Data.Fields, j.stored.Partition.Fields)...), j.stored.TableVersion
		isAdded := func(column string) bool {
			return slices.ContainsFunc(added, func(c schema.Change) bool { return c.Column == column })
		}
		// A column that the batch brings back starts afresh, without the fields that it had before it was dropped.
		settled, _ = evolve.WithoutDropped(settled, j.table, func(column string) bool { return !isAdded(column) })
		// And what only the batch's table has was dropped since.
		grown, _ = evolve.WithoutDropped(j.data, settled, isAdded)
	}
	if j.stored != nil {
		next.Number = j.stored.Number + 1
		maps.Copy(next.AddedIn, j.stored.AddedIn)
		for _, c := range added {
			next.AddedIn[c.Column] = next.Number
		}
	}
	settled, _ = evolve.Union(settled, grown)
	next.Contents = j.contentsAfter(next.Changes)
	next.Data = settled.Only(func(name string) bool { return !slices.Contains(j.folders, name) })
	next.Partition = settled.Only(func(name string) bool { return slices.Contains(j.folders, name) })
	// A schema that can't be used is not stored, or it would outlast the mistake that made it.
	if _, err := j.newLayout(j.data, nil); err != nil {
		return err
	}
	if !j.dry {
		if err := j.schemas.Create(ctx, next); err != nil {
			return err
		}
	}
	j.stored = &next
	j.warnOfDrops(next.Changes)
	return nil
}

// contentsAfter is what the string columns hold, once some changes are stored.
func (j *job) contentsAfter(changes []schema.Change) map[string]schema.Content {
	contents := map[string]schema.Content{}
	if j.stored != nil {
		maps.Copy(contents, j.stored.Contents)
	}
	for _, c := range changes {
		if content, known := j.contents[c.Column]; known {
			contents[c.Column] = content
		} else if c.Kind == schema.Dropped {
			delete(contents, c.Column)
		}
	}
	return contents
}

func (j *job) warnOfDrops(changes []schema.Change) {
	for _, c := range changes {
		if c.Kind == schema.Dropped && j.warner.fresh("dropped "+c.Column) {
			j.config.Log.Warn(fmt.Sprintf("%s has been dropped from the table, or renamed. In a file it counts as a new field: "+
				"--exclude-columns keeps it out, and --rename reads it into another column", c.Column))
		}
	}
}

// update stores what a step makes of the schema. When another worker is first, it takes the step again from theirs.
func (j *job) update(ctx context.Context, step func() ([]schema.Change, error)) error {
	lost := false
	return schema.Retry(func() error {
		if lost {
			if err := j.readStore(ctx); err != nil {
				return err
			}
		}
		lost = true
		added, err := step()
		if err != nil {
			return err
		}
		return j.store(ctx, added)
	})
}

// awaitsFirstColumn reports that the schema is to be inferred, and that no file has shown a column yet.
func (j *job) awaitsFirstColumn() bool {
	return j.stored == nil && j.inferred == nil && j.config.Options.Schema.Pinned == ""
}

// adoptOptions adds the columns of a first sample, of --schema or the hints, and of --partition-columns.
func (j *job) adoptOptions(ctx context.Context) error {
	return j.update(ctx, func() ([]schema.Change, error) {
		if j.inferred != nil && j.stored == nil {
			j.data, _ = evolve.Union(j.data, j.inferred.Type)
			j.contents = maps.Clone(j.inferred.Contents)
		}
		var differences []schema.Change
		j.data, differences = evolve.Union(j.data, j.given)
		for _, d := range differences {
			if d.Kind != schema.Added {
				j.warner.keptType(d)
			}
		}
		knownFolders := len(j.folders)
		j.adoptFolders()
		if j.awaitsFirstColumn() {
			// Were the options' columns stored, no later batch would take a sample.
			return nil, nil
		}
		current, _ := j.currentColumns()
		_, changes := evolve.Union(current, j.data)
		if j.stored != nil {
			// What only the table has is in tableChanges.
			before, _ := evolve.Union(current, j.withoutOwn(j.table))
			_, changes = evolve.Union(before, j.data)
			changes = slices.DeleteFunc(changes, func(c schema.Change) bool { return c.Kind != schema.Added })
			for _, name := range j.folders[knownFolders:] {
				if i := before.Index(name); i >= 0 {
					changes = append(changes, schema.Change{Kind: schema.Added, Column: name, To: before.Fields[i].Type.String()})
				}
			}
		}
		return changes, nil
	})
}

// evolve changes the schema for the pending files, as far as the mode allows.
func (j *job) evolve(ctx context.Context, growth *evolve.Growth, pending []*file) error {
	if len(pending) == 0 {
		return nil
	}
	seen := make([]evolve.Seen, len(pending))
	for i, f := range pending {
		seen[i], f.Shape = evolve.Seen{File: f.URL, Shape: f.Shape}, nil
	}
	o := j.config.Options.Schema
	var added []schema.Change
	err := j.update(ctx, func() ([]schema.Change, error) {
		grown, changes := growth.Apply(j.data, seen)
		added = slices.DeleteFunc(changes, func(c schema.Change) bool { return c.Kind != schema.Added })
		if len(added) > 0 && o.Evolution == options.FailOnNewColumns {
			return nil, &NewColumnsError{Changes: added, pinned: o.Pinned != "", noTable: j.request.Table.Schema == ""}
		}
		j.data = grown
		maps.Copy(j.contents, growth.Contents)
		return added, nil
	})
	if err != nil {
		return err
	}
	if len(added) > 0 && o.StopOnNewColumns {
		return &NewColumnsError{Changes: added, Stored: !j.dry}
	}
	j.evolved = append(j.evolved, added...)
	return nil
}
