package clouds_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/testkit/standin"
)

const (
	longLease = 5 * time.Minute
	patience  = time.Minute
)

// queueSuite is what every queue must do. Each case gets an empty queue.
var queueSuite = map[string]func(*testing.T, queue.Publisher, queue.Receiver){
	"many messages": manyMessagesArriveOnce,
	"sizes":         bodiesUpToTheLimit,
	"release":       releasedMessagesComeBack,
	"leases":        leasesEndUnlessExtendedOrAcknowledged,
	"waiting":       receiveWaitsAndCanBeCancelled,
}

func TestQueues(t *testing.T) {
	t.Parallel()
	for service, open := range map[string]func(*testing.T) (queue.Publisher, queue.Receiver){
		"memory":  func(*testing.T) (queue.Publisher, queue.Receiver) { q := queue.NewMemory(); return q, q },
		"moto":    func(t *testing.T) (queue.Publisher, queue.Receiver) { return standin.NewQueue(t, moto(t)).Open(t) },
		"pstest":  func(t *testing.T) (queue.Publisher, queue.Receiver) { return standin.NewQueue(t, google(t)).Open(t) },
		"azurite": func(t *testing.T) (queue.Publisher, queue.Receiver) { return standin.NewQueue(t, azurite(t)).Open(t) },
	} {
		for name, test := range queueSuite {
			t.Run(service+"/"+name, func(t *testing.T) {
				t.Parallel()
				publisher, receiver := open(t)
				test(t, publisher, receiver)
			})
		}
	}
}

func publish(t *testing.T, p queue.Publisher, bodies ...string) {
	t.Helper()
	var messages []queue.Message
	for _, body := range bodies {
		messages = append(messages, queue.Message{Body: []byte(body)})
	}
	check(t, p.Publish(t.Context(), messages...))
}

// receive takes exactly n messages, sorted by body.
func receive(t *testing.T, r queue.Receiver, n int) []queue.Message {
	t.Helper()
	var all []queue.Message
	for len(all) < n {
		more, err := r.Receive(t.Context(), n-len(all), patience, longLease)
		check(t, err)
		if all = append(all, more...); len(more) == 0 || len(all) > n {
			t.Fatalf("received %d messages, want %d", len(all), n)
		}
	}
	slices.SortFunc(all, func(a, b queue.Message) int { return bytes.Compare(a.Body, b.Body) })
	return all
}

func wantNoMessage(t *testing.T, r queue.Receiver, wait time.Duration) {
	t.Helper()
	if messages, err := r.Receive(t.Context(), 10, wait, longLease); len(messages) > 0 || err != nil {
		t.Fatalf("received %d messages, %v; want none", len(messages), err)
	}
}

func wantDepth(t *testing.T, r queue.Receiver, want int) {
	t.Helper()
	if got, err := r.Depth(t.Context()); !errors.Is(err, errors.ErrUnsupported) && (err != nil || got != want) {
		t.Errorf("depth %d, %v; want %d", got, err, want)
	}
}

func manyMessagesArriveOnce(t *testing.T, p queue.Publisher, r queue.Receiver) {
	var bodies []string
	for i := range 45 {
		bodies = append(bodies, fmt.Sprintf(`{"n":"%02d <é&🙂>"}`, i))
	}
	publish(t, p, bodies...)
	messages := receive(t, r, 40)
	wantDepth(t, r, 45)
	messages = append(messages, receive(t, r, 5)...)
	var got []string
	for _, m := range messages {
		got = append(got, string(m.Body))
	}
	if slices.Sort(got); !slices.Equal(got, bodies) {
		t.Errorf("received %q", got)
	}
	check(t, r.Extend(t.Context(), longLease, messages...))
	check(t, r.Ack(t.Context(), messages...))
	check(t, r.Ack(t.Context(), messages...))
	wantDepth(t, r, 0)
}

