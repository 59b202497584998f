package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/silt/silt/internal/parquet/datafile"
	"github.com/silt/silt/internal/rows/fieldmeta"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/schema"
)

const (
	// Each tier's files are up to fanIn times smaller than the next one's, and it takes that many to join them.
	fanIn = 8
	tiers = 4
	// One round looks at no more small files than mostCandidates, and commits no more than the other two say.
	mostCandidates = 100_000
	filesPerCommit = 10_000
	// targetsPerCommit, in files of the target size, bounds the work that a conflict wastes.
	targetsPerCommit = 4
	// mostUnreadable is the number of unreadable files at which the store is more likely at fault.
	mostUnreadable = 20
)

// bin is files of one partition that become one.
type bin struct {
	files []table.DataFile
	bytes int64
}

type candidate struct {
	table.DataFile
	// first is the least source file that has rows in it, or in a keyed table its least key.
	first string
}

// plan picks a round's bins, and reports whether there will be more to do after them.
func (c *compactor) plan(ctx context.Context, head *table.Head, t schema.Type) (bins []bin, more bool, err error) {
	target, files, bytes := datafile.TargetSize(c.Options), 0, int64(0)
	// take reports false once the round is full.
	take := func(packed []bin) bool {
		for _, b := range packed {
			if !c.DryRun && (files >= filesPerCommit || bytes >= targetsPerCommit*target) {
				return false
			}
			bins, files, bytes = append(bins, b), files+len(b.files), bytes+b.bytes
		}
		return true
	}
	if c.sorting != nil {
		if packed, err := c.planSorting(ctx, head); err != nil || len(packed) > 0 || !c.tiered {
			// Tidy has the small files still to look at.
			all := take(packed)
			return bins, !all || c.tiered, err
		}
	}
	groups, err := c.candidates(ctx, head, t)
	if err != nil {
		return nil, false, err
	}
	seen := 0
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group := groups[key]
		seen += len(group)
		if c.tiered && len(group) < fanIn {
			continue
		}
		packed := pack(group, target)
		if !take(packed) {
			return bins, true, nil
		}
		// What comes out of several bins may be small enough to join again.
		more = more || len(packed) > 1
	}
	return bins, more || len(bins) > 0 && seen >= mostCandidates, nil
}

// candidates groups the small files by partition and tier.
func (c *compactor) candidates(ctx context.Context, head *table.Head, t schema.Type) (map[string][]candidate, error) {
	groups, small, count := map[string][]candidate{}, datafile.TargetSize(c.Options)/2, 0
	source := ""
	if names := c.Options.Schema.PathColumns(); len(names) > 0 && t.Index(names[0]) >= 0 {
		source = fieldmeta.PhysicalName(t.Fields[t.Index(names[0])])
	}
	for f, err := range head.Files(ctx) {
		if err != nil {
			return nil, err
		}
		if f.Size >= small || c.leavesAlone(f) {
			continue
		}
		tier := 0
		for limit := small / fanIn; c.tiered && tier < tiers-1 && f.Size < limit; limit /= fanIn {
			tier++
		}
		key := fmt.Sprint(string(spelling.JSON(f.Partition)), tier)
		// Past the limit only groups that are too small to join may grow, so that a round always finds work if there is any.
		if count++; count <= mostCandidates || len(groups[key]) < fanIn {
			first, _, _ := f.Stats.TextBounds(source)
			if c.sorting != nil {
				first = string(c.sorting.rangeOf(f).Least)
			}
			f.Stats = f.Stats.RowsOnly()
			groups[key] = append(groups[key], candidate{f, first})
		}
	}
	return groups, nil
}

// leavesAlone is true of a clustered file too: another engine's clustering or Z-order is worth more than a larger file.
func (c *compactor) leavesAlone(f table.DataFile) bool {
	return f.Clustered || f.Unreachable != nil || c.unreadable[f.Key]
}

// pack fills bins in the order of the source files or keys, so that each new file covers a narrow range of them.
func pack(group []candidate, target int64) []bin {
	slices.SortFunc(group, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.first, b.first), cmp.Compare(a.Added, b.Added), cmp.Compare(a.Key, b.Key))
	})
	bins := []bin{{}}
	for _, f := range group {
		if last := bins[len(bins)-1]; last.bytes+f.Size > target || len(last.files) == filesPerCommit {
			bins = append(bins, bin{})
		}
		last := &bins[len(bins)-1]
		last.files, last.bytes = append(last.files, f.DataFile), last.bytes+f.Size
	}
	return slices.DeleteFunc(bins, func(b bin) bool { return len(b.files) < 2 })
}
