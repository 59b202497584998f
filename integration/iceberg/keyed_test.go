package iceberg

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

func (s *site) formatVersion() (version int) {
	s.Helper()
	oracle.Python(s, "result = iceberg(args).format_version", s.table, &version)
	return version
}

// accounts is a keyed table, and the row that each key should have.
type accounts struct {
	*site
	random   *rand.Rand
	rows     map[int]string
	sequence int
}

func newAccounts(s *site, flags ...string) *accounts {
	s.with("--infer-column-types", "--keys=id", "--sequence-by=at", "--delete-when=shop = 'closed'").with(flags...)
	return &accounts{site: s, random: rand.New(rand.NewPCG(1, 2)), rows: map[int]string{}}
}

// change loads changes to some of 200 keys. A row may move to another shop.
func (a *accounts) change(count int) {
	a.Helper()
	var lines []string
	for _, id := range a.random.Perm(200)[:count] {
		a.sequence++
		shop := []string{"", "żółw", "north", "closed"}[a.random.IntN(4)]
		a.rows[id] = fmt.Sprintf(`{"id":%d,"at":%d,"shop":%q}`, id, a.sequence, shop)
		if lines = append(lines, a.rows[id]); shop == "closed" {
			delete(a.rows, id)
		}
	}
	a.add(lines...)
}

func (a *accounts) expectCurrent(when string) {
	a.Helper()
	a.expect(when, slices.Collect(maps.Values(a.rows))...)
}

func (a *accounts) liveThrough() {
	for range 3 {
		a.change(9)
	}
	a.expectCurrent("after merges")
	if marks := slices.Contains(a.flags, "--deletion-vectors"); marks != (a.formatVersion() == 3) {
		a.Errorf("the format version is %d, under %v", a.formatVersion(), a.flags)
	}
	a.silt("compact")
	a.change(9)
	a.silt("vacuum", "--retention=0s")
	a.expectCurrent("after a compaction, a merge and a vacuum")
}

var keyedFlags = map[string][]string{
	"rewritten":              nil,
	"rewritten, partitioned": {"--partition-by=shop,bucket(2, id)"},
	"marked":                 {"--deletion-vectors"},
	"marked, partitioned":    {"--deletion-vectors", "--partition-by=shop,bucket(2, id)"},
}

func TestKeyedTables(t *testing.T) {
	t.Parallel()
	for name, flags := range keyedFlags {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccounts(newSite(t), flags...)
			a.change(200)
			a.liveThrough()
		})
	}
}
