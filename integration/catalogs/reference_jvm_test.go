//go:build jvm

package catalogs

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestReferenceServer(t *testing.T) {
	for name, test := range map[string]func(restSite){
		"every command":            restSite.useEveryCommand,
		"erasing a partition":      restSite.erasePartition,
		"a notifier and workers":   restSite.shareAQueue,
		"killed processes race":    restSite.raceAndKill,
		"a table of PyIceberg":     restSite.adoptTheirs,
		"an outage":                restSite.outlastAnOutage,
		"lost replies":             restSite.loseReplies,
		"dropped under a load":     restSite.drop,
		"a lost state":             func(r restSite) { r.loseTheState("lake/state") },
		"routed names":             restSite.route,
		"places that are not safe": restSite.refusePlaces,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(inREST(t))
		})
	}
}

func (r restSite) adoptTheirs() {
	r.pyiceberg(`
import pyarrow as pa
catalog.create_namespace(name.split(".")[0])
rows = pa.table({"id": [0], "file": [source + "/0.json"]})
catalog.create_table(name, rows.schema).append(rows)`)
	r.adopt(r.create...)
}

func (r restSite) drop() { r.dropUnderALoad(func() { r.pyiceberg("catalog.drop_table(name)") }) }

func (r restSite) outlastAnOutage() {
	r.arrive(0, 1)
	r.silt("load", r.first()...)
	r.arrive(1, 2)
	r.front.set(failing(request.changes))
	r.expectIn(r.start("load", r.first()...).Wait(r).Expect(r, 1).Stderr, "503")
	r.front.set(nil)
	loader := r.start("load", r.first(watching...)...)
	r.awaitFiles(2)
	r.front.set(down)
	r.arrive(2, 4)
	r.awaitLog(loader, "will be tried again")
	r.front.set(nil)
	r.awaitFiles(4)
	r.stop(loader)
	r.expectArrived(4)
}

// loseReplies lets the making of the table and each commit of rows land, and then cuts the connection.
func (r restSite) loseReplies() {
	var lost atomic.Int64
	var created atomic.Bool
	r.front.set(func(_ http.ResponseWriter, seen request, pass func()) bool {
		if strings.Contains(seen.body, "add-snapshot") || strings.HasSuffix(seen.URL.Path, "/tables") && created.Swap(true) && lost.Load() == 0 {
			pass()
			lost.Add(1)
			panic(http.ErrAbortHandler)
		}
		return false
	})
	r.arrive(0, 2)
	r.expectIn(r.silt("load", r.first("--max-files-per-trigger", "1")...).Stdout, "2 rows from 2 files")
	if r.expectArrived(2); lost.Load() < 3 {
		r.Errorf("only %d replies were lost", lost.Load())
	}
}

func (r restSite) route() {
	r.put("p.yaml", "pipelines: {all: {source: in, path-pattern: '{table}/**', table: '"+r.namespace+".{table}', catalog: '"+r.find[1]+"', checkpoint-location: lake}}")
	r.put("in/a/1.json", `{"id":"1"}`)
	r.put("in/b/1.json", `{"id":"2"}`)
	r.run("run", "p.yaml").Expect(r, 0)
	r.expectIn(r.run("status", "--pipelines", "p.yaml").Expect(r, 0).Stdout, "2 healthy", r.namespace+".a", r.namespace+".b")
	r.table = r.namespace + ".b"
	r.expectRows(`{"id":"2"}`)
	r.expectIn(r.silt("files").Stdout, "b/1.json")
}

func (r restSite) refusePlaces() {
	r.arrive(0, 1)
	r.run("load", "in", "lake/delta").Expect(r, 0)
	r.run("load", "in", "lake/iceberg", "--table-format", "iceberg").Expect(r, 0)
	for args, want := range map[string]string{
		"":                              "give --checkpoint-location",
		"--table-location lake/delta":   "has another table's files",
		"--table-location lake/iceberg": "has another table's files",
	} {
		r.expectNoWrite(func() { r.expectIn(r.start("load", strings.Fields(args)...).Wait(r).Expect(r, 2).Stderr, want) })
	}
}
