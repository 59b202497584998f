package stores

import (
	"context"
	"io"
	"iter"
	"strings"

	"github.com/silt/silt/storage"
)

type sub struct {
	parent storage.Store
	prefix string // ends in "/"
}

// Sub returns the store rooted at a folder of another. The folder need not exist.
func Sub(parent storage.Store, folder string) storage.Store {
	if folder = strings.TrimSuffix(folder, "/"); folder == "" {
		return parent
	}
	return sub{parent, folder + "/"}
}

func (s sub) URL(key string) string { return s.parent.URL(s.prefix + key) }

func (s sub) Stat(ctx context.Context, key string) (storage.Object, error) {
	o, err := s.parent.Stat(ctx, s.prefix+key)
	o.Key = strings.TrimPrefix(o.Key, s.prefix)
	return o, err
}

func (s sub) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	return s.parent.Open(ctx, s.prefix+key, r)
}

func (s sub) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	q.Prefix = s.prefix + q.Prefix
	if q.After != "" {
		q.After = s.prefix + q.After
	}
	return func(yield func(storage.Object, error) bool) {
		for o, err := range s.parent.List(ctx, q) {
			if o.Key == s.prefix {
				continue // the marker of the root itself
			}
			o.Key = strings.TrimPrefix(o.Key, s.prefix)
			if !yield(o, err) {
				return
			}
		}
	}
}

func (s sub) Create(ctx context.Context, key string, data []byte) error {
	return s.parent.Create(ctx, s.prefix+key, data)
}

func (s sub) NewWriter(ctx context.Context, key string) (storage.Writer, error) {
	return s.parent.NewWriter(ctx, s.prefix+key)
}

func (s sub) Delete(ctx context.Context, key, version string) error {
	return s.parent.Delete(ctx, s.prefix+key, version)
}
