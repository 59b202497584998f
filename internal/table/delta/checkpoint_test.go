package delta

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
	"github.com/silt/silt/internal/testkit/tools"
	"github.com/silt/silt/storage"
)

// contents is everything that a checkpoint must keep.
func contents(t *testing.T, s *Snapshot) []string {
	actions := s.tableActions()
	for _, a := range filesOf(t, s) {
		a.DataChange, a.PartitionValues = false, nonNil(a.PartitionValues)
		actions = append(actions, action{Add: &a})
	}
	var lines []string
	for _, a := range actions {
		lines = append(lines, strings.NewReplacer(":null", ":{}", ":[]", ":{}").Replace(string(must(json.Marshal(a)))))
	}
	slices.Sort(lines)
	return lines
}

// reduceToCheckpoint leaves nothing of the log but a checkpoint that we wrote, and its commit.
func reduceToCheckpoint(t *testing.T, store storage.Store) {
	s := snapshotOf(t, store)
	if err := s.WriteCheckpoint(t.Context()); err != nil {
		t.Fatal(err)
	}
	for o, err := range store.List(t.Context(), storage.Query{Prefix: logDir}) {
		if keep := []string{lastCheckpoint, commitKey(s.Version), versionPrefix(s.Version) + ".checkpoint.parquet"}; !slices.Contains(keep, o.Key) {
			err = errors.Join(err, store.Delete(t.Context(), o.Key, ""))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestCheckpointKeepsEveryField(t *testing.T) {
	dv := &DeletionVector{StorageType: "u", PathOrInlineDv: "x", Offset: new(int32(0)), SizeInBytes: 3, Cardinality: 4}
	full := Add{
		Path: "a%20b", PartitionValues: map[string]*string{"p": nil, "q": new(""), "r": new("1")}, Size: 1, ModificationTime: 2, Stats: "{}",
		Tags: map[string]*string{"t": new("u")}, DeletionVector: dv, BaseRowID: new(int64(0)), DefaultRowCommitVersion: new(int64(0)), ClusteringProvider: "liquid",
	}
	store := foreign(t, Protocol{3, 7, []string{}, []string{"domainMetadata"}}, plain, map[string]string{"empty": "", "k": "v"},
		action{Add: &full}, action{Add: &Add{Path: "bare"}}, action{Add: &Add{Path: "gone"}}, action{Remove: &Remove{Path: "expired", DeletionTimestamp: 1}},
		action{Txn: &Txn{AppID: "theirs"}}, action{Domain: &domain{Domain: "d", Configuration: "{}"}})
	before := contents(t, committed(t, store, Transaction{Txn: Txn{AppID: "ours", Version: 7}, Remove: []Add{{Path: "gone"}}}))
	reduceToCheckpoint(t, store)
	s := snapshotOf(t, store)
	if after := contents(t, s); !slices.Equal(before, after) || !reflect.DeepEqual(filesOf(t, s)[0], full) {
		t.Errorf("before:\n%s\nafter:\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
	var tombstones []string
	for f, err := range s.FileActions(t.Context()) {
		if must(f, err).Remove != nil {
			tombstones = append(tombstones, f.Remove.Path)
		}
	}
	if !slices.Equal(tombstones, []string{"gone"}) {
		t.Errorf("tombstones %q", tombstones)
	}
}

func TestStatisticsSurviveACheckpointThatHasOnlyStructs(t *testing.T) {
	dir := t.TempDir()
	oracle.Python(t, `
import datetime, decimal, deltalake, pyarrow, pyarrow.parquet
row = {"n": -3, "s": "é", "d": datetime.date(1969, 3, 4), "m": decimal.Decimal("-12.50"), "f": 0.5, "o": {"k": 1},
       "t": datetime.datetime(2026, 3, 4, 5, 6, 7, 8000, datetime.timezone.utc)}
deltalake.write_deltalake(args, pyarrow.Table.from_pylist([row]))
deltalake.DeltaTable(args).create_checkpoint()
path = args + "/_delta_log/" + "0" * 20 + ".checkpoint.parquet"
actions = [{k: a[k] for k in ("add", "metaData", "protocol")} for a in pyarrow.parquet.read_table(path).to_pylist()]
for a in actions:
    if a["add"]:
        a["add"] = {"path": a["add"]["path"], "stats_parsed": {"numRecords": 1, "minValues": row, "maxValues": row}}
    if a["metaData"]:
        a["metaData"] = {k: a["metaData"][k] for k in ("id", "schemaString")}
pyarrow.parquet.write_table(pyarrow.Table.from_pylist(actions), path, use_deprecated_int96_timestamps=True)`, dir, nil)
	const bounds = `{"d":"1969-03-04","f":0.5,"m":-12.50,"n":-3,"o":{"k":1},"s":"é","t":"2026-03-04T05:06:07.008Z"}`
	want := `{"maxValues":` + bounds + `,"minValues":` + bounds + `,"numRecords":1}`
	if got := filesOf(t, snapshotOf(t, stores.NewLocal(dir)))[0].Stats; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestSparkTablesReadAsDeltaRsReadsThem(t *testing.T) {
	for _, name := range []string{
		"basic-with-inserts-deletes-checkpoint", "multi-part-checkpoint", "v2-checkpoint-json", "v2-checkpoint-parquet", "dv-partitioned-with-checkpoint",
		"table-with-columnmapping-mode-name", "data-reader-partition-values", "only-checkpoint-files", "checkpoint",
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(tools.PublicTestdata(t, "delta", name))); err != nil {
				t.Fatal(err)
			}
			store := stores.NewLocal(dir)
			before := contents(t, committed(t, store, Transaction{Txn: Txn{AppID: "test"}}))
			sameFiles := func() {
				var ours, theirs []string
				for _, a := range filesOf(t, snapshotOf(t, store)) {
					ours = append(ours, FileName(a.Path))
					if a.DeletionVector != nil && must(a.DeletionVector.rows(t.Context(), store)).GetCardinality() == 0 {
						t.Errorf("%s has no deleted rows", a.Path)
					}
				}
				for _, location := range oracle.Delta(dir).Files(t) {
					theirs = append(theirs, FileName(location))
				}
				slices.Sort(ours)
				if slices.Sort(theirs); len(ours) == 0 || !slices.Equal(ours, theirs) {
					t.Errorf("we read %q, and delta-rs %q", ours, theirs)
				}
			}
			sameFiles()
			reduceToCheckpoint(t, store)
			sameFiles()
			if after := contents(t, snapshotOf(t, store)); !slices.Equal(before, after) {
				t.Errorf("before:\n%s\nafter:\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
			}
		})
	}
}

func TestInlineDeletionVector(t *testing.T) {
	// The portable 64-bit Roaring format in Z85, padded to a multiple of four bytes.
	dv := &DeletionVector{StorageType: "i", PathOrInlineDv: "^Bg9^0rr910000000000iXQKl0rr91000c45c8Xg0rro61]]tqaPIGx", SizeInBytes: 42, Cardinality: 5}
	set := must(dv.rows(t.Context(), nil))
	for row := range int64(40) {
		if want := slices.Contains([]int64{1, 5, 6, 20, 33}, row); set.Contains(uint64(row)) != want {
			t.Errorf("row %d deleted: want %v", row, want)
		}
	}
}
