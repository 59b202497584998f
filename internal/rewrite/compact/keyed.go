package compact

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/silt/silt/internal/keyed"
	"github.com/silt/silt/internal/keyed/order"
	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rewrite"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

// A merge reads every file that may have one of its keys, so in a keyed table compaction also keeps files from overlapping.
// It sorts what it joins, and takes out the rows that deletion vectors mark.

// Tidy rewrites a file once one in so many of its rows is marked.
const markedShare = 4

// sorting is how a keyed table's bins are rewritten.
type sorting struct {
	typ     schema.Type
	columns order.Columns
	rangeOf func(table.DataFile) order.Range
}

// sortingOf returns nil unless the pipeline keeps the table keyed.
func sortingOf(head *table.Head) (_ *sorting, err error) {
	k, s := head.Manifest.Keyed, &sorting{}
	if !k.On() {
		return nil, nil
	}
	if s.typ, err = rewrite.SchemaOf(head); err != nil {
		return nil, err
	}
	s.columns, err = order.Find(s.typ, k.Keys, k.SequenceBy)
	s.rangeOf = keyed.Ranges(s.columns)
	return s, err
}

type ranged struct {
	table.DataFile
	keys order.Range
}

// overlaps is for a file that does not start before f. Two files that only meet at one bound are as far apart as they can be.
func (f ranged) overlaps(later ranged) bool {
	return !f.keys.EndsBefore(later.keys.Least) && !bytes.Equal(f.keys.Most, later.keys.Least)
}

// planSorting picks the bins of files that overlap, or have marked rows.
func (c *compactor) planSorting(ctx context.Context, head *table.Head) (bins []bin, err error) {
	byPartition, small := map[string][]ranged{}, datafile.TargetSize(c.Options)/2
	for f, err := range head.Files(ctx) {
		if err != nil {
			return nil, err
		}
		// Tidy leaves small files to their tiers.
		if c.leavesAlone(f) || c.tiered && f.Size < small && !c.isMarked(f) {
			continue
		}
		keys, partition := c.sorting.rangeOf(f), string(spelling.JSON(f.Partition))
		f.Stats = f.Stats.RowsOnly()
		byPartition[partition] = append(byPartition[partition], ranged{f, keys})
	}
	for _, partition := range slices.Sorted(maps.Keys(byPartition)) {
		files := byPartition[partition]
		slices.SortFunc(files, func(a, b ranged) int {
			return cmp.Or(bytes.Compare(a.keys.Least, b.keys.Least), cmp.Compare(a.Key, b.Key))
		})
		if c.tiered {
			bins = append(bins, c.piles(files)...)
		} else {
			bins = append(bins, c.chains(files)...)
		}
	}
	return bins, nil
}

func (c *compactor) isMarked(f table.DataFile) bool {
	rows, _ := f.Stats.Rows()
	return f.Marked > 0 && (!c.tiered || f.Marked*markedShare >= rows)
}

// binOf returns no bin for a lone file that is fine as it is.
func (c *compactor) binOf(files ...ranged) []bin {
	if len(files) == 0 || len(files) == 1 && !c.isMarked(files[0].DataFile) {
		return nil
	}
	var b bin
	for _, f := range files {
		b.files, b.bytes = append(b.files, f.DataFile), b.bytes+f.Size
	}
	return []bin{b}
}

// chains is the plan of silt compact, for files in the order of their least keys. A bin is all the files that a chain
// of overlaps links, with any neighbours that still fit in one file. Afterwards no two files overlap.
func (c *compactor) chains(files []ranged) (bins []bin) {
	// open are the files of the chain that reach the one in hand.
	var chain, open []ranged
	var size int64
	for _, f := range files {
		open = slices.DeleteFunc(open, func(earlier ranged) bool { return !earlier.overlaps(f) })
		if len(open) == 0 && (c.sorted[f.Key] || size+f.Size > datafile.TargetSize(c.Options)) {
			bins, chain, size = append(bins, c.binOf(chain...)...), nil, 0
		}
		if !c.sorted[f.Key] {
			chain, open, size = append(chain, f), append(open, f), size+f.Size
		}
	}
	return append(bins, c.binOf(chain...)...)
}

// piles is the plan of Tidy, which must be brief. A bin is fanIn files that could all have one key, or one file with many marks.
func (c *compactor) piles(files []ranged) (bins []bin) {
	var pile []ranged
	for _, f := range files {
		if c.sorted[f.Key] {
			continue
		}
		// A file with no bounds overlaps all, and would still do so after every Tidy.
		if f.keys.Most == nil {
			bins = append(bins, c.binOf(f)...)
			continue
		}
		pile = slices.DeleteFunc(pile, func(earlier ranged) bool {
			if earlier.overlaps(f) {
				return false
			}
			bins = append(bins, c.binOf(earlier)...)
			return true
		})
		if pile = append(pile, f); len(pile) == fanIn {
			bins, pile = append(bins, c.binOf(pile...)...), nil
		}
	}
	for _, f := range pile {
		bins = append(bins, c.binOf(f)...)
	}
	return bins
}
