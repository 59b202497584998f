package notify

import (
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"net/http"
	"strings"

	"github.com/silt/silt/internal/discovery/notification"
	"github.com/silt/silt/internal/queue"
)

// maxWaiting bounds the events that are held while the table or the queue is out of reach.
const maxWaiting = 20_000

// Webhook takes MinIO's events into a queue. It answers before they are forwarded, because MinIO
// sends one at a time; any that a crash loses are found by the listing on the next start.
func Webhook(events queue.Queue, token string) http.Handler {
	want := sha256.Sum256([]byte(strings.TrimPrefix(token, "Bearer ")))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
		switch {
		case r.Method == http.MethodHead: // MinIO's check that we are up
			return
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			http.Error(w, "the token is missing or wrong: MinIO's auth_token must equal --webhook-token", http.StatusUnauthorized)
			return
		case r.Method != http.MethodPost:
			http.Error(w, "events are sent by POST", http.StatusMethodNotAllowed)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, int64(events.MaxBody())))
		if err != nil {
			http.Error(w, err.Error(), http.StatusRequestEntityTooLarge)
			return
		}
		if len(body) == 0 {
			return
		}
		if err := notification.Check(body); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		waiting, err := events.Depth(r.Context())
		if err != nil || waiting >= maxWaiting || events.Publish(r.Context(), queue.Message{Body: body}) != nil {
			http.Error(w, "too many events are waiting: try again later", http.StatusServiceUnavailable)
		}
	})
}
