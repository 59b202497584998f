package fleet

import (
	"context"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/state"
)

// owedToOthers keeps one entry's --clean-source from removing a file that another takes too, until that one's ledger has it.
// Where that can't be told, the file stays.
func (e *entry) owedToOthers(ctx context.Context, files []discovery.File) map[string]bool {
	owed, wanted := map[string]bool{}, map[*lane][]discovery.File{}
	for _, f := range files {
		for _, other := range *e.fleet.others.Load() {
			if other.MayHave(f.URL) {
				owed[f.URL] = true
			}
		}
		for _, other := range *e.fleet.entries.Load() {
			if other.Name == e.Name || !other.MayHave(f.URL) {
				continue
			}
			// This comes first, because routeOf takes no file for an entry that is not open.
			if other.opened.Load() == nil {
				owed[f.URL] = true
			} else if route, why := other.routeOf(&f); why == "" {
				l, _, _ := other.laneOf(route, false)
				wanted[l] = append(wanted[l], f)
			}
		}
	}
	for l, files := range wanted {
		entries := l.lookUp(ctx, files)
		for _, f := range files {
			if entry := entries[f.URL]; entry.State == "" || entry.State == state.Failed || entry.State == state.Unloaded ||
				notifier.Judge(f, entry, l.table.Options.Files.OnOverwrite) != notifier.Known {
				owed[f.URL] = true
			}
		}
	}
	return owed
}

// lookUp returns nothing for a route that has no lane, or a table that can't be read, whose own lane reports that.
func (l *lane) lookUp(ctx context.Context, files []discovery.File) map[string]state.Entry {
	if l == nil || l.openedTable() == nil {
		return nil
	}
	head, err := l.openedTable().Head(ctx)
	if err != nil {
		return nil
	}
	urls := make([]string, len(files))
	for i, f := range files {
		urls[i] = f.URL
	}
	entries, _ := head.Lookup(ctx, urls)
	return entries
}
