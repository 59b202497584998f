package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// reader downloads a range, and after a cut goes on from where it was, at the same version.
type reader struct {
	ctx   context.Context
	store *store
	key   string
	left  storage.Range

	body     io.ReadCloser
	hangUp   context.CancelFunc
	stalled  atomic.Bool
	watchdog *time.Timer
	failed   failures // since the last byte
	err      error
}

func (s *store) Open(ctx context.Context, key string, want storage.Range) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, store: s, key: key, left: want}
	if r.connect(); r.err != nil && r.err != io.EOF {
		return nil, r.err
	}
	return r, nil
}

// connect sets either body or err.
func (r *reader) connect() {
	for r.body == nil && r.err == nil {
		ctx, hangUp := context.WithCancel(r.ctx)
		r.hangUp, r.watchdog = hangUp, time.AfterFunc(stallTimeout, func() { r.stalled.Store(true); hangUp() })
		body, version, err := r.store.bucket.Get(ctx, r.key, r.left)
		r.watchdog.Stop()
		if err != nil {
			r.fail(err)
			continue
		}
		r.body = body
		if r.left.Version != "" && r.left.Version != version { // Not every server honours the condition.
			r.fail(storage.ErrChanged)
		}
		r.left.Version = version
	}
}

func (r *reader) fail(err error) {
	r.disconnect()
	refusal, refused := errors.AsType[*Refusal](err)
	switch {
	case r.stalled.Swap(false):
		err = errStalled
	case refused && refusal.Status == http.StatusPreconditionFailed:
		err = cmp.Or(r.checkVersion(), err)
	case refused && refusal.Status == http.StatusRequestedRangeNotSatisfiable:
		if err = r.checkVersion(); err == nil {
			r.err = io.EOF
			return
		}
	}
	r.err = r.store.describe(stores.OpRead, r.key, r.failed.backOff(r.ctx, err))
}

// checkVersion settles an unclear refusal: a failed condition may be a deleted
// object, and a range past the end may be one that has shrunk.
func (r *reader) checkVersion() error {
	if r.left.Version == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, stallTimeout)
	defer cancel()
	o, _, err := r.store.bucket.Stat(ctx, r.key)
	if err == nil && o.Version != r.left.Version {
		return storage.ErrChanged
	}
	return err
}

func (r *reader) Read(p []byte) (int, error) {
	if r.left.Length > 0 && int64(len(p)) > r.left.Length { // A server may send more than the range.
		p = p[:r.left.Length]
	}
	for r.connect(); r.err == nil; r.connect() {
		r.watchdog.Reset(stallTimeout)
		n, err := r.body.Read(p)
		r.watchdog.Stop()
		if n > 0 {
			r.advance(int64(n))
		}
		switch {
		case err == io.EOF: // A wrapped one is a connection that was cut.
			r.err = io.EOF
		case err != nil && r.err == nil:
			r.fail(err)
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, r.err
}

func (r *reader) advance(n int64) {
	r.failed = failures{}
	r.left.Offset += n
	if r.left.Length > 0 {
		if r.left.Length -= n; r.left.Length <= 0 {
			r.err = io.EOF
		}
	}
}

func (r *reader) disconnect() {
	if r.body != nil {
		_ = r.body.Close()
		r.body = nil
	}
	r.hangUp()
}

func (r *reader) Close() error {
	r.disconnect()
	r.err = http.ErrBodyReadAfterClose
	return nil
}

// RangeHeader is the HTTP Range header for a range, or "" for the whole object.
func RangeHeader(r storage.Range) string {
	switch {
	case r.Length > 0:
		return fmt.Sprintf("bytes=%d-%d", r.Offset, r.Offset+r.Length-1)
	case r.Offset > 0:
		return fmt.Sprintf("bytes=%d-", r.Offset)
	}
	return ""
}

var errRangeIgnored = Final(errors.New("the server sent the whole object when asked for a part of it: " +
	"it, and any proxy before it, must honour the header Range"))

// Ranged guards the body of a reply, given its header Content-Range. HTTP lets a server ignore
// a range, and the object's first bytes must not then pass for those that were asked for.
func Ranged(body io.ReadCloser, want storage.Range, contentRange string) io.ReadCloser {
	if want.Offset > 0 && contentRange == "" {
		return fromStart{body}
	}
	return body
}

// fromStart fails at its first byte and no sooner, so that an object that has changed, or is empty, is still seen to be so.
type fromStart struct{ io.ReadCloser }

func (f fromStart) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if n > 0 {
		err = errRangeIgnored
	}
	return 0, err
}
