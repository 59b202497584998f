package discovery

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"time"

	"github.com/silt/silt/storage"
)

// With --wait-for, a writer says that a folder is complete by putting a marker file in it. The marker releases the
// folder's own files, and those in key=value folders below it, because Spark writes out/_SUCCESS for out/day=1/part-0.
// Any other folder needs a marker of its own. Nothing is recorded of a file that waits, so every listing meets it again.

// mostFoldersKnown bounds the memory of Markers. A listing goes folder by folder, so forgetting costs it little.
const mostFoldersKnown = 10_000

// Markers tells which files wait. It asks the store about a folder once, so it serves for one listing or one batch.
// It is safe for concurrent use.
type Markers struct {
	// AsOf, if set, leaves out the markers that were written later.
	AsOf time.Time

	source *Source
	mu     sync.Mutex
	marked map[string]func() (bool, error)
}

// Markers returns a new Markers, with nothing cached.
func (s *Source) Markers() *Markers {
	return &Markers{source: s, marked: map[string]func() (bool, error){}}
}

// Waits reports whether no marker has released a file. Without --wait-for it asks nothing.
func (m *Markers) Waits(ctx context.Context, key string) (bool, error) {
	if m.source.filter.Marker == "" {
		return false, nil
	}
	for folder := folderOf(key); ; folder = folderOf(strings.TrimSuffix(folder, "/")) {
		if marked, err := m.has(ctx, folder); marked || err != nil {
			return false, err
		}
		if !isPartition(folder) {
			return true, nil
		}
	}
}

func (m *Markers) has(ctx context.Context, folder string) (bool, error) {
	m.mu.Lock()
	ask := m.marked[folder]
	if ask == nil {
		if len(m.marked) == mostFoldersKnown {
			clear(m.marked)
		}
		ask = sync.OnceValues(func() (bool, error) { return m.stat(ctx, folder+m.source.filter.Marker) })
		m.marked[folder] = ask
	}
	m.mu.Unlock()
	return ask()
}

func (m *Markers) stat(ctx context.Context, key string) (bool, error) {
	switch marker, err := m.source.Store.Stat(ctx, key); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	// A marker that is archived or encrypted (ErrLocked) still exists, so it counts.
	case err != nil && !errors.Is(err, storage.ErrLocked):
		return false, fmt.Errorf("look for the marker %s: %w", m.source.root+key, err)
	default:
		return m.AsOf.IsZero() || !marker.Modified.After(m.AsOf), nil
	}
}

// folderOf is a key up to its last slash: "a/" for "a/b.json", and "" for "b.json".
func folderOf(key string) string { return key[:strings.LastIndexByte(key, '/')+1] }

func isPartition(folder string) bool {
	folder = strings.TrimSuffix(folder, "/")
	return strings.Contains(folder[len(folderOf(folder)):], "=")
}

func (s *Source) isMarker(key string) bool {
	return s.filter.Marker != "" && key[len(folderOf(key)):] == s.filter.Marker
}

// Released lists the input that a marker releases. It is nothing for a URL that is no marker.
func (s *Source) Released(ctx context.Context, url string) ([]File, error) {
	if key, inside := s.Key(url); inside && s.isMarker(key) {
		return s.appendReleased(ctx, nil, folderOf(key))
	}
	return nil, nil
}

func (s *Source) appendReleased(ctx context.Context, files []File, folder string) ([]File, error) {
	if !s.Enters(folder) || HiddenPart(folder) != "" {
		return files, nil
	}
	for o, err := range s.Store.List(ctx, storage.Query{Prefix: folder, Shallow: true}) {
		switch f := s.File(o); {
		case err != nil:
		case !o.Folder && s.Heeds(s.Check(f)):
			files = append(files, f)
		case o.Folder && o.Key != folder && strings.HasSuffix(o.Key, "/") && isPartition(o.Key):
			files, err = s.appendReleased(ctx, files, o.Key)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}
