package table_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/state"
)

// unloadAll takes out every data file, as the rows of the file a, and returns the version that it made.
func (s site) unloadAll() int64 {
	const url = "a"
	b := s.begin(s.open())
	found, err := b.Lookup(s.Context(), []string{url})
	s.ok(err)
	s.ok(b.Stage(s.Context(), []state.Entry{found[url].Unload("")}))
	return s.commit(b, table.Unload{Remove: s.files(), Erases: true}, "").Version
}

// vacuumKeeping expects the log to start at a version afterwards, and so many erasures to be pending.
func (s site) vacuumKeeping(oldest string, pending int) {
	s.Helper()
	v, err := s.open().Vacuum(s.Context(), table.VacuumOptions{})
	s.ok(err)
	if log := s.keys(s.data, "_delta_log/0"); !strings.Contains(log[0], "0"+oldest+".") || v.PendingErasures != pending {
		s.Fatalf("%d erasures are pending, and the log is %q; want %d, and a log from version %s", v.PendingErasures, log, pending, oldest)
	}
}

func TestTheLogBeforeAnErasureGoesWithItsFilesAndNoSooner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.load(s.open(), "a")
		s.ok(stores.Put(t.Context(), s.data, "_delta_log/_sidecars/old.parquet", nil))
		time.Sleep(time.Hour)
		if version := s.unloadAll(); version != 2 {
			t.Fatalf("the unload is version %d", version)
		}
		time.Sleep(7*day - time.Second)
		s.load(s.open(), "b")
		s.vacuumKeeping("0", 1)

		time.Sleep(time.Second)
		s.vacuumKeeping("2", 0)
		if data, sidecars := s.keys(s.data, "silt-"), s.keys(s.data, "_delta_log/_sidecars/"); len(data) != 1 || len(sidecars) > 0 {
			t.Errorf("the table has %q and %q", data, sidecars)
		}
	})
}

func TestTheDailyCleanUpFinishesAnErasure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.load(s.open(), "a")
		s.unloadAll()
		for range 8 {
			time.Sleep(day)
			s.ok(s.open().Upkeep(t.Context()))
		}
		if log := s.keys(s.data, "_delta_log/0"); !strings.Contains(log[0], "02.") || len(s.keys(s.data, "silt-")) > 0 || len(s.head().Manifest.Erasures) > 0 {
			t.Errorf("the table has %q", s.keys(s.data, ""))
		}
	})
}

func TestAPartitionsNameOutlastsItsFilesByOneRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		b := s.begin(s.open())
		c := s.loading(b, "a")
		c.Schema.PartitionBy, c.Files[0].Partition = []string{"n"}, map[string]*string{"n": new("1")}
		s.commit(b, c, "")
		s.unloadAll()
		time.Sleep(7 * day)
		// Version 2 removes the file by its name, and was current until just now.
		s.vacuumKeeping("2", 1)
		time.Sleep(7*day - time.Second)
		s.vacuumKeeping("2", 1)
		time.Sleep(time.Second)
		s.vacuumKeeping("5", 0)
	})
}

func TestAnErasureLeavesALogThatIsToBeKeptWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		s.createForeign(map[string]string{"delta.enableExpiredLogCleanup": "false"})
		tbl := s.open()
		tbl.AllowExistingTable = true
		s.load(tbl, "a")
		s.unloadAll()
		time.Sleep(8 * day)
		s.vacuumKeeping("0", 1)
	})
}

// Rules 3 and 4: the name of the commit that it has prepared is free again.
func TestAWriterThatStalledThroughAnErasureStillCommitsOnce(t *testing.T) {
	s := newSite(t)
	s.load(s.open(), "a")
	stalled, once := s, true
	stalled.data = stores.Intercept(s.data, func(_ context.Context, r stores.Request, do func() error) error {
		if r.Op == stores.OpCreate && strings.HasPrefix(r.Key, "_delta_log/") && once {
			once = false
			s.load(s.open(), "b")
			s.unloadAll()
			_, err := s.open().Vacuum(t.Context(), table.VacuumOptions{Retention: new(time.Duration)})
			if s.ok(err); slices.Contains(s.keys(s.data, ""), r.Key) {
				t.Errorf("%s was not freed", r.Key)
			}
		}
		return do()
	})
	b := stalled.begin(stalled.open())
	stalled.commit(b, s.loading(b, "c"), table.TooOld)
	s.load(s.open(), "c")
	if files := s.files(); len(files) != 1 {
		t.Errorf("the table has %v", files)
	}
}
