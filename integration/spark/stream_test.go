//go:build jvm

package spark

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

// stream is a Spark query that copies a table's ids and amounts to a folder, and can be restarted.
type stream struct {
	*orders
	Table, Folder string
	Options       map[string]string
}

func (s *stream) python(code string, result any) {
	s.Helper()
	oracle.Python(s, code, s, result)
}

func (s *stream) start() {
	s.python(`
source = spark().readStream.format("delta").options(**args["Options"]).load(args["Table"]).select("id", "amount")
folder = args["Folder"]
source.writeStream.queryName(folder).option("checkpointLocation", folder + "-checkpoint").start(folder, "parquet")`, nil)
}

// catchUp waits until the query has read the whole table. It returns the reason if the query ends instead.
func (s *stream) catchUp() (failure string) {
	s.python(`
try:
    next(query for query in spark().streams.active if query.name == args["Folder"]).processAllAvailable()
except Exception as error:
    result = repr(error)`, &failure)
	return failure
}

func (s *stream) stop() {
	s.python(`[query.stop() for query in spark().streams.active if query.name == args["Folder"]]`, nil)
}

func (s *stream) expectEveryRowOnce(when string) {
	s.Helper()
	if failure := s.catchUp(); failure != "" {
		s.Fatalf("%s: %s", when, failure)
	}
	s.expect("the stream, "+when, s.sql("SELECT * FROM parquet.`"+s.Folder+"`"))
}

func TestSparkStreamsEachRowOnce(t *testing.T) {
	o := newOrders(t)
	o.arrive()
	o.load()
	s := &stream{o, o.table, filepath.Join(o.dir, "copy"), map[string]string{}}
	s.start()
	defer s.stop()
	s.expectEveryRowOnce("at first")

	loader := o.watch()
	for range 4 {
		// Waiting makes each file a commit of its own, so that there are enough for a checkpoint.
		for range 6 {
			o.arrive()
			o.awaitLoad(loader)
		}
		o.compact()
	}
	if len(o.log("*.checkpoint.parquet")) == 0 {
		t.Fatal("Silt wrote no checkpoint")
	}
	s.expectEveryRowOnce("through loads, checkpoints and compactions")

	// Spark ends a stream when its table gets a column, whoever adds it.
	o.fields = []string{`"coupon": "A"`}
	o.arrive()
	o.arrive()
	o.awaitLoad(loader)
	if s.catchUp() == "" {
		t.Fatal("the stream went on past a new column")
	}
	s.start()
	s.expectEveryRowOnce("after a new column and a restart")
	loader.Stop(t, syscall.SIGTERM).Expect(t, 0)

	// The first commit of a table that Silt made has no column.
	all := &stream{o, o.table, filepath.Join(o.dir, "history"), map[string]string{"startingVersion": "0"}}
	all.start()
	defer all.stop()
	all.expectEveryRowOnce("from version 0")
}
