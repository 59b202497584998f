package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/state"
)

// Batch is work that starts from one head and ends in at most one commit.
// Only NewName and Lookup may be called concurrently.
type Batch struct {
	Head *Head

	id string
	// holder is the batch whose hold this one need not wait for: itself, or the one for which it sets that hold.
	holder string
	// firstFile is when the first data file was named.
	firstFile atomic.Pointer[time.Time]
	staged    entrySet
	held      bool

	mu sync.Mutex
	// known holds the head's entries for the URLs that were looked up, and nil for those it lacks.
	known map[string]*state.Entry
}

// Change is what a batch commits.
type Change struct {
	// Operation is shown in the table's history. The default suits loading.
	Operation string
	Add       []DataFile
	// Entries are attempts to load files. The batch stamps them, and keeps what an earlier one loaded.
	Entries []state.Entry
	// Cleaned are the URLs of loaded files that have been deleted from the source, or moved.
	Cleaned []string
	// Schema gives the schema to commit on a head; nil keeps the head's. SchemaVersion and PartitionBy go with it.
	Schema        func(headSchema string) (string, error)
	SchemaVersion int64
	PartitionBy   []string
	// Sources gives the pipeline's sources from a copy of the head's; nil keeps them.
	Sources func(stored []state.Source) []state.Source

	// Remove makes this a rewrite. The rows of its Entries then replace the earlier ones, and do not add to them.
	Remove []delta.Add
	// Replaces says the same of Entries whose earlier rows are already gone, as after a RESTORE.
	Replaces bool
	// Rearrange says that the rewrite leaves the table's rows as they are.
	Rearrange bool
	// CoverAll asks that every live file be in Remove or in Kept.
	CoverAll bool
	Kept     []delta.Add
	// Mend, if set, is added to the manifest's Mends.
	Mend string

	// amend edits the next manifest, or says why the change no longer applies.
	amend func(*state.Manifest) *Conflict
}

// DataFile is a Parquet file that has been written to the table's store.
type DataFile struct {
	Key        string
	Size, Rows int64
	Partition  map[string]*string
	Stats      string
}

// Begin starts a batch from a fresh head, unless the table is one that Silt must not write to.
func (t *Table) Begin(ctx context.Context) (*Batch, error) {
	h, err := t.Head(ctx)
	if err == nil {
		err = h.snapshot.CheckWrite()
	}
	if err == nil {
		err = t.checkUnclaimed(ctx, h)
	}
	if err != nil {
		return nil, err
	}
	return h.begin(), nil
}

func (h *Head) begin() *Batch {
	id := strings.ToLower(rand.Text()[:16])
	return &Batch{Head: h, id: id, holder: id, known: map[string]*state.Entry{}}
}

func (b *Batch) seq() int64 { return b.Head.Manifest.Seq }

func (t *Table) dataPrefix() string { return "silt-" + t.Pipeline + "-" }

// NewName returns an unused name for a data file. It tells clean-up whose file it is, and from which seq.
func (b *Batch) NewName() string {
	b.firstFile.CompareAndSwap(nil, new(time.Now()))
	return b.Head.table.dataPrefix() + state.UniqueName(b.seq()) + ".parquet"
}

// Lookup is Head.Lookup, remembered for the commit.
func (b *Batch) Lookup(ctx context.Context, urls []string) (map[string]state.Entry, error) {
	if len(b.Head.Manifest.Runs) == 0 {
		return map[string]state.Entry{}, nil
	}
	b.mu.Lock()
	unknown := slices.DeleteFunc(slices.Clone(urls), func(url string) bool { _, ok := b.known[url]; return ok })
	b.mu.Unlock()
	found, err := b.Head.Lookup(ctx, unknown)
	if err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, url := range unknown {
		b.known[url] = nil
	}
	for url, e := range found {
		b.known[url] = &e
	}
	for _, url := range urls {
		if e := b.known[url]; e != nil {
			found[url] = *e
		}
	}
	return found, nil
}

// Stage stores entries for the batch's commit and keeps none in memory, so it
// can be called any number of times. A URL that is already staged stays as it is.
// An entry's rows take the place of the earlier ones, which the commit must remove.
func (b *Batch) Stage(ctx context.Context, entries []state.Entry) error {
	entries = slices.CompactFunc(sortedByURL(entries), func(a, b state.Entry) bool { return a.URL == b.URL })
	urls := urlsOf(entries)
	staged, err := b.Head.table.ledger.Lookup(ctx, b.staged.runs, urls)
	if err != nil {
		return err
	}
	previous, err := b.Head.Lookup(ctx, urls)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e state.Entry) bool { _, ok := staged[e.URL]; return ok })
	now := time.Now()
	for i, e := range entries {
		entries[i] = b.recorded(e, previous[e.URL], true, now)
	}
	if err := b.store(ctx, &b.staged, entries, previous); err != nil {
		return err
	}
	// Each call searches the runs of all earlier ones, so their number must stay small.
	for inputs := state.NextMerge(b.staged.runs); inputs != nil; inputs = state.NextMerge(b.staged.runs) {
		merged, err := b.Head.table.ledger.Merge(ctx, b.seq(), inputs)
		if err != nil {
			return err
		}
		b.staged.runs = append(state.Without(b.staged.runs, inputs), merged)
	}
	return nil
}

