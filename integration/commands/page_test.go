package commands

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/ingest"
	"github.com/silt/silt/integration/harness"
)

const (
	markup       = `<img src=x onerror="document.title='run'"><b>`
	rescuedValue = "<script>private()</script>"
)

// drifted loads a table that has markup in a column, a file, a failed file and a rescued value.
func drifted(t *testing.T) folder {
	t.Helper()
	f := newFolder(t)
	f.write("1.json", `{"n":1}`+"\n"+`{"n":2}`)
	f.write("2"+markup+".json", fmt.Sprintf(`{"n":%q,"<u>new":1}`+"\n"+`{"n":3,"<u>new":2}`, rescuedValue))
	f.write("3"+markup+".json.gz", "\x1f\x8b\x08")
	f.silt("load", "in", "t", "--schema-hints", "n INT", "--sample-files=1").Run(t).Expect(t, 4)
	f.write("4.json", `{"<u>new":1,"<U>NEW":2}`)
	f.silt("load", "in", "t").OK(t)
	return f
}

var listening = regexp.MustCompile(`(?:at http://|http=)(127\.0\.0\.1:\d+)`)

// serve starts a command that serves the page on a free port.
func (f folder) serve(args ...string) (process *harness.Process, url string) {
	f.Helper()
	return f.listen(f.silt(args...))
}

func (f folder) listen(c harness.Command) (process *harness.Process, url string) {
	f.Helper()
	c.Args = append(c.Args, "--http", "127.0.0.1:0")
	process = c.Start(f)
	harness.Eventually(f, "the page", func() bool {
		found := listening.FindStringSubmatch(process.Stdout() + process.Stderr())
		if found != nil {
			url = "http://" + found[1] + "/"
		}
		return found != nil
	})
	return process, url
}

type response struct {
	StatusCode int
	Header     http.Header
	Body       string
}

func (f folder) request(method, url, host string) response {
	f.Helper()
	request, err := http.NewRequestWithContext(f.Context(), method, url, nil)
	if err != nil {
		f.Fatal(err)
	}
	request.Host = host
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		f.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		f.Fatal(err)
	}
	return response{reply.StatusCode, reply.Header, string(body)}
}

func TestPageIsReadOnlyAndPrivate(t *testing.T) {
	f := drifted(t)
	for _, args := range [][]string{{"ui", "t"}, {"load", "in", "t", "--watch"}} {
		process, url := f.serve(args...)
		page := f.request(http.MethodGet, url, "localhost")
		if !strings.Contains(page.Body, "does not fit INT") || strings.Contains(page.Body, "private") {
			t.Errorf("%s: the page must name the rescue and not its value:\n%s", args[0], page.Body)
		}
		if policy := page.Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", args[0], policy)
		}
		for _, c := range []struct {
			method, path, host string
			want               int
		}{
			{http.MethodGet, "", "elsewhere.example", http.StatusForbidden},
			{http.MethodPost, "", "", http.StatusMethodNotAllowed},
			{http.MethodGet, "page.html", "", http.StatusNotFound},
			{http.MethodGet, "?since=ever", "", http.StatusBadRequest},
			{http.MethodGet, "?since=24h", "[::1]:80", http.StatusOK},
		} {
			if got := f.request(c.method, url+c.path, c.host).StatusCode; got != c.want {
				t.Errorf("%s: %+v got %d", args[0], c, got)
			}
		}
		process.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}
}

func TestPageKeepsTheDataAsText(t *testing.T) {
	f := drifted(t)
	_, url := f.serve("ui", "t", "--show-examples")
	b := newBrowser(t)
	b.await(url, "attention", "1 file failed")
	b.expect("#rows", "5")
	b.expect("#rate", "40%")
	b.expect("#rescued", rescuedValue, "<u>new", "/t 'n STRING'")
	b.expect("#failed", "3"+markup)
	b.expect("#history", "Version 1", "2"+markup, "<u>new")
	if got := b.eval(`['img', 'script, u', 'svg', 'svg:has(rect)'].map(s => document.querySelectorAll(s).length)`); got != "1,0,2,2" {
		t.Errorf("want the logo, no element from the data, and two charts with bars; got %s", got)
	}
	b.checkLayout("drifted")
}

func TestPagePutsTheNewestTroubleFirst(t *testing.T) {
	f := newFolder(t)
	f.write("a.json", `{"n":1}`+"\n{oops")
	for i := range 59 {
		f.write(fmt.Sprintf("b%02d.json.gz", i), "\x1f\x8b\x08")
	}
	f.silt("load", "in", "t").Run(t).Expect(t, 4)
	f.write("a.json", `{"n":2}`)
	f.silt("load", "in", "t").OK(t)
	f.write("z?day=4.json.gz", "\x1f\x8b\x08")
	f.silt("load", "in", "t").Run(t).Expect(t, 4)
	f.silt("load", "in/a.json", "t", "--pipeline", "eu").OK(t)
	f.silt("load", "gone", "t", "--pipeline", "eu").Run(t).Expect(t, 1)

	_, url := f.serve("ui", "t")
	b := newBrowser(t)
	b.await(url, "attention", "60 files failed; 1 file changed")
	table, err := filepath.EvalSymlinks(filepath.Join(f.dir, "t"))
	check(t, err)
	b.expect("#health #next", "silt replay "+table+" --failed")
	if got := b.eval(`[...document.querySelectorAll('#health + #failed h3 code')].slice(0, 3).map(e => e.innerText)`); got != "z?day=4.json.gz,a.json,b58.json.gz" {
		t.Errorf("the files below the health start with %s", got)
	}
	b.expect("#failed", "and 40 more")
	if listed := f.shell(b.text("#failed .command")); strings.Count(listed, "\nfailed ") != 60 {
		t.Errorf("the page's command listed\n%s", listed)
	}
	b.expect("#others", "eu", "stuck", "gone/ does not exist", "silt status "+table+" --pipeline eu")
	if warning := b.colour("#health b"); b.colour("#corrupt") != warning || b.colour("#changed") != warning || b.colour("#rows") == warning {
		t.Error("corrupt records and changed files must have the colour of a warning, and the rows must not")
	}
	b.checkLayout("attention")
}

