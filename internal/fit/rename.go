package fit

import (
	"slices"

	"github.com/silt/silt/internal/value"
)

const (
	// renameRows is how many rows with a new field are searched for the column that it replaced.
	renameRows = 64
	// maxRenameRivals is how many columns may be null beside a new field before the data counts as just sparse.
	maxRenameRivals = 5
)

// renameSearch looks for a column that is null in every row that has some new field.
type renameSearch struct {
	rows   int
	absent []*slot
	// displaced is the column that used to stand where the new field does.
	displaced *slot
}

func (r *renameSearch) settled() bool {
	return r.rows == renameRows || r.rows > 0 && len(r.absent) == 0
}

func (r *renameSearch) observe(s *slot, k *key, object uint64) {
	if r.settled() {
		return
	}
	if r.rows++; r.rows == 1 {
		r.absent = slices.DeleteFunc(slices.Clone(s.children), func(c *slot) bool { return c.folder })
		place := 0
		for _, m := range s.members[:k.seen.member] {
			if m.key.slot != nil {
				place = slices.Index(s.children, m.key.slot)
			}
			place++
		}
		if place < len(s.children) {
			r.displaced = s.children[place]
		}
	}
	r.absent = slices.DeleteFunc(r.absent, func(c *slot) bool {
		return c.claim.object == object && s.members[c.claim.member].value.Kind() != value.Null
	})
}

func (r *renameSearch) likely() *slot {
	switch {
	case len(r.absent) == 1:
		return r.absent[0]
	case len(r.absent) <= maxRenameRivals && slices.Contains(r.absent, r.displaced):
		return r.displaced
	}
	return nil
}
