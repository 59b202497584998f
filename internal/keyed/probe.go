package keyed

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/rows/column"
	"github.com/silt/silt/internal/table"
)

// match is a live row that has the key of a change.
type match struct {
	position uint64
	change   *change
	beaten   bool
}

// probed is what one file has of a slice's keys. gone has the positions of the rows that were deleted before.
type probed struct {
	file    *file
	gone    *roaring64.Bitmap
	matches []match
}

// judge finds out which changes lose, and notes the rows that the others beat.
func (m *merger) judge(ctx context.Context, changes []change) error {
	var candidates []*file
	for _, f := range m.files {
		if !f.dropped && len(f.within(changes)) > 0 {
			candidates = append(candidates, f)
		}
	}
	// A few at a time, since each result holds its file's deletion vector.
	for some := range slices.Chunk(candidates, 8*int(m.Pool.Rewrites.Size)) {
		results, err := each.Parallel(ctx, int(m.Pool.Rewrites.Size), some, func(ctx context.Context, f *file) (probed, error) {
			p, err := m.probe(ctx, f, changes, false)
			if errors.Is(err, errTie) {
				return m.probe(ctx, f, changes, true)
			}
			return p, err
		})
		if err != nil {
			return err
		}
		for _, p := range results {
			p.note()
		}
	}
	return m.judgeByDeletes(ctx, changes)
}

func (p probed) note() {
	for _, found := range p.matches {
		if c := found.change; found.beaten {
			p.gone.Add(found.position)
			p.file.gone, c.home = p.gone, p.file
		} else {
			c.lost = true
		}
	}
}

// errTie ends a probe that has left out the file-path column, the costliest to read, and turns out to need it.
var errTie = errors.New("a change and a row have one sequence")

func (m *merger) probe(ctx context.Context, f *file, changes []change, withPaths bool) (p probed, err error) {
	if p = (probed{file: f, gone: f.gone}); p.gone == nil && f.Logged != nil {
		if p.gone, err = f.Logged.DeletedRows(ctx); err != nil {
			return p, err
		}
	}
	if p.gone == nil {
		p.gone = roaring64.New()
	}
	narrow := m.typ.Only(func(name string) bool { return m.columns.Has(name) || withPaths && m.paths.Index(name) >= 0 })
	reader, find := m.columns.NewReader(), finder{changes: f.within(changes)}
	var position uint64
	var key, sequence []byte
	_, err = m.Read(ctx, rewrite.Job{Head: m.tx.Head, Files: []table.DataFile{f.everyRow()}, From: narrow}, func(rows *column.Batch, _ ...int) error {
		reader.Start(rows.Root.Children)
		paths := rewrite.PathsOf(rows, m.paths)
		for row := range rows.Rows {
			var path []byte
			if position++; withPaths {
				path = paths.Next()
			}
			// Only another engine can have written a row with no key, or no sequence. The first stays, and the second loses to any change.
			var unusable error
			if key, unusable = reader.AppendKey(key[:0], row); unusable != nil {
				continue
			}
			c := find.key(key)
			if c == nil || p.gone.Contains(position-1) {
				continue
			}
			sequence, _ = reader.AppendSequence(sequence[:0], row)
			if !withPaths && bytes.Equal(c.sequence(), sequence) {
				return errTie
			}
			p.matches = append(p.matches, match{position - 1, c, c.compareTo(sequence, path) >= 0})
		}
		return nil
	})
	return p, err
}

// finder looks keys up in sorted changes. It takes them in any order, and is quickest if they come sorted too.
type finder struct {
	changes []change
	// at is the first change that is not before the last key.
	at int
}

func (f *finder) key(key []byte) *change {
	ahead := 1
	if f.at < len(f.changes) {
		ahead = bytes.Compare(f.changes[f.at].Key, key)
	}
	switch {
	case ahead == 0:
		return &f.changes[f.at]
	case ahead > 0 && (f.at == 0 || bytes.Compare(f.changes[f.at-1].Key, key) < 0):
		return nil
	case ahead < 0 && (f.at+1 == len(f.changes) || bytes.Compare(f.changes[f.at+1].Key, key) >= 0):
		f.at++
	default:
		f.at = sort.Search(len(f.changes), func(i int) bool { return bytes.Compare(f.changes[i].Key, key) >= 0 })
	}
	return f.key(key)
}

// deletesAtOnce bounds the remembered deletes in memory. Each takes about a kilobyte on its way through the ledger.
func (m *merger) deletesAtOnce() int { return int(max(m.Pool.SortBytes>>11, 1)) }

// judgeByDeletes is for the keys that have no row. One that has a row needs no look, since that row has beaten every delete.
func (m *merger) judgeByDeletes(ctx context.Context, changes []change) error {
	if !m.tx.Head.RemembersDeletes() {
		return nil
	}
	speller := m.columns.NewSpeller()
	for some := range slices.Chunk(changes, m.deletesAtOnce()) {
		byDigest := map[table.KeyDigest]*change{}
		for i := range some {
			if c := &some[i]; !c.lost && c.home == nil {
				byDigest[digestOf(speller, c)] = c
			}
		}
		deletes, err := m.tx.Head.Deletes(ctx, slices.Collect(maps.Keys(byDigest)))
		if err != nil {
			return err
		}
		for digest, d := range deletes {
			c := byDigest[digest]
			rank := c.compareTo(d.Sequence, d.File)
			c.lost = rank < 0 || rank == 0 && c.deletes() // The same delete need not be remembered twice.
		}
	}
	return nil
}

func digestOf(speller *order.Speller, c *change) table.KeyDigest {
	return table.DigestOf(speller.Text(c.Key))
}