func TestPageOfARangeEndsNowAndTellsOfOlderRescues(t *testing.T) {
	f := newFolder(t)
	f.write("a.json", `{"n":1}`+"\n"+`{"n":"x"}`)
	// Inside the bubble it is the year 2000, so this load is long ago.
	synctest.Test(t, func(t *testing.T) {
		check(t, os.Chtimes(filepath.Join(f.dir, "in", "a.json"), time.Time{}, time.Now().Add(-time.Hour)))
		_, err := ingest.Run(t.Context(), ingest.Config{
			Source: filepath.Join(f.dir, "in"), Table: filepath.Join(f.dir, "t"), Options: map[string]string{"schema-hints": "n INT"},
		})
		check(t, err)
	})
	_, url := f.serve("ui", "t")
	b := newBrowser(t)
	b.await(url, "healthy", "years ago")
	if got := b.eval(`[...document.querySelectorAll('.rows rect')].map(e => parseFloat(e.getAttribute('x')) < 10)`); got != "true" {
		t.Errorf("the one load must be at the far left, with the idle years after it: %s", got)
	}

	f.write("b.json", `{"n":2}`)
	f.silt("load", "in", "t").OK(t)
	for since, period := range map[string]string{"1h": "per minute", "24h": "per 30 minutes", "7d": "per 3 hours", "30d": "per 12 hours"} {
		b.await(url+"?since="+since, "healthy", "1 older row rescued")
		harness.Eventually(t, "the new row", func() bool { b.await(url+"?since="+since, "healthy", ""); return b.text("#rows") == "1" })
		b.expect(".rows h2", period)
		if got := b.eval(`[...document.querySelectorAll('.rows rect')].map(e => parseFloat(e.getAttribute('x')) > 90)`); got != "true" {
			t.Errorf("%s: the one load must be at the far right: %s", since, got)
		}
		if got := b.text("#rescued"); !strings.Contains(got, "before the last") || strings.Contains(got, "Every value fits") {
			t.Errorf("%s: %s", since, got)
		}
		b.checkLayout(since)
	}
}

func TestUIAnswersHealthChecksAndNoticesThatItsTableIsGone(t *testing.T) {
	f := newFolder(t)
	f.write("a.json", `{"n":1}`)
	f.silt("load", "in", "t").OK(t)
	_, url := f.serve("ui", "t")
	for path, want := range map[string]string{"healthz": "ok", "readyz": "ok", "metrics": "go_goroutines"} {
		if got := f.request(http.MethodGet, url+path, ""); got.StatusCode != http.StatusOK || !strings.Contains(got.Body, want) {
			t.Errorf("/%s answered %d: %s", path, got.StatusCode, got.Body)
		}
	}
	check(t, os.RemoveAll(filepath.Join(f.dir, "t")))
	f.awaitPage(url, "<b>stuck</b> <span>the table is gone")
	f.silt("load", "in", "t").OK(t)
	f.awaitPage(url, "<b>healthy</b>")
}

func (f folder) awaitPage(url, text string) {
	f.Helper()
	harness.Eventually(f, text, func() bool { return strings.Contains(f.request(http.MethodGet, url, "").Body, text) })
}

// A watch with no --http has only the note to tell by.
func TestStatusFollowsAWatchThatLosesItsSource(t *testing.T) {
	f := newFolder(t)
	in := filepath.Join(f.dir, "in")
	check(t, os.Mkdir(in, 0o755))
	watch := f.silt("load", "in", "t", "--watch", "--trigger-interval", "100ms").Start(t)
	awaitStatus := func(pattern string) {
		t.Helper()
		harness.Eventually(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(f.silt("status", "t").Run(t).Stdout) })
	}
	awaitStatus(`^waiting: .* from file:///\S+/in\n`)
	f.write("a.json", `{"n":1}`)
	awaitStatus(`^healthy: `)
	check(t, os.Rename(in, in+"-away"))
	awaitStatus(`^stuck: failing since .*: the source can't be listed: `)
	check(t, os.Rename(in+"-away", in))
	awaitStatus(`^healthy: `)

	// It stops when its table is deleted, and does not make the folder again to say so.
	check(t, os.Rename(filepath.Join(f.dir, "t"), filepath.Join(f.dir, "t-away")))
	watch.Wait(t).Expect(t, 1)
	if _, err := os.Stat(filepath.Join(f.dir, "t")); err == nil {
		t.Error("the table's folder is back")
	}
}

func TestPageOpensWithAStuckFile(t *testing.T) {
	f := newFolder(t)
	f.write("a.json", `{"n":1}`)
	f.silt("load", "in", "t").OK(t)
	f.write("held.json", `{"n":`)
	f.silt("load", "in", "t", "--mode", "FAILFAST").Run(t).Expect(t, 1)
	process, url := f.serve("ui", "t")
	_, health, _ := strings.Cut(f.request(http.MethodGet, url, "").Body, `<section id="health" class="stuck">`)
	if health, _, _ = strings.Cut(health, "</section>"); !strings.Contains(health, "held.json line 1") || !strings.Contains(health, "start the load") {
		t.Errorf("the page opens with %q", health)
	}
	process.Stop(t, syscall.SIGTERM).Expect(t, 0)
}
