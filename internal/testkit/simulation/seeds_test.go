package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

// happenings must each occur in the default seeds, which prove nothing of what never happened in them.
var happenings = []string{
	"lost event", "doubled event", "late event", "source cleaned", "deletion from the table", "commit under a freed name",
	"MERGE LEDGER", "VACUUM", "OPTIMIZE", "RETYPE", "HOLD", "REPLAY", "foreign rewrite", "foreign vacuum",
	"UNLOAD", "FORGET FILES", "SCRUB LOG", "unloaded file loaded again by REPLAY", "unloaded file loaded again by STREAMING UPDATE",
	"loaded json", "loaded csv", "loaded xml", "loaded parquet", "file of several decoders",
	"part of a json file", "part of a csv file", "cut inside a record", "file partitioned by shop", "file partitioned by zone",
	"filtered record", "dropped record", "corrupt record",
	"lease extended", "message kept past its first lease", "lease ran out",
	foreignAdd, foreignDrop, foreignRename, foreignOverwrite, "column came back",
	"nested field gone by " + foreignDrop, "nested field gone by " + foreignRename, "nested field gone by " + foreignOverwrite,
	"batch overtaken by RETYPE", "batch overtaken by " + foreignAdd, "batch overtaken by " + foreignDrop, "batch overtaken by " + foreignRename,
}

func TestSeeds(t *testing.T) { playSeeds(t, "1-200", turmoil, happenings) }

// playSeeds plays a story with each of the chosen seeds, or else the usual ones, among which all that is expected must happen.
func playSeeds(t *testing.T, usual string, story func(*world), expected []string) {
	chosen := os.Getenv("SILT_SIM_SEEDS")
	from, to, _ := strings.Cut(cmp.Or(chosen, usual), "-")
	first, err := strconv.ParseUint(from, 10, 64)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 64)
	if err != nil || lastErr != nil || last < first {
		t.Fatalf("SILT_SIM_SEEDS is %q: give a seed, or a range such as 1-10000", chosen)
	}
	if cores := uint64(runtime.GOMAXPROCS(0)); chosen != "" && cores > 1 && last-first >= cores {
		shareOut(t, first, last, cores)
		return
	}
	seen := map[string]int{}
	for seed := first; seed <= last; seed++ {
		if w := simulate(t, fmt.Sprint(seed), seed, story); w != nil {
			for kind, count := range w.seen {
				seen[kind] += count
			}
		}
	}
	t.Log(seen)
	if chosen != "" {
		return
	}
	for _, f := range faults {
		expected = append(expected, string(f))
	}
	for _, kind := range expected {
		if seen[kind] == 0 {
			t.Errorf("no seed had any: %s", kind)
		}
	}
}

// shareOut gives each core a stretch of the seeds and a process of its own, since a run needs its process to have one thread.
func shareOut(t *testing.T, first, last, cores uint64) {
	failFast := flag.Lookup("test.failfast").Value.String()
	group, ctx := errgroup.WithContext(t.Context())
	for core, count := uint64(0), last-first+1; core < cores; core++ {
		seeds := fmt.Sprint(first+core*count/cores, "-", first+(core+1)*count/cores-1)
		group.Go(func() error {
			run := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$", "-test.failfast="+failFast, fmt.Sprint("-test.v=", testing.Verbose()))
			run.Env = append(os.Environ(), "GOMAXPROCS=1", "SILT_SIM_SEEDS="+seeds)
			out, err := run.CombinedOutput()
			if t.Logf("seeds %s:\n%s", seeds, out); err != nil && ctx.Err() == nil {
				t.Errorf("seeds %s: %v", seeds, err)
			}
			if failFast == "true" {
				return err
			}
			return nil
		})
	}
	_ = group.Wait() // each has reported its own
}

func TestASeedReplays(t *testing.T) {
	for seed := range uint64(8) {
		first, again := simulate(t, "first", seed, turmoil), simulate(t, "again", seed, turmoil)
		if first.history != again.history {
			t.Errorf("seed %d made other calls, or at other times, on its second run", seed)
		}
	}
}
