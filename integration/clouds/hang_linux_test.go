package clouds_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
)

// How soon each of these happens is tested on a test's clock, in internal/service/outage.
func TestStoreThatHangs(t *testing.T) {
	t.Parallel()
	server := standin.Start(t, standin.StartMinIO)
	s := newSite(t, server, server, moto(t))
	address, err := standin.FreeAddress(t.Context())
	check(t, err)
	readiness := func(want int) func() bool {
		return func() bool {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/readyz", nil)
			check(t, err)
			response, err := http.DefaultClient.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == want
		}
	}
	q := standin.NewQueue(t, s.queues)
	idle := s.command("worker", "--queue", q.Receive, "--http", address).Start(t)
	harness.Eventually(t, "the worker to be ready", readiness(http.StatusOK))

	event, frozen, busy := s.s3Event(s.upload("a.json")), make(chan func() error, 1), *s
	freeze := sync.OnceFunc(func() {
		thaw, err := server.Freeze()
		if frozen <- thaw; err != nil {
			t.Error(err)
		}
	})
	busy.source = s.source.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if reads("a.json")(r) {
			freeze()
		}
		server.ServeHTTP(w, r)
	})
	oneOff := busy.command("load").Start(t)
	thaw := <-frozen
	harness.Eventually(t, "the idle worker to be unready", readiness(http.StatusServiceUnavailable))
	harness.Eventually(t, "its warning", func() bool { return strings.Contains(idle.Stderr(), "not answering") })
	if log := oneOff.Wait(t).Expect(t, 1).Stderr; !strings.Contains(log, "not answering") || !strings.Contains(log, "no answer") {
		t.Errorf("the load said:\n%s", log)
	}

	check(t, thaw())
	s.send(q, event)
	s.awaitRows(idle)
	harness.Eventually(t, "the worker to be ready again", readiness(http.StatusOK))
	s.stop(idle)
	s.verify()
}