func bodiesUpToTheLimit(t *testing.T, p queue.Publisher, r queue.Receiver) {
	largest := strings.Repeat("x", p.MaxBody())
	publish(t, p, largest)
	if got := receive(t, r, 1)[0].Body; string(got) != largest {
		t.Errorf("a body of %d bytes arrived as %d", len(largest), len(got))
	}
	if p.Publish(t.Context(), queue.Message{Body: []byte(largest + "x")}) == nil {
		t.Error("a body over the limit was taken")
	}
}

func releasedMessagesComeBack(t *testing.T, p queue.Publisher, r queue.Receiver) {
	publish(t, p, "{}")
	first := receive(t, r, 1)[0]
	wantNoMessage(t, r, 0)
	check(t, r.Release(t.Context(), first))
	second := receive(t, r, 1)[0]
	if second.ID != first.ID || string(second.Body) != "{}" || second.Deliveries != 2*first.Deliveries {
		t.Errorf("%+v came back as %+v", first, second)
	}
	check(t, r.Ack(t.Context(), second))
	check(t, r.Extend(t.Context(), longLease, first, second))
	wantDepth(t, r, 0)
}

func leasesEndUnlessExtendedOrAcknowledged(t *testing.T, p queue.Publisher, r queue.Receiver) {
	publish(t, p, "{acknowledged}", "{extended}", "{left}")
	messages := receive(t, r, 3)
	check(t, r.Extend(t.Context(), time.Second, messages...))
	check(t, r.Ack(t.Context(), messages[0]))
	check(t, r.Extend(t.Context(), longLease, messages[1]))
	if back := receive(t, r, 1)[0]; string(back.Body) != "{left}" {
		t.Errorf("%s came back", back.Body)
	}
	wantNoMessage(t, r, 0)
}

func receiveWaitsAndCanBeCancelled(t *testing.T, p queue.Publisher, r queue.Receiver) {
	sent := make(chan error, 1)
	time.AfterFunc(200*time.Millisecond, func() { sent <- p.Publish(t.Context(), queue.Message{Body: []byte("{}")}) })
	receive(t, r, 1)
	check(t, <-sent)
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err := r.Receive(ctx, 1, time.Hour, longLease)
	wantError(t, "a cancelled wait", err, context.Canceled)
}

func TestStorageQueueMovesAMessageThatKeepsComingBack(t *testing.T) {
	t.Parallel()
	server := azurite(t)
	main, err := server.CreateQueue(t.Context(), "events")
	check(t, err)
	p, r := main.Open(t)
	publish(t, p, "{unreadable")
	for range 21 { // It stays while there is nowhere to move it.
		check(t, r.Release(t.Context(), receive(t, r, 1)...))
	}
	poison, err := server.CreateQueue(t.Context(), "events-poison")
	check(t, err)
	wantNoMessage(t, r, 0)
	wantDepth(t, r, 0)
	if _, dead := poison.Open(t); string(receive(t, dead, 1)[0].Body) != "{unreadable" {
		t.Error("the poison queue has another message")
	}
}

// Pub/Sub's driver has these tests beside it, because a process can reach only one emulator at a time.
func TestQueueThatIsMissingDeniedOrHung(t *testing.T) {
	t.Parallel()
	hang := func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, server := range []standin.Queues{moto(t), azurite(t)} {
		name := standin.NewQueue(t, server).Send
		for broken, want := range map[string]error{
			name + "x": nil,
			standin.Proxy(t, name, answer(http.StatusForbidden)): fs.ErrPermission,
			standin.Proxy(t, name, hang):                         queue.ErrNoAnswer,
		} {
			p, r := standin.Queue{Send: broken, Receive: broken}.Open(t)
			for call, request := range map[string]func() error{
				"publish": func() error {
					return p.Publish(t.Context(), slices.Repeat([]queue.Message{{Body: []byte("{}")}}, 20)...)
				},
				"receive": func() error { _, err := r.Receive(t.Context(), 1, time.Second, longLease); return err },
				"depth":   func() error { _, err := r.Depth(t.Context()); return err },
			} {
				asking.Go(func() {
					if err := request(); err == nil || want != nil && !errors.Is(err, want) {
						t.Errorf("%s on %s: %v, want %v", call, broken, err, want)
					}
				})
			}
		}
	}
}
