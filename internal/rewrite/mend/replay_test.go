package mend

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/memory"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/testkit/tabletest"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/state"
)

func TestAReplayInSlicesIsOneCommit(t *testing.T) {
	f := newFixture(t, nil)
	var want []string
	for n := range 30 {
		f.put(fmt.Sprintf("%02d.json", n), fmt.Sprintf(`{"n":%d}`, 100+n))
		want = append(want, fmt.Sprintf(`{"n":%d,"_rescued_data":null,"early":null,"late":null}`, 100+n))
	}
	f.load("kept.json", `{"n":200}`)
	f.put("03.json", `{"n":103,"early":1}`)
	f.put("14.json", "\x1f\x8b\x08 is a damaged file")
	f.put("27.json", `{"n":127,"late":2}`)
	want[3], want[27] = strings.Replace(want[3], `"early":null`, `"early":1`, 1), strings.Replace(want[27], `"late":null`, `"late":2`, 1)

	c, version := f.config(nil), f.head().Version
	if c.Pool = memory.NewPool(options.Service{MemoryLimit: 340 << 10}); c.filesAtOnce() != 3 {
		t.Fatalf("a slice has %d files, want 3", c.filesAtOnce())
	}
	r := must(f.replay(t.Context(), c, "??.json", "0*"))
	f.expect(append(want, `{"n":200,"_rescued_data":null,"early":null,"late":null}`)...)
	totals := f.head().Manifest.Totals
	if r.Files != 29 || r.FailedFiles != 1 || r.RemovedRows != 29 || r.TableVersion != version+1 || len(r.NewColumns) != 2 || totals.Rows != 31 || totals.Failed != 1 {
		t.Errorf("got %+v and %+v", r, totals)
	}

	c.Pool = memory.NewPool(options.Service{MemoryLimit: 960})
	if _, err := f.replay(t.Context(), c, "**"); err == nil || !strings.Contains(err.Error(), "--memory-limit") {
		t.Errorf("got %v", err)
	}
}

var awkwardNames = []string{
	"caf\xe9.json", "caf\xe8.json", `caf\xe9.json`, `caf\x5cxe9.json`, "caf\uFFFD.json", "d\xff/a.json",
	"a[1].json", "a1.json", `a\[1.json`, "a b.json", "a%20b.json", "a%2520b.json", "q?x=1.json", "{a,b}.json", "line\nbreak.json",
}

func TestEachAwkwardNameIsReplacedAlone(t *testing.T) {
	f := newFixture(t, options.Settings{"on-overwrite": "replace"})
	want := make([]string, len(awkwardNames))
	row := func(i, version int) string {
		want[i] = fmt.Sprintf(`{"n":%d,"v":%d,"_rescued_data":null}`, 10+i, version)
		return fmt.Sprintf(`{"n":%d,"v":%d}`, 10+i, version)
	}
	for i, name := range awkwardNames {
		f.put(name, row(i, 0))
	}
	for i, name := range awkwardNames {
		f.load(name, row(i, 1))
		f.expect(want...)
		f.put(name, row(i, 2))
		if r := must(f.replay(t.Context(), f.config(nil), name)); r.Files != 1 || r.RemovedRows != 1 {
			t.Errorf("%q: %+v", name, r)
		}
		f.expect(want...)
	}
}

// loadAsFirstRelease gives a file's rows the path that the first release did.
func (f *fixture) loadAsFirstRelease(key, content string) {
	f.put(key, content)
	c := f.config(nil)
	b, file := must(tabletest.Begin(f.Context(), c.Table)), must(f.source.Stat(f.Context(), key))
	entry := state.Entry{URL: file.URL, State: state.Loaded, Version: file.Version, Rows: 1}
	file.URL = spelling.URL(spelling.Text(file.URL))
	loaded := must(must(f.loader(c)).Load(f.Context(), batch.Request{Files: []discovery.File{file}, Table: batch.TableOf(b.Head), NewName: b.NewName}))
	must(b.Commit(f.Context(), table.Append{Entries: []state.Entry{entry}, Files: loaded.Data, Schema: tabletest.Schema(loaded.Schema)}))
}

