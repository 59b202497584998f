package clouds_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsouza/fake-gcs-server/fakestorage"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// In these tests workers get raw events and nothing lists, so a file that loads was found by its event.

func (s *site) s3Event(objects ...storage.Object) string {
	var records []string
	for _, o := range objects {
		key := strings.ReplaceAll(url.QueryEscape(sourceFolder+"/"+o.Key), "%2F", "/")
		records = append(records, fmt.Sprintf(`{"eventVersion":"2.9","eventSource":"aws:s3","eventName":"ObjectCreated:Put","newField":{"a":[1]},`+
			`"s3":{"bucket":{"name":%q},"object":{"key":%q,"size":%d,"eTag":%q}}}`, s.source.Name, key, o.Size, o.Version))
	}
	return `{"Records":[` + strings.Join(records, ",") + `]}`
}

func reads(key string) func(*http.Request) bool {
	return func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/"+key) }
}

func TestEveryFormOfS3Event(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	viaSNS := func(o storage.Object) string {
		return s.json(map[string]string{"Type": "Notification", "TopicArn": "arn:aws:sns:us-east-1:123456789012:t", "Message": s.s3Event(o)})
	}
	viaEventBridge := func(o storage.Object) string {
		return fmt.Sprintf(`{"version":"0","source":"aws.s3","detail-type":"Object Created","detail":{"bucket":{"name":%q},"object":{"key":%q,"size":%d,"etag":%q}}}`,
			s.source.Name, sourceFolder+"/"+o.Key, o.Size, o.Version)
	}
	q, thrice := standin.NewQueue(t, s.queues), s.upload("thrice.json")
	s.send(q, s.s3Event(thrice), viaSNS(thrice), viaEventBridge(thrice),
		s.s3Event(s.upload("a b+c%20.json")), viaSNS(s.upload("sns +.json")), viaEventBridge(s.upload("bridge +.json")))

	s.announce(q) // It sends s3:TestEvent, and then an event for each of these.
	s.upload("from the bucket.json")
	put(t, s.source.Store(t, "input"), "outside.json", `{"id":"outside"}`)

	watched := *s
	watched.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if reads("outside.json")(r) {
			t.Error("a file outside the source was read")
		}
		server.ServeHTTP(w, r)
	})
	if log := watched.drain(q, "--log-format=json").Stderr; strings.Contains(log, `"ERROR"`) || strings.Contains(log, "TestEvent") {
		t.Errorf("the worker complained:\n%s", log)
	}
	if listed := s.load(); listed.Files != 0 {
		t.Errorf("a listing found %d files that the events had not", listed.Files)
	}
	s.verify()
}

func TestMessageIsAcknowledgedAfterAllItsFiles(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	s.upload("earlier.json")
	s.load()
	q := standin.NewQueue(t, s.queues)
	waiting := s.send(q, s.s3Event(s.upload("1.json"), s.upload("2.json")))
	var down atomic.Bool
	down.Store(true)
	flaky := *s
	flaky.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if reads("2.json")(r) && down.Load() {
			server = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
		}
		server.ServeHTTP(w, r)
	})
	worker := flaky.command("worker", "--drain", "--queue", q.Receive).Start(t)
	harness.Eventually(t, "the first file", func() bool { return s.totals().Loaded == 2 || worker.Exited() })
	wantDepth(t, waiting, 1)
	down.Store(false)
	worker.Wait(t).Expect(t, 0)
	wantDepth(t, waiting, 0)
	s.verify()
}

func TestEventForADeletedObject(t *testing.T) {
	eachSite(t, func(s *site) {
		q := standin.NewQueue(s, s.queues)
		s.announce(q)
		s.upload("stays.json")
		s.upload("returns.json")
		s.want = s.want[:2]
		check(s.T, s.files().Delete(s.Context(), "returns.json", ""))
		worker := s.command("worker", "--queue", q.Receive).Start(s)
		harness.Eventually(s, "the file to be recorded as missing", func() bool { return s.totals().Missing == 1 || worker.Exited() })
		s.upload("returns.json")
		s.awaitRows(worker)
		s.stop(worker)
		if totals := s.totals(); totals.Missing+totals.Failed != 0 {
			s.Errorf("the ledger has %+v", totals)
		}
		s.verify()
	})
}

