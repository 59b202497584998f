// Package cloud opens stores and queues by name. It is the only importer of
// the drivers, so a package that takes a storage.Store links no cloud SDK.
package cloud

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/silt/silt/internal/cloud/azure"
	"github.com/silt/silt/internal/cloud/gcs"
	"github.com/silt/silt/internal/cloud/s3"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// OpenStore returns the store rooted at the location's folder. It makes no request of the store.
func OpenStore(ctx context.Context, l stores.Location) (store storage.Store, err error) {
	switch l.Scheme {
	case stores.File:
		store = stores.NewLocal(filepath.FromSlash(l.Path))
	case stores.S3:
		store, err = s3.Open(ctx, l)
	case stores.GCS:
		store, err = gcs.Open(ctx, l)
	case stores.Azure:
		store, err = azure.Open(ctx, l)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l, err)
	}
	return store, nil
}
