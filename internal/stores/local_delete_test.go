package stores

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/silt/silt/storage"
)

// loadedFile writes a.json, dated long ago, and returns its store, path and version.
func loadedFile(t *testing.T) (s storage.Store, path, version string) {
	dir := t.TempDir()
	s, path = NewLocal(dir), filepath.Join(dir, "a.json")
	must(t, errors.Join(os.WriteFile(path, []byte("old"), 0o666), os.Chtimes(path, time.Time{}, time.Unix(1e9, 0))))
	o, err := s.Stat(t.Context(), "a.json")
	must(t, err)
	return s, path, o.Version
}

// wantContents lists the store, and checks that nothing else is left in its folder.
func wantContents(t *testing.T, s storage.Store, path string, want ...string) {
	t.Helper()
	keys, err := listed(t, s)
	must(t, err)
	var got []string
	for _, key := range keys {
		content, err := ReadAll(t.Context(), s, key)
		must(t, err)
		if got = append(got, string(content)); !strings.HasSuffix(key, "a.json") {
			t.Errorf("a file is named %s", key)
		}
	}
	if all, _ := os.ReadDir(filepath.Dir(path)); !slices.Equal(got, want) || len(all) != len(want) {
		t.Errorf("the files hold %q, want %q; the folder has %v", got, want, all)
	}
}

func TestDeleteKeepsWhatIsWrittenBetweenItsStepsAndSurvivesACrash(t *testing.T) {
	for _, c := range []struct {
		// before and after are written under the name just before and just after the move aside.
		before, after string
		want          []string
	}{
		{"", "", nil},
		{"new", "", []string{"new"}},
		{"", "newer", []string{"newer"}},
		{"new", "newer", []string{"newer", "new"}},
	} {
		for _, crash := range []bool{false, true} {
			s, path, version := loadedFile(t)
			write := func(content string) {
				if content != "" {
					must(t, os.WriteFile(path, []byte(content), 0o666))
				}
			}
			write(c.before)
			aside, err := moveAside(path, version)
			must(t, err)
			if write(c.after); !crash {
				if err := settle(aside); errors.Is(err, storage.ErrChanged) != (c.before != "") {
					t.Errorf("%+v: %v", c, err)
				}
			}
			wantContents(t, s, path, c.want...)
		}
	}
}

func TestCrashWhilePuttingAFileBackLeavesOneCopy(t *testing.T) {
	s, path, _ := loadedFile(t)
	aside, err := moveAside(path, "another")
	must(t, errors.Join(err, os.Link(aside, path)))
	wantContents(t, s, path, "old")
}

func TestDeleteSparesAFileThatIsOpenForWriting(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	s, path, version := loadedFile(t)
	writer, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	if err := s.Delete(t.Context(), "a.json", version); !errors.Is(err, storage.ErrChanged) {
		t.Errorf("got %v", err)
	}
	_, err = writer.WriteString(" and more")
	must(t, errors.Join(err, writer.Close()))
	wantContents(t, s, path, "old and more")
}

func TestDeleteRacingAWriterLosesNothing(t *testing.T) {
	s, path, _ := loadedFile(t)
	for i := range 300 {
		must(t, os.WriteFile(path, []byte("old"), 0o666))
		o, err := s.Stat(t.Context(), "a.json")
		must(t, err)
		content := fmt.Sprint("new ", i)
		must(t, os.WriteFile(path+".part", []byte(content), 0o666))
		var deleting sync.WaitGroup
		deleting.Go(func() { _ = s.Delete(t.Context(), "a.json", o.Version) })
		time.Sleep(time.Duration(i) * time.Microsecond)
		must(t, os.Rename(path+".part", path))
		deleting.Wait()
		wantContents(t, s, path, content)
	}
}

func TestDeletingALinkLeavesItsTarget(t *testing.T) {
	_, target, version := loadedFile(t)
	link := filepath.Join(filepath.Dir(target), "in", "a.json")
	must(t, errors.Join(os.Mkdir(filepath.Dir(link), 0o777), os.Symlink("../a.json", link)))
	s := NewLocal(filepath.Dir(link))
	must(t, s.Delete(t.Context(), "a.json", version))
	if wantContents(t, s, link); !exists(target) {
		t.Error("the target is gone")
	}
}
