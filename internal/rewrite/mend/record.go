package mend

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/evolve"
	"github.com/silt/silt/schema"
)

// record notes a committed retype in the schema store, and returns the store's version, or -1.
func (t *retyping) record(ctx context.Context, tableVersion int64) (int64, error) {
	store := schema.NewStore(t.Schemas)
	number := int64(-1)
	err := schema.Retry(func() error {
		latest, found, err := store.Latest(ctx)
		if !found {
			return err
		}
		next := t.versionAfter(latest, tableVersion)
		if number = latest.Number; len(next.Changes) == 0 {
			return nil
		}
		number = next.Number
		return store.Create(ctx, next)
	})
	return number, err
}

func (t *retyping) versionAfter(latest schema.Version, tableVersion int64) schema.Version {
	next := schema.Version{
		Number: latest.Number + 1, Time: time.Now(), TableVersion: max(tableVersion, latest.TableVersion),
		AddedIn: latest.AddedIn, Contents: latest.Contents,
	}
	columns := schema.StructOf(slices.Concat(latest.Data.Fields, latest.Partition.Fields)...)
	next.Changes = slices.Clone(t.changes)
	if latest.TableVersion < tableVersion {
		committed := t.after.Only(func(name string) bool { return !t.ownColumn(name) })
		columns, _ = evolve.Union(committed, columns.Only(func(name string) bool { return !t.involves(name) || t.before.Index(name) < 0 }))
	} else {
		// A worker has seen the commit already, and has recorded all that it could tell from the table.
		next.Changes = slices.DeleteFunc(next.Changes, func(c schema.Change) bool { return c.Kind != schema.Merged })
	}
	next.Data = columns.Only(func(name string) bool { return latest.Partition.Index(name) < 0 })
	next.Partition = columns.Only(func(name string) bool { return latest.Partition.Index(name) >= 0 })
	return next
}
