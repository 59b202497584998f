package state

import (
	"context"
	"slices"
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
	index, err := s.index(ctx, p)
	if err != nil {
		return err
	}
	var likely []string
	for i, hash := range hashes {
		if index.filter.Check(hash) {
			likely = append(likely, urls[i])
		}
	}
	if len(likely) == 0 {
		return nil
	}
	reader, err := s.openPart(p, index)
	if err != nil {
		return err
	}
	var readAhead int64
	if len(likely) > reader.groups() {
		readAhead = scanReadAhead
	}
	var rows []row
	current := -1
	for _, url := range likely {
		if group := min(reader.groupOf(url), reader.groups()-1); group != current {
			if rows, err = reader.readGroup(ctx, group, readAhead); err != nil {
				return err
			}
			current = group
		}
		if i, ok := search(rows, url); ok {
			keep(&rows[i])
		}
	}
	return nil
}

func search(rows []row, url string) (int, bool) {
	return slices.BinarySearchFunc(rows, url, func(r row, url string) int { return strings.Compare(r.URL, url) })
}
