package commands

import (
	"fmt"
	"image/color"
	"image/png"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/net/html"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/tools"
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

var listening = regexp.MustCompile(`127\.0\.0\.1:[1-9]\d*`)

// serve starts a command that serves the page on a free port.
func (f folder) serve(args ...string) (process *harness.Process, url string) {
	f.Helper()
	process = f.silt(append(args, "--http", "127.0.0.1:0")...).Start(f)
	harness.Eventually(f, "the page", func() bool {
		url = "http://" + listening.FindString(process.Stdout()+process.Stderr()) + "/"
		return url != "http:///" && f.request(http.MethodGet, url, "").StatusCode == http.StatusOK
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

func TestPageInChromium(t *testing.T) {
	chromium := tools.Require(t, "chromium")
	f := drifted(t)
	_, url := f.serve("ui", "t", "--show-examples")
	screenshot := filepath.Join(f.dir, "page.png")
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--user-data-dir=" + filepath.Join(f.dir, "profile"), "--enable-logging=stderr", "--dump-dom", "--screenshot=" + screenshot,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	var console strings.Builder
	browser := exec.CommandContext(t.Context(), chromium, append(args, url)...)
	browser.Stderr = &console
	dump, err := browser.Output()
	if err != nil || strings.Contains(console.String(), "Content Security Policy") {
		t.Fatalf("%v\n%s", err, console.String())
	}
	document, err := html.Parse(strings.NewReader(string(dump)))
	if err != nil {
		t.Fatal(err)
	}

	text, elements := map[string]string{}, map[string]int{}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode {
			elements[node.Data]++
		}
		for parent := range node.Ancestors() {
			if at := slices.IndexFunc(parent.Attr, func(a html.Attribute) bool { return a.Key == "id" }); at >= 0 && node.Type == html.TextNode {
				text[parent.Attr[at].Val] += node.Data
			}
		}
	}
	for id, wanted := range map[string][]string{
		"rows": {"5"}, "rate": {"40%"}, "rescued": {rescuedValue, "<u>new", "/t 'n STRING'"},
		"failed": {"3" + markup}, "history": {"Version 1", "2" + markup, "<u>new"},
	} {
		for _, want := range wanted {
			if !strings.Contains(text[id], want) {
				t.Errorf("#%s lacks %q: %s", id, want, text[id])
			}
		}
	}
	if elements["img"] != 1 || elements["script"]+elements["u"] != 0 || elements["svg"] != 2 || elements["rect"] < 2 {
		t.Errorf("want the logo, two charts with bars, and no element from the data; got %v", elements)
	}
	if corner := firstPixel(t, screenshot); corner != (color.RGBA{0xf6, 0xf4, 0xef, 0xff}) && corner != (color.RGBA{0x12, 0x17, 0x19, 0xff}) {
		t.Errorf("the style sheet was not applied: the background is %v", corner)
	}
}

func firstPixel(t *testing.T, path string) color.Color {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	return color.RGBAModel.Convert(picture.At(0, 0))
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
