package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/state"
)

// Stage writes entries to the store for the transaction's commit, and keeps none in memory, so it can be called any number
// of times. If a URL is staged twice, the first entry stays. As in a Replace, an entry's row counts take the place of
// the file's earlier ones, so the commit must remove the earlier rows.
func (tx *Transaction) Stage(ctx context.Context, entries []state.Entry) error {
	entries = slices.CompactFunc(sortedByURL(entries), func(a, b state.Entry) bool { return a.URL == b.URL })
	urls := urlsOf(entries)
	staged, err := tx.Head.table.ledger.Lookup(ctx, tx.staged.runs, urls)
	if err != nil {
		return err
	}
	previous, err := tx.Head.Lookup(ctx, urls)
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e state.Entry) bool { _, ok := staged[e.URL]; return ok })
	now := time.Now()
	for i, e := range entries {
		entries[i] = tx.recorded(e, previous[e.URL], true, now)
	}
	if err := tx.store(ctx, &tx.staged, entries, previous); err != nil {
		return err
	}
	// Each call searches the runs of all earlier ones, so their number must stay small.
	for inputs := state.NextMerge(tx.staged.runs); inputs != nil; inputs = state.NextMerge(tx.staged.runs) {
		merged, err := tx.Head.table.ledger.Merge(ctx, tx.seq(), inputs)
		if err != nil {
			return err
		}
		tx.staged.runs = append(state.Without(tx.staged.runs, inputs), merged)
	}
	return nil
}

// entrySet is the entries that a commit adds to the ledger.
type entrySet struct {
	runs   []state.Run
	totals state.Totals
	// loads reports that some entry adds rows to the table. supersedes reports that some entry calls for a scrub: Transaction.supersedes.
	loads, supersedes bool
}

// entriesOf stores a change's entries, and returns them with the staged ones. It also returns their URLs.
func (tx *Transaction) entriesOf(ctx context.Context, c edit) (entrySet, []string, error) {
	set := tx.staged
	previous, err := tx.Lookup(ctx, append(urlsOf(c.Entries), c.cleaned...))
	if err != nil {
		return set, nil, err
	}
	now := time.Now()
	entries := sortedByURL(c.Entries)
	cleaned := make(map[string]state.Entry, len(c.cleaned))
	for _, url := range c.cleaned {
		if e, ok := previous[url]; ok {
			e.CleanedAt, e.Transaction, e.Seq = now, tx.id, tx.seq()
			cleaned[url] = e
		}
	}
	for i, e := range entries {
		entries[i] = tx.recorded(e, previous[e.URL], c.replaces, now)
		delete(cleaned, e.URL)
	}
	if len(cleaned) > 0 {
		entries = sortedByURL(slices.AppendSeq(entries, maps.Values(cleaned)))
	}
	err = tx.store(ctx, &set, entries, previous)
	return set, urlsOf(entries), err
}

// recorded merges an attempt to load a file with the file's previous entry. An attempt that loaded nothing keeps the record
// of the rows in the table (rule 1), unless it is Skipped and the commit replaces them.
func (tx *Transaction) recorded(attempt, previous state.Entry, replaces bool, now time.Time) state.Entry {
	// An entry that comes with a LoadedVersion is already complete, as when adopt moves it from another URL. It is only stamped.
	if attempt.LoadedVersion != "" {
		attempt.Time, attempt.Transaction, attempt.Seq = now, tx.id, tx.seq()
		return attempt
	}
	e := previous
	if replaces && attempt.State == state.Skipped {
		e = state.Entry{} // The file is empty now, and the commit removes its rows.
	}
	if attempt.State == state.Loaded {
		e = attempt
		e.LoadedVersion, e.LoadedAt, e.LoadedSeq, e.CleanedAt = attempt.Version, now, tx.seq(), time.Time{}
		// The earlier versions' rows stay in the table, so remember the seq at which the first of them was loaded.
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
	// Former paths are kept even after a replay has given the rows the file's own path, since a RESTORE may bring the old rows back.
	e.Former = cmp.Or(attempt.Former, previous.Former)
	e.Digest, e.Time, e.Transaction, e.Seq = attempt.Digest, now, tx.id, tx.seq()
	return e
}

func (tx *Transaction) store(ctx context.Context, set *entrySet, sorted []state.Entry, previous map[string]state.Entry) error {
	if len(sorted) == 0 {
		return nil
	}
	run, err := tx.Head.table.ledger.Write(ctx, tx.seq(), sorted)
	if err != nil {
		return err
	}
	set.runs = append(slices.Clip(set.runs), run)
	for _, e := range sorted {
		set.totals.Add(e.Totals(), 1)
		set.totals.Add(previous[e.URL].Totals(), -1)
		set.supersedes = set.supersedes || tx.supersedes(e, previous[e.URL])
		// The two seqs are equal only if this transaction loaded the file.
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
