package batch

import (
	"bytes"
	"context"
	"iter"
	"strings"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/silt/silt/storage"
)

// maxFetches is how many requests for small files are under way at once: 17,000 files a second at 30 ms each.
const maxFetches = 512

// fetch is a unit's bytes on their way.
type fetch struct {
	done    chan struct{}
	data    []byte
	err     error
	release func()
}

// fetchAhead hands out the units in order, and hides a remote store's latency by
// fetching the next ones meanwhile. Calls to next must not overlap; stop ends all fetching.
func (p *pass) fetchAhead(ctx context.Context, units iter.Seq[*unit]) (next func() (*unit, bool), stop func()) {
	if p.config.Options.Service.Parallelism == 1 || strings.HasPrefix(p.config.Source.URL(""), "file:") {
		return iter.Pull(units)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	ahead := make(chan *unit, 2*maxFetches)
	running.Go(func() {
		defer close(ahead)
		room, requests := semaphore.NewWeighted(p.budget.fetchBytes), semaphore.NewWeighted(maxFetches)
		for u := range units {
			if size := u.size(); p.worthFetching(u) {
				if room.Acquire(ctx, size) != nil || requests.Acquire(ctx, 1) != nil {
					return
				}
				f := &fetch{done: make(chan struct{}), release: func() { room.Release(size) }}
				u.fetch = f
				running.Go(func() {
					defer requests.Release(1)
					defer close(f.done)
					f.err = p.guard(u.file.URL, func() (err error) {
						f.data, err = u.readAll(ctx, p.config.Source)
						return err
					})
				})
			}
			select {
			case ahead <- u:
			case <-ctx.Done():
				return
			}
		}
	})
	next = func() (*unit, bool) {
		u, ok := <-ahead
		return u, ok
	}
	return next, func() {
		cancel()
		running.Wait()
	}
}

func (p *pass) worthFetching(u *unit) bool {
	limit := 2 * p.budget.partBytes
	switch {
	case u.part != nil && p.kind.Traits.Typed:
		// Such a part is no stretch of bytes that can be read alone.
		return false
	case u.file.rowLimit >= 0:
		limit = headBytes
	}
	return u.size() > 0 && u.size() <= limit
}

func (u *unit) readAll(ctx context.Context, store storage.Store) ([]byte, error) {
	stream, err := u.open(ctx, store)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	// The room to spare lets the read see the end, where a store reports a change.
	data := bytes.NewBuffer(make([]byte, 0, u.size()+bytes.MinRead))
	_, err = data.ReadFrom(stream)
	return data.Bytes(), err
}
