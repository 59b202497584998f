// Package standin runs local stand-ins for the clouds, and a database, for tests and benchmarks.
//
// They listen on loopback and take the static credentials in Env. Starting one
// puts those in this process's environment, so that no SDK looks elsewhere.
package standin

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/tools"
	"github.com/silt/silt/storage"
)

const (
	accessKey = "testing"
	secretKey = "testing-secret"
	region    = "us-east-1"
	// AzureAccount is Azurite's one storage account.
	AzureAccount = "silttest"
	azureKey     = "dGVzdGluZy1zZWNyZXQ="
)

// Env returns the credentials of every stand-in, as NAME=value.
func Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + accessKey, "AWS_SECRET_ACCESS_KEY=" + secretKey, "AWS_REGION=" + region, "AWS_EC2_METADATA_DISABLED=true",
		"AZURE_STORAGE_ACCOUNT=" + AzureAccount, "AZURE_STORAGE_KEY=" + azureKey,
	}
}

func export(env []string) {
	for _, stale := range []string{"AWS_SESSION_TOKEN", "AWS_PROFILE", "AZURE_STORAGE_CONNECTION_STRING"} {
		_ = os.Unsetenv(stale)
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
}

// Start runs a stand-in until the test ends.
func Start[S interface{ Stop() }](t testing.TB, start func(context.Context) (S, error)) S {
	t.Helper()
	server, err := start(t.Context())
	Require(t, err)
	t.Cleanup(server.Stop)
	return server
}

// Require ends the test if a stand-in did not start: as tools.Missing does, if it is not installed.
func Require(t testing.TB, startErr error) {
	t.Helper()
	if _, missing := errors.AsType[missingError](startErr); missing {
		tools.Missing(t, startErr)
	}
	check(t, startErr)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newName() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// Buckets is a stand-in for object storage.
type Buckets interface {
	CreateBucket(ctx context.Context, name string) (Bucket, error)
	// PutGzipped stores gzip data with Content-Encoding: gzip, as other tools do.
	PutGzipped(ctx context.Context, b Bucket, key string, data []byte) error
}

// Bucket is a bucket or container on a stand-in.
type Bucket struct {
	Name string
	// URL is canonical, with no "/" at its end.
	URL string
	// Endpoint is where its requests go: the stand-in, or a Proxy.
	Endpoint string
}

// NewBucket makes an empty bucket with a name of its own.
func NewBucket(t testing.TB, server Buckets) Bucket {
	t.Helper()
	b, err := server.CreateBucket(t.Context(), newName())
	check(t, err)
	return b
}

// At is the location of a folder or glob in the bucket, as a user would give it.
func (b Bucket) At(path string) string {
	return b.URL + "/" + path + "?endpoint=" + url.QueryEscape(b.Endpoint)
}

// Open returns the store at a folder of the bucket.
func (b Bucket) Open(ctx context.Context, folder string) (storage.Store, error) {
	l, err := stores.ParseLocation(b.At(folder))
	if err != nil {
		return nil, err
	}
	return cloud.OpenStore(ctx, l)
}

// Store is Open for a test.
func (b Bucket) Store(t testing.TB, folder string) storage.Store {
	t.Helper()
	store, err := b.Open(t.Context(), folder)
	check(t, err)
	return store
}

// Queues is a stand-in for a queue service.
type Queues interface {
	CreateQueue(ctx context.Context, name string) (Queue, error)
}

// Queue names both ends of a queue, which differ only on Pub/Sub.
type Queue struct{ Send, Receive string }

// NewQueue makes an empty queue with a name of its own.
func NewQueue(t testing.TB, server Queues) Queue {
	t.Helper()
	q, err := server.CreateQueue(t.Context(), newName())
	check(t, err)
	return q
}

// Open returns both ends, until the test ends.
func (q Queue) Open(t testing.TB) (queue.Publisher, queue.Receiver) {
	t.Helper()
	open := func(name string) queue.Queue {
		end, err := cloud.OpenQueue(t.Context(), name)
		check(t, err)
		t.Cleanup(func() { _ = end.Close() })
		return end
	}
	return open(q.Send), open(q.Receive)
}
