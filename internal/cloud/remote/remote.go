// Package remote makes a storage.Store of a cloud's bucket. A driver sends
// single requests and names their errors; retries, time-outs, resumed reads and
// uploads in parts are here, once for every cloud.
package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// MarkName is the metadata entry that holds a write's mark: a random word by
// which a writer knows its own object after a lost reply.
const MarkName = "siltwrite"

// Bucket is a cloud's driver. Each call is one attempt, and reports the
// server's refusal as a *Refusal.
type Bucket interface {
	Stat(ctx context.Context, key string) (o storage.Object, mark string, err error)
	// Get returns the stored bytes, whatever their Content-Encoding, in a body that has been through Ranged.
	Get(ctx context.Context, key string, r storage.Range) (body io.ReadCloser, version string, err error)
	// List may start before q.After, which is empty or has q.Prefix.
	List(ctx context.Context, q storage.Query, token string) (Page, error)
	Put(ctx context.Context, key string, data []byte, mark string, ifAbsent bool) error
	Begin(ctx context.Context, key, mark string) (Upload, error)
	Delete(ctx context.Context, key, version string) error
}

// Transport is the connection pool of all drivers.
var Transport = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConns, t.MaxIdleConnsPerHost = 1024, 512
	t.IdleConnTimeout = 15 * time.Second // S3 drops an idle connection after about twenty.
	t.DisableCompression = true
	// HTTP/2 would put every request on one connection, and its speed.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	t.TLSClientConfig = nil // The clone's offers HTTP/2.
	return t
})

type store struct {
	bucket Bucket
	url    string
	lender *stores.Lender
}

// New returns the store rooted at a location's folder in its bucket.
func New(b Bucket, l stores.Location) storage.Store {
	folder := l.Path
	l.Path = ""
	return stores.Sub(&store{bucket: b, url: l.URL(), lender: l.Lender}, folder)
}

func (s *store) URL(key string) string { return s.url + key }

func (s *store) Stat(ctx context.Context, key string) (o storage.Object, err error) {
	err = retry(ctx, func(ctx context.Context) (err error) {
		o, err = s.stat(ctx, key)
		return err
	})
	return o, s.describe(stores.OpStat, key, err)
}

// stat turns to the listing when the store refuses to describe an object. A listing shows objects that
// can't be read, and its refusals give a reason, which the reply to a HEAD request has no body for.
func (s *store) stat(ctx context.Context, key string) (storage.Object, error) {
	o, _, err := s.bucket.Stat(ctx, key)
	refusal, refused := errors.AsType[*Refusal](err)
	unexplained := refused && refusal.Status == http.StatusBadRequest && refusal.Means == nil
	denied := refused && refusal.Status == http.StatusForbidden
	if !unexplained && !denied && !errors.Is(err, storage.ErrLocked) {
		return o, err
	}
	page, listErr := s.bucket.List(ctx, storage.Query{Prefix: key, Shallow: true}, "")
	if listErr != nil && (unexplained || passing(listErr)) {
		return o, listErr
	}
	for _, listed := range page.Objects {
		if listed.Key == key {
			return listed, nil
		}
	}
	return o, err
}

func (s *store) Create(ctx context.Context, key string, data []byte) error {
	mark := rand.Text()
	return s.describe(stores.OpCreate, key, s.finish(ctx, key, mark, len(data), func(ctx context.Context) error {
		return s.bucket.Put(ctx, key, data, mark, true)
	}))
}

// finish retries the request that makes an object appear. An attempt with no
// reply may have landed, and the next is then refused because of it; the mark
// tells that from a refusal because of another writer.
func (s *store) finish(ctx context.Context, key, mark string, bytes int, request func(context.Context) error) error {
	unanswered := false
	return retrySending(ctx, bytes, func(ctx context.Context) error {
		err := request(ctx)
		if err == nil || passing(err) || !unanswered {
			unanswered = true
			return err
		}
		_, found, statErr := s.bucket.Stat(ctx, key)
		switch {
		case statErr == nil && found == mark:
			return nil
		case statErr == nil || !errors.Is(err, fs.ErrExist):
			return err
		case errors.Is(statErr, fs.ErrNotExist):
			return Final(errors.New("the object was created and removed again, and it is not known by whom"))
		}
		return statErr
	})
}

func (s *store) Delete(ctx context.Context, key, version string) error {
	err := retry(ctx, func(ctx context.Context) error {
		if version != "" && version != stores.StaleVersion {
			if err := s.confirm(ctx, key, version); err != nil {
				return err
			}
		}
		return s.bucket.Delete(ctx, key, version)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return s.describe(stores.OpDelete, key, err)
}

// confirm checks a version before a delete, because not every server honours the condition. It
// asks again if the answer is old by the time that we read it, as after a pause of this process.
func (s *store) confirm(ctx context.Context, key, version string) error {
	const tries, fresh = 3, 200 * time.Millisecond
	for range tries {
		asked := time.Now()
		o, err := s.stat(ctx, key)
		switch {
		case err != nil:
			return err
		case o.Version != version:
			return storage.ErrChanged
		case time.Since(asked) < fresh:
			return nil
		}
	}
	return nil
}

func (s *store) describe(op stores.Op, key string, err error) error {
	if err == nil {
		return nil
	}
	s.doubtLoan(err)
	return &fs.PathError{Op: string(op), Path: s.URL(key), Err: err}
}
