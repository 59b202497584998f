// Package clouds_test runs the drivers, and the real binaries, against a stand-in for each cloud.
package clouds_test

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"

	"github.com/silt/silt/internal/testkit/standin"
)

// Each stand-in starts when a test first asks for it, and serves all tests, each in buckets and queues of its own.
var (
	minio   = shared(standin.StartMinIO)
	moto    = shared(standin.StartMoto)
	azurite = shared(standin.StartAzurite)
	// calmAzurite serves the tests whose writer must not be held up by other tests' large uploads.
	calmAzurite = shared(standin.StartAzurite)
	google      = shared(standin.StartGoogle)

	stops = make(chan func(), 5)
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them than there are cores run at once. The flag still wins.
	_ = flag.Set("test.parallel", "8")
	code := m.Run()
	close(stops)
	for stop := range stops {
		stop()
	}
	os.Exit(code)
}

func shared[S interface{ Stop() }](start func(context.Context) (S, error)) func(*testing.T) S {
	once := sync.OnceValues(func() (S, error) {
		server, err := start(context.Background())
		if err == nil {
			stops <- server.Stop
		}
		return server, err
	})
	return func(t *testing.T) S {
		t.Helper()
		server, err := once()
		standin.Require(t, err)
		return server
	}
}

// eachBucketServer runs a test on the stand-in for each cloud's object storage.
func eachBucketServer(t *testing.T, test func(*testing.T, standin.Buckets)) {
	t.Parallel()
	for name, server := range map[string]func(*testing.T) standin.Buckets{
		"minio":    func(t *testing.T) standin.Buckets { return minio(t) },
		"azurite":  func(t *testing.T) standin.Buckets { return azurite(t) },
		"fake-gcs": func(t *testing.T) standin.Buckets { return google(t) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server(t))
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
