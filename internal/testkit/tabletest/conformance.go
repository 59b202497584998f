package tabletest

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/dialect"
	"github.com/silt/silt/internal/text/seqname"
	"github.com/silt/silt/schema"
)

// columns is a schema as the table would have it.
func columns(m table.Metadata, ddl string) string {
	t, err := schema.ParseDDL(ddl)
	if err != nil {
		panic(err)
	}
	if m.Schema != "" { // The columns that stay keep their ids.
		have, _ := schema.ParseJSON(m.Schema)
		for i, f := range t.Fields {
			if at := have.Index(f.Name); at >= 0 {
				t.Fields[i] = have.Fields[at]
			}
		}
	}
	return dialect.Of(m).Apply(t).JSON()
}

const twoColumns = "day STRING, n BIGINT"

// subject is one table under the suite. Each snapshot comes from a new Log, as in another process.
type subject struct {
	*testing.T
	open func() table.Log
	// schema is the table's first, and version the one that added its first files.
	schema  string
	version int64
}

func (s subject) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s subject) snapshot() table.Snapshot {
	s.Helper()
	snapshot, err := s.open().Snapshot(s.Context())
	s.must(err)
	return snapshot
}

func (s subject) try(on table.Snapshot, c table.Commit) error {
	s.Helper()
	c.Pipeline.Name = cmp.Or(c.Pipeline.Name, "default")
	c.NewName = func() string { return "silt-default-" + seqname.Stem(0) }
	write, err := on.Prepare(s.Context(), c)
	s.must(err)
	return write(s.Context())
}

func (s subject) files() (files []table.DataFile) {
	s.Helper()
	for f, err := range s.snapshot().Files(s.Context()) {
		s.must(err)
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b table.DataFile) int { return cmp.Compare(a.Key, b.Key) })
	return files
}

func dataFile(key string, day *string) table.DataFile {
	return table.DataFile{Key: key, Size: 100, Partition: map[string]*string{"day": day}, Stats: `{"numRecords":3,"minValues":{"n":-5},"maxValues":{"n":7},"nullCount":{"n":0}}`}
}

// Conformance checks what package table relies on in a Log. newTable returns a way to open, again and again, a table that does not exist yet.
func Conformance(t *testing.T, newTable func(*testing.T) func() table.Log) {
	for name, test := range map[string]func(subject){
		"a commit comes back as it was given": roundTrip,
		"only one commit wins a version":      oneWinner,
		"removed files are told apart":        removal,
		"a dropped column is named":           droppedColumn,
		"rows are marked as deleted":          markedRows,
		"many commits keep every file":        manyCommits,
	} {
		t.Run(name, func(t *testing.T) {
			s := subject{T: t, open: newTable(t)}
			empty := s.snapshot()
			if m := empty.Metadata(); m.Version != -1 || m.ID != "" || m.Schema != "" {
				t.Fatalf("a table that does not exist has %+v", m)
			}
			// The commit that makes a table may do nothing else.
			s.must(s.try(empty, table.Commit{TableID: uuid.NewString()}))
			made := s.snapshot()
			s.schema, s.version = columns(made.Metadata(), twoColumns), made.Metadata().Version+1
			s.must(s.try(made, table.Commit{
				Schema: s.schema, PartitionBy: []string{"day"}, Manifest: 1,
				Add: []table.DataFile{dataFile("day=a b%3A/1.parquet", new("a b:")), dataFile("day=null/2.parquet", nil)},
			}))
			test(s)
		})
	}
}

func roundTrip(s subject) {
	other := table.Pipeline{Name: "other.v2", StateLocation: "s3://b/state/"}
	s.must(s.try(s.snapshot(), table.Commit{Pipeline: other, Manifest: 1 << 40}))
	for range 2 {
		m, files := s.snapshot().Metadata(), s.files()
		if m.Version != s.version+1 || m.Schema != s.schema || !slices.Equal(m.PartitionBy, []string{"day"}) ||
			!slices.Equal(m.Pipelines, []table.Pipeline{{Name: "default"}, other}) || m.Manifests["default"] != 1 || m.Manifests[other.Name] != 1<<40 {
			s.Errorf("metadata %+v", m)
		}
		least, most := files[0].Stats.Bounds()
		if rows, _ := files[0].Stats.Rows(); len(files) != 2 || files[0].Key != "day=a b%3A/1.parquet" || files[0].Size != 100 || rows != 3 ||
			*files[0].Partition["day"] != "a b:" || files[1].Partition["day"] != nil || string(least["n"]) != "-5" || string(most["n"]) != "7" {
			s.Errorf("files %+v", files)
		}
		s.must(s.snapshot().WriteCheckpoint(s.Context(), time.Time{}))
	}
}

