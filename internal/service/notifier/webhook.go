package notifier

import (
	"crypto/sha256"
	"crypto/subtle"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/silt/silt/discovery/notification"
	"github.com/silt/silt/internal/queue"
	"github.com/silt/silt/internal/telemetry"
)

// maxWaiting bounds the events that are held while the table or the queue is out of reach.
const maxWaiting = 20_000

// remindEvery spaces the repeats of a warning about a fault that lasts.
const remindEvery = time.Minute

// Webhook takes MinIO's events into a queue. It answers before they are forwarded, because MinIO
// sends one at a time; any that a crash loses are found by the listing on the next start.
func Webhook(events queue.Queue, token string, log *slog.Logger, recorder *telemetry.Recorder) http.Handler {
	watch := &tokenWatch{log: log, telemetry: recorder, warning: rate.Sometimes{Interval: remindEvery}}
	full := &rate.Sometimes{Interval: remindEvery}
	want := sha256.Sum256([]byte(strings.TrimPrefix(token, "Bearer ")))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		got := sha256.Sum256([]byte(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")))
		switch {
		case r.Method == http.MethodHead: // MinIO's check that we are up
			return
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1:
			if r.Method == http.MethodPost {
				watch.refused(r)
			}
			http.Error(w, "the token is missing or wrong: MinIO's auth_token must equal --webhook-token", http.StatusUnauthorized)
			return
		case r.Method != http.MethodPost:
			http.Error(w, "events are sent by POST", http.StatusMethodNotAllowed)
			return
		}
		watch.accepted()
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
			full.Do(func() {
				log.Warn("Events are being refused, because too many are waiting. If MinIO does not send one again, the next full listing finds its file.")
			})
			http.Error(w, "too many events are waiting: try again later", http.StatusServiceUnavailable)
		}
	})
}

// tokenWatch makes a wrong token show in the log, the metrics and /readyz. The process is ready again a minute after the last
// refusal, since a load balancer would send an unready one no event to prove itself with. While events with the right token
// keep coming, it stays ready, so that a stranger can't take it out of service.
type tokenWatch struct {
	log       *slog.Logger
	telemetry *telemetry.Recorder
	warning   rate.Sometimes

	mu           sync.Mutex
	lastAccepted time.Time
	recovery     *time.Timer
}

func (t *tokenWatch) accepted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lastAccepted = time.Now()
	t.telemetry.Succeeded(telemetry.Webhook)
}

func (t *tokenWatch) refused(r *http.Request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.telemetry.Failed(r.Context(), telemetry.Webhook); time.Since(t.lastAccepted) < remindEvery {
		t.telemetry.Succeeded(telemetry.Webhook)
	}
	if t.recovery == nil {
		t.recovery = time.AfterFunc(remindEvery, func() { t.telemetry.Succeeded(telemetry.Webhook) })
	}
	t.recovery.Reset(remindEvery)
	t.warning.Do(func() {
		t.log.Warn("An event was refused, because its token is missing or wrong. MinIO's auth_token must equal --webhook-token.", "from", r.RemoteAddr)
	})
}
