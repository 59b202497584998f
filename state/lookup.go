package state

import (
	"context"
	"slices"
	"sort"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

const parallelParts = 8

// Lookup returns the true entry of each URL that has one in the runs. It
// narrows the search by each part's range, then its Bloom filter, then its row groups' bounds.
func (s *Store) Lookup(ctx context.Context, runs []Run, urls []string) (map[string]Entry, error) {
	urls = slices.Compact(slices.Sorted(slices.Values(urls)))
	hashes := make([]uint64, len(urls))
	for i, url := range urls {
		hashes[i] = hashURL(url)
	}
	var mu sync.Mutex
	found := map[string]Entry{}
	keep := func(r *row) {
		mu.Lock()
		defer mu.Unlock()
		if other, ok := found[r.URL]; !ok || r.Seq > other.Seq {
			found[r.URL] = r.entry()
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelParts)
	for _, run := range runs {
		for _, p := range run.Parts {
			from, _ := slices.BinarySearch(urls, string(p.First))
			to, _ := slices.BinarySearch(urls, string(p.Last)+"\x00")
			if from < to {
				group.Go(func() error { return s.lookupPart(ctx, p, urls[from:to], hashes[from:to], keep) })
			}
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return found, nil
}

func (s *Store) lookupPart(ctx context.Context, p Part, urls []string, hashes []uint64, keep func(*row)) error {
	finder := partFinder{store: s, part: p}
	defer finder.close()
	for i, url := range urls {
		r, err := finder.find(ctx, url, hashes[i])
		if err != nil {
			return err
		}
		if r != nil {
			keep(r)
		}
	}
	return nil
}

// Join is the ledger's side of a merge join with a sorted listing. It reads each row
// group at most once, and only those in which the listing has a name. It is not safe for concurrent use.
type Join struct {
	store   *Store
	runs    []Run
	finders []partFinder
}

// Join starts a join with the runs.
func (s *Store) Join(runs []Run) *Join { return &Join{s, runs, make([]partFinder, len(runs))} }

// Find returns a URL's true entry, or the zero Entry. It is quick only if the URLs come in order.
func (j *Join) Find(ctx context.Context, url string) (Entry, error) {
	var best *row
	hash := hashURL(url)
	for i, run := range j.runs {
		at := sort.Search(len(run.Parts), func(i int) bool { return string(run.Parts[i].Last) >= url })
		if at == len(run.Parts) || url < string(run.Parts[at].First) {
			j.finders[i].close()
			continue
		}
		if j.finders[i].part.Name != run.Parts[at].Name {
			j.finders[i].close()
			j.finders[i] = partFinder{store: j.store, part: run.Parts[at]}
		}
		r, err := j.finders[i].find(ctx, url, hash)
		if err != nil {
			return Entry{}, err
		}
		if r != nil && (best == nil || r.Seq > best.Seq) {
			best = r
		}
	}
	if best == nil {
		return Entry{}, nil
	}
	return best.entry(), nil
}

// partFinder searches one part. It fetches nothing before it must, and keeps its place.
type partFinder struct {
	store  *Store
	part   Part
	index  index
	reader *partReader
	// rows are the page in which the search for last ended.
	rows []row
	last string
}

// find returns nil for a URL that the part lacks.
func (f *partFinder) find(ctx context.Context, url string, hash uint64) (_ *row, err error) {
	if f.index.filter == nil {
		if f.index, err = f.store.index(ctx, f.part); err != nil {
			return nil, err
		}
	}
	if !f.index.filter.Check(hash) {
		return nil, nil
	}
	if f.reader == nil {
		if f.reader, err = f.store.openPart(f.part, f.index); err != nil {
			return nil, err
		}
	}
	if err := f.turnTo(ctx, url); err != nil {
		f.rows = nil
		return nil, err
	}
	if i, ok := search(f.rows, url); ok {
		return &f.rows[i], nil
	}
	return nil, nil
}

// turnTo makes rows the page that has the URL, if any has.
func (f *partFinder) turnTo(ctx context.Context, url string) (err error) {
	r, started := f.reader, len(f.rows) > 0
	if started && f.rows[0].URL <= url && url <= f.rows[len(f.rows)-1].URL {
		return nil
	}
	if group := min(r.groupOf(url), r.groups()-1); !started || group != r.group || url < f.last {
		var readAhead int64
		if started && group == r.group+1 {
			readAhead = f.store.budget.readAhead
		}
		f.rows, err = nil, r.openGroup(ctx, group, readAhead)
	}
	for f.last = url; err == nil && r.left > 0 && (len(f.rows) == 0 || url > f.rows[len(f.rows)-1].URL); {
		f.rows, err = r.nextPage()
	}
	return err
}

// close lets go of all that the finder holds.
func (f *partFinder) close() {
	if f.reader != nil {
		f.reader.closeGroup()
		f.reader, f.rows = nil, nil
	}
}

func search(rows []row, url string) (int, bool) {
	return slices.BinarySearchFunc(rows, url, func(r row, url string) int { return strings.Compare(r.URL, url) })
}
