package commands

import (
	"net/http"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
)

func TestPageOnABucketAsEachProgramServesIt(t *testing.T) {
	f := newFolder(t)
	minio := standin.Start(t, standin.StartMinIO)
	queue := standin.NewQueue(t, standin.Start(t, standin.StartMoto))
	var unlistable, hanging atomic.Bool
	landing, lake := standin.NewBucket(t, minio), standin.NewBucket(t, minio)
	upload := func(name, content string) {
		check(t, stores.Put(t.Context(), landing.Store(t, "in"), name, []byte(content)))
	}
	source := landing.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if unlistable.Load() && r.URL.Query().Has("list-type") {
			w.WriteHeader(http.StatusForbidden)
		} else {
			server.ServeHTTP(w, r)
		}
	}).At("in")
	table := lake.Through(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		harness.Eventually(t, "the store to wake", func() bool { return !hanging.Load() || r.Context().Err() != nil })
		server.ServeHTTP(w, r)
	}).At("orders")
	serve := func(c harness.Command) (*harness.Process, string) { return f.listen(c.With(standin.Env()...)) }

	b := newBrowser(t)
	_, notifierPage := serve(harness.Notifier(source, table, "--queue", queue.Send, "--trigger-interval=200ms"))
	worker, workerPage := serve(harness.Worker(source, table, "--queue", queue.Receive, "--trigger-interval=200ms", "--stop-on-new-columns"))
	pages := map[string]string{"notifier": notifierPage, "worker": workerPage}
	expectAll := func(health, reason string) {
		t.Helper()
		for program, url := range pages {
			if b.await(url, health, reason); program != "notifier" {
				b.checkLayout(program + "-" + health)
			}
		}
	}

	expectAll("waiting", landing.URL+"/in")
	if got := b.text("main"); strings.Contains(got, "Rows") || strings.Contains(got, "Every value") {
		t.Errorf("with no table, the page says %s", got)
	}

	upload("a.json", `{"n":1}`)
	expectAll("healthy", "the last file was loaded")
	_, pages["ui"] = serve(harness.Silt("ui", table))
	b.await(pages["ui"], "healthy", "")
	b.expect("h1", "orders")
	b.expect("#rescued", "Every value fits its column.")

	unlistable.Store(true)
	b.await(notifierPage, "stuck", "the source can't be listed")
	// A notifier may have no right to write, so it leaves no note.
	harness.Notifier(source, table, "--queue", queue.Send, "--once").With(standin.Env()...).Run(t).Expect(t, 1)
	if got := harness.Silt("status", table).With(standin.Env()...).OK(t).Stdout; strings.Contains(got, "Forbidden") {
		t.Errorf("a notifier left a note: %s", got)
	}
	unlistable.Store(false)

	upload("cut.json.gz", "\x1f\x8b\x08")
	expectAll("attention", "1 file failed")

	// The page answers while the store does not, even if it never has, and reloads until it does.
	hanging.Store(true)
	_, latePage := serve(harness.Silt("ui", table))
	for _, url := range []string{latePage, workerPage} {
		b.await(url, "stuck", "store has not answered")
	}
	b.checkLayout("hanging")
	if got := b.eval(`document.querySelector('meta[http-equiv=refresh]').content`); got != "10" {
		t.Errorf("the page reloads after %q", got)
	}
	for path, want := range map[string]int{"healthz": http.StatusOK, "readyz": http.StatusServiceUnavailable} {
		if got := f.request(http.MethodGet, latePage+path, "").StatusCode; got != want {
			t.Errorf("/%s answered %d", path, got)
		}
	}
	hanging.Store(false)
	b.await(latePage, "attention", "1 file failed")

	// The worker is gone with its page, and the others tell why.
	upload("b.json", `{"n":2,"coupon":"x"}`)
	worker.Wait(t).Expect(t, 3)
	delete(pages, "worker")
	expectAll("stuck", "new fields [coupon]")

	worker, pages["worker"] = serve(harness.Worker(source, table, "--queue", queue.Receive, "--stop-on-new-columns"))
	b.await(pages["ui"], "attention", "1 file failed")
	worker.Stop(t, syscall.SIGTERM).Expect(t, 0)
}
