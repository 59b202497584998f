package clouds_test

import (
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/standin"
)

func TestAWorkerLoadsAFolderAtItsMarkersEvent(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	s.upload("first.json")
	s.load("--exclude-columns", "ssn")
	q := standin.NewQueue(t, s.queues)
	s.announce(q)

	s.upload("job/a.json")
	s.upload("job/day=1/b.json")
	var before harness.Summary
	if s.drain(q, "--wait-for", "_SUCCESS", "--json").JSON(t, &before); before.Files != 0 {
		t.Errorf("with no marker: %+v", before)
	}
	put(t, s.files(), "job/_SUCCESS", "")
	if log := s.drain(q, "--wait-for", "_SUCCESS").Stderr; !strings.Contains(log, "Keeping --exclude-columns ssn") {
		t.Errorf("the worker did not keep the option:\n%s", log)
	}
	s.verify()
}

func TestAWorkerStopsAtACopiedSource(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	put(t, s.source.Store(t, "original"), "a.json", `{"id":1}`)
	harness.Silt("load", s.source.At("original"), s.table.At(tableFolder)).With(s.env...).OK(t)
	put(t, s.files(), "a.json", `{"id":1}`)
	refused := s.command("worker", "--drain", "--queue", standin.NewQueue(t, s.queues).Receive).Run(t).Expect(t, 1)
	if !strings.Contains(refused.Stderr, "seems to be a copy") {
		t.Errorf("the worker said:\n%s", refused.Stderr)
	}
}
