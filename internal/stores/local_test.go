package stores

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/silt/silt/storage"
)

// The suite that every store passes, this one too, is in integration/clouds.

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listed(t testing.TB, s storage.Store) (keys []string, err error) {
	for o, err := range s.List(t.Context(), storage.Query{}) {
		if err != nil {
			return keys, err
		}
		keys = append(keys, o.Key)
	}
	return keys, nil
}

func TestMissingRoot(t *testing.T) {
	if _, err := listed(t, NewLocal(filepath.Join(t.TempDir(), "none"))); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestKeysStayInsideTheRoot(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "outside"), nil, 0o666))
	s := NewLocal(filepath.Join(dir, "root"))
	for _, key := range []string{"../outside", "a/../../outside", filepath.Join(dir, "outside"), "a//b", "./a", "a/", ""} {
		_, err := s.Open(t.Context(), key, storage.Range{})
		for _, err := range []error{err, s.Create(t.Context(), key, nil), s.Delete(t.Context(), key, "")} {
			if !errors.Is(err, fs.ErrInvalid) {
				t.Errorf("%q: %v", key, err)
			}
		}
	}
}

func TestLinksAreFollowedWithoutLoopsOrRepeats(t *testing.T) {
	dir := t.TempDir()
	for _, key := range []string{"root/day/a", "elsewhere/b"} {
		must(t, Put(t.Context(), NewLocal(dir), key, nil))
	}
	for link, target := range map[string]string{
		"root/latest": "day", "root/day/up": "..", "root/parent": "..", "root/broken": "none", "root/self": "self",
		"root/file": "../elsewhere/b", "root/more": "../elsewhere", "elsewhere/again": ".", "elsewhere/back": "../root",
	} {
		must(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	if got, err := listed(t, NewLocal(filepath.Join(dir, "root"))); err != nil || !slices.Equal(got, []string{"day/a", "file", "more/b"}) {
		t.Errorf("listed %q, %v", got, err)
	}
}

func TestFileThatGrowsDuringAPinnedRead(t *testing.T) {
	dir := t.TempDir()
	s := NewLocal(dir)
	must(t, Put(t.Context(), s, "a", []byte("12")))
	o, err := s.Stat(t.Context(), "a")
	must(t, err)
	r, err := s.Open(t.Context(), "a", storage.Range{Version: o.Version})
	must(t, err)
	defer r.Close()
	_, err = r.Read(make([]byte, 1))
	must(t, errors.Join(err, os.WriteFile(filepath.Join(dir, "a"), []byte("123"), 0o666)))
	if rest, err := io.ReadAll(r); len(rest) > 0 || !errors.Is(err, storage.ErrChanged) {
		t.Errorf("read %q, %v", rest, err)
	}
}

func TestListingRemovesOnlyAbandonedTemporaryFiles(t *testing.T) {
	dir := t.TempDir()
	fresh, old := filepath.Join(dir, tempPrefix+"fresh"), filepath.Join(dir, tempPrefix+"old")
	must(t, errors.Join(os.WriteFile(fresh, nil, 0o666), os.WriteFile(old, nil, 0o666), os.Chtimes(old, time.Time{}, time.Now().Add(-2*abandonedAfter))))
	if got, err := listed(t, NewLocal(dir)); len(got) > 0 || err != nil || !exists(fresh) || exists(old) {
		t.Errorf("listed %q, %v; the fresh file is kept: %v, the old one: %v", got, err, exists(fresh), exists(old))
	}
}

func TestInterceptorSeesPagesAndCanLoseAReply(t *testing.T) {
	inner, lost := NewMemory("m"), errors.New("lost")
	counts := map[Op]int{}
	s := Intercept(inner, func(_ context.Context, r Request, do func() error) error {
		counts[r.Op]++
		if err := do(); err != nil || r.Key != "0" {
			return err
		}
		return lost
	})
	for i := range PageSize + 1 {
		if err := Put(t.Context(), s, fmt.Sprint(i), nil); errors.Is(err, lost) != (i == 0) {
			t.Fatalf("write %d: %v", i, err)
		}
	}
	if keys, err := listed(t, s); len(keys) != PageSize+1 || err != nil || counts[OpList] != 2 || counts[OpWrite] != PageSize+1 {
		t.Errorf("listed %d keys, %v, in the requests %v", len(keys), err, counts)
	}
}

func BenchmarkListAndReadTinyFiles(b *testing.B) {
	const files = 20_000
	dir, buffer := b.TempDir(), make([]byte, 4096)
	for i := range files {
		must(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), buffer[:1000], 0o666))
	}
	s := NewLocal(dir)
	for b.Loop() {
		for o, err := range s.List(b.Context(), storage.Query{}) {
			must(b, err)
			r, err := s.Open(b.Context(), o.Key, storage.Range{Version: o.Version})
			must(b, err)
			_, err = io.ReadAtLeast(r, buffer, int(o.Size))
			must(b, errors.Join(err, r.Close()))
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*files), "ns/file")
}
