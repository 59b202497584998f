package clouds_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// unreliableQueue drops the second of every four messages, and doubles the first and the third.
func (s *site) unreliableQueue() standin.Queue {
	in, out := standin.NewQueue(s, s.queues), standin.NewQueue(s, s.queues)
	_, receiver := in.Open(s.T)
	publisher, _ := out.Open(s.T)
	forward := func(m queue.Message) error { return publisher.Publish(s.Context(), m) }
	if g, ok := s.queues.(*standin.Google); ok { // GCS says in attributes what happened.
		forward = func(m queue.Message) error { g.PubSub.Publish(out.Send, m.Body, m.Attributes); return nil } //nolint:unparam // Its type is forward's.
	}
	var relay sync.WaitGroup
	seen := 0
	relay.Go(func() {
		for s.Context().Err() == nil {
			messages, _ := receiver.Receive(s.Context(), 10, time.Second, longLease)
			for _, m := range messages {
				for range []int{2, 0, 2, 1}[seen%4] {
					_ = forward(m) // A failure is one more drop.
				}
				seen++
			}
			_ = receiver.Ack(s.Context(), messages...)
		}
	})
	s.Cleanup(func() {
		if relay.Wait(); seen < 4 {
			s.Errorf("only %d messages went through the unreliable queue", seen)
		}
	})
	return standin.Queue{Send: in.Send, Receive: out.Receive}
}

func commitsRows(r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return isWrite(r) && bytes.Contains(body, []byte(`{"add":{`))
}

// startWorkers starts three workers. The one that sends the table's second commit of rows gets no reply,
// and is handed over to be killed: with the commit landed, or else with all but the commit written.
func (s *site) startWorkers(q standin.Queue, landed bool, flags ...string) (workers []*harness.Process, doomed <-chan int) {
	var commits atomic.Int64
	chosen := make(chan int, 1)
	for i := range 3 {
		own := *s
		own.table = s.table.Through(s, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if !commitsRows(r) || commits.Add(1) != 2 {
				server.ServeHTTP(w, r)
				return
			}
			if landed {
				server.ServeHTTP(httptest.NewRecorder(), r)
			}
			chosen <- i
			<-r.Context().Done()
		})
		workers = append(workers, own.command("worker", append([]string{"--queue", q.Receive}, flags...)...).Start(s))
	}
	return workers, chosen
}

func TestNotifierAndThreeWorkers(t *testing.T) {
	t.Parallel()
	t.Run("listing", func(t *testing.T) { eachSite(t, func(s *site) { loadsEachRowOnce(s, false) }) })
	t.Run("notifications", func(t *testing.T) { eachSite(t, func(s *site) { loadsEachRowOnce(s, true) }) })
}

func loadsEachRowOnce(s *site, notified bool) {
	s.upload("before/the start.json")
	work := s.unreliableQueue()
	flags := []string{"--max-files-per-trigger=2", "--queue-lease=2s", "--backfill-interval=2s"}
	notifierFlags := append([]string{"--queue", work.Send}, flags...)
	if notified {
		events := s.unreliableQueue()
		s.announce(events)
		notifierFlags = append(notifierFlags, "--notifications", events.Receive)
	}
	notifier := s.command("notifier", notifierFlags...).Start(s)
	workers, doomed := s.startWorkers(work, notified, flags...)
	s.awaitRows(append(workers, notifier)...)

	for i := range 18 {
		s.upload(fmt.Sprintf("part%d/%02d+%%20.json", i%3, 17-i), fmt.Sprint("own_", i), fmt.Sprint("shared_", i%2))
	}
	harness.Eventually(s, "a commit to kill a worker in", func() bool { return len(doomed) > 0 })
	i := <-doomed
	workers[i].Stop(s, os.Kill)
	running := append(slices.Delete(workers, i, i+1), notifier)
	s.awaitRows(running...)
	s.stop(running...)

	if again := s.load(); again.Files != 0 {
		s.Errorf("a listing afterwards loaded %d files", again.Files)
	}
	s.verify()
}

// With no backfill, only its event can bring a file in.
func TestSwitchingModesReloadsNothing(t *testing.T) {
	eachSite(t, func(s *site) {
		events := standin.NewQueue(s, s.queues)
		s.announce(events)
		s.upload("listed.json")
		s.load()
		s.upload("listed on start.json")
		watcher := s.command("load", "--watch", "--notifications", events.Receive, "--backfill-interval=off").Start(s)
		s.awaitRows(watcher)
		s.upload("d=1/a b+c%20.json")
		s.awaitRows(watcher)
		s.stop(watcher)

		s.upload("listed again.json")
		if last := s.load(); last.Files != 1 {
			s.Errorf("the last listing loaded %d files, want 1", last.Files)
		}
		s.verify()
	})
}

