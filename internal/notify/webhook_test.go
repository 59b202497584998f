package notify

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/silt/silt/internal/queue"
)

func TestWebhookTakesOnlyEventsThatHaveTheToken(t *testing.T) {
	const event = `{"Records":[{"eventName":"s3:ObjectCreated:Put","s3":{"bucket":{"name":"b"},"object":{"key":"a"}}}]}`
	for _, c := range []struct {
		method, authorization, body string
		status, taken               int
	}{
		{"POST", "Bearer secret", event, http.StatusOK, 1},
		{"POST", "secret", event, http.StatusOK, 1},
		{"HEAD", "", "", http.StatusOK, 0},
		{"POST", "", event, http.StatusUnauthorized, 0},
		{"POST", "Bearer secre", event, http.StatusUnauthorized, 0},
		{"GET", "Bearer secret", event, http.StatusMethodNotAllowed, 0},
		{"POST", "Bearer secret", "hello", http.StatusBadRequest, 0},
		{"POST", "Bearer secret", event + strings.Repeat(" ", 1<<20), http.StatusRequestEntityTooLarge, 0},
	} {
		events, reply := queue.NewMemory(), httptest.NewRecorder()
		request := httptest.NewRequestWithContext(t.Context(), c.method, "/events", strings.NewReader(c.body))
		request.Header.Set("Authorization", c.authorization)
		Webhook(events, "secret").ServeHTTP(reply, request)
		if taken, _ := events.Depth(t.Context()); reply.Code != c.status || taken != c.taken {
			t.Errorf("%s with %q: status %d and %d events, want %d and %d", c.method, c.authorization, reply.Code, taken, c.status, c.taken)
		}
	}
}
