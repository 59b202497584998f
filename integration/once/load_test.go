package once

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestSecondRunLoadsOnlyWhatIsNew(t *testing.T) {
	s := newSite(t)
	s.arrive(3)
	first := s.load()
	if again := s.load(); first.Files != 3 || again.Files != 0 || again.Rows != 0 || again.TableVersion != first.TableVersion {
		t.Fatalf("first run %+v, second %+v", first, again)
	}
	old := time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	s.ok(os.Chtimes(s.put("a-late.json", `{"id":-1,"name":"late","amount":0.5}`), old, old))
	if late := s.load(); late.Files != 1 {
		t.Errorf("a late file with an old time and an early name: %+v", late)
	}
	s.expectSource()
}

func TestReadersAgreeAcrossCheckpoints(t *testing.T) {
	s := newSite(t)
	loadAndRead := func(files int) {
		t.Helper()
		s.arrive(files)
		if got := s.load("--max-files-per-trigger=1"); got.Files != int64(files) {
			t.Fatalf("loaded %d files, want %d", got.Files, files)
		}
		s.expectSource()
		if rows := s.delta().Rows(t, oracle.Filter{Column: "id", Op: ">=", Value: s.files*rowsPerFile - 30}); len(rows) != 30 {
			t.Fatalf("a filter found %d rows, want 30", len(rows))
		}
	}
	removeHistory := func() {
		checkpoints := s.log("*.checkpoint.parquet")
		for _, path := range s.log("0*") {
			if path < checkpoints[len(checkpoints)-1] {
				s.ok(os.Remove(path))
			}
		}
	}
	loadAndRead(3)
	loadAndRead(11)
	loadAndRead(11)
	if n := len(s.log("*.checkpoint.parquet")); n < 2 {
		t.Fatalf("%d checkpoints in %d commits", n, s.commits())
	}
	removeHistory()
	loadAndRead(1)
	// The txn now survives only if it passes from our checkpoint to that of delta-rs.
	s.delta().Checkpoint(t)
	removeHistory()
	loadAndRead(0)
	loadAndRead(12)
}

func TestFourProcessesKilledAtRandom(t *testing.T) {
	s := newSite(t)
	random := rand.New(rand.NewPCG(1, 2))
	s.arrive(60)
	var running [4]*harness.Process
	command := s.silt("--max-files-per-trigger=2")
	for i := range running {
		running[i] = command.Start(t)
	}
	for kills := 0; kills < 30; {
		// Waiting for progress, and then a little, lands the kills in every step of a batch on any machine.
		before := s.commits()
		harness.Eventually(t, "a commit", func() bool {
			for i, p := range running {
				if p.Exited() {
					p.Wait(t).Expect(t, 0)
					s.arrive(10)
					running[i] = command.Start(t)
				}
			}
			return s.commits() > before
		})
		time.Sleep(time.Duration(random.IntN(20_000)) * time.Microsecond)
		i := random.IntN(len(running))
		if r := running[i].Stop(t, os.Kill); r.Code != 0 {
			r.Expect(t, -1)
			kills++
		}
		s.arrive(3)
		running[i] = command.Start(t)
	}
	for _, p := range running {
		p.Wait(t).Expect(t, 0)
	}
	s.load()
	s.expectSource()
}

func TestDataFilesKeepToWhatEveryReaderKnows(t *testing.T) {
	s := newSite(t)
	s.arrive(12)
	s.put("nested.json", `{"id":-1,"tags":["a"],"o":{"b":true}}`)
	s.load("--max-files-per-trigger=1")
	var faults []string
	oracle.Python(t, `
import glob, pyarrow.parquet
result, paths = [], glob.glob(args + "/**/*.parquet", recursive=True)
for kind in ("/silt-", ".checkpoint.", "/runs/"):
    if not any(kind in path for path in paths):
        result.append("no file like " + kind)
for path in paths:
    file = pyarrow.parquet.ParquetFile(path)
    if not str(file.schema).splitlines()[1].startswith("required group"):
        result.append(path + ": the root is repeated")
    content = open(path, "rb").read()
    for group in range(file.num_row_groups):
        for c in map(file.metadata.row_group(group).column, range(file.metadata.num_columns)):
            # A page header starts with its type, as a Thrift field: 0x15, then twice the number.
            if set(c.encodings) & {"DELTA_LENGTH_BYTE_ARRAY", "BYTE_STREAM_SPLIT"} or content[c.data_page_offset:][:2] != b"\x15\x00":
                result.append(f"{path} {c.path_in_schema}: {c.encodings}, or not page v1")
    if file.read().num_rows != duck().execute("select count(*) from (select distinct * from read_parquet(?))", [path]).fetchone()[0]:
        result.append(path + ": pyarrow and DuckDB disagree")`, s.table, &faults)
	for _, fault := range faults {
		t.Error(fault)
	}
}
