package pubsub

import (
	"errors"
	"io/fs"
	"net"
	"sync"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/pstest"
	"google.golang.org/grpc/codes"

	"github.com/silt/silt/internal/queue"
)

func ends(t *testing.T, address string) (topic, subscription queue.Queue) {
	t.Setenv("PUBSUB_EMULATOR_HOST", address)
	open := func(name string) queue.Queue {
		q, err := Open(t.Context(), name)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = q.Close() })
		return q
	}
	return open("projects/p/topics/t"), open("projects/p/subscriptions/s")
}

func TestQueueThatIsMissingOrHung(t *testing.T) {
	empty := pstest.NewServerWithAddress("127.0.0.1:0")
	defer empty.Close()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	var asking sync.WaitGroup
	defer asking.Wait()
	for address, hung := range map[string]bool{empty.Addr: false, silent.Addr().String(): true} {
		topic, subscription := ends(t, address)
		for call, request := range map[string]func() error{
			"publish":              func() error { return topic.Publish(t.Context(), queue.Message{Body: []byte("{}")}) },
			"receive":              func() error { _, err := subscription.Receive(t.Context(), 1, time.Second, time.Minute); return err },
			"topic's depth":        func() error { _, err := topic.Depth(t.Context()); return err },
			"subscription's depth": func() error { _, err := subscription.Depth(t.Context()); return err },
		} {
			asking.Go(func() {
				if err := request(); err == nil || errors.Is(err, errors.ErrUnsupported) || errors.Is(err, queue.ErrNoAnswer) != hung {
					t.Errorf("%s, hung %v: %v", call, hung, err)
				}
			})
		}
	}
}

func TestDeniedDepth(t *testing.T) {
	server := pstest.NewServerWithAddress("127.0.0.1:0", pstest.WithErrorInjection("GetTopic", codes.PermissionDenied, "denied"))
	defer server.Close()
	topic, _ := ends(t, server.Addr)
	if _, err := topic.Depth(t.Context()); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
