package spark

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/testkit/oracle"
)

const accountCount = 120

// change is one record of the source. Any of these identifies its row: id, name, or region and slot.
type change struct {
	id, seq, amount, shop int
	deletes, noted        bool
}

// name is often longer than the log's statistics hold, and differs from other names only past that length.
func (c change) name() string {
	return fmt.Sprint([]string{"a ", "Zoë, 東京/", strings.Repeat("long ", 15), strings.Repeat("😀", 40)}[c.id%4], c.id)
}

func (c change) region() string { return []string{"", "eu", "eu west"}[c.id%3] }
func (c change) slot() int      { return c.id/3 - accountCount/6 }

// accounts is a site whose source gets changes, and that knows what its keyed table should hold.
type accounts struct {
	*site
	keys   []string
	random *rand.Rand
	// latest has the greatest change so far of each id, deletes too.
	latest     map[int]change
	seq, files int
	// noted reports that new changes have the column note, and retyped that grade is a STRING.
	noted, retyped bool
}

func newAccounts(t *testing.T, keys string, flags ...string) *accounts {
	s := newSite(t, append(flags, "--keys", keys, "--sequence-by=seq", "--delete-when=op = 'D'", "--infer-column-types")...)
	return &accounts{site: s, keys: strings.Split(keys, ","), random: rand.New(rand.NewPCG(1, 2)), latest: map[int]change{}}
}

func (a *accounts) row(c change) oracle.Row {
	row := oracle.Row{"id": c.id, "name": c.name(), "region": c.region(), "slot": c.slot(), "seq": c.seq, "op": "U",
		"shop": fmt.Sprint("shop ", c.shop), "amount": c.amount, "grade": c.seq % 7}
	if c.deletes {
		row["op"] = "D"
	}
	if a.retyped {
		row["grade"] = fmt.Sprint(row["grade"])
	}
	if c.noted {
		row["note"] = fmt.Sprint("note ", c.seq)
	} else if a.noted {
		row["note"] = nil
	}
	return row
}

// current returns the changes that are the table's rows, by id.
func (a *accounts) current() []change {
	live := slices.DeleteFunc(slices.Collect(maps.Values(a.latest)), func(c change) bool { return c.deletes })
	slices.SortFunc(live, func(a, b change) int { return cmp.Compare(a.id, b.id) })
	return live
}

// next makes a change that is later than all before it. Its shop is drawn afresh, so rows move between partitions.
func (a *accounts) next(id int, deletes bool) change {
	a.seq++
	return change{id: id, seq: a.seq, amount: a.random.IntN(1_000_000), shop: a.random.IntN(3), deletes: deletes, noted: a.noted}
}

// draw makes changes to random keys, some of them twice, and in no order.
func (a *accounts) draw(count int) (batch []change) {
	for range count {
		batch = append(batch, a.next(a.random.IntN(accountCount), a.random.IntN(5) == 0))
	}
	a.random.Shuffle(count, func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
	return batch
}

// deleteExtremes deletes the rows at the table's bounds, which the statistics of a marked file still have.
func (a *accounts) deleteExtremes() []change {
	rows := a.current()
	richest := slices.MaxFunc(rows, func(a, b change) int { return cmp.Compare(a.amount, b.amount) })
	return []change{a.next(rows[0].id, true), a.next(rows[len(rows)-1].id, true), a.next(richest.id, true)}
}

func (a *accounts) record(batch []change) {
	for _, c := range batch {
		if c.seq > a.latest[c.id].seq {
			a.latest[c.id] = c
		}
	}
}

// deliver adds a file to the source.
func (a *accounts) deliver(batch []change) {
	var lines strings.Builder
	for _, c := range batch {
		fmt.Fprintln(&lines, a.row(c))
	}
	a.files++
	a.ok(os.WriteFile(filepath.Join(a.source, fmt.Sprintf("%04d.json", a.files)), []byte(lines.String()), 0o644))
	a.record(batch)
}

// merge loads some random changes, and then the deletes of the extremes.
func (a *accounts) merge() {
	a.Helper()
	a.deliver(a.draw(20))
	a.deliver(a.deleteExtremes())
	a.load()
}
