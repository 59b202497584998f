package notifier

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"

	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/telemetry"
)

const createdEvent = `{"Records":[{"eventName":"s3:ObjectCreated:Put","s3":{"bucket":{"name":"b"},"object":{"key":"a"}}}]}`

func TestWebhookTakesOnlyEventsThatHaveTheToken(t *testing.T) {
	for _, c := range []struct {
		method, authorization, body string
		status, taken               int
	}{
		{"POST", "Bearer secret", createdEvent, http.StatusOK, 1},
		{"POST", "secret", createdEvent, http.StatusOK, 1},
		{"HEAD", "", "", http.StatusOK, 0},
		{"POST", "", createdEvent, http.StatusUnauthorized, 0},
		{"POST", "Bearer secre", createdEvent, http.StatusUnauthorized, 0},
		{"GET", "Bearer secret", createdEvent, http.StatusMethodNotAllowed, 0},
		{"POST", "Bearer secret", "hello", http.StatusBadRequest, 0},
		{"POST", "Bearer secret", createdEvent + strings.Repeat(" ", 1<<20), http.StatusRequestEntityTooLarge, 0},
	} {
		events, reply := queue.NewMemory(), httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), c.method, "/events", strings.NewReader(c.body))
		request.Header.Set("Authorization", c.authorization)
		Webhook(events, "secret", slog.New(slog.DiscardHandler), nil).ServeHTTP(reply, request)
		if taken, _ := events.Depth(t.Context()); reply.Code != c.status || taken != c.taken {
			t.Errorf("%s with %q: status %d and %d events, want %d and %d", c.method, c.authorization, reply.Code, taken, c.status, c.taken)
		}
	}
}

func TestAWrongTokenShowsInTheLogAndInReadiness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder, err := telemetry.New(t.Context(), metricnoop.NewMeterProvider(), tracenoop.NewTracerProvider(), false)
		if err != nil {
			t.Fatal(err)
		}
		recorder.Succeeded(telemetry.Starting)
		var log strings.Builder
		hook := Webhook(queue.NewMemory(), "secret", slog.New(slog.NewTextHandler(&log, nil)), recorder)
		readyAfter := func(token string) bool {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", nil)
			request.Header.Set("Authorization", token)
			hook.ServeHTTP(httptest.NewRecorder(), request)
			return recorder.Ready() == nil
		}
		if readyAfter("mistyped") || readyAfter("") || strings.Count(log.String(), "token is missing or wrong") != 1 || strings.Contains(log.String(), "mistyped") {
			t.Errorf("readiness is %v, and the log has %s", recorder.Ready(), &log)
		}
		if time.Sleep(2 * time.Minute); recorder.Ready() != nil {
			t.Error("it stayed unready, so that no event could reach it")
		}
		if !readyAfter("secret") || !readyAfter("a stranger's") {
			t.Error("a stranger took a working webhook out of service")
		}
	})
}

func TestAFullWebhookSaysSoOnce(t *testing.T) {
	events := queue.NewMemory()
	if err := events.Publish(t.Context(), make([]queue.Message, maxWaiting)...); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	hook := Webhook(events, "", slog.New(slog.NewTextHandler(&log, nil)), nil)
	for range 2 {
		reply := httptest.NewRecorder()
		hook.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(createdEvent)))
		if reply.Code != http.StatusServiceUnavailable || strings.Count(log.String(), "too many are waiting") != 1 {
			t.Errorf("status %d, and the log has %s", reply.Code, &log)
		}
	}
}