func TestTheFirstReleasesSpellingsAreFound(t *testing.T) {
	const text, raw = `caf\xe9.json`, "caf\xe9.json"
	want := []string{`{"n":1,"_rescued_data":null}`, `{"n":2,"_rescued_data":null}`}
	f := newFixture(t, nil)
	f.loadAsFirstRelease(text, `{"n":1}`)
	must(f.replay(t.Context(), f.config(nil), text))
	f.expect(want[0])

	f = newFixture(t, nil)
	f.loadAsFirstRelease(text, `{"n":1}`)
	f.loadAsFirstRelease(raw, `{"n":2}`)
	for _, name := range []string{text, raw} {
		if _, err := f.replay(t.Context(), f.config(nil), name); err == nil || !strings.Contains(err.Error(), "together") {
			t.Errorf("%q alone: %v", name, err)
		}
	}
	for _, names := range [][]string{{text, raw}, {text}, {raw}} {
		must(f.replay(t.Context(), f.config(nil), names...))
		f.expect(want...)
	}
}

func TestAdoptTellsLookalikeNamesApart(t *testing.T) {
	for _, c := range []struct {
		name         string
		paths, files []string
		want         []string
	}{
		{"encoded", []string{"a%20b"}, []string{"a b", "a%20b"}, []string{"a b"}},
		{"both encoded", []string{"a%5Eb", "a%255Eb"}, []string{"a^b", "a%5Eb"}, []string{"a%5Eb", "a^b"}},
		{"both plain", []string{"a b", "a%20b"}, []string{"a b", "a%20b"}, []string{"a b", "a%20b"}},
		{"bytes", []string{`a\xe9`, `b\x5cxe9`, "c%E9", `gone\xe9`}, []string{"a\xe9", `a\xe9`, "b\xe9", `b\xe9`, "c\xe9"}, []string{"a\xe9", `b\xe9`, "c\xe9", "gone\xe9"}},
		{"first release", []string{`a\xe9`}, []string{`a\xe9`}, []string{`a\xe9`}},
	} {
		f := newFixture(t, nil)
		files := newLoadedFiles(f.source)
		for _, path := range c.paths {
			files.add(f.source.Root()+path, f.source.Root()+path, 1)
		}
		for _, key := range c.files {
			f.put(key, "{}")
		}
		var got []string
		for _, key := range slices.Sorted(slices.Values(c.files)) {
			e := state.Entry{URL: f.source.Root() + key}
			if err := files.take(t.Context(), &e); must(e.Rows, err) == 1 {
				got = append(got, key)
			}
		}
		for e := range files.rest() {
			got = append(got, strings.TrimPrefix(e.URL, f.source.Root()))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: adopted %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAdoptGivesAFileOneEntryForAllItsSpellings(t *testing.T) {
	for _, gone := range []bool{false, true} {
		source := newFixture(t, nil).source
		files, url := newLoadedFiles(source), source.Root()+"a b,c"
		for _, path := range []string{"a b,c", "a%20b,c", "a%20b%2Cc"} {
			files.add(source.Root()+path, source.Root()+path, 1)
		}
		var got []state.Entry
		if !gone {
			e := state.Entry{URL: url}
			if err := files.take(t.Context(), &e); err != nil {
				t.Fatal(err)
			}
			got = append(got, e)
		}
		got = slices.AppendSeq(got, files.rest())
		if e := got[0]; len(got) != 1 || e.URL != url || e.Rows != 3 || len(e.FormerPaths()) != 2 {
			t.Errorf("gone %t: %d entries, and the first is %s with %d rows, also under %q", gone, len(got), e.URL, e.Rows, e.FormerPaths())
		}
	}
}
