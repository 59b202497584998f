package once

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

// rebuildLedger does what the errors advise.
func (s *site) rebuildLedger() {
	s.Helper()
	harness.Silt("adopt", s.source, s.table, "--pipeline", "new", "--path-column", "_source_file").OK(s.T)
	s.load("--pipeline", "new")
	s.expectSource()
}

func TestDeletedStateFolder(t *testing.T) {
	s := newSite(t)
	s.arrive(2)
	s.load()
	s.ok(os.RemoveAll(filepath.Join(s.table, "_silt")))
	s.arrive(1)
	s.expectRefusal(s.silt(), "is missing", "silt adopt")
	s.rebuildLedger()
}

func TestExpiredTxn(t *testing.T) {
	s := newSite(t)
	s.arrive(2)
	s.load()
	s.delta().SetProperty(t, "delta.setTransactionRetentionDuration", "interval 1 millisecond")
	s.delta().Checkpoint(t)
	s.arrive(1)
	s.expectRefusal(s.silt(), "delta.setTransactionRetentionDuration", "silt adopt")
	s.rebuildLedger()
}

func TestRecreatedTable(t *testing.T) {
	s := newSite(t)
	s.arrive(2)
	state := "--checkpoint-location=" + filepath.Join(s.dir, "state")
	s.load(state)
	harness.Silt("status", s.table).OK(t)

	s.ok(os.RemoveAll(s.table))
	s.expectRefusal(s.silt(state), "deleted or recreated", "--checkpoint-location")
	oracle.Python(t, `import deltalake, pyarrow; deltalake.DeltaTable.create(args, pyarrow.schema([("id", pyarrow.int64())]))`, s.table, nil)
	s.expectRefusal(s.silt(state), "deleted or recreated", "--checkpoint-location")

	s.load(state + "2")
	s.expectSource()
}

// fillingDisk loads into copies of the table on a small file system, with one more
// page of room each time, until that succeeds. It saves each copy on which the load failed.
const fillingDisk = `
set -e
silt=$1 source=$2 table=$3
mount -t tmpfs -o size=4m none disk
for pages in $(seq 0 100); do
	rm -rf disk/*
	cp -a "$table" disk/table
	cat /dev/zero >disk/ballast 2>/dev/null || truncate -s -$((pages * 4096)) disk/ballast
	"$silt" load "$source" disk/table --infer-column-types >log 2>&1 && break || echo "exit $?: $(tr "\n" " " <log)"
	cp -a disk/table failed-$pages
done`

func TestFullDisk(t *testing.T) {
	s := newSite(t)
	s.ok(os.Mkdir(filepath.Join(s.dir, "disk"), 0o755))
	private := []string{"--map-root-user", "--mount"}
	if err := exec.Command("unshare", append(private, "mount", "-t", "tmpfs", "none", filepath.Join(s.dir, "disk"))...).Run(); err != nil {
		t.Skipf("this needs a private mount namespace (Linux's unshare): %v", err)
	}
	s.arrive(2)
	s.load()
	s.arrive(2)
	s.put("drift.json", `{"id":-1,"name":"drift","amount":0.5,"more":true}`)
	failures := harness.Exec(t, s.dir, harness.Env(s.dir), "unshare", append(private, "sh", "-c", fillingDisk, "sh", harness.Binary(t, "silt"), s.source, s.table)...)
	for line := range strings.Lines(failures) {
		if !strings.HasPrefix(line, "exit 1:") || !strings.Contains(line, "no space left on device") {
			t.Errorf("on a full disk: %s", line)
		}
	}
	for _, step := range []string{"_schemas/", "/runs/", "/manifests/"} {
		if !strings.Contains(failures, step) {
			t.Errorf("the disk never filled up while %s was written:\n%s", step, failures)
		}
	}
	copies, err := filepath.Glob(filepath.Join(s.dir, "failed-*"))
	s.ok(err)
	for _, s.table = range copies {
		if again := s.load(); again.Files != 3 {
			t.Errorf("with room again, %s loaded %+v", s.table, again)
		}
		s.expectSource()
	}
}
