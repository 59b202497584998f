package table_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/state"
)

// onCommit returns a process whose creates of commits go through around.
func (s site) onCommit(around func(do func() error) error) *table.Table {
	s.data = stores.Intercept(s.data, func(_ context.Context, r stores.Request, do func() error) error {
		if r.Op == stores.OpCreate && strings.HasPrefix(r.Key, "_delta_log/") {
			return around(do)
		}
		return do()
	})
	return s.open()
}

// overtaken returns a process that stalls before its first commit, while rival runs.
func (s site) overtaken(rival func()) *table.Table {
	var once sync.Once
	return s.onCommit(func(do func() error) error {
		once.Do(rival)
		return do()
	})
}

func TestLostRaceIsRetriedUnlessAFileWasTaken(t *testing.T) {
	for _, existing := range [][]string{nil, {"old"}} {
		s := newSite(t)
		for _, url := range existing {
			s.load(s.open(), url)
		}
		r := s.load(s.overtaken(func() { s.load(s.open(), "a") }), "b")
		if r.LostRaces != len(existing) || r.Version != s.head().Version {
			t.Errorf("result %+v", r)
		}
		b := s.begin(s.overtaken(func() { s.load(s.open(), "c") }))
		s.commit(b, s.loading(b, "c", "d"), table.Taken)
		s.expect(append(existing, "a", "b", "c")...)
	}
}

func TestCommitWhoseReplyIsLostIsKnownAsOurs(t *testing.T) {
	for _, reply := range []error{fs.ErrExist, errors.New("connection reset")} {
		s := newSite(t)
		liar := s.onCommit(func(do func() error) error { return errors.Join(do(), reply) })
		s.load(liar, "a")
		b := s.begin(liar)
		s.commit(b, s.compacting(b, s.files()), "")
		s.expect("a")
		if v := s.head().Version; v != 2 {
			t.Errorf("after %v the table is at version %d, want 2", reply, v)
		}
	}
}

func TestOwnCommitIsFoundLongAfterwards(t *testing.T) {
	s := newSite(t)
	s.load(s.open(), "a")
	var others []string
	s.load(s.onCommit(func(do func() error) error {
		s.ok(do())
		others = s.loadMany(s.open(), "f", table.RecentCommits+1)
		return errors.New("timed out")
	}), "b")
	s.expect(append(others, "a", "b")...)
}

func TestStoreThatRefusesCommitsGivesItsError(t *testing.T) {
	s := newSite(t)
	for range 2 {
		b := s.begin(s.onCommit(func(func() error) error { return fs.ErrPermission }))
		if _, err := b.Commit(t.Context(), s.loading(b, "a")); !errors.Is(err, fs.ErrPermission) || table.Permanent(err) {
			t.Fatalf("err = %v", err)
		}
		s.load(s.open(), fmt.Sprint("then", s.head().Version))
	}
}

func TestWinningAVersionThatCleanUpFreedIsNotSuccess(t *testing.T) {
	s := newSite(t)
	s.load(s.open(), "a")
	var others []string
	s.load(s.overtaken(func() {
		others = s.loadMany(s.open(), "f", 12)
		s.wipe(s.data, "_delta_log/0000000000000000000")
	}), "b")
	s.expect(append(others, "a", "b")...)
}

func TestMergedRunsAreNoConflict(t *testing.T) {
	s := newSite(t)
	b := s.begin(s.open())
	s.commit(b, table.Append{Entries: []state.Entry{{URL: "a", State: state.Failed, Version: "v0"}}}, "")
	if h := s.head(); h.Schema != "" || h.Manifest.Totals.Failed != 1 {
		t.Errorf("head %+v", h)
	}
	b = s.begin(s.open())
	others := s.loadMany(s.open(), "f", 9)
	s.commit(b, s.loading(b, "a"), "")
	s.expect(append(others, "a")...)
}

func TestEntryKeepsWhatIsInTheTable(t *testing.T) {
	s := newSite(t)
	tbl := s.open()
	s.load(tbl, "a")
	after := func(c table.Change) state.Entry {
		found, err := s.commit(s.begin(tbl), c, "").Head.Lookup(t.Context(), []string{"a"})
		s.ok(err)
		return found["a"]
	}
	attempt := func(outcome state.State, version string) []state.Entry {
		return []state.Entry{{URL: "a", State: outcome, Version: version, Rows: 5}}
	}
	if e := after(table.Append{Entries: attempt(state.Failed, "v2")}); e.State != state.Failed || !e.Holds("v1") || e.Holds("v2") || e.Rows != 1 {
		t.Errorf("after a failure: %+v", e)
	}
	if e := after(table.Amend{Cleaned: []string{"a", "unknown"}}); e.CleanedAt.IsZero() || !e.Holds("v1") || e.Rows != 1 {
		t.Errorf("after clean-up: %+v", e)
	}
	if e := after(table.Append{Entries: attempt(state.Loaded, "v3")}); !e.CleanedAt.IsZero() || !e.Holds("v3") || e.Rows != 6 {
		t.Errorf("after an append: %+v", e)
	}
	if e := after(table.Replace{Append: table.Append{Entries: attempt(state.Loaded, "v4")}, Remove: s.files()}); !e.Holds("v4") || e.Rows != 5 {
		t.Errorf("after a replacement: %+v", e)
	}
	if got, want := s.head().Manifest.Totals, (state.Totals{Loaded: 1, Rows: 5}); got != want {
		t.Errorf("totals %+v, want %+v", got, want)
	}
}

