package table_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

const oneColumn = `{"type":"struct","fields":[{"name":"n","type":"long","nullable":true,"metadata":{}}]}`

// site is a table with its state kept apart.
type site struct {
	*testing.T
	data, state storage.Store
}

func newSite(t *testing.T) site {
	return site{t, stores.NewMemory("table"), stores.NewMemory("state")}
}

func (s site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// open stands for a new process.
func (s site) open() *table.Table {
	t, err := tabletest.Open(table.Config{Data: s.data, State: s.state, Pipeline: "default"})
	s.ok(err)
	return t
}

func (s site) head() *table.Head {
	s.Helper()
	h, err := s.open().Head(s.Context())
	s.ok(err)
	return h
}

func (s site) begin(t *table.Table) *table.Transaction {
	s.Helper()
	b, err := tabletest.Begin(s.Context(), t)
	s.ok(err)
	return b
}

func (s site) dataFile(b *table.Transaction, rows int) table.DataFile {
	key := b.NewName()
	s.ok(stores.Put(s.Context(), s.data, key, []byte("rows")))
	return table.DataFile{Key: key, Size: 4, Stats: table.Stats(fmt.Sprintf(`{"numRecords":%d}`, rows))}
}

// compacting is the change that joins some files into one of one row.
func (s site) compacting(b *table.Transaction, files []table.DataFile) table.Compact {
	return table.Compact{Of: b.Head, Remove: files, Add: []table.DataFile{s.dataFile(b, 1)}, Suits: func(string) error { return nil }}
}

// snapshot is the table as another engine sees it.
func (s site) snapshot() *delta.Snapshot {
	snapshot, err := delta.NewLog(s.data).Snapshot(s.Context())
	s.ok(err)
	return snapshot
}

// loading is the change that loads one row from each URL.
func (s site) loading(b *table.Transaction, urls ...string) table.Append {
	c := table.Append{Files: []table.DataFile{s.dataFile(b, len(urls))}, Schema: tabletest.Schema(oneColumn)}
	for _, url := range urls {
		c.Entries = append(c.Entries, state.Entry{URL: url, State: state.Loaded, Version: "v1", Rows: 1})
	}
	return c
}

// commit expects the given kind of conflict, or "" for none.
func (s site) commit(b *table.Transaction, c table.Change, want table.ConflictKind) table.Result {
	s.Helper()
	r, err := b.Commit(s.Context(), c)
	s.ok(table.UnlessConflict(err))
	if conflict := table.ConflictOf(err); conflict == nil && want != "" || conflict != nil && conflict.Kind != want {
		s.Fatalf("conflict = %v, want %q", conflict, want)
	}
	return r
}

func (s site) load(t *table.Table, urls ...string) table.Result {
	s.Helper()
	b := s.begin(t)
	return s.commit(b, s.loading(b, urls...), "")
}

func (s site) files() (files []table.DataFile) {
	s.Helper()
	for a, err := range s.head().Files(s.Context()) {
		s.ok(err)
		files = append(files, a)
	}
	return files
}

// expect checks, as a new process sees it, that the table, the ledger and its totals all hold one row of each URL.
func (s site) expect(urls ...string) {
	s.Helper()
	var rows int64
	for _, a := range s.files() {
		n, _ := a.Stats.Rows()
		rows += n
		_, err := s.data.Stat(s.Context(), a.Key)
		s.ok(err)
	}
	var got []string
	var sum state.Totals
	h := s.head()
	for e, err := range h.Scan(s.Context(), "", "") {
		s.ok(err)
		got = append(got, e.URL)
		sum.Add(e.Totals(), 1)
	}
	if !slices.Equal(got, slices.Sorted(slices.Values(urls))) || rows != int64(len(urls)) || sum.Rows != rows || sum != h.Manifest.Totals {
		s.Fatalf("table has %d rows, ledger %q summing to %+v, manifest %+v; want one row of each of %q", rows, got, sum, h.Manifest.Totals, urls)
	}
}

func (s site) keys(store storage.Store, prefix string) (keys []string) {
	for o, err := range store.List(s.Context(), storage.Query{Prefix: prefix}) {
		s.ok(err)
		keys = append(keys, o.Key)
	}
	return keys
}

func (s site) wipe(store storage.Store, prefix string) {
	for _, key := range s.keys(store, prefix) {
		s.ok(store.Delete(s.Context(), key, ""))
	}
}

// loadMany commits n files one by one, with upkeep after each.
func (s site) loadMany(t *table.Table, prefix string, n int) (urls []string) {
	s.Helper()
	for i := range n {
		urls = append(urls, fmt.Sprint(prefix, i))
		s.load(t, urls[i])
		s.ok(t.Upkeep(s.Context()))
	}
	return urls
}
