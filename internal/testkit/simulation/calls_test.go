package simulation

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/delta"
)

// atEveryCall runs a few loads again and again, with something befalling the first, the second... the last of their calls.
// The seed is a world's, and so chooses between a catalog and none.
func atEveryCall(t *testing.T, name string, isIceberg bool, seed uint64, befall func(*process) fault) {
	for nth, reached := 1, true; reached && !t.Failed(); nth++ {
		reached = false
		simulate(t, fmt.Sprint(name, " at call ", nth), seed, func(w *world) {
			if isIceberg {
				w.useIceberg(w.data)
			}
			w.calm, w.options.Files.OnOverwrite = w.began.Add(4*fileRetention), options.OverwriteAppend
			var p *process
			calls := 0
			w.fault = func(call, *rand.Rand) fault {
				if calls++; calls != nth {
					return none
				}
				reached = true
				return befall(p)
			}
			for _, keys := range [][]string{{"a.json", "b.json"}, {"b.json", "c.json"}, nil} {
				for _, key := range keys {
					w.put(w.random, key)
				}
				p = w.newProcess("load")
				spared := reached
				switch err := p.load(); {
				case err != nil && (spared || !reached):
					w.failf("a load failed with no fault: %v", err)
				case err == nil && len(w.truth.outstanding()) > 0:
					w.failf("a load succeeded without %q", w.truth.outstanding())
				}
			}
		})
	}
}

func TestEveryCallCanFail(t *testing.T) {
	for _, f := range []fault{refused, lostReply, resent, late, crashAfter} {
		atEveryCall(t, string(f), false, 1, func(*process) fault { return f })
	}
}

// Another engine's acts matter only within narrow windows, which seeds seldom hit.
func TestEveryCallCanBeOvertaken(t *testing.T) {
	meanwhile := func(pause time.Duration, acts ...func(*process, *delta.Snapshot) error) func(*process) fault {
		return func(frozen *process) fault {
			frozen.frozenUntil.Store(time.Now().Add(pause + time.Minute).UnixNano())
			time.Sleep(pause)
			overtake(frozen.newProcess("foreign"), acts...)
			return none
		}
	}
	atEveryCall(t, "log clean-up", false, 1, meanwhile(time.Second, foreignVacuumNow, foreignVacuumNow, (*process).foreignCheckpoint))
	atEveryCall(t, "vacuum", false, 1, meanwhile(fileRetention+time.Hour, foreignVacuumNow))
}

// A reader that has listed a commit must not be given another that has taken its name since.
func TestEveryCallOfAReaderCanMeetAFreedName(t *testing.T) {
	for nth, reached := 1, true; reached && !t.Failed(); nth++ {
		reached = false
		simulate(t, fmt.Sprint("call ", nth), 1, func(w *world) {
			for _, key := range []string{"a.json", "b.json"} {
				w.put(w.random, key)
				_ = w.newProcess("load").load()
			}
			newest, calls := w.truth.version, 0
			stale, _ := stores.ReadAll(w.ctx, w.data, commitKey(newest-1))
			w.calm = time.Now().Add(time.Hour)
			w.fault = func(call, *rand.Rand) fault {
				if calls++; calls == nth {
					reached = true
					overtake(w.newProcess("foreign"), foreignVacuumNow, (*process).foreignCheckpoint)
					_ = w.data.Create(w.ctx, commitKey(newest), stale)
				}
				return none
			}
			p := w.newProcess("reader")
			if head, err := p.openTable().Head(p.ctx); err != nil || head.Manifest.Totals.Loaded != 2 {
				w.failf("a reader took a stalled writer's commit for the table's (error: %v)", err)
			}
		})
	}
}

func foreignVacuumNow(p *process, s *delta.Snapshot) error { return p.foreignVacuum(s, time.Now()) }

// overtake has another engine act on the table, if there is one yet.
func overtake(p *process, acts ...func(*process, *delta.Snapshot) error) {
	for _, act := range acts {
		s, err := delta.NewLog(p.data).Snapshot(p.ctx)
		if err == nil && s.Version >= 0 {
			err = act(p, s)
		}
		if err != nil {
			p.failf("the other engine: %v", err)
		}
	}
}
