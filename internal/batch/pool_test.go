package batch

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
)

func TestTablesThatShareAPoolKeepWithinItAndGiveItAllBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const tables, files = 6, 40
		pool, readers := memory.NewPool(options.Service{Parallelism: 2}), &crowd{}
		pool.Fetched = memory.ShareOf(100) // a dozen files
		var running sync.WaitGroup
		for i := range tables {
			r := newRig(t, "format=json", "parallelism=2", "schema=n BIGINT")
			for n := range files {
				r.put(fmt.Sprint(n), `{"n":1}`)
			}
			r.config.Pool = pool
			loader, err := New(r.config)
			r.check(err)
			wrapFormats(loader, func(f format.Format) format.Format { return &counted{f, readers} })
			running.Go(func() {
				// Every other load is cut short, with files fetched that no decoder will take.
				ctx, cancel := context.WithTimeout(t.Context(), []time.Duration{time.Hour, time.Duration(i) * 10500 * time.Millisecond}[i%2])
				defer cancel()
				if result, err := loader.Load(ctx, r.request(r.files)); i%2 == 0 && (err != nil || result.Files[files-1].Rows != 1) {
					t.Errorf("table %d: %v", i, err)
				}
			})
		}
		running.Wait()
		same(t, "decoders at once", readers.most, 2)
		for _, share := range []memory.Share{pool.Decoders, pool.Fetched, pool.Fetches, pool.Readers, pool.LargeRecords} {
			same(t, fmt.Sprint("a share of ", share.Size, " is whole"), share.TryAcquire(share.Size), true)
		}
	})
}

// counted takes a second to open a file.
type counted struct {
	format.Format
	crowd *crowd
}

func (c *counted) Open(in format.Input) (format.Reader, error) {
	c.crowd.add(1)
	defer c.crowd.add(-1)
	time.Sleep(time.Second)
	return c.Format.Open(in)
}
