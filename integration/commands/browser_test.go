package commands

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/tools"
)

// browser is one tab of Chromium, driven by the DevTools protocol over a pair of pipes.
type browser struct {
	*testing.T
	commands, replies *os.File
	reader            *bufio.Reader
	calls             int
	session           string
}

type object = map[string]any

func newBrowser(t *testing.T) *browser {
	t.Helper()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--user-data-dir=" + t.TempDir(), "--remote-debugging-pipe",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	theirCommands, commands, err := os.Pipe()
	check(t, err)
	replies, theirReplies, err := os.Pipe()
	check(t, err)
	chromium := exec.Command(tools.Require(t, "chromium"), args...) //nolint:noctx // It is asked to close, so that it takes its children with it.
	chromium.ExtraFiles = []*os.File{theirCommands, theirReplies}
	// Its children share this pipe, so Wait also waits for them to leave the profile alone.
	chromium.Stderr, chromium.WaitDelay = new(strings.Builder), 10*time.Second
	check(t, chromium.Start())
	_, _ = theirCommands.Close(), theirReplies.Close()
	t.Cleanup(func() {
		_, _ = commands.WriteString(`{"id":0,"method":"Browser.close"}` + "\x00")
		_, _, _ = commands.Close(), chromium.Wait(), replies.Close()
	})

	b := &browser{T: t, commands: commands, replies: replies, reader: bufio.NewReader(replies)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &tab)
	b.call("Target.attachToTarget", object{"targetId": tab.TargetID, "flatten": true}, &tab)
	b.session = tab.SessionID
	return b
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (b *browser) call(method string, params object, result any) {
	b.Helper()
	b.calls++
	command, err := json.Marshal(struct {
		ID      int    `json:"id"`
		Session string `json:"sessionId,omitempty"`
		Method  string `json:"method"`
		Params  object `json:"params"`
	}{b.calls, b.session, method, params})
	check(b.T, err)
	_, err = b.commands.Write(append(command, 0))
	check(b.T, err)
	check(b.T, b.replies.SetReadDeadline(time.Now().Add(3*time.Minute)))
	for {
		message, err := b.reader.ReadBytes(0)
		check(b.T, err)
		var reply struct {
			ID            int
			Result, Error json.RawMessage
		}
		if check(b.T, json.Unmarshal(message[:len(message)-1], &reply)); reply.ID != b.calls {
			continue
		}
		if reply.Error != nil {
			b.Fatalf("%s: %s", method, reply.Error)
		}
		if result != nil {
			check(b.T, json.Unmarshal(reply.Result, result))
		}
		return
	}
}

// eval returns the value of a JavaScript expression, as a string.
func (b *browser) eval(expression string) string {
	b.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	if b.call("Runtime.evaluate", object{"expression": "String(" + expression + ")"}, &reply); reply.ExceptionDetails != nil {
		b.Fatalf("%s: %s", expression, reply.ExceptionDetails)
	}
	return reply.Result.Value
}

// text is what a visitor sees in the first element that matches.
func (b *browser) text(selector string) string {
	b.Helper()
	return b.eval(fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector))
}

func (b *browser) expect(selector string, wanted ...string) {
	b.Helper()
	got := b.text(selector)
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			b.Errorf("%s lacks %q: %s", selector, want, got)
		}
	}
}

// await loads a page until it has been read in full or can't be, and opens with a health and a reason that has the text.
func (b *browser) await(url, health, reason string) {
	b.Helper()
	var last string
	harness.Eventually(b, "the page to be "+health+" with "+reason, func() bool {
		b.call("Page.navigate", object{"url": url}, nil)
		harness.Eventually(b, "the page to load", func() bool { return b.eval("document.readyState") == "complete" })
		if got := b.text("main > :first-child h2"); got != last {
			last = got
			b.Log(got)
		}
		return strings.HasPrefix(last, health) && strings.Contains(last, reason) && !strings.Contains(b.text("main"), "still being read")
	})
}

// layoutFaults lists what would make the page hard to read.
const layoutFaults = `(() => {
	const faults = [], all = s => [...document.querySelectorAll(s)].filter(e => e.checkVisibility()), box = e => e.getBoundingClientRect();
	const fault = (what, e) => faults.push(what + ': ' + e.textContent.trim().slice(0, 40));
	const apart = items => items.forEach((a, i) => items.slice(0, i).forEach(b => {
		const p = box(a), q = box(b);
		if (p.left < q.right - .5 && q.left < p.right - .5 && p.top < q.bottom - .5 && q.top < p.bottom - .5) fault('overlaps ' + b.textContent, a);
	}));
	if (getComputedStyle(document.body).maxWidth == 'none') fault('no style sheet', document.body);
	if (document.documentElement.scrollWidth > document.documentElement.clientWidth) fault('scrolls sideways', document.body);
	if (box(document.querySelector('#health b')).bottom > 260) fault('is far down', document.querySelector('#health'));
	for (const e of all('body *')) {
		const card = box(e.parentElement.closest('section, body'));
		if (box(e).left < card.left || box(e).right > card.right) fault('sticks out', e);
	}
	for (const e of all('svg text')) if (box(e).height < 12) fault('is too small', e);
	for (const e of all('nav a')) if (e.scrollWidth > e.clientWidth) fault('is wider than its button', e);
	for (const e of all('.totals > :not(:last-child) dt + dd')) if (box(e).height > 40) fault('is broken over lines', e);
	apart(all('nav a, svg text'));
	return faults.join('\n');
})()`

// checkLayout looks at the page on two phones and a desktop. With -artifacts, go test keeps a picture of each.
func (b *browser) checkLayout(name string) {
	b.Helper()
	for _, width := range []int{320, 390, 1280} {
		b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 700, "deviceScaleFactor": 1, "mobile": width < 500}, nil)
		if faults := b.eval(layoutFaults); faults != "" {
			b.Errorf("%s at %d px:\n%s", name, width, faults)
		}
		if flag.Lookup("test.artifacts").Value.String() != "true" {
			continue
		}
		var picture struct{ Data []byte }
		b.call("Page.captureScreenshot", object{"captureBeyondViewport": true, "optimizeForSpeed": true}, &picture)
		check(b.T, os.WriteFile(filepath.Join(b.ArtifactDir(), fmt.Sprintf("%s-%d.png", name, width)), picture.Data, 0o644))
	}
}

// colour is that of an element's text.
func (b *browser) colour(selector string) string {
	b.Helper()
	return b.eval(fmt.Sprintf("getComputedStyle(document.querySelector(%q)).color", selector))
}
