package catalogs

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/silt/silt/internal/testkit/standin"
)

// front stands between Silt and a catalog. It notes what passes, and makes the faults that a test asks for.
type front struct {
	url string

	mu      sync.Mutex
	fault   fault
	changes int
	secrets []string
}

// fault reports whether it has dealt with a request. It may pass that on to the catalog.
type fault func(w http.ResponseWriter, r request, pass func()) bool

type request struct {
	*http.Request
	body string
}

// changes reports whether a request would change a table or make one.
func (r request) changes() bool {
	if action := r.Header.Get("X-Amz-Target"); action != "" {
		return !strings.HasPrefix(action, "AWSGlue.Get")
	}
	return r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "-credentials") && !strings.HasSuffix(r.URL.Path, "/tokens")
}

// failing answers some requests with a server error.
func failing(which func(request) bool) fault {
	return func(w http.ResponseWriter, r request, _ func()) bool {
		if which(r) {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return which(r)
	}
}

var down = failing(func(request) bool { return true })

var secretField = regexp.MustCompile(`(?:access.key(?:.id)?|session.token|access_token)": ?"([^"]+)"`)

func newFront(t *testing.T, catalog string) *front {
	f := &front{}
	f.url = standin.Proxy(t, catalog, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.Header.Del("Accept-Encoding")
		seen, reply := request{r, string(body)}, httptest.NewRecorder()
		pass := func() { server.ServeHTTP(reply, r) }
		f.mu.Lock()
		fault := f.fault
		f.mu.Unlock()
		if fault != nil && fault(w, seen, pass) {
			return
		}
		pass()
		f.note(seen, reply.Body.String())
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = reply.Body.WriteTo(w)
	})
	return f
}

func (f *front) note(r request, reply string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if r.changes() {
		f.changes++
	}
	for _, found := range secretField.FindAllStringSubmatch(reply, -1) {
		f.secrets = append(f.secrets, found[1])
	}
}

// set replaces the fault. With nil there is none.
func (f *front) set(fault fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fault = fault
}

func (f *front) changeCount() int {
	if f == nil {
		return 0
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.changes
}

func (f *front) handedOut() []string {
	if f == nil {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.secrets)
}
