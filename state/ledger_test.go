package state

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/oracle"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func writeRun(ctx context.Context, s *Ledger, seq int64, entries map[string]Entry) Run {
	sorted := slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return strings.Compare(a.URL, b.URL) })
	return must(s.Write(ctx, seq, sorted))
}

func TestLedgerEqualsAMap(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	// Names are long, so that nothing may depend on a cut bound, and not all UTF-8.
	url := func() string {
		return fmt.Sprintf("s3://%s/%s/%d", strings.Repeat("b", 70), []string{"a", "ab", "é", "\xff"}[random.IntN(4)], random.IntN(5000))
	}
	objects := stores.NewMemory("state")
	model := map[string]Entry{}
	var runs []Run
	for seq := range int64(24) {
		entries := map[string]Entry{}
		for range []int{1, 40, 6000}[random.IntN(3)] {
			e := Entry{URL: url(), State: Loaded, Version: fmt.Sprint(seq), Rows: random.Int64(), Seq: seq}
			if random.IntN(2) == 0 {
				e.Findings, e.Modified = "[]", time.UnixMicro(random.Int64N(1<<50)).UTC()
			}
			if seq%3 == 0 && random.IntN(30) == 0 {
				e.Shaped = Shaped{random.Int64N(3), random.Int64N(3), random.Int64N(3), CountsOf(map[string]int64{"a": random.Int64N(3)})}
				e.FailedBy = CountsOf(map[string]int64{"b": random.Int64N(2)})
			}
			entries[e.URL] = e
		}
		maps.Copy(model, entries)
		// Each step has a new Store, so that it reads what was stored.
		writer := NewLedger(objects, nil)
		if seq%2 == 0 {
			writer.cache.partRows = 700
		}
		runs = append(runs, writeRun(ctx, writer, seq, entries))
		random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
		if inputs := NextMerge(runs); inputs != nil {
			runs = append(Without(runs, inputs), must(NewLedger(objects, nil).Merge(ctx, seq, inputs)))
		}

		urls, want := make([]string, 50), map[string]Entry{}
		for i := range urls {
			urls[i] = url()
			if e, ok := model[urls[i]]; ok {
				want[e.URL] = e
			}
		}
		if got := must(NewLedger(objects, nil).Lookup(ctx, runs, urls)); !maps.Equal(got, want) {
			t.Fatalf("step %d: looked up %v, want %v", seq, got, want)
		}
		join := NewLedger(objects, nil).Join(runs)
		// A join is meant for URLs in order, and must still be right without.
		for _, u := range slices.Concat(slices.Sorted(slices.Values(urls)), urls[:10]) {
			if got := must(join(ctx, u)); got != model[u] {
				t.Fatalf("step %d: joined %+v, want %+v", seq, got, model[u])
			}
		}
		prefix, after := urls[0][:len(urls[0])-random.IntN(8)], []string{"", urls[0]}[random.IntN(2)]
		expected := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(u string) bool { return !strings.HasPrefix(u, prefix) || u <= after })
		for e, err := range NewLedger(objects, nil).Scan(ctx, runs, prefix, after) {
			if err != nil || len(expected) == 0 || e != model[expected[0]] {
				t.Fatalf("step %d: scan of %q after %q gave %+v, %v", seq, prefix, after, e, err)
			}
			expected = expected[1:]
		}
		if len(expected) > 0 {
			t.Fatalf("step %d: scan of %q after %q missed %q", seq, prefix, after, expected[0])
		}
	}
}

