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
		if c.leavesAlone(f) || c.sorted[f.Key] || c.tiered && f.Size < small && !c.isMarked(f) {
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
		bins = append(bins, c.overlapping(files)...)
	}
	return bins, nil
}

func (c *compactor) isMarked(f table.DataFile) bool {
	rows, _ := f.Stats.Rows()
	return f.Marked > 0 && (!c.tiered || f.Marked*markedShare >= rows)
}

// overlapping takes files in the order of their least keys. For silt compact, a bin is all the files that a chain of overlaps links.
// For Tidy, which must be brief, it is fanIn files that share a key. A marked file that is in no bin is one by itself.
func (c *compactor) overlapping(files []ranged) (bins []bin) {
	add := func(files ...ranged) {
		if len(files) > 1 || len(files) == 1 && c.isMarked(files[0].DataFile) {
			var b bin
			for _, f := range files {
				b.files, b.bytes = append(b.files, f.DataFile), b.bytes+f.Size
			}
			bins = append(bins, b)
		}
	}
	// open are the files that reach the one in hand, and linked those of the chain so far.
	var open, linked []ranged
	for _, f := range files {
		// A file with no bounds overlaps all, and would still do so after every Tidy.
		if f.keys.Most == nil && c.tiered {
			add(f)
			continue
		}
		open = slices.DeleteFunc(open, func(earlier ranged) bool {
			ended := !earlier.overlaps(f)
			if ended && c.tiered {
				add(earlier)
			}
			return ended
		})
		if len(open) == 0 && !c.tiered {
			add(linked...)
			linked = nil
		}
		if open = append(open, f); !c.tiered {
			linked = append(linked, f)
		} else if len(open) == fanIn {
			add(open...)
			open = nil
		}
	}
	for i := 0; c.tiered && i < len(open); i++ {
		add(open[i])
	}
	add(linked...)
	return bins
}
