package compact

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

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
	// firstSource is the least source file that has rows in it.
	firstSource string
}

// plan picks a round's bins, and reports whether there will be more to do after them.
func (c *compactor) plan(ctx context.Context, head *table.Head, t schema.Type) (bins []bin, more bool, err error) {
	groups, err := c.candidates(ctx, head, t)
	if err != nil {
		return nil, false, err
	}
	target, files, bytes := c.Options.Service.TargetFileSize, 0, int64(0)
	seen := 0
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group := groups[key]
		seen += len(group)
		if c.tiered && len(group) < fanIn {
			continue
		}
		packed := pack(group, target)
		for _, b := range packed {
			if !c.DryRun && (files >= filesPerCommit || bytes >= targetsPerCommit*target) {
				return bins, true, nil
			}
			bins, files, bytes = append(bins, b), files+len(b.files), bytes+b.bytes
		}
		// What comes out of several bins may be small enough to join again.
		more = more || len(packed) > 1
	}
	return bins, more || len(bins) > 0 && seen >= mostCandidates, nil
}

// candidates groups the small files by partition and tier.
func (c *compactor) candidates(ctx context.Context, head *table.Head, t schema.Type) (map[string][]candidate, error) {
	groups, small, count := map[string][]candidate{}, c.Options.Service.TargetFileSize/2, 0
	source := ""
	if names := c.Options.Schema.PathColumns(); len(names) > 0 && t.Index(names[0]) >= 0 {
		source = fieldmeta.PhysicalName(t.Fields[t.Index(names[0])])
	}
	for f, err := range head.Files(ctx) {
		if err != nil {
			return nil, err
		}
		// Another engine's clustering or Z-order is worth more than a larger file.
		if f.Size >= small || f.Clustered || f.Unreachable != nil || c.unreadable[f.Key] {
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
			f.Stats = f.Stats.RowsOnly()
			groups[key] = append(groups[key], candidate{f, first})
		}
	}
	return groups, nil
}

// pack fills bins in the order of the source files, so that each new file covers a narrow range of them.
func pack(group []candidate, target int64) []bin {
	slices.SortFunc(group, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.firstSource, b.firstSource), cmp.Compare(a.Added, b.Added), cmp.Compare(a.Key, b.Key))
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
