package state

import (
	"context"
	"iter"
	"slices"
	"strings"
)

const scanReadAhead = 1 << 20

// Scan yields, in URL order, the true entries whose URL has the prefix and comes after the given one.
// It holds one row group of each run at a time.
func (s *Store) Scan(ctx context.Context, runs []Run, prefix, after string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for r, err := range s.scan(ctx, runs, prefix, max(prefix, after+"\x00")) {
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if !yield(r.entry(), nil) {
				return
			}
		}
	}
}

func (s *Store) scan(ctx context.Context, runs []Run, prefix, from string) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		// queue is ordered by each cursor's next URL, and within one URL by falling seq.
		var queue []*cursor
		enqueue := func(c *cursor) bool {
			if err := c.fill(ctx); err != nil {
				yield(nil, err)
				return false
			}
			if len(c.rows) > 0 && strings.HasPrefix(c.rows[0].URL, prefix) {
				at, _ := slices.BinarySearchFunc(queue, c, (*cursor).compare)
				queue = slices.Insert(queue, at, c)
			}
			return true
		}
		for _, run := range runs {
			parts := slices.DeleteFunc(slices.Clone(run.Parts), func(p Part) bool {
				first := string(p.First)
				return string(p.Last) < from || first > prefix && !strings.HasPrefix(first, prefix)
			})
			if !enqueue(&cursor{store: s, parts: parts, from: from}) {
				return
			}
		}
		for last := ""; len(queue) > 0; {
			c := queue[0]
			if r := &c.rows[0]; r.URL != last {
				if last = r.URL; !yield(r, nil) {
					return
				}
			}
			c.rows, queue = c.rows[1:], slices.Delete(queue, 0, 1)
			if !enqueue(c) {
				return
			}
		}
	}
}

// cursor walks one run.
type cursor struct {
	store  *Store
	from   string
	parts  []Part
	reader *partReader
	group  int
	rows   []row
}

func (c *cursor) compare(other *cursor) int {
	a, b := &c.rows[0], &other.rows[0]
	if order := strings.Compare(a.URL, b.URL); order != 0 {
		return order
	}
	return int(b.Seq - a.Seq)
}

// fill leaves rows empty only at the end of the run.
func (c *cursor) fill(ctx context.Context) error {
	for len(c.rows) == 0 {
		if c.reader != nil && c.group < c.reader.groups() {
			rows, err := c.reader.readGroup(ctx, c.group, scanReadAhead)
			if err != nil {
				return err
			}
			start, _ := search(rows, c.from)
			c.rows, c.group = rows[start:], c.group+1
			continue
		}
		if len(c.parts) == 0 {
			return nil
		}
		index, err := c.store.index(ctx, c.parts[0])
		if err != nil {
			return err
		}
		if c.reader, err = c.store.openPart(c.parts[0], index); err != nil {
			return err
		}
		c.parts, c.group = c.parts[1:], c.reader.groupOf(c.from)
	}
	return nil
}
