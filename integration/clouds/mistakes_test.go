package clouds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/standin"
)

func TestOnlyTheRightWorkerTakesAMessage(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	work := standin.NewQueue(t, s.queues)
	s.upload("a.json")
	s.command("notifier", "--once", "--queue", work.Send, "--notifications", work.Send+"/").Run(t).Expect(t, 2)
	s.command("notifier", "--once", "--queue", work.Send).OK(t)
	for _, mistake := range []string{"--pipeline=other", "--path-glob-filter=*.csv"} {
		wrong := s.command("worker", "--drain", "--queue", work.Receive, mistake).OK(t)
		if !strings.Contains(wrong.Stderr, "is left in the queue") || !strings.Contains(wrong.Stdout, "1 message") {
			t.Errorf("with %s:\n%s%s", mistake, wrong.Stdout, wrong.Stderr)
		}
	}
	s.drain(work)
	s.verify()
}

func TestWorkersRestartedOnExitHoldBackOnlyTheBadFile(t *testing.T) {
	t.Parallel()
	s := onAWS(t)
	const strict = "--schema-evolution-mode=failOnNewColumns"
	s.upload("first.json")
	s.load(strict)
	events := standin.NewQueue(t, s.queues)
	s.announce(events)
	put(t, s.files(), "bad.json", `{"id":"bad","extra":1}`)
	for i := range 2 {
		s.upload(fmt.Sprint(i, ".json"))
		s.command("worker", "--queue", events.Receive, strict).Run(t).Expect(t, 3)
	}
	_, left := events.Open(t)
	wantDepth(t, left, 0)
	if totals := s.totals(); totals.Stuck != 1 {
		t.Errorf("the ledger has %+v", totals)
	}
	s.verify()
}
