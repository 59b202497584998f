package iceberg

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/schema"
	"github.com/silt/silt/storage"
)

func TestConformance(t *testing.T) {
	tabletest.Conformance(t, func(*testing.T) func() table.Log {
		store := stores.NewMemory("table")
		return func() table.Log { return Open(Config{Data: store}) }
	})
}

// fixture is a table with no catalog, of which Silt keeps ten versions.
type fixture struct {
	*testing.T
	data, state storage.Store
	log         *log
	table       *table.Table
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, data: stores.NewMemory("table"), state: stores.NewMemory("state")}
	f.open(f.data)
	return f
}

func (f *fixture) open(data storage.Store) {
	var err error
	f.log = Open(Config{Data: data, KeptVersions: 10}).(*log)
	f.table, err = tabletest.Open(table.Config{Log: f.log, Data: data, State: f.state})
	f.must(err)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// load commits a data file in place of some others, and returns its key. Each commit adds a column too.
func (f *fixture) load(replaced ...table.DataFile) string {
	f.Helper()
	tx, err := tabletest.Begin(f.Context(), f.table)
	f.must(err)
	columns, _ := schema.ParseJSON(tx.Head.Schema)
	columns = schema.StructOf(columns.Fields...)
	columns.Add(fmt.Sprint("c", len(columns.Fields)), schema.Of(schema.Long))
	file := table.DataFile{Key: tx.NewName(), Size: 1, Stats: `{"numRecords":1}`}
	f.must(stores.Put(f.Context(), f.data, file.Key, []byte{0}))
	added := table.Append{Files: []table.DataFile{file}, Schema: tabletest.Schema(dialect.Of(tx.Head.Metadata).Apply(columns).JSON())}
	_, err = tx.Commit(f.Context(), table.Replace{Append: added, Remove: replaced})
	f.must(err)
	time.Sleep(time.Second)
	return file.Key
}

func (f *fixture) loads(n int) {
	for range n {
		f.load()
	}
}

func (f *fixture) snapshot() *snapshot {
	f.Helper()
	s, err := f.log.Snapshot(f.Context())
	f.must(err)
	return s.(*snapshot)
}

func (f *fixture) files() (files []table.DataFile) {
	for file, err := range f.snapshot().Files(f.Context()) {
		f.must(err)
		files = append(files, file)
	}
	return files
}

// edit changes the metadata as another engine would.
func (f *fixture) edit(change func(*document)) {
	s := f.snapshot()
	d, err := parseDocument(s.text)
	f.must(err)
	change(d)
	text, err := json.Marshal(d)
	f.must(errors.Join(err, f.data.Create(f.Context(), metadataKey(s.number+1), text)))
}

func (f *fixture) keys(prefix string) (keys []string) {
	for o, err := range f.data.List(f.Context(), storage.Query{Prefix: prefix}) {
		f.must(err)
		keys = append(keys, o.Key)
	}
	return keys
}

func (f *fixture) vacuumAfter(d time.Duration) {
	time.Sleep(d)
	_, err := f.table.Vacuum(f.Context(), table.VacuumOptions{})
	f.must(err)
}

func inBubble(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) { test(newFixture(t)) })
}

func TestMetadataStaysSmall(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.loads(150)
		s := f.snapshot()
		manifests, err := s.manifestsOf(f.Context(), s.current())
		f.must(err)
		if len(s.Snapshots) > 12 || len(s.Schemas) > 13 || len(s.SnapshotLog) > 12 || len(manifests) > 2*fanIn || len(f.keys(metadataDir+"v")) > 12 || len(f.files()) != 150 {
			f.Errorf("%d versions, %d schemas, %d manifests of %d files, and %q", len(s.Snapshots), len(s.Schemas), len(manifests), len(f.files()), f.keys(metadataDir+"v"))
		}
		// The second clean-up takes what the first one's own commits superseded.
		f.vacuumAfter(6 * 24 * time.Hour)
		f.vacuumAfter(6 * 24 * time.Hour)
		if left := f.keys(ownDir); len(left) > len(manifests)+5 || len(f.keys(dataDir)) != 150 {
			f.Errorf("%d data files, and for %d manifests %q", len(f.keys(dataDir)), len(manifests), left)
		}
	})
}

func TestARemovedFileOutlivesItsVersionForTheRetention(t *testing.T) {
	inBubble(t, func(f *fixture) {
		old := f.load()
		f.vacuumAfter(30 * 24 * time.Hour)
		f.load(f.files()...)
		f.loads(30)
		if f.vacuumAfter(4 * 24 * time.Hour); !slices.Contains(f.keys(dataDir), old) {
			f.Error("it went within the retention")
		}
		if f.vacuumAfter(2 * 24 * time.Hour); slices.Contains(f.keys(dataDir), old) {
			f.Error("it stayed after the retention")
		}
	})
}

