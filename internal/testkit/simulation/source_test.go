package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// put writes a new version of a source file.
func (w *world) put(random *rand.Rand, key string) storage.Object {
	t := w.truth
	t.mu.Lock()
	defer t.mu.Unlock()
	u := &upload{key: key, damaged: random.IntN(12) == 0}
	records := w.invent(random, fmt.Sprintf("%s/v%d/r", key, len(t.uploads[key])))
	body := w.encode(random, w.addLeftOut(random, u, records))
	if u.damaged {
		body = w.damage(body)
	}
	for _, r := range records {
		if zone, ok := strings.CutPrefix(path.Dir(key), zoneFolder); ok {
			r["zone"] = zone
		}
		u.ids, t.records[r["id"]] = append(u.ids, r["id"]), r
	}
	_ = stores.Put(context.Background(), w.source, key, body)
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
		key := fmt.Sprintf("%s/%d.%s", pick(random, w.folders...), random.IntN(7), w.options.Format.Name)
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
