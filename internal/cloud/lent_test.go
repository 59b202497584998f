package cloud_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLent(t *testing.T, url string, fetch func(context.Context) (stores.Loan, error)) storage.Store {
	t.Helper()
	l, err := stores.ParseLocation(url)
	check(t, err)
	l.Lender = stores.NewLender(fetch)
	store, err := cloud.OpenStore(t.Context(), l)
	check(t, err)
	return store
}

// life is how long a loan lasts here. Azurite ends a signature on time. MinIO's keys last 15 minutes, so the test's proxy ends them.
const life = 3 * time.Second

func TestLentCredentials(t *testing.T) {
	minio, azurite, google := standin.Start(t, standin.StartMinIO), standin.Start(t, standin.StartAzurite), standin.Start(t, standin.StartGoogle)
	// Only the lent ones can work.
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	t.Setenv("AZURE_STORAGE_KEY", "d3Jvbmc=")
	for name, c := range map[string]struct {
		server standin.Buckets
		lend   func(ctx context.Context, b standin.Bucket, end time.Time) (stores.Loan, error)
		shown  func(*http.Request) string
	}{
		"s3": {minio, func(ctx context.Context, b standin.Bucket, _ time.Time) (stores.Loan, error) {
			return minio.Lend(ctx, b.URL+"/table", true)
		}, func(r *http.Request) string { return r.Header.Get("X-Amz-Security-Token") }},
		"azure": {azurite, func(_ context.Context, b standin.Bucket, end time.Time) (stores.Loan, error) {
			url, err := azurite.Blobs.ServiceClient().NewContainerClient(b.Name).GetSASURL(sas.ContainerPermissions{Read: true, Write: true, Create: true, List: true, Delete: true}, end, nil)
			return stores.Loan{SAS: url[strings.Index(url, "?")+1:]}, err
		}, nil},
		"gcs": {google, func(context.Context, standin.Bucket, time.Time) (stores.Loan, error) {
			return stores.Loan{Token: rand.Text()}, nil
		}, func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") }},
	} {
		t.Run(name, func(t *testing.T) {
			var ends sync.Map
			var down atomic.Bool
			b := standin.NewBucket(t, c.server).Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if c.shown != nil {
					if end, known := ends.Load(c.shown(r)); !known || time.Now().After(end.(time.Time)) {
						w.WriteHeader(http.StatusForbidden)
						return
					}
				}
				server.ServeHTTP(w, r)
			})
			store := openLent(t, b.At("table"), func(ctx context.Context) (stores.Loan, error) {
				if down.Load() {
					return stores.Loan{}, fmt.Errorf("%w from the catalog", storage.ErrNoAnswer)
				}
				end := time.Now().Add(life).Truncate(time.Second)
				loan, err := c.lend(ctx, b, end)
				loan.Expires = end
				ends.Store(loan.SessionToken+loan.Token, end)
				return loan, err
			})

			part := bytes.Repeat([]byte("silt"), remote.PartSize/4+1)
			w, err := store.NewWriter(t.Context(), "long")
			check(t, err)
			for _, pause := range []time.Duration{0, life, 0} {
				_, err = w.Write(part)
				check(t, err)
				time.Sleep(pause)
			}
			check(t, w.Close())
			r, err := store.Open(t.Context(), "long", storage.Range{})
			check(t, err)
			defer r.Close()
			if n, err := io.Copy(io.Discard, r); err != nil || n != int64(3*len(part)) {
				t.Fatalf("read %d bytes of an upload that outlived its first credentials: %v", n, err)
			}

			down.Store(true)
			time.Sleep(life)
			if _, err := store.Stat(t.Context(), "long"); !errors.Is(err, storage.ErrNoAnswer) || errors.Is(err, fs.ErrPermission) {
				t.Errorf("with the catalog down: %v", err)
			}
			down.Store(false)
			check(t, store.Create(t.Context(), "after", nil))
		})
	}

	t.Run("denied", func(t *testing.T) {
		b := standin.NewBucket(t, minio)
		store := openLent(t, b.At("table"), func(ctx context.Context) (stores.Loan, error) { return minio.Lend(ctx, b.URL+"/table", false) })
		if err := store.Create(t.Context(), "a", nil); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "the catalog handed out") {
			t.Errorf("a write with keys for reading: %v", err)
		}
	})
}

func TestLentCredentialsFollowNoRedirectAndReachNoError(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a request went to %s", r.URL) }))
	defer elsewhere.Close()
	server := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer server.Close()
	for _, bucket := range []string{"s3://b", "gs://b", "abfss://b@a.dfs.core.windows.net"} {
		store := openLent(t, bucket+"/t?endpoint="+server.URL, func(context.Context) (stores.Loan, error) {
			return stores.Loan{AccessKey: "a", SecretKey: "hush", SessionToken: "hush", SAS: "sig=hush", Token: "hush"}, nil
		})
		if err := store.Create(t.Context(), "a", nil); err == nil || strings.Contains(fmt.Sprintf("%+v %s", err, store.URL("a")), "hush") {
			t.Errorf("%s: %v", bucket, err)
		}
	}
}