func TestAnErasureThatSleptBeforeItsCommitStillLeavesItsFilesTheRetention(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.load()
		began := time.Now()
		time.Sleep(30 * 24 * time.Hour)
		if v := f.snapshot().newCommit(table.Commit{RemovedAt: began}, time.Now()).version; v.Time != time.Now().UnixMilli() {
			f.Errorf("the version is dated %v", time.UnixMilli(v.Time))
		}
	})
}

func TestWhatKeepsOldVersions(t *testing.T) {
	for name, keep := range map[string]func(*document){
		"a tag":       func(d *document) { d.Refs["audit"] = ref{SnapshotID: *d.SnapshotID, Type: "tag"} },
		"a branch":    func(d *document) { d.Refs["trial"] = ref{SnapshotID: *d.SnapshotID, Type: "branch"} },
		"a count":     func(d *document) { d.Properties[minVersionsProperty] = "50" },
		"a retention": func(d *document) { d.Properties[maxAgeProperty] = fmt.Sprint((7 * 24 * time.Hour).Milliseconds()) },
		"gc.enabled":  func(d *document) { d.Properties["gc.enabled"] = "false" },
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(f *fixture) {
				old, id := f.load(), *f.snapshot().SnapshotID
				f.edit(keep)
				f.load(f.files()...)
				f.loads(20)
				f.vacuumAfter(6 * 24 * time.Hour)
				if !slices.Contains(idsOf(f.snapshot().Snapshots), id) || !slices.Contains(f.keys(dataDir), old) {
					f.Errorf("the version or its file has gone: %q", f.keys(dataDir))
				}
			})
		})
	}
}

// anyCatalog stands for a catalog. The fixture's folder still keeps the metadata.
type anyCatalog struct{ catalog.Iceberg }

func (anyCatalog) MaintainsTables() bool { return false }

// stingy fails each commit that expires a version, as a catalog may.
type stingy struct{ keeper }

func (s stingy) commit(ctx context.Context, base *document, u *update) error {
	if len(u.expired) > 0 {
		return errors.New("500")
	}
	return s.keeper.commit(ctx, base, u)
}

func TestACatalogThatFailsExpiryStopsNoLoad(t *testing.T) {
	inBubble(t, func(f *fixture) {
		var logged strings.Builder
		willing := f.log.keeper
		f.log.Catalog, f.log.keeper, f.log.Logger = anyCatalog{}, stingy{willing}, slog.New(slog.NewTextHandler(&logged, nil))
		if f.loads(20); len(f.files()) != 20 || strings.Count(logged.String(), "expires none") != 1 {
			f.Errorf("%d files, and the log has %s", len(f.files()), &logged)
		}
		f.log.keeper = willing
		time.Sleep(expiryPause)
		if f.load(); len(f.snapshot().Snapshots) > 12 {
			f.Errorf("after the pause there are %d versions", len(f.snapshot().Snapshots))
		}
	})
}

// A catalog may give a new table the folder of one that was renamed.
func TestCleanUpSparesAnotherTableInTheFolder(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.log.Catalog = anyCatalog{}
		f.loads(3)
		old := f.keys("")
		for _, key := range f.keys(metadataDir + "v") {
			f.must(f.data.Delete(f.Context(), key, ""))
		}
		f.state = stores.NewMemory("new state")
		f.open(f.data)
		f.log.Catalog = anyCatalog{}
		f.loads(5)
		f.vacuumAfter(6 * 24 * time.Hour)
		for _, key := range old {
			if !slices.Contains(f.keys(""), key) {
				f.Errorf("%s has gone", key)
			}
		}
	})
}

func TestAnErasureGoesByWholeKeysAndWaitsForDeletion(t *testing.T) {
	for _, gc := range []string{"true", "false"} {
		inBubble(t, func(f *fixture) {
			f.load()
			f.edit(func(d *document) { d.Properties["gc.enabled"] = gc })
			var taken []table.DataFile
			for _, key := range []string{"data/d=1/part-0.parquet", "data/d=2/part-0.parquet"} {
				f.must(stores.Put(f.Context(), f.data, key, []byte{0}))
				taken = append(taken, table.DataFile{Key: key, Size: 1, Stats: `{"numRecords":1}`})
			}
			_, err := tabletest.Commit(f.Context(), f.table, table.Append{Files: taken})
			f.must(err)
			_, err = tabletest.Commit(f.Context(), f.table, table.Unload{Remove: f.files()[1:2], Erases: true})
			f.must(err)
			// As Nessie does, the catalog lists only the current version.
			f.edit(func(d *document) {
				if gc == "false" {
					d.Snapshots = []*version{d.current()}
				}
			})
			v, err := f.table.Vacuum(f.Context(), table.VacuumOptions{Retention: new(time.Duration(0))})
			f.must(err)
			if left, want := f.keys("data/d="), map[string]int{"false": 1}[gc]; v.PendingErasures != want || len(left) != 1+want {
				f.Errorf("with gc.enabled=%s, %d erasures are pending, and there are %q", gc, v.PendingErasures, left)
			}
		})
	}
}

