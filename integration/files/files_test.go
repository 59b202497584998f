// Package files tests, on a local disk and with the real binary, which files are loaded and when.
package files

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/silt/silt/integration/harness"
	"github.com/silt/silt/internal/testkit/oracle"
)

func TestScripts(t *testing.T) { harness.Scripts(t, "testdata") }

type site struct {
	*testing.T
	source, table string
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{t, t.TempDir(), filepath.Join(t.TempDir(), "table")}
}

func (s site) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func records(ids ...string) (data []byte) {
	for _, id := range ids {
		data = fmt.Appendf(data, "{\"id\":%q}\n", id)
	}
	return data
}

func (s site) write(name string, modified time.Time, data []byte) {
	path := filepath.Join(s.source, name)
	s.ok(os.WriteFile(path, data, 0o600))
	s.ok(os.Chtimes(path, modified, modified))
}

func (s site) load(flags ...string) harness.Command {
	return harness.Silt(append([]string{"load", s.source, s.table, "--json"}, flags...)...)
}

func (s site) expect(want ...string) {
	s.Helper()
	var got []string
	for _, row := range oracle.Delta(s.table).Rows(s) {
		got = append(got, fmt.Sprint(row["id"]))
	}
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.Fatalf("the table has %d rows, want %d: %.30q", len(got), len(want), got[:min(len(got), 30)])
	}
}

func year(n int) time.Time { return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC) }

func TestALateFileWithAnOldTimeAndAnEarlierNameIsLoaded(t *testing.T) {
	s := newSite(t)
	s.write("m.json", year(2020), records("m"))
	s.load().OK(t)
	s.write("a.json", year(2001), records("a"))
	s.write("b.json", year(2020), records("b"))
	s.load("--use-incremental-listing", "true").OK(t)
	version := oracle.Delta(s.table).Version(t)
	if again := harness.Load(t, s.source, s.table, "--use-incremental-listing", "true"); again.Files != 0 || again.TableVersion != version {
		t.Errorf("a run with nothing new gave %+v at version %d", again, version)
	}
	s.expect("a", "b", "m")
}

func TestModifiedBounds(t *testing.T) {
	s := newSite(t)
	for _, n := range []int{2018, 2020, 2022} {
		s.write(fmt.Sprint(n, ".json"), year(n), records(fmt.Sprint(n)))
	}
	s.load("--modified-after", "2019-01-01", "--modified-before", "2021-01-01").OK(t)
	s.expect("2020")
	s.load("--modified-after", "2019-01-01").OK(t)
	s.expect("2020", "2022")
}

func TestADamagedFileCostsOnlyItselfAndNewContentIsTried(t *testing.T) {
	s := newSite(t)
	var whole bytes.Buffer
	zipper := gzip.NewWriter(&whole)
	_, err := zipper.Write(records("z1", "z2"))
	s.ok(err)
	s.ok(zipper.Close())
	s.write("a.json", year(2020), records("a"))
	s.write("z.json.gz", year(2020), whole.Bytes()[:whole.Len()-4])

	var summary harness.Summary
	if s.load().Run(t).Expect(t, 4).JSON(t, &summary); summary.Files != 1 || summary.FailedFiles != 1 {
		t.Errorf("%+v", summary)
	}
	s.expect("a")
	if failed := harness.Silt("files", s.table, "--state", "failed").OK(t).Stdout; !strings.Contains(failed, "z.json.gz") || !strings.Contains(failed, "cut short") {
		t.Errorf("the ledger has no reason for the failure:\n%s", failed)
	}
	s.load().OK(t)
	s.write("z.json.gz", year(2020), whole.Bytes())
	s.load().OK(t)
	s.expect("a", "z1", "z2")
}

func TestANameThatIsNotUTF8LoadsOnce(t *testing.T) {
	s := newSite(t)
	if err := os.WriteFile(filepath.Join(s.source, "caf\xe9 %41.json"), records("a"), 0o600); err != nil {
		t.Skipf("this file system has no such names: %v", err)
	}
	s.load().OK(t)
	s.load().OK(t)
	s.expect("a")
}

func TestWatchLeavesAFileUntilItHasStoppedChanging(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		t.Run(signal.String(), func(t *testing.T) {
			s := newSite(t)
			s.write("future.json", time.Now().Add(time.Hour), records("future"))
			watch := s.load("--watch", "--trigger-interval", "50ms").Start(t)
			commits := func(n int) func() bool {
				return func() bool { return strings.Count(watch.Stderr(), "Committed a batch") >= n }
			}
			harness.Eventually(t, "a file dated in the future", commits(1))

			growing, err := os.Create(filepath.Join(s.source, "growing.json"))
			s.ok(err)
			want := []string{"future"}
			for i := range 30 {
				want = append(want, fmt.Sprint(i))
				_, err := growing.Write(records(fmt.Sprint(i)))
				s.ok(err)
				time.Sleep(100 * time.Millisecond)
			}
			s.ok(growing.Close())
			harness.Eventually(t, "the finished file", commits(2))

			var summary harness.Summary
			if watch.Stop(t, signal).Expect(t, 0).JSON(t, &summary); summary.Files != 2 {
				t.Errorf("%+v", summary)
			}
			s.expect(want...)
		})
	}
}

func TestFourLoadsKilledAtRandomLeaveEveryRowOnce(t *testing.T) {
	s := newSite(t)
	var want []string
	for file := range 400 {
		ids := []string{fmt.Sprint(file, "a"), fmt.Sprint(file, "b")}
		want = append(want, ids...)
		s.write(fmt.Sprintf("%03d.json", file), year(2020), fmt.Appendf(records(ids[0]), `{"id":%q,"c%d":1}`, ids[1], file/40))
	}
	commits := func() int {
		found, _ := filepath.Glob(filepath.Join(s.table, "_delta_log", "*.json"))
		return len(found)
	}
	random, load := rand.New(rand.NewPCG(1, 2)), s.load("--max-files-per-trigger", "4", "--sample-files", "1")
	running := []*harness.Process{load.Start(t), load.Start(t), load.Start(t), load.Start(t)}
	var kills int
	// The table's progress paces the kills, so that they fall among the commits on a machine of any speed.
	for seen := 0; !slices.ContainsFunc(running, (*harness.Process).Exited); time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond) {
		if now := commits(); now >= seen+3 {
			victim := random.IntN(len(running))
			running[victim].Stop(t, os.Kill)
			running[victim], seen, kills = load.Start(t), now, kills+1
		}
	}
	for _, p := range running {
		p.Wait(t).Expect(t, 0)
	}
	if s.expect(want...); kills < 5 {
		t.Errorf("only %d processes were killed", kills)
	}
}
