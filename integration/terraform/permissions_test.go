package terraform

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
)

// cloud reads one module's state, and stands in for its cloud.
type cloud interface {
	container(t *testing.T, deployed state, name string) container
	// grants returns whether the module lets a container do something.
	grants(t *testing.T, deployed state, name string) func(need) bool
	// start starts stand-ins with the buckets landing and lake, and the module's queues.
	start(t *testing.T) site
	// actions lists what the test must see each container need, or it has not exercised them.
	actions() map[string][]string
}

// site is a cloud's running stand-ins.
type site struct {
	landing standin.Bucket
	// announce sends a new file's event, where the stand-in does not.
	announce func(key string)
	// connect leads a command's requests to the stand-ins, past the guard.
	connect func(harness.Command, *guard) harness.Command
}

// need is the permission that a request takes, in its cloud's words.
type need struct{ action, resource string }

// guard refuses what a container's grants do not cover, and remembers what was asked.
type guard struct {
	grants func(need) bool
	mu     sync.Mutex
	asked  map[need]bool
	// probed reports that the container has begun to check that its stores answer.
	probed atomic.Bool
}

func (g *guard) allows(n need) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.asked[n] = g.grants(n)
	return g.asked[n]
}

func (g *guard) snapshot() map[need]bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.asked)
}

// before returns a proxy's middle, given what each request needs.
func (g *guard) before(needs func(*http.Request) need) standin.Middle {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "_silt_probe") {
			g.probed.Store(true)
		}
		if g.allows(needs(r)) {
			server.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusForbidden)
		}
	}
}

// unknown is the need of a request that the test can't name. No module grants it.
func unknown(r *http.Request) need { return need{"unknown " + r.Method, r.URL.String()} }

func peekBody(r *http.Request) []byte {
	body, _ := io.ReadAll(r.Body) // The server gets as much, and refuses it if it is cut.
	r.Body = io.NopCloser(bytes.NewReader(body))
	return body
}

func replaceInArgs(command harness.Command, oldNew ...string) harness.Command {
	command.Args = slices.Clone(command.Args)
	for i, arg := range command.Args {
		command.Args[i] = strings.NewReplacer(oldNew...).Replace(arg)
	}
	return command
}

func createBuckets(t *testing.T, server standin.Buckets) (landing standin.Bucket) {
	t.Helper()
	_, err := server.CreateBucket(t.Context(), "lake")
	check(t, err)
	landing, err = server.CreateBucket(t.Context(), "landing")
	check(t, err)
	return landing
}

func createQueue(t *testing.T, server standin.Queues, name string) standin.Queue {
	t.Helper()
	q, err := server.CreateQueue(t.Context(), name)
	check(t, err)
	return q
}

// largeFile gives a Parquet file that has to be uploaded in parts.
func largeFile() []byte {
	var text []byte
	noise := make([]byte, 64<<10)
	for id := 100; len(text) < 2*remote.PartSize; id++ {
		_, _ = rand.Read(noise)
		text = fmt.Appendf(text, "{\"id\":%d,\"noise\":%q}\n", id, base64.StdEncoding.EncodeToString(noise))
	}
	return text
}

// testPermissions takes the containers through all their work, with only the module's grants.
func testPermissions(t *testing.T, c cloud, deployed state) {
	s := c.start(t)
	landing := s.landing.Store(t, "")
	upload := func(name string, content []byte) {
		check(t, stores.Put(t.Context(), landing, "orders/"+name, content))
		s.announce("orders/" + name)
	}
	guards, commands, processes := map[string]*guard{}, map[string]harness.Command{}, map[string]*harness.Process{}
	awaitArchived := func(name string) {
		harness.Eventually(t, name+" to be loaded and moved", func() bool {
			if failOnRefusals(t, guards); processes["notifier"].Exited() || processes["worker"].Exited() {
				t.Fatal("a container has stopped")
			}
			_, archived := landing.Stat(t.Context(), "done/"+name)
			_, left := landing.Stat(t.Context(), "orders/"+name)
			return archived == nil && left != nil
		})
	}

	upload("existing.json", []byte("{\"id\":1}\n{broken\n"))
	for _, name := range []string{"notifier", "worker"} {
		guards[name] = &guard{grants: c.grants(t, deployed, name), asked: map[need]bool{}}
		commands[name] = s.connect(replaceInArgs(c.container(t, deployed, name).command(), "--http=:8080", "--http=127.0.0.1:0"), guards[name])
		processes[name] = commands[name].With("SILT_QUEUE_LEASE=1s").Start(t)
	}
	awaitArchived("existing.json")
	upload("large.json", largeFile())
	awaitArchived("large.json")
	for name, g := range guards {
		harness.Eventually(t, "the "+name+" to probe its stores", g.probed.Load)
	}
	for _, p := range processes {
		p.Stop(t, syscall.SIGTERM).Expect(t, 0)
	}

	// Workers do these by themselves, but rarely.
	worker := commands["worker"]
	for _, upkeep := range []string{"compact", "vacuum"} {
		harness.Silt(upkeep, worker.Args[1]).With(worker.Env...).OK(t)
	}

	failOnRefusals(t, guards)
	for name, actions := range c.actions() {
		asked := slices.Collect(maps.Keys(guards[name].snapshot()))
		for _, action := range actions {
			if !slices.ContainsFunc(asked, func(n need) bool { return n.action == action }) {
				t.Errorf("the %s never needed %s", name, action)
			}
		}
	}
}

func failOnRefusals(t *testing.T, guards map[string]*guard) {
	t.Helper()
	for name, g := range guards {
		for n, allowed := range g.snapshot() {
			// At start, Silt asks whether its source is a single file, and takes a refusal for no.
			probe := strings.HasSuffix(n.resource, "landing/orders") || strings.HasSuffix(n.resource, "landing/objects/orders")
			// Asking how a queue is doing is optional too, and no narrow role of Google's or Azure's allows it.
			if probe = probe || n.action == "pubsub.get" || name == "notifier" && n.action == "queues/read"; !allowed && !probe {
				t.Fatalf("the module does not grant the %s %s on %s", name, n.action, n.resource)
			}
		}
	}
}
