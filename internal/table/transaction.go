package table

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/text/seqname"
	"github.com/silt/silt/state"
)

// Transaction is work that starts from one head and ends in at most one commit.
// Only NewName and Lookup may be called concurrently.
type Transaction struct {
	Head *Head

	id string
	// holder is the id of the transaction whose hold does not block this one: its own, or in commitHold that of the hold's owner.
	holder string
	// firstFile is when the first data file was named.
	firstFile atomic.Pointer[time.Time]
	staged    entrySet
	held      bool

	mu sync.Mutex
	// known holds the head's entries for the URLs that were looked up, and nil for those it lacks.
	known map[string]*state.Entry
}

// WritableHead is Head, except that it refuses a table that Silt must not write to.
func (t *Table) WritableHead(ctx context.Context) (*Head, error) {
	h, err := t.Head(ctx)
	if err == nil {
		err = h.snapshot.CheckWrite()
	}
	if err == nil {
		err = t.checkNoForeignRows(ctx, h)
	}
	return h, err
}

func (h *Head) begin() *Transaction {
	id := strings.ToLower(rand.Text()[:16])
	return &Transaction{Head: h, id: id, holder: id, known: map[string]*state.Entry{}}
}

func (tx *Transaction) seq() int64 { return tx.Head.Manifest.Seq }

func (t *Table) dataPrefix() string { return "silt-" + t.Pipeline + "-" }

// NewName returns an unused name for a data file. The name has the pipeline and the transaction's seq, which clean-up goes by.
func (tx *Transaction) NewName() string {
	tx.firstFile.CompareAndSwap(nil, new(time.Now()))
	return tx.Head.table.dataPrefix() + seqname.New(tx.seq())
}

// Lookup is Head.Lookup, remembered for the commit.
func (tx *Transaction) Lookup(ctx context.Context, urls []string) (map[string]state.Entry, error) {
	if len(tx.Head.Manifest.Runs) == 0 {
		return map[string]state.Entry{}, nil
	}
	tx.mu.Lock()
	unknown := slices.DeleteFunc(slices.Clone(urls), func(url string) bool { _, ok := tx.known[url]; return ok })
	tx.mu.Unlock()
	found, err := tx.Head.Lookup(ctx, unknown)
	if err != nil {
		return nil, err
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	for _, url := range unknown {
		tx.known[url] = nil
	}
	for url, e := range found {
		tx.known[url] = &e
	}
	for _, url := range urls {
		if e := tx.known[url]; e != nil {
			found[url] = *e
		}
	}
	return found, nil
}