// entrySet is the entries that a commit adds to the ledger.
type entrySet struct {
	runs   []state.Run
	totals state.Totals
	// loads reports that some of them put rows in the table, and supersedes that some leave a quote behind.
	loads, supersedes bool
}

// entriesOf stores a change's entries, and returns them with the staged ones. It also returns their URLs.
func (b *Batch) entriesOf(ctx context.Context, c Change) (entrySet, []string, error) {
	set := b.staged
	previous, err := b.Lookup(ctx, append(urlsOf(c.Entries), c.Cleaned...))
	if err != nil {
		return set, nil, err
	}
	now := time.Now()
	entries := sortedByURL(c.Entries)
	cleaned := make(map[string]state.Entry, len(c.Cleaned))
	for _, url := range c.Cleaned {
		if e, ok := previous[url]; ok {
			e.CleanedAt, e.Batch, e.Seq = now, b.id, b.seq()
			cleaned[url] = e
		}
	}
	for i, e := range entries {
		entries[i] = b.recorded(e, previous[e.URL], c.Replaces || len(c.Remove) > 0, now)
		delete(cleaned, e.URL)
	}
	if len(cleaned) > 0 {
		entries = sortedByURL(slices.AppendSeq(entries, maps.Values(cleaned)))
	}
	err = b.store(ctx, &set, entries, previous)
	return set, urlsOf(entries), err
}

// recorded is the entry for an attempt. One that loaded nothing never erases what is in the table (rule 1),
// unless the commit takes that out too.
func (b *Batch) recorded(attempt, previous state.Entry, replaces bool, now time.Time) state.Entry {
	if attempt.Whole {
		attempt.Time, attempt.Batch, attempt.Seq = now, b.id, b.seq()
		return attempt
	}
	e := previous
	if attempt.Emptied {
		e = state.Entry{}
	}
	if attempt.State == state.Loaded {
		e = attempt
		e.LoadedVersion, e.LoadedAt, e.LoadedSeq, e.CleanedAt = attempt.Version, now, b.seq(), time.Time{}
		if !replaces && previous.Rows > 0 {
			if e.Appended, e.FirstSeq = true, previous.LoadedSeq; previous.Appended {
				e.FirstSeq = previous.FirstSeq
			}
		}
		if !replaces {
			e.Rows += previous.Rows
			e.RescuedRows += previous.RescuedRows
			e.CorruptRows += previous.CorruptRows
		}
	}
	e.URL, e.State, e.Version, e.Reason, e.Size, e.Modified = attempt.URL, attempt.State, attempt.Version, attempt.Reason, attempt.Size, attempt.Modified
	// A replay gives the rows the file's own path, but a RESTORE may bring the old ones back.
	e.Former = cmp.Or(attempt.Former, previous.Former)
	e.Digest, e.Time, e.Batch, e.Seq = attempt.Digest, now, b.id, b.seq()
	return e
}

func (b *Batch) store(ctx context.Context, set *entrySet, sorted []state.Entry, previous map[string]state.Entry) error {
	if len(sorted) == 0 {
		return nil
	}
	run, err := b.Head.table.ledger.WriteRun(ctx, b.seq(), sorted)
	if err != nil {
		return err
	}
	set.runs = append(slices.Clip(set.runs), run)
	for _, e := range sorted {
		set.totals.Add(e.Totals(), 1)
		set.totals.Add(previous[e.URL].Totals(), -1)
		set.supersedes = set.supersedes || b.supersedes(e, previous[e.URL])
		if e.LoadedVersion != "" && e.LoadedSeq == e.Seq {
			set.loads = true
		}
	}
	return nil
}

func sortedByURL(entries []state.Entry) []state.Entry {
	byURL := func(a, b state.Entry) int { return strings.Compare(a.URL, b.URL) }
	entries = slices.Clone(entries)
	if !slices.IsSortedFunc(entries, byURL) {
		slices.SortFunc(entries, byURL)
	}
	return entries
}

func urlsOf(entries []state.Entry) []string {
	urls := make([]string, len(entries))
	for i := range entries {
		urls[i] = entries[i].URL
	}
	return urls
}
