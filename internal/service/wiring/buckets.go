package wiring

import (
	"context"
	"sync"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// Buckets gives all the folders of a bucket one client, and so one set of credentials. A nil one opens each anew.
type Buckets struct {
	// Open, if set, takes the place of the clouds' drivers.
	Open stores.Opener

	creates stores.CreateChecks
	mu      sync.Mutex
	opened  map[string]storage.Store
}

// bucketKey is the same for folders that one client reaches.
func bucketKey(l stores.Location) string {
	l.Path = ""
	return l.URL() + l.Params.Encode()
}

func (b *Buckets) open(ctx context.Context, l stores.Location) (storage.Store, error) {
	if b == nil || l.Scheme == stores.File || l.Lender != nil { // What a catalog hands out is for one table.
		return cloud.OpenStore(ctx, l)
	}
	folder, key := l.Path, bucketKey(l)
	l.Path, l.Glob = "", ""
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened[key] == nil {
		open := b.Open
		if open == nil {
			open = cloud.OpenStore
		}
		// The client outlives the entry that it is opened for.
		bucket, err := open(context.WithoutCancel(ctx), l)
		if err != nil {
			return nil, err
		}
		if b.opened == nil {
			b.opened = map[string]storage.Store{}
		}
		b.opened[key] = bucket
	}
	return stores.Sub(b.opened[key], folder), nil
}
