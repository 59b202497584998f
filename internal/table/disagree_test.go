package table_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/tabletest"
)

func (s site) expectStop(err error, words ...string) {
	s.Helper()
	if !table.Permanent(err) || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		s.Fatalf("err = %v, want a permanent one with %q", err, words)
	}
}

// createForeign makes a table with one file, as another engine would.
func (s site) createForeign(properties map[string]string) {
	snapshot, err := delta.NewLog(s.data).Snapshot(s.Context())
	s.ok(err)
	c, err := snapshot.Prepare(s.Context(), delta.Transaction{
		TableID: "another", Schema: oneColumn, Properties: properties, Txn: delta.Txn{AppID: "other"}, Add: []delta.Add{{Path: "theirs.parquet"}},
	})
	s.ok(err)
	s.ok(stores.Put(s.Context(), s.data, "theirs.parquet", nil))
	s.ok(c.Write(s.Context()))
}

func TestStopsWhereTableAndStateDisagree(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(site)
		says   string
	}{
		"state deleted":   {func(s site) { s.wipe(s.state, "") }, "is missing from"},
		"runs deleted":    {func(s site) { s.wipe(s.state, "runs/") }, "is missing from"},
		"table deleted":   {func(s site) { s.wipe(s.data, "") }, "deleted or recreated"},
		"table recreated": {func(s site) { s.wipe(s.data, ""); s.createForeign(nil) }, "deleted or recreated"},
		"txn dropped": {func(s site) {
			for _, key := range s.keys(s.data, "_delta_log/") {
				commit, _ := stores.ReadAll(s.Context(), s.data, key)
				s.ok(stores.Put(s.Context(), s.data, key, []byte(strings.ReplaceAll(string(commit), `"txn"`, `"gone"`))))
			}
		}, "setTransactionRetentionDuration"},
		"later format": {func(s site) {
			s.ok(stores.Put(s.Context(), s.state, s.keys(s.state, "manifests/")[1], []byte(`{"format":99,"runs":"other"}`)))
		}, "Upgrade Silt"},
		"run cut short": {func(s site) { s.ok(stores.Put(s.Context(), s.state, s.keys(s.state, "runs/")[0], []byte("PAR1"))) }, "cut short"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.load(s.open(), "a")
			c.damage(s)
			b, err := tabletest.Begin(t.Context(), s.open())
			if err == nil {
				_, err = b.Lookup(t.Context(), []string{"a"})
			}
			s.expectStop(err, c.says)
		})
	}
}

func TestBatchDoesNotCommitToATableRecreatedUnderIt(t *testing.T) {
	s := newSite(t)
	tbl := s.open()
	s.load(tbl, "a")
	b := s.begin(tbl)
	c := s.loading(b, "b")
	s.wipe(s.data, "")
	s.wipe(s.state, "")
	s.load(s.open(), "z")
	_, err := b.Commit(t.Context(), c)
	s.expectStop(err, "recreated")
	s.expect("z")
}

func TestRowsOfAnotherLoaderNeedConsentOnce(t *testing.T) {
	s := newSite(t)
	s.createForeign(nil)
	_, err := tabletest.Begin(t.Context(), s.open())
	s.expectStop(err, "--allow-existing-table", "silt adopt")

	allowed, err := tabletest.Open(table.Config{Data: s.data, State: stores.NewMemory("far"), Pipeline: "second", StateLocation: "mem://far/", AllowExistingTable: true})
	s.ok(err)
	s.load(allowed, "a")
	s.load(s.open(), "a")
	head, err := s.open().Head(t.Context())
	got := head.Pipelines
	if want := []table.Pipeline{{Name: "default"}, {Name: "second", StateLocation: "mem://far/"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("pipelines %v, %v; want %v", got, err, want)
	}
}