func TestLargeRunIsSplitAndAbsentNamesCostNoReads(t *testing.T) {
	ctx, objects := t.Context(), stores.NewMemory("state")
	partRows := NewCache(math.MaxInt64).partRows
	entries := make([]Entry, partRows+10)
	for i := range entries {
		entries[i].URL = fmt.Sprintf("%07d", i)
	}
	runs := []Run{must(NewLedger(objects, nil).Write(ctx, 0, entries))}
	var reads atomic.Int64
	s := NewLedger(stores.Intercept(objects, func(_ context.Context, _ stores.Request, do func() error) error {
		reads.Add(1)
		return do()
	}), nil)
	edges := []string{entries[0].URL, entries[groupRows-1].URL, entries[groupRows].URL, entries[partRows-1].URL, entries[partRows].URL}
	if found := must(s.Lookup(ctx, runs, edges)); len(runs[0].parts) != 2 || len(found) != len(edges) {
		t.Fatalf("found %d of %d in %d parts", len(found), len(edges), len(runs[0].parts))
	}
	var absent []string
	for i := 0; i < len(entries); i += 256 {
		absent = append(absent, entries[i].URL+"x")
	}
	reads.Store(0)
	if found := must(s.Lookup(ctx, runs, absent)); len(found) > 0 || reads.Load() > 2 {
		t.Errorf("found %d absent names, in %d reads", len(found), reads.Load())
	}
}

func TestOtherReadersCanQueryARun(t *testing.T) {
	dir := t.TempDir()
	run := must(NewLedger(stores.NewLocal(dir), nil).Write(t.Context(), 3, []Entry{
		{URL: "file:///a", State: Failed, Reason: "cut", Time: time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)}, {URL: "file:///b", State: Loaded, Rows: 2},
	}))
	path := filepath.Join(dir, run.parts[0].Name)
	rows := oracle.Parquet(t, path)
	if len(rows) != 2 || rows[0]["time"] != "2026-03-04T05:06:07Z" || rows[0]["loaded_at"] != nil || rows[1]["reason"] != nil {
		t.Errorf("pyarrow read %v", rows)
	}
	if got := oracle.DuckDB(t, "select url from read_parquet(?) where state = 'failed'", path); len(got) != 1 || got[0]["url"] != "file:///a" {
		t.Errorf("DuckDB read %v", got)
	}
}

func TestDamagedRunNeverHidesAnEntry(t *testing.T) {
	ctx, objects := t.Context(), stores.NewMemory("state")
	want := Entry{URL: "file:///a", State: Loaded, LoadedVersion: "v1"}
	runs := []Run{must(NewLedger(objects, nil).Write(ctx, 0, []Entry{want}))}
	key := runs[0].parts[0].Name
	whole := must(stores.ReadAll(ctx, objects, key))
	for i := range whole {
		damaged := slices.Clone(whole)
		damaged[i] ^= 4
		if err := stores.Put(ctx, objects, key, damaged); err != nil {
			t.Fatal(err)
		}
		if found, err := NewLedger(objects, nil).Lookup(ctx, runs, []string{want.URL}); !errors.Is(err, ErrUnreadable) && found[want.URL] != want {
			t.Errorf("with byte %d of %d changed: %+v, %v", i, len(whole), found, err)
		}
	}
}

func TestLedgersThatShareACacheKeepEachOthersIndexes(t *testing.T) {
	ctx, cache, entries := t.Context(), NewCache(1<<20), []Entry{{URL: "a"}, {URL: "b"}}
	first, second := NewLedger(stores.NewMemory("first"), cache), NewLedger(stores.NewMemory("second"), cache)
	must(first.Write(ctx, 0, entries))
	must(second.Write(ctx, 0, entries))
	if first.Retain(nil); len(cache.indexes) != 1 {
		t.Errorf("%d indexes are left, want the second ledger's", len(cache.indexes))
	}
	if second.Retain(nil); cache.free != 1<<20 {
		t.Errorf("%d bytes are free", cache.free)
	}

	uncached := NewLedger(stores.NewMemory("third"), NewCache(0))
	if run := must(uncached.Write(ctx, 0, entries)); len(run.parts) != 1 || len(must(uncached.Lookup(ctx, []Run{run}, []string{"b"}))) != 1 {
		t.Errorf("with no room for indexes, the run is %+v", run)
	}
}
