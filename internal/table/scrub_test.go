package table_test

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
)

// quoting commits a file whose finding has the example.
func (s site) quoting(url, example string) {
	b := s.begin(s.open())
	c := s.loading(b, url)
	c.Entries[0].Findings = `[{"column":"n","reason":"type_mismatch","rows":1,"example":"` + example + `"}]`
	s.commit(b, table.Replace{Append: c}, "")
}

// removeAll deletes every row, as another engine would.
func (s site) removeAll() {
	snapshot := s.snapshot()
	var files []delta.Add
	for a, err := range snapshot.Files(s.Context()) {
		s.ok(err)
		files = append(files, a)
	}
	next, err := snapshot.Prepare(s.Context(), delta.Transaction{
		Operation: "DELETE", TableID: snapshot.Metadata.ID, Remove: files, Txn: delta.Txn{AppID: "other", Version: snapshot.Version},
	})
	s.ok(err)
	s.ok(next.Write(s.Context()))
}

// quotes searches every part that is stored, through any manifest that names it.
func (s site) quotes(text string) bool {
	ledger := state.NewLedger(stores.Sub(s.state, "runs/"), nil)
	parts := map[string]bool{}
	for _, key := range s.keys(s.state, "runs/") {
		parts[strings.TrimPrefix(key, "runs/")] = true
	}
	for _, key := range s.keys(s.state, "manifests/") {
		var m table.Manifest
		stored, err := stores.ReadAll(s.Context(), s.state, key)
		s.ok(errors.Join(err, json.Unmarshal(stored, &m)))
		for _, run := range m.Runs {
			if name := slices.Min(slices.Collect(maps.Keys(state.Keys([]state.Run{run})))); parts[name] {
				delete(parts, name)
				for e, err := range ledger.Scan(s.Context(), []state.Run{run}, "", "") {
					if s.ok(err); strings.Contains(e.Findings+e.Reason, text) {
						return true
					}
				}
			}
		}
	}
	return len(parts) > 0 // No manifest says what is in these.
}

func TestTheDailyCleanUpNeverLeavesTheStateAsAValuesLastPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.quoting("a", "secret")
		time.Sleep(time.Hour)
		s.removeAll()
		time.Sleep(30 * day)
		s.ok(s.open().Upkeep(t.Context()))
		if len(s.keys(s.data, "silt-")) == 0 && s.quotes("secret") {
			t.Error("the data file went before the example")
		}
		time.Sleep(day)
		s.ok(s.open().Upkeep(t.Context()))
		if files := s.keys(s.data, "silt-"); len(files) > 0 || s.quotes("secret") {
			t.Errorf("a day later the table has %q, and the state %q", files, s.keys(s.state, ""))
		}
	})
}

func TestRowsAreCountedOnlyAfterAnotherWritersCommit(t *testing.T) {
	s, counts := newSite(t), 0
	vacuum := func(want int) {
		t.Helper()
		tbl := s.open()
		tbl.CountRows = func(context.Context, *table.Head, iter.Seq2[state.Entry, error]) (func(state.Entry) bool, error) {
			counts++
			return func(state.Entry) bool { return true }, nil
		}
		_, err := tbl.Vacuum(t.Context(), table.VacuumOptions{})
		if s.ok(err); counts != want || !s.quotes("kept") || s.head().Manifest.Floor != 0 {
			t.Fatalf("rows were counted %d times, want %d; manifest %+v", counts, want, s.head().Manifest)
		}
	}
	s.quoting("a", "kept")
	vacuum(0)
	s.removeAll()
	vacuum(1)
	s.load(s.open(), "b")
	vacuum(1)
}

func TestABatchFromBeforeAScrubCannotBringAQuoteBackForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.quoting("a", "secret")
		s.removeAll()
		b := s.begin(s.open())
		_, err := b.Lookup(t.Context(), []string{"a"})
		s.ok(err)
		tbl := s.open()
		_, err = table.Scrub(tbl, t.Context())
		s.ok(err)
		s.commit(b, table.Amend{Cleaned: []string{"a"}}, "")
		_, err = tbl.Vacuum(t.Context(), table.VacuumOptions{})
		if s.ok(err); s.quotes("secret") {
			t.Error("the example is still stored")
		}
	})
}

func TestAFailuresReasonGoesWithTheFilesRows(t *testing.T) {
	for name, afterwards := range map[string]func(site){
		"deleted":      site.removeAll,
		"loaded again": func(s site) { s.load(s.open(), "a") },
	} {
		s := newSite(t)
		s.load(s.open(), "a")
		s.commit(s.begin(s.open()), table.Append{Entries: []state.Entry{{URL: "a", State: state.Failed, Version: "v2", Reason: "line 1 is secret"}}}, "")
		if afterwards(s); !s.quotes("secret") {
			t.Fatalf("%s: the reason was never stored", name)
		}
		_, err := s.open().Vacuum(t.Context(), table.VacuumOptions{})
		if s.ok(err); s.quotes("secret") {
			t.Errorf("%s: the reason is still stored", name)
		}
	}
}
