package stores

import (
	"context"
	"errors"
	"io/fs"

	"github.com/silt/silt/storage"
)

// Opener returns the store rooted at a location's folder.
type Opener func(context.Context, Location) (storage.Store, error)

// OpenSource opens a folder, a glob or a single file. For a file, the location
// that it returns is the folder above, with a glob that matches the file alone.
func OpenSource(ctx context.Context, open Opener, l Location) (storage.Store, Location, error) {
	if file, key := l.AsFile(); key != "" && l.Glob == "" {
		parent, err := open(ctx, file)
		if err != nil {
			return nil, l, err
		}
		o, err := parent.Stat(ctx, key)
		switch {
		// Some tools mark a folder in a bucket by an empty object of its name.
		case err == nil && (o.Size > 0 || l.Scheme == File):
			return parent, file, nil
		// The least permissions for a folder don't cover an object of the same name.
		case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
			return nil, l, err
		}
	}
	store, err := open(ctx, l)
	return store, l, err
}
