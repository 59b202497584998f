// Package lastrun keeps a note of what a run could not say in a commit: that it stopped on an error,
// or that it found nothing to make a table from. The note is for reports alone. No load depends on it.
package lastrun

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	key           = "last_run.json"
	formatVersion = 1
	// longestError keeps the note small, where an error lists thousands of new columns.
	longestError = 4000
)

// Note is how a pipeline's last run ended, or how a running one fares. The zero Note has nothing to say.
type Note struct {
	// Source is without secrets.
	Source string `json:"source"`
	// Error is empty if the run only found nothing to load.
	Error string    `json:"error,omitempty"`
	Time  time.Time `json:"time"`
	// Warning is of a routed entry, and says that some of its files get no table.
	Warning string `json:"warning,omitempty"`
	// FailingSince is set if the process is one that keeps trying.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

type stored struct {
	Format int `json:"format"`
	Note
}

// Read returns the note in a pipeline's state. One that is damaged, or in a
// later format, reads as a stop that says so, and the next good run removes it.
func Read(ctx context.Context, state storage.Store) (Note, error) {
	data, err := stores.ReadAll(ctx, state, key)
	if errors.Is(err, fs.ErrNotExist) {
		return Note{}, nil
	} else if err != nil {
		return Note{}, fmt.Errorf("read %s: %w", state.URL(key), err)
	}
	var s stored
	if json.Unmarshal(data, &s) != nil || s.Format != formatVersion {
		return Note{Error: "it left a note in " + state.URL(key) + " that this release can't read"}, nil
	}
	return s.Note, nil
}

// Write replaces the note.
func Write(ctx context.Context, state storage.Store, note Note) error {
	if len(note.Error) > longestError {
		// The cause is at the start, and the advice at the end.
		note.Error = strings.ToValidUTF8(note.Error[:longestError/2]+" … "+note.Error[len(note.Error)-longestError/2:], "")
	}
	data, err := json.Marshal(stored{formatVersion, note})
	if err != nil {
		return err
	}
	return stores.Put(ctx, state, key, data)
}

// Remove leaves no note.
func Remove(ctx context.Context, state storage.Store) error { return state.Delete(ctx, key, "") }

// Replace writes a note that has an error or a warning, and otherwise removes any that is there.
func Replace(ctx context.Context, state storage.Store, note Note) error {
	ctx, cancel := context.WithTimeout(ctx, noteWithin)
	defer cancel()
	if note.Error != "" || note.Warning != "" {
		return Write(ctx, state, note)
	}
	if old, err := Read(ctx, state); err != nil || old == (Note{}) {
		return err
	}
	return Remove(ctx, state)
}
