package table

import (
	"fmt"
	"slices"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table/delta"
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
func (s site) open() *Table {
	t, err := Open(Config{Data: s.data, State: s.state, Pipeline: "default"})
	s.ok(err)
	return t
}

func (s site) head() *Head {
	s.Helper()
	h, err := s.open().Head(s.Context())
	s.ok(err)
	return h
}

func (s site) begin(t *Table) *Batch {
	s.Helper()
	b, err := t.Begin(s.Context())
	s.ok(err)
	return b
}

func (s site) dataFile(b *Batch, rows int) DataFile {
	key := b.NewName()
	s.ok(stores.Put(s.Context(), s.data, key, []byte("rows")))
	return DataFile{Key: key, Size: 4, Rows: int64(rows), Stats: fmt.Sprintf(`{"numRecords":%d}`, rows)}
}

// loading is the change that loads one row from each URL.
func (s site) loading(b *Batch, urls ...string) Change {
	c := Change{Add: []DataFile{s.dataFile(b, len(urls))}, Schema: func(string) (string, error) { return oneColumn, nil }}
	for _, url := range urls {
		c.Entries = append(c.Entries, state.Entry{URL: url, State: state.Loaded, Version: "v1", Rows: 1})
	}
	return c
}

// commit expects the given kind of conflict, or "" for none.
func (s site) commit(b *Batch, c Change, want ConflictKind) Result {
	s.Helper()
	r, err := b.Commit(s.Context(), c)
	s.ok(err)
	if r.Conflict == nil && want != "" || r.Conflict != nil && r.Conflict.Kind != want {
		s.Fatalf("conflict = %v, want %q", r.Conflict, want)
	}
	return r
}

func (s site) load(t *Table, urls ...string) Result {
	s.Helper()
	b := s.begin(t)
	return s.commit(b, s.loading(b, urls...), "")
}

func (s site) files() (files []delta.Add) {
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
		n, _ := a.Rows()
		rows += n
		_, err := s.data.Stat(s.Context(), a.Path)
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
func (s site) loadMany(t *Table, prefix string, n int) (urls []string) {
	s.Helper()
	for i := range n {
		urls = append(urls, fmt.Sprint(prefix, i))
		s.load(t, urls[i])
		s.ok(t.Upkeep(s.Context()))
	}
	return urls
}
