package worker

import (
	"context"
	"io/fs"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/storage"
)

// withDeniedFolder refuses, as ADLS does, every listing that would go through the folder in/b.
type withDeniedFolder struct {
	storage.Store
	granted *atomic.Bool
}

func (s withDeniedFolder) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	if s.granted.Load() || q.Prefix != "in/b/" && (q.Prefix != "in/" || q.Shallow) {
		return s.Store.List(ctx, q)
	}
	return func(yield func(storage.Object, error) bool) { yield(storage.Object{}, fs.ErrPermission) }
}

func TestIncrementalListingDoesNotAdvancePastAFolderThatCannotBeListed(t *testing.T) {
	rigged(t, func(r *rig) {
		r.options.Files.UseIncrementalListing = "true"
		r.put("in/a.json", "in/b/1.json", "in/c.json")
		var granted atomic.Bool
		r.bucket = withDeniedFolder{r.bucket, &granted}
		r.start(watch(nil))
		time.Sleep(time.Minute)
		r.expect(loaded(2), 0)
		granted.Store(true)
		time.Sleep(time.Minute)
		r.expect(loaded(3), 0)
	})
}
