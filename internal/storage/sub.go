package storage

import (
	"context"
	"io"
	"iter"
	"strings"
)

type sub struct {
	parent Store
	prefix string // ends in "/"
}

// Sub returns the store rooted at a folder of another. The folder need not exist.
func Sub(parent Store, folder string) Store {
	if folder = strings.TrimSuffix(folder, "/"); folder == "" {
		return parent
	}
	return sub{parent, folder + "/"}
}

func (s sub) URL(key string) string { return s.parent.URL(s.prefix + key) }

func (s sub) Stat(ctx context.Context, key string) (Object, error) {
	o, err := s.parent.Stat(ctx, s.prefix+key)
	o.Key = strings.TrimPrefix(o.Key, s.prefix)
	return o, err
}

func (s sub) Open(ctx context.Context, key string, r Range) (io.ReadCloser, error) {
	return s.parent.Open(ctx, s.prefix+key, r)
}

func (s sub) List(ctx context.Context, q Query) iter.Seq2[Object, error] {
	q.Prefix = s.prefix + q.Prefix
	if q.After != "" {
		q.After = s.prefix + q.After
	}
	return func(yield func(Object, error) bool) {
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

func (s sub) NewWriter(ctx context.Context, key string) (Writer, error) {
	return s.parent.NewWriter(ctx, s.prefix+key)
}

func (s sub) Delete(ctx context.Context, key, version string) error {
	return s.parent.Delete(ctx, s.prefix+key, version)
}