func TestMinIOWebhook(t *testing.T) {
	t.Parallel()
	server := minio(t)
	s := newSite(t, server, server, nil)
	s.upload("before.json")
	watcher := s.command("load", "--watch", "--notifications", "webhook://"+server.Webhook, "--backfill-interval=off").
		With("SILT_WEBHOOK_TOKEN=" + standin.WebhookToken).Start(t)
	s.awaitRows(watcher)
	check(t, server.Notify(t.Context(), s.source))
	s.upload("é/a b+c%20.json", "added")
	put(t, s.source.Store(t, "input"), "outside.json", `{"id":"outside"}`)
	check(t, server.PutGzipped(t.Context(), s.source, sourceFolder+"/encoded.json", gzipped(t, s.rows("encoded.json"))))
	s.awaitRows(watcher)
	s.stop(watcher)
	if strings.Contains(watcher.Stderr(), standin.WebhookToken) {
		t.Error("the token is in the log")
	}
	s.verify()
}

func TestMixedClouds(t *testing.T) {
	t.Parallel()
	s := newSite(t, google(t), azurite(t), moto(t))
	ledger, work := standin.NewBucket(t, minio(t)), standin.NewQueue(t, s.queues)
	for round := range 2 {
		s.upload(fmt.Sprint(round, ".json"), fmt.Sprint("column_", round))
		s.command("notifier", "--once", "--queue", work.Send, "--checkpoint-location", ledger.At("state")).OK(t)
		s.drain(work, "--checkpoint-location", ledger.At("state"))
	}
	wantKeys(t, ledger.Store(t, "state/_schemas"), storage.Query{}, "0", "1")
	s.verify()
}

func TestDenialsAndOutagesLoseNoFile(t *testing.T) {
	eachSite(t, func(s *site) {
		var fault atomic.Pointer[standin.Middle]
		var struck atomic.Int64
		faulty := func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if f := fault.Load(); f != nil {
				(*f)(w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		}
		cutOff := *s
		cutOff.source, cutOff.table = s.source.Through(s, faulty), s.table.Through(s, faulty)
		watcher := cutOff.command("load", "--watch").Start(s)
		s.upload("0.json")
		s.awaitRows(watcher)

		for i, c := range []struct {
			match   func(*http.Request) bool
			answer  standin.Middle
			strikes int64 // more than a store tries by itself
		}{
			{func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/in/") }, answer(http.StatusForbidden), 8},
			{isWrite, answer(http.StatusForbidden), 2},
			{anyRequest, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }, 16},
		} {
			struck.Store(0)
			fault.Store(new(standin.Middle(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if !c.match(r) {
					server.ServeHTTP(w, r)
					return
				}
				struck.Add(1)
				c.answer(w, r, server)
			})))
			s.upload(fmt.Sprint(i+1, ".json"))
			harness.Eventually(s, "the fault to strike", func() bool { return struck.Load() >= c.strikes || watcher.Exited() })
			// The first fault denies one file alone, which is a fact about that file.
			if totals := s.totals(); totals.Loaded != int64(i+1) || totals.Missing > 0 || totals.Failed > 0 && i > 0 {
				s.Errorf("during fault %d the ledger has %+v", i, totals)
			}
			fault.Store(nil)
			s.awaitRows(watcher)
		}
		s.stop(watcher)
		s.verify()
	})
}

func TestCleanSource(t *testing.T) {
	eachSite(t, func(s *site) {
		const now = "--clean-source-retention-duration=0s"
		s.upload("moved/a b%.json")
		s.upload("changed.json")
		put(s.T, s.files(), "damaged.json.gz", string(gzipped(s.T, `{"id":"cut"}`)[:20]))
		s.command("load", "--clean-source=delete").Run(s).Expect(s, 4)
		wantKeys(s.T, s.files(), storage.Query{}, "changed.json", "damaged.json.gz", "moved/a b%.json")

		put(s.T, s.files(), "changed.json", `{"id":"never loaded"}`)
		original, err := stores.ReadAll(s.Context(), s.files(), "moved/a b%.json")
		check(s.T, err)
		s.load("--clean-source=move", "--clean-source-move-destination", s.source.At("archive"), now)
		wantKeys(s.T, s.source.Store(s.T, "archive"), storage.Query{}, "moved/a b%.json")
		wantContent(s.T, s.source.Store(s.T, "archive"), "moved/a b%.json", storage.Range{}, string(original))

		s.upload("deleted.json")
		mayNotDelete := *s
		mayNotDelete.source = s.source.Through(s, times(s.T, 1, func(r *http.Request) bool { return r.Method == http.MethodDelete && reads("deleted.json")(r) }, answer(http.StatusForbidden)))
		if log := mayNotDelete.command("load", "--clean-source=delete", now).Run(s).Stderr; !strings.Contains(log, "deleted.json") || !strings.Contains(log, "403") {
			s.Errorf("a refused delete is not reported:\n%s", log)
		}
		wantKeys(s.T, s.files(), storage.Query{}, "changed.json", "damaged.json.gz", "deleted.json")
		if again := s.load("--clean-source=delete", now); again.Files != 0 {
			s.Errorf("%d files were loaded again", again.Files)
		}
		wantKeys(s.T, s.files(), storage.Query{}, "changed.json", "damaged.json.gz")
		s.verify()
	})
}
