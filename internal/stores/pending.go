package stores

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"sync/atomic"

	"github.com/silt/silt/storage"
)

// Finder opens a folder whose place someone else chooses. Unless it is to be written to, the error is fs.ErrNotExist while it has none.
type Finder func(ctx context.Context, toWrite bool) (storage.Store, error)

type pending struct {
	name  string
	find  Finder
	found atomic.Pointer[storage.Store]
}

// Pending returns a store that finds its folder when it is first used. Until then it is empty, and its URLs start with a name.
func Pending(name string, find Finder) storage.Store { return &pending{name: name, find: find} }

// IsPending reports whether a store has yet to find its folder.
func IsPending(s storage.Store) bool {
	p, ok := s.(*pending)
	return ok && p.found.Load() == nil
}

func (p *pending) store(ctx context.Context, toWrite bool) (storage.Store, error) {
	if p.found.Load() == nil {
		s, err := p.find(ctx, toWrite)
		if err != nil {
			return nil, err
		}
		p.found.CompareAndSwap(nil, &s)
	}
	return *p.found.Load(), nil
}

func (p *pending) URL(key string) string {
	if s := p.found.Load(); s != nil {
		return (*s).URL(key)
	}
	return p.name + key
}

func (p *pending) Stat(ctx context.Context, key string) (storage.Object, error) {
	s, err := p.store(ctx, false)
	if err != nil {
		return storage.Object{}, err
	}
	return s.Stat(ctx, key)
}

func (p *pending) Open(ctx context.Context, key string, r storage.Range) (io.ReadCloser, error) {
	s, err := p.store(ctx, false)
	if err != nil {
		return nil, err
	}
	return s.Open(ctx, key, r)
}

func (p *pending) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		if s, err := p.store(ctx, false); err == nil {
			s.List(ctx, q)(yield)
		} else if !errors.Is(err, fs.ErrNotExist) {
			yield(storage.Object{}, err)
		}
	}
}

func (p *pending) Create(ctx context.Context, key string, data []byte) error {
	s, err := p.store(ctx, true)
	if err != nil {
		return err
	}
	return s.Create(ctx, key, data)
}

func (p *pending) NewWriter(ctx context.Context, key string) (storage.Writer, error) {
	s, err := p.store(ctx, true)
	if err != nil {
		return nil, err
	}
	return s.NewWriter(ctx, key)
}

func (p *pending) Delete(ctx context.Context, key, version string) error {
	s, err := p.store(ctx, false)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Delete(ctx, key, version)
}
