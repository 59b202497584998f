package remote

import (
	"context"
	"crypto/rand"
	"io/fs"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// PartSize is the size of an upload's first parts, and the largest object that a writer sends whole.
const PartSize = 8 << 20

const abortTimeout = 10 * time.Second

// Upload is one object on its way up in parts.
type Upload interface {
	// Parallel is how many parts may be under way at once. At 1 they come in order.
	Parallel() int
	// Part sends a part, counted from 1, and keeps no hold on the data.
	Part(ctx context.Context, number int, data []byte) error
	Complete(ctx context.Context, parts int) error
	Abort(ctx context.Context)
}

// writer fills one buffer while earlier ones are sent, so it holds Parallel+1 parts at most.
type writer struct {
	ctx       context.Context
	cancel    context.CancelFunc
	store     *store
	key, mark string

	buffer  []byte
	upload  Upload
	parts   int
	sending int
	sent    chan sentPart
	closed  bool
	err     error
}

type sentPart struct {
	buffer []byte
	err    error
}

func (s *store) NewWriter(ctx context.Context, key string) (storage.Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	return &writer{ctx: ctx, cancel: cancel, store: s, key: key, mark: rand.Text()}, nil
}

func (w *writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, fs.ErrClosed
	}
	for rest := p; len(rest) > 0 && w.err == nil; {
		// Parts double now and then, because S3 takes only 10,000.
		size := PartSize << (w.parts / 1000)
		if len(w.buffer) == size {
			w.send()
			continue
		}
		n := min(len(rest), size-len(w.buffer))
		if need := len(w.buffer) + n; need > cap(w.buffer) {
			w.buffer = append(make([]byte, 0, min(size, max(2*need, w.parts*PartSize))), w.buffer...)
		}
		w.buffer, rest = append(w.buffer, rest[:n]...), rest[n:]
	}
	if w.err != nil {
		return 0, w.store.describe(stores.OpWrite, w.key, w.err)
	}
	return len(p), nil
}

// send starts the buffer on its way, and takes over a sent one if there is one.
func (w *writer) send() {
	if w.upload == nil {
		w.err = retry(w.ctx, func(ctx context.Context) (err error) {
			w.upload, err = w.store.bucket.Begin(ctx, w.key, w.mark)
			return err
		})
		if w.err != nil {
			return
		}
		w.sent = make(chan sentPart, w.upload.Parallel())
	}
	data := w.buffer
	if w.buffer = nil; w.sending == cap(w.sent) {
		w.buffer = w.awaitPart()
	}
	if w.err != nil {
		return
	}
	w.parts++
	w.sending++
	go func(number int) {
		w.sent <- sentPart{data, retrySending(w.ctx, max(len(data), PartSize), func(ctx context.Context) error { return w.upload.Part(ctx, number, data) })}
	}(w.parts)
}

func (w *writer) awaitPart() []byte {
	part := <-w.sent
	if w.sending--; w.err == nil {
		w.err = part.err
	}
	return part.buffer[:0]
}

func (w *writer) Close() error {
	if !w.closed && w.err == nil {
		if w.err = w.complete(); w.err == nil {
			w.upload = nil
		}
	}
	w.release()
	return w.store.describe(stores.OpWrite, w.key, w.err)
}

func (w *writer) complete() error {
	if w.upload == nil {
		data := w.buffer
		return retrySending(w.ctx, len(data), func(ctx context.Context) error { return w.store.bucket.Put(ctx, w.key, data, w.mark, false) })
	}
	for w.send(); w.sending > 0; {
		w.awaitPart()
	}
	if w.err != nil {
		return w.err
	}
	return w.store.finish(w.ctx, w.key, w.mark, PartSize, func(ctx context.Context) error { return w.upload.Complete(ctx, w.parts) })
}

func (w *writer) Abort() {
	if !w.closed {
		w.err = fs.ErrClosed
		w.release()
	}
}

func (w *writer) release() {
	for w.cancel(); w.sending > 0; {
		w.awaitPart()
	}
	if w.upload != nil {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(w.ctx), abortTimeout)
		defer cancel()
		w.upload.Abort(ctx)
	}
	w.closed, w.upload, w.buffer = true, nil, nil
}