func TestATableThatWasReplacedByAnEmptyOne(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.loads(2)
		f.edit(func(d *document) { d.SnapshotID, d.Refs = nil, nil })
		_, err := f.table.Vacuum(f.Context(), table.VacuumOptions{DryRun: true, Retention: new(time.Duration(0))})
		f.must(err)
		if f.load(); len(f.files()) != 1 || f.snapshot().Metadata().Rollbacks != 1 {
			f.Errorf("%d files, and %+v", len(f.files()), f.snapshot().Metadata())
		}
	})
}

func TestEnginesOwnColumnNamesAreReserved(t *testing.T) {
	if names := newFixture(t).snapshot().Metadata().ReservedNames; !slices.Contains(names, "_deleted") {
		t.Errorf("%q", names)
	}
}

func TestUpkeepMendsTheHint(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.loads(3)
		f.must(stores.Put(f.Context(), f.data, hintKey, []byte("2")))
		f.open(f.data)
		f.must(f.table.Upkeep(f.Context()))
		if hint, _ := stores.ReadAll(f.Context(), f.data, hintKey); string(hint) != "5" {
			f.Errorf("the hint is %q", hint)
		}
	})
}

func TestARollbackCountsAsAnotherWritersCommit(t *testing.T) {
	inBubble(t, func(f *fixture) {
		f.loads(2)
		before := f.snapshot().Metadata()
		f.edit(func(d *document) { d.SnapshotID = d.current().ParentID })
		if m := f.snapshot().Metadata(); m.Revision == before.Revision || m.Rollbacks != 1 || m.Manifests["default"] != before.Manifests["default"] || len(f.files()) != 1 {
			f.Errorf("after it: %+v", m)
		}
		if f.loads(20); f.snapshot().Metadata().Rollbacks != 1 {
			f.Errorf("later: %+v", f.snapshot().Metadata())
		}
	})
}

func TestTablesThatAreRefused(t *testing.T) {
	for want, spoil := range map[string]func(*fixture){
		"can't be moved":   func(f *fixture) { f.edit(func(d *document) { d.Location = "s3://elsewhere/table" }) },
		"format version 1": func(f *fixture) { f.edit(func(d *document) { d.FormatVersion = 1 }) },
		"format version 4": func(f *fixture) { f.edit(func(d *document) { d.FormatVersion = 4 }) },
		"Upgrade Silt":     func(f *fixture) { f.edit(func(d *document) { d.Properties[formatProperty] = "2" }) },
		"is damaged":       func(f *fixture) { f.must(f.data.Create(f.Context(), metadataKey(9), []byte(`{"format-version":2,`))) },
		"is compressed":    func(f *fixture) { f.must(f.data.Create(f.Context(), "metadata/v9.gz.metadata.json", nil)) },
		"belongs to a catalog": func(f *fixture) {
			other := stores.NewMemory("other")
			f.must(other.Create(f.Context(), "metadata/00001-abc.metadata.json", nil))
			f.open(other)
		},
	} {
		inBubble(t, func(f *fixture) {
			f.load()
			spoil(f)
			if _, err := f.table.WritableHead(f.Context()); !table.Permanent(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), want) {
				f.Errorf("want %q, got %v", want, err)
			}
		})
	}
}

func TestCleanUpTakesWhatAnotherWriterLeftInAnExpiredVersion(t *testing.T) {
	inBubble(t, func(f *fixture) {
		first := f.table
		var err error
		f.table, err = tabletest.Open(table.Config{Log: f.log, Data: f.data, State: stores.NewMemory("other"), Pipeline: "other"})
		f.must(err)
		f.load()
		f.table = first
		kept := f.load(f.files()...)
		f.vacuumAfter(6 * 24 * time.Hour)
		isOthers := func(key string) bool { return strings.Contains(key, "silt-other-") }
		if left := f.keys(""); slices.ContainsFunc(left, isOthers) || !slices.Contains(left, kept) {
			f.Errorf("%q", left)
		}
	})
}

// A list is read and written again by every commit, and a query skips a manifest whose bounds are null.
func TestAnEmptyPartitionValueStaysABound(t *testing.T) {
	inBubble(t, func(f *fixture) {
		for range 3 {
			tx, err := tabletest.Begin(f.Context(), f.table)
			f.must(err)
			columns := dialect.Of(tx.Head.Metadata).Apply(schema.StructOf(schema.Field{Name: "shop"})).JSON()
			file := table.DataFile{Key: tx.NewName(), Stats: `{"numRecords":1}`, Partition: map[string]*string{"shop": new("")}}
			_, err = tx.Commit(f.Context(), table.Append{Files: []table.DataFile{file}, Schema: tabletest.Schema(cmp.Or(tx.Head.Schema, columns), "shop")})
			f.must(err)
		}
		s := f.snapshot()
		manifests, err := s.manifestsOf(f.Context(), s.current())
		if err != nil || len(manifests) != 3 {
			f.Fatal(manifests, err)
		}
		for _, m := range manifests {
			if r := m.Partitions()[0]; r.LowerBound == nil || r.UpperBound == nil || r.ContainsNull {
				f.Errorf("the manifest of version %d has %+v", m.SequenceNum(), r)
			}
		}
	})
}
