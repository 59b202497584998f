package clouds_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

func (s *site) container() *container.Client {
	return azurite(s.T).Blobs.ServiceClient().NewContainerClient(s.source.Name)
}

// withAppendBlob returns a site whose source has the append blob log.json, and the function that adds two rows to that.
func withAppendBlob(t *testing.T) (s *site, grow func()) {
	s = newSite(t, calmAzurite(t), calmAzurite(t), calmAzurite(t))
	harness.Binary(t, "silt") // Building these would be a long pause for the writer.
	harness.Binary(t, "worker")
	client := calmAzurite(t).Blobs.ServiceClient().NewContainerClient(s.source.Name).NewAppendBlobClient(sourceFolder + "/log.json")
	_, err := client.Create(s.Context(), nil)
	check(s.T, err)
	return s, func() {
		_, err := client.AppendBlock(s.Context(), streaming.NopCloser(strings.NewReader(s.rows("log.json"))), nil)
		check(s.T, err)
	}
}

func (s *site) appendBlobEvent() string {
	o, err := s.files().Stat(s.Context(), "log.json")
	check(s.T, err)
	return strings.Replace(s.gridEvent("PutBlob", o), `"api"`, `"blobType":"AppendBlob","api"`, 1)
}

// patient is a command whose source has a quiet period that is short for a test, but many times the pause between two appends.
func (s *site) patient(name string, flags ...string) harness.Command {
	c := s.command(name, flags...)
	for i, arg := range c.Args {
		if arg == s.source.At(sourceFolder) {
			c.Args[i] += "&quiet_period=6s"
		}
	}
	return c
}

const appendEvery = 250 * time.Millisecond

func TestAppendBlobIsLoadedOnceItIsQuiet(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"listing", "events"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			s, grow := withAppendBlob(t)
			command := s.patient("load", "--watch")
			grow()
			finished := s.upload("whole.json")
			if mode == "events" {
				q := standin.NewQueue(t, s.queues)
				s.send(q, s.appendBlobEvent(), s.gridEvent("PutBlob", finished))
				command = s.patient("worker", "--queue", q.Receive)
			}
			running := command.Start(t)
			harness.Eventually(t, "the finished file", func() bool { grow(); return s.totals().Loaded > 0 || running.Exited() })
			for range 4 {
				time.Sleep(appendEvery)
				grow()
			}
			s.awaitRows(running)
			s.stop(running)
			s.verify()
		})
	}
}

func TestOneOffLoadWaitsForAnAppendBlobOrLeavesIt(t *testing.T) {
	t.Parallel()
	s, grow := withAppendBlob(t)
	grow()
	first := s.patient("load", "--json").Start(t)
	for ; !first.Exited(); time.Sleep(appendEvery) {
		grow()
	}
	if result := first.Wait(t).Expect(t, 0); !strings.Contains(result.Stdout, "being_written") || !strings.Contains(result.Stderr, "log.json") {
		t.Errorf("the load said:\n%s%s", result.Stdout, result.Stderr)
	}
	grow()
	q := standin.NewQueue(t, s.queues)
	s.send(q, s.appendBlobEvent())
	s.patient("load", "--notifications", q.Receive).OK(t)
	s.verify()
}

func TestSFTPUploadIsLoadedWhenItIsCommitted(t *testing.T) {
	t.Parallel()
	s := onAzure(t)
	q := standin.NewQueue(t, s.queues)
	half := put(t, s.files(), "a.json", `{"id":"half"}`)
	s.send(q, s.gridEvent("SftpCreate", half), s.gridEvent("SftpWrite", half))
	s.drain(q)
	whole := s.upload("a.json")
	whole.Size = 0 // as in Azure's own example
	s.send(q, s.gridEvent("SftpCommit", whole))
	s.drain(q)
	s.verify()
}

func TestMetadataUpdateIsNoOverwrite(t *testing.T) {
	t.Parallel()
	s := onAzure(t)
	const appending = "--on-overwrite=append"
	q := standin.NewQueue(t, s.queues)
	s.send(q, s.gridEvent("PutBlob", s.upload("announced.json")))
	s.drain(q, appending)
	s.upload("listed.json")
	s.upload("rewritten.json")
	s.load(appending)
	for _, key := range []string{"announced.json", "listed.json"} {
		_, err := s.container().NewBlobClient(sourceFolder+"/"+key).SetMetadata(t.Context(), map[string]*string{"seen": new("yes")}, nil)
		check(t, err)
	}
	s.upload("rewritten.json", "more")
	if again := s.load(appending); again.Files != 1 {
		t.Errorf("%d files were loaded again", again.Files)
	}

	// A writer that states the old sum for new content does not get that content deleted.
	forged := s.container().NewBlobClient(sourceFolder + "/rewritten.json")
	old, err := forged.GetProperties(t.Context(), nil)
	check(t, err)
	put(t, s.files(), "rewritten.json", strings.Repeat(" ", int(*old.ContentLength)))
	_, err = forged.SetHTTPHeaders(t.Context(), blob.HTTPHeaders{BlobContentMD5: old.ContentMD5}, nil)
	check(t, err)
	s.load(appending, "--clean-source=delete", "--clean-source-retention-duration=0s")
	wantKeys(t, s.files(), storage.Query{}, "rewritten.json")
	s.verify()
}

func TestBlobWithSnapshotsIsLeftWithAReason(t *testing.T) {
	t.Parallel()
	s := onAzure(t)
	s.upload("a.json")
	_, err := s.container().NewBlobClient(sourceFolder+"/a.json").CreateSnapshot(t.Context(), nil)
	check(t, err)
	if log := s.command("load", "--clean-source=delete", "--clean-source-retention-duration=0s").Run(t).Stderr; !strings.Contains(log, "has snapshots") {
		t.Errorf("the load said:\n%s", log)
	}
	wantKeys(t, s.files(), storage.Query{}, "a.json")
	s.verify()
}

func TestEveryParameterOfASignatureIsSentAndNotStored(t *testing.T) {
	t.Parallel()
	names, signature := strings.Fields("sig sduoid skdutid srh srq rscc rscd rsce rscl rsct"), ""
	for _, name := range names {
		signature += "&" + name + "=hush"
	}
	bucket := standin.NewBucket(t, azurite(t)).Through(t, times(t, 1, anyRequest, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.Count(r.URL.RawQuery, "=hush") != len(names) {
			t.Errorf("the request is %s", r.URL)
		}
		answer(http.StatusForbidden)(w, r, server)
	}))
	l, err := stores.ParseLocation(bucket.At("") + signature)
	check(t, err)
	if shown := fmt.Sprint(l, listError(t, mustOpenStore(t, bucket.At("")+signature))); strings.Contains(shown, "hush") {
		t.Error(shown)
	}
}