// manyCommits goes past a checkpoint of Delta's, and a merge of Iceberg's manifests. A file that was read before those can still be removed.
func manyCommits(s subject) {
	first := s.files()[0]
	for i := range 20 {
		on := s.snapshot()
		s.must(s.try(on, table.Commit{Manifest: 2, Add: []table.DataFile{dataFile(fmt.Sprint("later/", i, ".parquet"), new(fmt.Sprint(i)))}}))
		s.must(on.WriteCheckpoint(s.Context(), time.Time{}))
	}
	s.must(s.try(s.snapshot(), table.Commit{Manifest: 3, Remove: []table.DataFile{first}}))
	if files := s.files(); len(files) != 21 || files[0].Key == first.Key || *files[20].Partition["day"] != "9" {
		s.Errorf("files %+v", files)
	}
}

func oneWinner(s subject) {
	first, second := s.snapshot(), s.snapshot()
	s.must(s.try(first, table.Commit{Manifest: 2}))
	err := s.try(second, table.Commit{Manifest: 3, Add: []table.DataFile{dataFile("late.parquet", nil)}})
	if m := s.snapshot().Metadata(); !errors.Is(err, fs.ErrExist) || m.Manifests["default"] != 2 || len(s.files()) != 2 {
		s.Errorf("the second commit gave %v, and left %+v", err, m)
	}
}

func removal(s subject) {
	gone, began := s.files()[0], time.Now().Truncate(time.Millisecond)
	s.must(s.try(s.snapshot(), table.Commit{Remove: []table.DataFile{gone}, Manifest: 2}))
	if files := s.files(); len(files) != 1 || files[0].Logged.ID() == gone.Logged.ID() {
		s.Errorf("files %+v", files)
	}
	isRemoval := func(e table.FileEvent) bool {
		return e.Removed && e.Key == gone.Key && !e.RemovedAt.Before(began)
	}
	if recent, known := s.snapshot().FileEventsSince(s.version); known && (len(recent) != 1 || !isRemoval(recent[0]) || recent[0].Logged.ID() != gone.Logged.ID()) {
		s.Errorf("events since the first version: %+v", recent)
	}
	// Until the versions that have it are given up, if the format needs that, the file must count as live.
	if expires := s.snapshot().AfterExpiry(time.Now()) != nil; expires == slices.ContainsFunc(s.events(), isRemoval) {
		s.Errorf("before an expiry, the events are %+v", s.events())
	}
	s.must(s.try(s.snapshot(), table.Commit{Manifest: 3, Expire: time.Now()}))
	if all := s.events(); len(all) != 2 || !slices.ContainsFunc(all, isRemoval) {
		s.Errorf("events %+v", all)
	}
}

// events are those of the data files, each once.
func (s subject) events() (all []table.FileEvent) {
	for e, err := range s.snapshot().FileEvents(s.Context()) {
		s.must(err)
		if path.Ext(e.Key) == ".parquet" && !slices.ContainsFunc(all, func(seen table.FileEvent) bool { return seen.Key == e.Key && seen.Removed == e.Removed }) {
			all = append(all, e)
		}
	}
	return all
}

func droppedColumn(s subject) {
	before := s.snapshot()
	s.must(s.try(before, table.Commit{Schema: columns(before.Metadata(), "day STRING"), Manifest: 2}))
	if after := s.snapshot(); after.DroppedSince(before) != "n" || before.DroppedSince(after) != "" {
		s.Errorf("dropped %q, and going back %q", after.DroppedSince(before), before.DroppedSince(after))
	}
}

func markedRows(s subject) {
	for i, rows := range []*roaring64.Bitmap{roaring64.BitmapOf(1), roaring64.BitmapOf(1, 2)} {
		before := s.files()
		// An id may have any bytes, zeros among them.
		marked, err := s.snapshot().MarkDeleted(s.Context(), uuid.UUID{0: 0xff, 15: byte(i)}, []table.Mark{{File: before[0], Rows: rows}, {File: before[1], Rows: roaring64.BitmapOf(0)}})
		s.must(err)
		s.must(s.try(s.snapshot(), table.Commit{Remove: before, Add: marked, Manifest: 2, Keyed: true}))
		s.must(s.snapshot().WriteCheckpoint(s.Context(), time.Time{}))
		after := s.files()
		deleted, err := after[0].Logged.DeletedRows(s.Context())
		s.must(err)
		if len(after) != 2 || after[0].Key != before[0].Key || after[0].Logged.ID() == before[0].Logged.ID() || !deleted.Equals(rows) ||
			after[0].Marked != int64(i+1) || after[1].Marked != 1 || after[0].MarksKey != marked[0].MarksKey {
			s.Errorf("files %+v, of which the first lacks the rows %v", after, deleted)
		}
	}
	if by := s.snapshot().Metadata().KeyedBy; by != "default" {
		s.Errorf("the table is keyed by %q", by)
	}
}
