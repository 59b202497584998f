// Package cloud opens stores and queues by name. It is the only importer of
// the drivers, so a package that takes a storage.Store links no cloud SDK.
package cloud

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/storage"
)

// OpenStore returns the store rooted at the location's folder. It makes no request.
func OpenStore(_ context.Context, l storage.Location) (storage.Store, error) {
	if l.Scheme == storage.File {
		return storage.NewLocal(filepath.FromSlash(l.Path)), nil
	}
	return nil, fmt.Errorf("%s: no driver for %s://", l, l.Scheme)
}

// OpenQueue returns the queue that its cloud knows by this name.
func OpenQueue(_ context.Context, name string) (queue.Queue, error) {
	return nil, fmt.Errorf("no driver for the queue %s", name)
}