func TestLoadThatOutlastsItsLease(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	s.upload("earlier.json")
	s.load()
	slow, q := *s, standin.NewQueue(t, s.queues)
	slow.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if reads("slow.json")(r) {
			time.Sleep(5 * time.Second)
		}
		server.ServeHTTP(w, r)
	})
	// One worker can extend its leases. The other can't, so its message is delivered again while it works.
	noExtensions := standin.Proxy(t, q.Receive, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Contains(r.Header.Get("X-Amz-Target"), "ChangeMessageVisibility") {
			answer(http.StatusForbidden)(w, r, server)
			return
		}
		server.ServeHTTP(w, r)
	})
	waiting := s.send(q, s.s3Event(s.upload("slow.json")))
	first := slow.command("worker", "--queue-lease=1s", "--queue", noExtensions).Start(t)
	harness.Eventually(t, "a lease to run out", func() bool { return strings.Contains(first.Stderr(), "extend") || first.Exited() })
	second := slow.command("worker", "--queue-lease=1s", "--queue", q.Receive, "--drain").Start(t)
	second.Wait(t).Expect(t, 0)
	s.awaitRows(first)
	harness.Eventually(t, "an empty queue", func() bool { n, err := waiting.Depth(t.Context()); return n == 0 && err == nil })
	s.stop(first)
	s.verify()
}

func TestStoppedWorkerReleasesItsMessages(t *testing.T) {
	eachSite(t, func(s *site) {
		q := standin.NewQueue(s, s.queues)
		s.upload("a.json")
		s.command("notifier", "--once", "--queue", q.Send).OK(s)
		var reading atomic.Bool
		stuck := *s
		stuck.source = s.source.Through(s, times(s.T, 1, reads("a.json"), func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			reading.Store(true)
			<-r.Context().Done()
		}))
		worker := stuck.command("worker", "--queue", q.Receive, "--queue-lease=10m").Start(s)
		harness.Eventually(s, "the worker to read", reading.Load)
		s.stop(worker)
		s.drain(q)
		s.verify()
	})
}

func TestUnreadableMessageIsLeftForTheDeadLetterQueue(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	q := standin.NewQueue(t, s.queues)
	waiting := s.send(q, "{not an event", s.s3Event(s.upload("a.json")))
	if log := s.command("worker", "--drain", "--queue", q.Receive).OK(t).Stderr; !strings.Contains(log, "dead-letter") {
		t.Errorf("the message is not reported:\n%s", log)
	}
	if wantDepth(t, waiting, 1); s.totals().Rows != 2 {
		t.Errorf("the ledger has %+v", s.totals())
	}
}

func TestADLSAnnouncesAFileBeforeItsContent(t *testing.T) {
	t.Parallel()
	s := onAzure(t)
	q := standin.NewQueue(t, s.queues)
	for _, key := range []string{"flushed.json", "never flushed.json"} {
		s.send(q, s.gridEvent("CreateFile", put(t, s.files(), key, "")))
	}
	s.load()
	s.send(q, s.gridEvent("FlushWithClose", s.upload("flushed.json")))
	s.upload("never flushed.json")
	for kind, key := range map[string]string{"BlobRenamed": "renamed file.json", "DirectoryRenamed": "job/part-0.json"} {
		s.upload(key)
		to, _, _ := strings.Cut(key, "/")
		s.send(q, s.json(map[string]any{"eventType": "Microsoft.Storage." + kind, "data": map[string]string{
			"destinationUrl": "https://" + standin.AzureAccount + ".dfs.core.windows.net/" + s.source.Name + "/in/" + url.PathEscape(to),
		}}))
	}
	if s.drain(q); s.totals().Loaded != 3 {
		t.Errorf("after the events the ledger has %+v", s.totals())
	}
	s.load()
	s.verify()
}

func TestLateFileWithAnOldTimeAndAnEarlierName(t *testing.T) {
	t.Parallel()
	s := onGCP(t)
	watcher := s.command("load", "--watch", "--use-incremental-listing=true", "--backfill-interval=1s").Start(t)
	s.upload("2026-02.json")
	s.awaitRows(watcher)
	old := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	google(t).Storage.CreateObject(fakestorage.Object{
		ObjectAttrs: fakestorage.ObjectAttrs{BucketName: s.source.Name, Name: sourceFolder + "/2001-01.json", Created: old, Updated: old},
		Content:     []byte(s.rows("2001-01.json")),
	})
	s.awaitRows(watcher)
	s.stop(watcher)
	s.verify()
}
