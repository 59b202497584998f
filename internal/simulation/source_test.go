package simulation

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/storage"
)

// cutGzip has one whole record, with the id "damaged", and then ends too soon.
var cutGzip = sync.OnceValue(func() []byte {
	var out bytes.Buffer
	zipper := gzip.NewWriter(&out)
	fmt.Fprintln(zipper, `{"id":"damaged"}`)
	zipper.Close()
	return out.Bytes()[:out.Len()-4]
})

// put writes a new version of a source file. Some bring a new column, whose type the files disagree on.
func (w *world) put(random *rand.Rand, key string) storage.Object {
	t := w.truth
	t.mu.Lock()
	defer t.mu.Unlock()
	u := &upload{key: key, damaged: random.IntN(12) == 0}
	var extra string
	if random.IntN(3) == 0 {
		u.column = fmt.Sprintf(`"extra%d"`, random.IntN(6))
		extra = "," + u.column + ":" + pick(random, "1", `"text"`)
	}
	var body []byte
	for row := range 1 + random.IntN(3) {
		u.ids = append(u.ids, fmt.Sprintf("%s/v%d/r%d", key, len(t.uploads[key]), row))
		t.amounts[u.ids[row]] = pick(random, "1", "2", "3", "4", "5", `"n/a"`)
		body = fmt.Appendf(body, `{"id":%q,"amount":%s%s}`+"\n", u.ids[row], t.amounts[u.ids[row]], extra)
	}
	if u.damaged {
		body, u.ids = cutGzip(), []string{"damaged"}
	}
	_ = storage.Put(context.Background(), w.source, key, body)
	o, _ := w.source.Stat(context.Background(), key)
	u.version, t.uploads[key] = o.Version, append(t.uploads[key], u)
	w.note("upload "+u.ids[0], nil)
	return o
}

func (w *world) withdraw(key string) {
	t := w.truth
	t.mu.Lock()
	defer t.mu.Unlock()
	if versions := t.uploads[key]; len(versions) > 0 {
		_ = w.source.Delete(context.Background(), key, "")
		versions[len(versions)-1].withdrawn = true
	}
}

// produce writes, overwrites and deletes source files until the calm. It announces them to a queue, if given one.
func (w *world) produce(announce queue.Queue) {
	random := w.dice("producer")
	for w.pause(w.ctx, upTo(random, 9*time.Second)) && !w.isCalm() {
		key := fmt.Sprintf("%s/%d.json", pick(random, "a", "b"), random.IntN(7))
		if random.IntN(12) == 0 {
			w.withdraw(key)
			continue
		}
		// A quick second version catches workers between the first one's event and its commit.
		for range pick(random, 1, 1, 1, 2) {
			o := w.put(random, key)
			if announce != nil {
				w.deliver(announce, queue.Message{Body: fmt.Appendf(nil,
					`{"Records":[{"eventName":"ObjectCreated:Put","s3":{"bucket":{"name":"landing"},"object":{"key":%q,"size":%d,"eTag":%q}}}]}`,
					key, o.Size, o.Version)})
			}
			w.pause(w.ctx, upTo(random, time.Second))
		}
	}
}
