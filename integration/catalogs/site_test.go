package catalogs

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/cloud"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// site is a source folder, named in, and a table of some kind. Commands run in the folder above the source.
type site struct {
	*testing.T
	dir, table string
	// find are the flags that every command needs, and create those that only the first load does.
	find, create []string
	env          []string
	// written are the folders in which Silt may write.
	written []storage.Store
	// read returns the rows by a reader that is not ours, and listed the columns that the catalog has, if it keeps its own.
	read   func() []oracle.Row
	listed func() string
	// bucket is set by newBucket.
	bucket standin.Bucket
	// front is nil without a catalog.
	front *front
	// started are checked for secrets when the test ends.
	started []*harness.Process
}

func newSite(t *testing.T) *site {
	s := &site{T: t, dir: t.TempDir()}
	s.ok(os.Mkdir(s.path("in"), 0o755))
	s.ok(os.Mkdir(s.path("lake"), 0o755))
	lake, err := stores.ParseLocation(s.path("lake"))
	s.ok(err)
	store, err := cloud.OpenStore(t.Context(), lake)
	s.ok(err)
	s.written = append(s.written, store)
	t.Cleanup(func() {
		for _, p := range s.started {
			for _, secret := range s.secrets() {
				if said := p.Stdout() + p.Stderr(); strings.Contains(said, secret) {
					t.Errorf("the secret %s was printed:\n%s", secret, said)
				}
			}
		}
	})
	return s
}

func newName() string { return "t" + strings.ToLower(rand.Text()[:10]) }

func (s *site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

// put writes a file whole, so that a watching process never meets a part of it.
func (s *site) put(name, content string) {
	s.Helper()
	s.ok(os.MkdirAll(filepath.Dir(s.path(name)), 0o755))
	s.ok(os.WriteFile(s.path("part"), []byte(content+"\n"), 0o644))
	s.ok(os.Rename(s.path("part"), s.path(name)))
}

// arrive writes the files from one number up to another, each with the row that has its number as its id.
func (s *site) arrive(from, to int) {
	for id := from; id < to; id++ {
		s.put(fmt.Sprintf("in/%d.json", id), fmt.Sprintf(`{"id":%d}`, id))
	}
}

func (s *site) startIn(dir, program string, args ...string) *harness.Process {
	s.Helper()
	p := harness.Command{Name: program, Args: args, Dir: dir}.With(standin.Env()...).With(s.env...).With("SILT_LOG_LEVEL=debug").Start(s)
	s.started = append(s.started, p)
	return p
}

// run runs silt with just these arguments.
func (s *site) run(args ...string) harness.Result {
	s.Helper()
	return s.startIn(s.dir, "silt", args...).Wait(s)
}

// start starts a command on the table.
func (s *site) start(verb string, args ...string) *harness.Process {
	s.Helper()
	switch own := slices.Concat([]string{s.table}, s.find, args); verb {
	case "notifier", "worker":
		return s.startIn(s.dir, verb, append([]string{"in"}, own...)...)
	case "load", "plan", "adopt":
		return s.startIn(s.dir, "silt", append([]string{verb, "in"}, own...)...)
	default:
		return s.startIn(s.dir, "silt", append([]string{verb}, own...)...)
	}
}

// silt runs a command on the table, which must succeed.
func (s *site) silt(verb string, args ...string) harness.Result {
	s.Helper()
	return s.start(verb, args...).Wait(s).Expect(s, 0)
}

// first gives the flags of a load that may have to make the table.
func (s *site) first(flags ...string) []string {
	return slices.Concat(s.create, []string{"--infer-column-types"}, flags)
}

// watching are the flags of a process that loads each file soon.
var watching = []string{"--watch", "--trigger-interval", "100ms"}

func (s *site) stop(p *harness.Process) {
	s.Helper()
	p.Stop(s, syscall.SIGTERM).Expect(s, 0)
}

var (
	word      = regexp.MustCompile(`(?:'[^']*'|[^\s'])+`)
	debugLine = regexp.MustCompile(`(?m)^debug: .*$`)
)

// follow runs the suggested command that starts so, as it is printed but from another folder.
func (s *site) follow(said harness.Result, start string) harness.Result {
	s.Helper()
	line := regexp.MustCompile(`(?m)` + start + ` .*$`).FindString(said.Stdout + debugLine.ReplaceAllString(said.Stderr, ""))
	if line == "" {
		s.Fatalf("no %s is suggested in:\n%s%s", start, said.Stdout, said.Stderr)
	}
	words := word.FindAllString(line, -1)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "'", "")
	}
	return s.startIn(s.TempDir(), words[0], words[1:]...).Wait(s).Expect(s, 0)
}

func (s *site) expectIn(text string, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			s.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// expectRows compares the table's rows, less Silt's own columns and all nulls.
func (s *site) expectRows(want ...string) {
	s.Helper()
	rows := s.read()
	for _, row := range rows {
		for name, value := range row {
			if value == nil || strings.HasPrefix(name, "_") {
				delete(row, name)
			}
		}
	}
	if got := oracle.Sorted(rows); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Fatalf("the table has %q, want %q", got, want)
	}
}

// expectArrived wants each of the first so many files that arrive writes, once.
func (s *site) expectArrived(files int) {
	s.Helper()
	var want []string
	for id := range files {
		want = append(want, fmt.Sprintf(`{"id":%d}`, id))
	}
	s.expectRows(want...)
}

// expectListed compares the catalog's columns, less Silt's own.
func (s *site) expectListed(want string) {
	s.Helper()
	if s.listed == nil {
		return
	}
	if got := regexp.MustCompile(`,_\w+ \w+`).ReplaceAllString(s.listed(), ""); got != want {
		s.Errorf("the catalog lists %q, want %q", got, want)
	}
}

func (s *site) awaitFiles(files int) {
	s.Helper()
	harness.Eventually(s, fmt.Sprint(files, " loaded files"), func() bool {
		return strings.Contains(s.start("status", "--json").Wait(s).Stdout, fmt.Sprintf(`"files":%d,`, files))
	})
}

func (s *site) awaitLog(p *harness.Process, text string) {
	s.Helper()
	harness.Eventually(s, text, func() bool { return strings.Contains(p.Stdout()+p.Stderr(), text) || p.Exited() })
	s.expectIn(p.Stdout()+p.Stderr(), text)
}

var pageAddress = regexp.MustCompile(`(?:page is at http://|Listening.* http=)(127\.0\.0\.1:\d+)`)

// page returns what a process that was given --http 127.0.0.1:0 serves at its root.
func (s *site) page(p *harness.Process) string {
	s.Helper()
	var found []string
	harness.Eventually(s, "the page's address", func() bool {
		found = pageAddress.FindStringSubmatch(p.Stdout() + p.Stderr())
		return found != nil
	})
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, "http://"+found[1], nil)
	s.ok(err)
	response, err := http.DefaultClient.Do(request)
	s.ok(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.ok(err)
	return string(body)
}
