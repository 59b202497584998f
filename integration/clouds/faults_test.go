package clouds_test

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// times applies a fault to the first n requests that match, and fails the test unless it came to that.
func times(t *testing.T, n int64, match func(*http.Request) bool, fault standin.Middle) standin.Middle {
	var seen atomic.Int64
	t.Cleanup(func() {
		if seen.Load() < n {
			t.Errorf("the fault struck %d times, not %d", seen.Load(), n)
		}
	})
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if match(r) && seen.Add(1) <= n {
			fault(w, r, server)
		} else {
			server.ServeHTTP(w, r)
		}
	}
}

func anyRequest(*http.Request) bool { return true }

func isWrite(r *http.Request) bool { return r.Method == http.MethodPut || r.Method == http.MethodPost }

func answer(status int) standin.Middle {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
	}
}

func loseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// halfReply sends the first half of the body, and then cuts the connection or pretends that it was all.
func halfReply(cut bool) standin.Middle {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := httptest.NewRecorder()
		server.ServeHTTP(reply, r)
		maps.Copy(w.Header(), reply.Header())
		if !cut {
			w.Header().Del("Content-Length")
		}
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
		if _ = http.NewResponseController(w).Flush(); cut {
			panic(http.ErrAbortHandler)
		}
	}
}

func TestCreateWithALostReply(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket := standin.NewBucket(t, server)
		create := func() error {
			return bucket.Through(t, times(t, 1, isWrite, loseReply)).Store(t, "").Create(t.Context(), "commit", []byte("same"))
		}
		check(t, create())
		wantError(t, "another writer's create of the same bytes", create(), fs.ErrExist)
	})
}

func TestUploadInPartsOutlastsLostReplies(t *testing.T) {
	t.Parallel()
	completes := func(r *http.Request) bool {
		return r.Method == http.MethodPost && r.URL.Query().Has("uploadId") || r.URL.Query().Get("comp") == "blocklist"
	}
	sendsPart := func(r *http.Request) bool { return r.URL.Query().Has("partNumber") || r.URL.Query().Has("blockid") }
	content := noise(remote.PartSize + 1)
	for _, server := range []standin.Buckets{minio(t), azurite(t)} {
		bucket := standin.NewBucket(t, server)
		flaky := bucket.Through(t, times(t, 1, completes, loseReply)).Through(t, times(t, 2, sendsPart, loseReply))
		put(t, flaky.Store(t, ""), "large", content)
		wantContent(t, bucket.Store(t, ""), "large", storage.Range{}, content)
	}
}

func TestCutReadGoesOnAtTheSameVersion(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket, content := standin.NewBucket(t, server), noise(1<<20)
		put(t, bucket.Store(t, ""), "a", content)
		cutting := func(n int64) storage.Store {
			return bucket.Through(t, times(t, n, anyRequest, halfReply(true))).Store(t, "")
		}
		wantContent(t, cutting(8), "a", storage.Range{}, content) // more cuts than attempts
		wantContent(t, cutting(2), "a", storage.Range{Offset: 10, Length: 100_000}, content[10:100_010])

		body, err := cutting(1).Open(t.Context(), "a", storage.Range{})
		check(t, err)
		defer body.Close()
		put(t, bucket.Store(t, ""), "a", content+"more")
		_, err = io.ReadAll(body)
		wantError(t, "a cut read of an object since replaced", err, storage.ErrChanged)
	})
}

func TestListingCutShortIsNotTakenForComplete(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket, all := standin.NewBucket(t, server), strings.Fields("a b c d e f")
		for _, key := range all {
			put(t, bucket.Store(t, ""), key, "x")
		}
		for _, fault := range []standin.Middle{halfReply(true), halfReply(false), answer(http.StatusOK)} {
			wantKeys(t, bucket.Through(t, times(t, 1, anyRequest, fault)).Store(t, ""), storage.Query{}, all...)
		}
	})
}

func TestListingFollowsTheTokenOfAnEmptyPage(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket := standin.NewBucket(t, server)
		put(t, bucket.Store(t, ""), "a", "x")
		empty := map[string]struct{ param, page string }{
			"s3":    {"continuation-token", `<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken></ListBucketResult>`},
			"gs":    {"pageToken", `{"nextPageToken":"next"}`},
			"abfss": {"marker", `<EnumerationResults><Blobs></Blobs><NextMarker>0</NextMarker></EnumerationResults>`},
		}[bucket.URL[:strings.IndexByte(bucket.URL, ':')]]
		last := httptest.NewRecorder()
		wantKeys(t, bucket.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Has(empty.param) {
				maps.Copy(w.Header(), last.Header())
				_, _ = last.Body.WriteTo(w)
				return
			}
			server.ServeHTTP(last, r)
			_, _ = io.WriteString(w, empty.page)
		}).Store(t, ""), storage.Query{}, "a")
	})
}

func TestPassingFaultsAreRetried(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket := standin.NewBucket(t, server)
		flaky := func(status int) storage.Store {
			return bucket.Through(t, times(t, 2, anyRequest, answer(status))).Store(t, "")
		}
		check(t, flaky(http.StatusServiceUnavailable).Create(t.Context(), "a", []byte("x")))
		wantContent(t, flaky(http.StatusTooManyRequests), "a", storage.Range{}, "x")
		check(t, flaky(http.StatusInternalServerError).Delete(t.Context(), "a", ""))
		wantKeys(t, flaky(http.StatusBadGateway), storage.Query{})
	})
}

func TestDeniedOrUnreachableIsNeverMissing(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket := standin.NewBucket(t, server)
		denied := bucket.Through(t, answer(http.StatusForbidden)).Store(t, "")
		_, statErr := denied.Stat(t.Context(), "a")
		_, readErr := read(t, denied, "a", storage.Range{})
		for _, err := range []error{statErr, readErr, listError(t, denied), denied.Create(t.Context(), "a", nil), denied.Delete(t.Context(), "a", "")} {
			wantError(t, "a denied request", err, fs.ErrPermission)
		}

		bucket = bucket.Through(t, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
		_, err := read(t, bucket.Store(t, ""), "a", storage.Range{})
		if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), bucket.URL+"/a") {
			t.Errorf("a read during an outage: %v", err)
		}
	})
}

func TestServerThatIgnoresTheConditionIsRefused(t *testing.T) {
	t.Parallel()
	careless := standin.NewBucket(t, moto(t)).Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		r.Header.Del("If-None-Match")
		server.ServeHTTP(w, r)
	})
	wantError(t, "the check", stores.CheckCreate(t.Context(), careless.Store(t, "table")), stores.ErrOverwrites)
}
