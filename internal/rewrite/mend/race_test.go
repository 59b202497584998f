package mend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/rewrite/compact"
	"github.com/silt/silt/internal/stores"
)

func isCommit(r stores.Request) bool {
	return r.Op == stores.OpCreate && strings.HasPrefix(r.Key, "_delta_log/")
}

// beforeCommits runs one of the rivals just before each of a mend's first attempts to commit.
func beforeCommits(rivals ...func()) stores.Interceptor {
	return func(_ context.Context, r stores.Request, do func() error) error {
		if isCommit(r) && len(rivals) > 0 {
			rivals[0]()
			rivals = rivals[1:]
		}
		return do()
	}
}

func drifted(t *testing.T) *fixture {
	f := newFixture(t, nil)
	f.load("a.json", `{"v":1,"other":1}`)
	f.load("b.json", `{"v":"b"}`)
	return f
}

func TestRetypeCatchesUpWithWhateverOvertakesIt(t *testing.T) {
	const a, b = `{"v":"1","other":1,"_rescued_data":null`, `{"v":"b","other":null,"_rescued_data":null`
	for name, c := range map[string]struct {
		rival func(*fixture)
		want  []string
	}{
		"a load with a new column": {
			func(f *fixture) { f.load("c.json", `{"v":"c","late":true}`) },
			[]string{a + `,"late":null}`, b + `,"late":null}`, `{"v":"c","other":null,"_rescued_data":null,"late":true}`},
		},
		"a compaction": {
			func(f *fixture) { must(compact.Run(f.Context(), f.config(nil).Rewriter)) },
			[]string{a + "}", b + "}"},
		},
		"a replay": {
			func(f *fixture) { f.put("b.json", `{"v":"B"}`); must(f.replay(f.Context(), f.config(nil), "b.json")) },
			[]string{a + "}", strings.Replace(b, "b", "B", 1) + "}"},
		},
		"a retype of another column": {
			func(f *fixture) { must(f.retype(f.Context(), f.config(nil), "other STRING")) },
			[]string{`{"v":"1","other":"1","_rescued_data":null}`, b + "}"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := drifted(t)
			must(f.retype(t.Context(), f.config(beforeCommits(func() { c.rival(f) })), "v STRING"))
			f.expect(c.want...)
		})
	}
}

func TestReplayStartsAgainAfterARetype(t *testing.T) {
	f := drifted(t)
	must(f.replay(t.Context(), f.config(beforeCommits(func() { must(f.retype(t.Context(), f.config(nil), "v STRING")) })), "b.json"))
	f.expect(`{"v":"1","other":1,"_rescued_data":null}`, `{"v":"b","other":null,"_rescued_data":null}`)
}

func TestASlowRetypeHoldsOffAnEagerWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := drifted(t)
		var done atomic.Bool
		loaded := make(chan int)
		go func() {
			n := 0
			for ; !done.Load(); time.Sleep(time.Second) {
				n++
				f.load(fmt.Sprint(n, ".json"), `{"v":"x"}`)
			}
			loaded <- n
		}()
		// While it writes one data file, the worker always commits another.
		slow := func(_ context.Context, r stores.Request, do func() error) error {
			if r.Op == stores.OpWrite && strings.HasPrefix(r.Key, "silt-") {
				time.Sleep(1500 * time.Millisecond)
			}
			return do()
		}
		_, err := f.retype(t.Context(), f.config(slow), "v STRING")
		done.Store(true)
		want := 2 + <-loaded
		rows := f.rows()
		if err != nil || len(rows) != want || slices.ContainsFunc(rows, func(row string) bool { return !strings.HasSuffix(row, `"_rescued_data":null}`) }) {
			t.Fatalf("%v, with %d rows of %d: %q", err, len(rows), want, rows)
		}
	})
}

func TestAMendThatDiesAtAnyRequestIsWholeOrAbsent(t *testing.T) {
	errDead := errors.New("the process has died")
	for name, mend := range map[string]func(*fixture, Config) error{
		"retype": func(f *fixture, c Config) error {
			_, err := f.retype(f.Context(), c, "v STRING", options.Rename{From: "other", To: "v"})
			return err
		},
		"replay": func(f *fixture, c Config) error {
			f.put("a.json", `{"v":2,"late":1}`)
			_, err := f.replay(f.Context(), c, "a.json")
			return err
		},
	} {
		outcomes := map[bool][]string{}
		for _, mended := range []bool{false, true} {
			f := drifted(t)
			if mended {
				must(0, mend(f, f.config(nil)))
			}
			outcomes[mended] = f.rows()
		}
		for last, err := int64(0), errDead; err != nil; last++ {
			f := drifted(t)
			var requests atomic.Int64
			// The last request takes effect, and its reply is lost.
			err = mend(f, f.config(func(_ context.Context, _ stores.Request, do func() error) error {
				switch n := requests.Add(1); {
				case n < last:
					return do()
				case n == last:
					_ = do()
				}
				return errDead
			}))
			if err != nil && !errors.Is(err, errDead) {
				t.Fatalf("%s, dying at request %d: %v", name, last, err)
			}
			if rows := f.rows(); !slices.Equal(rows, outcomes[true]) && (err == nil || !slices.Equal(rows, outcomes[false])) {
				t.Fatalf("%s, dying at request %d, left %q", name, last, rows)
			}
			must(0, mend(f, f.config(nil)))
			f.load("empty.json", "\n")
			f.expect(outcomes[true]...)
		}
	}
}

func TestADryRunWritesNothing(t *testing.T) {
	f := drifted(t)
	c := f.config(func(_ context.Context, r stores.Request, do func() error) error {
		if r.Op == stores.OpCreate || r.Op == stores.OpWrite || r.Op == stores.OpDelete {
			t.Errorf("%s %s", r.Op, r.Key)
		}
		return do()
	})
	c.DryRun = true
	if result := must(f.retype(t.Context(), c, "v STRING")); result.Mended != 1 || result.Files != 2 {
		t.Errorf("got %+v", result)
	}
	if result := must(f.replay(t.Context(), c, "*.json")); result.RemovedRows != 2 || result.Files != 2 {
		t.Errorf("got %+v", result)
	}
}
