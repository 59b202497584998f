package cloud_test

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/pubsub/v2/pstest"

	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/queue"
)

func TestWrongQueueNameShowsNoSecret(t *testing.T) {
	for _, name := range []string{
		"https://key:SECRET@127.0.0.1/123456789012/q",
		"https://key:SECRET/more@127.0.0.1/123456789012/q",
		"https://key:SECRET?more@127.0.0.1/123456789012/q",
		"amqp://user:SECRET@127.0.0.1/q",
		"DefaultEndpointsProtocol=https;AccountName=a;AccountKey=SECRET",
		"https://127.0.0.1/?sig=SECRET",
	} {
		if _, err := cloud.OpenQueue(t.Context(), name); !errors.Is(err, cloud.ErrQueueName) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestQueueErrorsNameTheQueueOnce(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"__type":"QueueDoesNotExist"}`)
	})
	google := pstest.NewServerWithAddress("127.0.0.1:0")
	defer google.Close()
	t.Setenv("PUBSUB_EMULATOR_HOST", google.Addr)
	for _, name := range []string{server + "/123456789012/q", server + "/account/q?sig=SECRET", "projects/p/topics/t", "projects/p/subscriptions/s"} {
		q, err := cloud.OpenQueue(t.Context(), name)
		check(t, err)
		_, receiving := q.Receive(t.Context(), 1, time.Second, time.Minute)
		_, asking := q.Depth(t.Context())
		public, _, _ := strings.Cut(name, "?")
		for _, err := range []error{q.Publish(t.Context(), queue.Message{Body: []byte("{}")}), receiving, asking} {
			if err == nil || strings.Count(err.Error(), "the queue "+public+": ") != 1 || strings.Contains(err.Error(), "SECRET") {
				t.Errorf("%s: %v", name, err)
			}
		}
		if slow := queue.EmptyAfter(q) > queue.EmptyAfter(nil); slow != strings.HasPrefix(name, "projects/") {
			t.Errorf("%s is taken for empty after %v", name, queue.EmptyAfter(q))
		}
		check(t, q.Close())
	}
}
