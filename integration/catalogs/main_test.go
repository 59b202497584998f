// Package catalogs uses tables by name, and Iceberg tables, through the real binaries.
// The tests of an Iceberg REST catalog need a JVM, and have the build tag jvm.
package catalogs

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"

	"github.com/silt/silt/internal/testkit/standin"
)

// Each stand-in starts when a test first asks for it, and serves all tests, each with tables of its own.
var (
	minio   = shared(standin.StartMinIO)
	moto    = shared(standin.StartMoto)
	azurite = shared(standin.StartAzurite)
	unity   = shared(func(ctx context.Context) (*standin.Unity, error) {
		m, err := minio()
		if err != nil {
			return nil, err
		}
		return standin.StartUnityOn(ctx, m)
	})

	stops = make(chan func(), 8)
)

func TestMain(m *testing.M) {
	// These tests often wait, so more of them than there are cores run at once. The flag still wins.
	_ = flag.Set("test.parallel", "8")
	code := m.Run()
	close(stops)
	for stop := range stops {
		stop()
	}
	os.Exit(code)
}

type server[S any] func() (S, error)

func shared[S interface{ Stop() }](start func(context.Context) (S, error)) server[S] {
	return sync.OnceValues(func() (S, error) {
		started, err := start(context.Background())
		if err == nil {
			stops <- started.Stop
		}
		return started, err
	})
}

func (s server[S]) get(t *testing.T) S {
	t.Helper()
	started, err := s()
	standin.Require(t, err)
	return started
}