func TestSchemaIsDerivedFromEachHead(t *testing.T) {
	s := newSite(t)
	s.load(s.open(), "a")
	refuse := func(string) (string, error) { return "", errors.New("n has another type") }
	b := s.begin(s.open())
	c := s.loading(b, "b")
	c.Schema.On = refuse
	if _, err := b.Commit(t.Context(), c); err == nil {
		t.Error("a refusal on the batch's own head must be an error, or the batch would repeat for ever")
	}
	retyped := strings.Replace(oneColumn, "long", "string", 1)
	s.commit(s.begin(s.open()), table.Append{Schema: tabletest.Schema(retyped)}, "")
	s.commit(b, c, table.SchemaChanged)
	s.expect("a")
}

func TestRewriteNeedsItsFilesLive(t *testing.T) {
	s := newSite(t)
	s.load(s.open(), "a")
	compact := func(tbl *table.Table, want table.ConflictKind) {
		b := s.begin(tbl)
		s.commit(b, s.compacting(b, s.files()), want)
	}
	compact(s.overtaken(func() { compact(s.open(), "") }), table.Removed)
	b, stale := s.begin(s.open()), s.files()
	compact(s.open(), "")
	s.commit(b, s.compacting(b, stale), table.Removed)
	compact(s.overtaken(func() { s.load(s.open(), "b") }), "")
	s.expect("a", "b")
}

func TestRetypeCoversEveryFileAndItsHoldLetsItWin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.load(s.open(), "a")
		retype := s.begin(s.overtaken(func() { s.load(s.open(), "b") }))
		s.commit(retype, table.Retype{Of: retype.Head, Kept: s.files(), Detail: "{}"}, table.Outdated)
		s.ok(table.HoldFor(retype, t.Context(), time.Hour))
		var waiting sync.WaitGroup
		waiting.Go(func() {
			b := s.begin(s.open())
			s.commit(b, s.loading(b, "c"), table.SchemaChanged)
		})
		time.Sleep(time.Minute)
		s.commit(retype, table.Retype{Of: retype.Head, Kept: s.files(), Detail: "{}"}, "")
		waiting.Wait()

		s.ok(table.HoldFor(s.begin(s.open()), t.Context(), time.Minute))
		start := time.Now()
		s.load(s.open(), "c")
		if waited := time.Since(start); waited < time.Minute || waited > 2*time.Minute {
			t.Errorf("waited %v for an abandoned hold of a minute", waited)
		}
		s.expect("a", "b", "c")
	})
}

func TestStagedEntriesCommitTogether(t *testing.T) {
	s := newSite(t)
	stage := func(b *table.Transaction, urls ...string) {
		var entries []state.Entry
		for _, url := range urls {
			entries = append(entries, state.Entry{URL: url, State: state.Loaded, Version: state.AnyVersion, Rows: 1})
		}
		s.ok(b.Stage(t.Context(), entries))
	}
	b, late := s.begin(s.open()), s.begin(s.open())
	stage(b, "c", "a", "c")
	stage(b, "b", "a")
	stage(late, "b")
	s.load(s.open(), "z")
	s.commit(b, table.Append{Files: []table.DataFile{s.dataFile(b, 3)}}, "")
	s.commit(late, table.Amend{}, table.Taken)
	s.expect("a", "b", "c", "z")
}

func TestNoEagerWorkerStarvesAtCloudLatency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		slow := s
		delay := func(_ context.Context, _ stores.Request, do func() error) error {
			time.Sleep(30 * time.Millisecond)
			return do()
		}
		slow.data, slow.state = stores.Intercept(s.data, delay), stores.Intercept(s.state, delay)
		var workers sync.WaitGroup
		var urls [32][]string
		end := time.Now().Add(time.Minute)
		for w := range urls {
			workers.Go(func() {
				for tbl := slow.open(); time.Now().Before(end); {
					start, url := time.Now(), fmt.Sprint(w, "-", len(urls[w]))
					slow.load(tbl, url)
					if urls[w] = append(urls[w], url); time.Since(start) >= time.Minute {
						t.Errorf("worker %d waited %v", w, time.Since(start))
					}
					slow.ok(tbl.Upkeep(t.Context()))
				}
			})
		}
		workers.Wait()
		s.expect(slices.Concat(urls[:]...)...)
	})
}
