package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

const icebergRetention = 5 * 24 * time.Hour

// icebergHappenings are those of both formats, and Iceberg's own.
func icebergHappenings(both []string, own ...string) []string {
	onlyDelta := func(kind string) bool { return strings.HasSuffix(kind, foreignOverwrite) || kind == "foreign vacuum" }
	return slices.Concat(slices.DeleteFunc(slices.Clone(both), onlyDelta), own,
		[]string{foreignExpiry, foreignRollback, foreignOrphans, "EXPIRE SNAPSHOTS", "expiry by count", "commit through a catalog"})
}

func TestIcebergSeeds(t *testing.T) {
	playSeeds(t, "1-120", icebergTurmoil, icebergHappenings(happenings, "rows rolled back", "rolled-back rows replayed"))
}

func icebergTurmoil(w *world) {
	w.useIceberg(w.data)
	turmoil(w)
}

// In this world a slow batch stores a schema after another engine has dropped a struct, with no new version of the table.
func TestAStaleRevisionBringsNoFieldBack(t *testing.T) { simulate(t, "1889", 1889, icebergTurmoil) }

// In this world another engine's compaction commits eight days after the time that it gives its snapshot.
func TestAnotherEnginesRemovalCountsFromItsOwnTime(t *testing.T) {
	simulate(t, "204692", 204692, icebergTurmoil)
}

func TestIcebergKeyed(t *testing.T) {
	playSeeds(t, "1-60", func(w *world) { keyedTurmoil(w, w.seed%4 < 2, true) }, icebergHappenings(keyedHappenings, "file marked", "file marked again"))
}

func TestEveryCallOfIcebergCanFail(t *testing.T) {
	for seed, f := range []fault{lostReply, lostReply, late, crashAfter, resent} {
		atEveryCall(t, fmt.Sprint(f, seed), true, uint64(seed+1), func(*process) fault { return f })
	}
}

func TestEveryCallOfIcebergCanBeOvertaken(t *testing.T) {
	meanwhile := func(pause time.Duration, acts ...func(*engine) error) func(*process) fault {
		return func(frozen *process) fault {
			frozen.frozenUntil.Store(time.Now().Add(pause + time.Minute).UnixNano())
			time.Sleep(pause)
			for _, act := range acts {
				e, err := frozen.newProcess("foreign").loadIceberg()
				if e != nil {
					err = act(e)
				}
				if err != nil {
					frozen.failf("the other engine: %v", err)
				}
			}
			return none
		}
	}
	orphans := func(e *engine) error { return e.removeOrphans(time.Now()) }
	atEveryCall(t, "orphan removal", true, 2, meanwhile(orphanAge+time.Hour, orphans))
	// The main branch is then as the stalled writer last saw it.
	undo := func(e *engine) error {
		return e.rollBack(func(s icebergSnapshot) bool { return s.Summary["operation"] == "replace" })
	}
	atEveryCall(t, "rollback", true, 2, meanwhile(time.Second, (*engine).compact, undo))
	// So many commits free the name of the stalled writer's metadata file.
	outrun := slices.Repeat([]func(*engine) error{(*engine).compact}, 12)
	atEveryCall(t, "freed name", true, 1, meanwhile(time.Second, append(outrun, func(e *engine) error { return e.load() })...))
}

// useIceberg makes the world's table an Iceberg one: with a catalog in every other world, and in some with few snapshots kept.
func (w *world) useIceberg(data storage.Store) {
	w.iceberg, w.hasCatalog, w.keptVersions = newIcebergHistory(data), w.seed%2 == 0, []int{0, 3, 10}[w.seed%3]
	w.truth.history, w.truth.retention = w.iceberg, icebergRetention
}

// ghost is the rows of one source file that a rollback has taken. The ledger still has them, so the truth
// goes on counting them, and a load that brings them a second time is found. Only a mend may do that.
type ghost struct {
	ids []string
	// loadedSeq is the ledger's, when it was last looked at.
	loadedSeq int64
}

// haunt keeps the rows that a rollback has taken in the count.
func (t *truth) haunt(before map[string]int) {
	ledger := t.ledger()
	for key, versions := range t.uploads {
		for _, u := range versions {
			for _, id := range u.ids {
				if t.rows[id] < before[id] {
					t.count("rows rolled back")
					t.rows[id]++
					t.ghosts[key] = ghost{append(t.ghosts[key].ids, id), ledger[t.source.URL(key)].LoadedSeq}
				}
			}
		}
	}
}

// layGhosts stops counting those that a commit has replaced or unloaded.
func (t *truth) layGhosts(operation string) {
	if len(t.ghosts) == 0 {
		return
	}
	ledger := t.ledger()
	for key, g := range maps.Clone(t.ghosts) {
		e := ledger[t.source.URL(key)]
		replaces := operation == "REPLAY" || t.options.Files.OnOverwrite == options.OverwriteReplace
		if t.ghosts[key] = (ghost{g.ids, e.LoadedSeq}); e.State == state.Unloaded || replaces && e.LoadedSeq != g.loadedSeq {
			for _, id := range g.ids {
				t.rows[id]--
			}
			if delete(t.ghosts, key); operation == "REPLAY" {
				t.count("rolled-back rows replayed")
			}
		}
	}
}
