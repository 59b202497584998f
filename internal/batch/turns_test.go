package batch

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/format"
	"github.com/silt/silt/internal/memory"
)

// crowd counts the readers that have been given room for a record, and are still at it.
type crowd struct {
	mu           sync.Mutex
	inside, most int
}

func (c *crowd) add(readers int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inside += readers
	c.most = max(c.most, c.inside)
}

// slow is a format whose readers take a second over each record.
type slow struct {
	format.Format
	crowd *crowd
}

func (s *slow) Open(in format.Input) (format.Reader, error) {
	room := in.Room
	in.Room = func(bytes int64) {
		room.Await(bytes)
		s.crowd.add(1)
		time.Sleep(time.Second)
		s.crowd.add(-1)
	}
	return s.Format.Open(in)
}

func TestLargeRecordsTakeTurns(t *testing.T) {
	const own, pool, recordCopies = 1000, 8000, 4
	for size, together := range map[int]int{own: 8, own + pool/recordCopies/2: 3, 10 * own: 1} {
		synctest.Test(t, func(t *testing.T) {
			r, c := newRig(t, "format=binaryFile", "parallelism=8"), &crowd{}
			r.adapt = func(l *Loader) {
				l.config.Pool.RecordBytes, l.config.Pool.LargeRecords = own, memory.ShareOf(pool)
				wrapFormats(l, func(f format.Format) format.Format { return &slow{f, c} })
			}
			for i := range 16 {
				r.put(fmt.Sprint(i), strings.Repeat("x", size))
			}
			r.load(r.files...)
			same(t, fmt.Sprint("records of ", size, " bytes held at once"), c.most, together)
			same(t, "rows", len(r.rows()), 16)
		})
	}
}

func TestALargeDamagedFileLeavesNoRowInAnyPartition(t *testing.T) {
	keyed := func(from, to int) string {
		var b strings.Builder
		for n := from; n < to; n++ {
			fmt.Fprintf(&b, "{\"n\":%d,\"key\":%d}\n", n, n%50)
		}
		return b.String()
	}
	r := newRig(t, "partition-by=key", "parallelism=2")
	r.tune = func(b *memory.Pool) { small(b); b.DecoderOutput = 100_000 }
	result := r.load(r.put("a.json", keyed(0, 500)), r.put("b.json.gz", cutGzip(keyed(0, 60_000))), r.put("c.json", keyed(500, 900)))
	same(t, "statuses", statuses(result), fmt.Sprint([]decode.Status{decode.Loaded, decode.Failed, decode.Loaded}))
	same(t, "rows", len(r.rows()), 900)
	same(t, "data files", len(r.keys(r.config.Data)), 50)
}
