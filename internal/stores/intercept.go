package stores

import (
	"context"
	"io"
	"iter"

	"github.com/silt/silt/storage"
)

// Op is a kind of request to a store.
type Op string

// The kinds of request.
const (
	OpStat   Op = "stat"
	OpRead   Op = "read"
	OpList   Op = "list"
	OpCreate Op = "create"
	OpWrite  Op = "write"
	OpDelete Op = "delete"
)

// PageSize is the number of objects that one listing request returns.
const PageSize = 1000

// Request is one call to a store. A write is its Close, and a listing is one
// request for each page, with the prefix as its key.
type Request struct {
	Op  Op
	Key string
}

// Interceptor stands around each request, which do carries out. It may count
// or delay it, fail it without calling do, or fail it afterwards, as a lost reply does.
type Interceptor func(ctx context.Context, r Request, do func() error) error

type intercepted struct {
	storage.Store
	around Interceptor
}

// Intercept returns the store with every request passed through the interceptor.
func Intercept(s storage.Store, around Interceptor) storage.Store { return intercepted{s, around} }

func (s intercepted) Stat(ctx context.Context, key string) (o storage.Object, err error) {
	err = s.around(ctx, Request{OpStat, key}, func() (err error) {
		o, err = s.Store.Stat(ctx, key)
		return err
	})
	return o, err
}

func (s intercepted) Open(ctx context.Context, key string, r storage.Range) (body io.ReadCloser, err error) {
	err = s.around(ctx, Request{OpRead, key}, func() (err error) {
		body, err = s.Store.Open(ctx, key, r)
		return err
	})
	if err != nil && body != nil {
		_ = body.Close()
		return nil, err
	}
	return body, err
}

func (s intercepted) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	page := func(outcome error) error {
		return s.around(ctx, Request{OpList, q.Prefix}, func() error { return outcome })
	}
	return func(yield func(storage.Object, error) bool) {
		seen := 0
		for o, err := range s.Store.List(ctx, q) {
			if err != nil || seen%PageSize == 0 {
				err = page(err)
			}
			if seen++; !yield(o, err) || err != nil {
				return
			}
		}
		if seen == 0 {
			if err := page(nil); err != nil {
				yield(storage.Object{}, err)
			}
		}
	}
}

func (s intercepted) Create(ctx context.Context, key string, data []byte) error {
	return s.around(ctx, Request{OpCreate, key}, func() error { return s.Store.Create(ctx, key, data) })
}

func (s intercepted) Delete(ctx context.Context, key, version string) error {
	return s.around(ctx, Request{OpDelete, key}, func() error { return s.Store.Delete(ctx, key, version) })
}

func (s intercepted) NewWriter(ctx context.Context, key string) (storage.Writer, error) {
	w, err := s.Store.NewWriter(ctx, key)
	if err != nil {
		return nil, err
	}
	return interceptedWriter{w, func() error { return s.around(ctx, Request{OpWrite, key}, w.Close) }}, nil
}

type interceptedWriter struct {
	storage.Writer
	close func() error
}

func (w interceptedWriter) Close() error {
	defer w.Abort() // in case the interceptor never closed it
	return w.close()
}
