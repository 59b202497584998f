package mend

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
)

// When a pipeline's own source moves, each file's entry moves to its new URL, and remembers the path that its rows still have.
// An entry that points there takes its place, so that the rows are counted once and the file is not loaded under either name.

// Folder spells Old as the ledger would, if it is a whole folder's location.
func (p Prefix) Folder() (url string, ok bool) {
	l, err := stores.ParseLocation(p.Old)
	return l.Folder().URL(), err == nil
}

// MovedSource returns the latest of a pipeline's sources that the prefixes say has moved, if there is one.
func MovedSource(sources []table.Source, prefixes []Prefix) (table.Source, bool) {
	for _, s := range sources {
		l, err := stores.ParseLocation(s.Location)
		if err == nil && slices.ContainsFunc(prefixes, func(prefix Prefix) bool {
			old, ok := prefix.Folder()
			return ok && (strings.HasPrefix(l.URL(), old) || strings.HasPrefix(old, l.URL()))
		}) {
			return s, true
		}
	}
	return table.Source{}, false
}

// withFolders lets Old be typed as SOURCE was, such as ./landing.
func withFolders(prefixes []Prefix) []Prefix {
	all := slices.Clone(prefixes)
	for _, p := range prefixes {
		if folder, ok := p.Folder(); ok && folder != p.Old {
			all = append(all, Prefix{folder, p.New})
		}
	}
	return all
}

// readLedger adds the files that the pipeline has loaded, unloaded or skipped below a prefix, and that the source would have.
func (a *adoption) readLedger(ctx context.Context, add func(path string, rows int64) error) error {
	var folders folderCache
	for _, p := range a.Prefixes {
		nested := strings.HasPrefix(a.Source.Root(), p.Old)
		for e, err := range a.tx.Head.Scan(ctx, p.Old, "") {
			if err != nil {
				return err
			}
			path := spelling.Path(e.URL)
			if e.LoadedVersion == "" && e.State != state.Skipped && e.State != state.Unloaded || nested && strings.HasPrefix(e.URL, a.Source.Root()) ||
				a.Source.CheckName(spelling.URL(folders.canonical(a.mapPrefix(path)))) == discovery.Outside {
				continue
			}
			if err := add(path, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookupMoved is Head.Lookup, except that an entry which points to another gives way to that one.
func lookupMoved(ctx context.Context, head *table.Head, urls []string) (map[string]state.Entry, error) {
	found, err := head.Lookup(ctx, urls)
	// Each move adds one step, and one commit of the pipeline's.
	for range head.Manifest.Seq {
		targets := map[string]bool{}
		for _, e := range found {
			targets[e.SameAs()] = true
		}
		if delete(targets, ""); err != nil || len(targets) == 0 {
			break
		}
		var next map[string]state.Entry
		next, err = head.Lookup(ctx, slices.Collect(maps.Keys(targets)))
		for url, e := range found {
			if e.SameAs() != "" {
				found[url] = next[e.SameAs()]
			}
		}
	}
	return found, err
}

// original is the ledger's entry for a file under one of its former paths, or the zero one.
func original(e state.Entry, ledger map[string]state.Entry) (old state.Entry) {
	for _, path := range e.FormerPaths() {
		if found := ledger[spelling.URL(path)]; old.LoadedVersion == "" && found.URL != "" && found.URL != e.URL {
			old = found
		}
	}
	return old
}

// move returns the entries for a loaded or unloaded file that is now found as another. One that has not been copied
// yet stays where it can be replayed, and its new name points there until adopt is run again.
func move(old, now state.Entry) []state.Entry {
	if now.Version == state.AnyVersion {
		return []state.Entry{now.PointingTo(old.URL, state.AnyVersion)}
	}
	moved := old
	moved.URL = now.URL
	moved.AddFormerPaths(spelling.Path(old.URL))
	// Otherwise it is not what was loaded, and the next load finds it changed.
	if old.State == state.Loaded && old.Size == now.Size || old.LoadedVersion == state.AnyVersion {
		moved.Version, moved.LoadedVersion, moved.Digest, moved.Size, moved.Modified = now.Version, now.Version, now.Digest, now.Size, now.Modified
		moved.CleanedAt = now.CleanedAt
	}
	if old.State == state.Unloaded && (old.Size == now.Size || old.Version == state.AnyVersion) {
		moved.Version, moved.Digest, moved.Size, moved.Modified = now.Version, now.Digest, now.Size, now.Modified
		moved = moved.Unload(old.Reason)
	}
	return []state.Entry{moved, old.PointingTo(now.URL, cmp.Or(old.LoadedVersion, old.Version))}
}
