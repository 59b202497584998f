package listing

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files, and links that are written "name>target", and returns the folder above "in".
func tree(t *testing.T, names string) string {
	dir := t.TempDir()
	for name := range strings.FieldsSeq(names) {
		name, target, link := strings.Cut(name, ">")
		path := filepath.Join(dir, name)
		if must(t, os.MkdirAll(filepath.Dir(path), 0o777)); link {
			time.Sleep(15 * time.Millisecond) // more than a step of the clock that dates files
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte("x"), 0o666))
		}
	}
	return dir
}

func TestLinksLoadNoFileTwice(t *testing.T) {
	for _, c := range []struct{ names, glob, want string }{
		{"in/a in/latest>a in/0>latest", "", "a"},
		{"in/a.dat in/a.json>a.dat", "*.json", "a.json"},
		{"in/_store/1 in/z>_store/1 in/b>_store/1", "", "z"},
		{"out/f in/z>../out/f in/b>../out/f", "", "z"},
		{"out/f out/g in/z>../out in/b>../out in/c>../out/f", "", "z/f z/g"},
		{"out/f out/g in/z>../out/f in/b>../out", "", "b/g z"},
		{"out/d/f in/x>../out out/alias>d", "", "x/d/f"},
		{"in/a in/x>../out out/back>../in/a", "", "a"},
		{"in/a table/part in/x>../table", "", "a"},
	} {
		dir := tree(t, c.names)
		filter := discovery.Filter{NameGlob: c.glob, Reserved: []storage.Store{stores.NewLocal(filepath.Join(dir, "table"))}}
		store := stores.NewLocal(filepath.Join(dir, "in"))
		keys, err := list(t, store, filter, "")
		if got := strings.Join(keys, " "); got != c.want || err != nil {
			t.Errorf("%s: listed %q, %v; want %q", c.names, got, err, c.want)
		}
		if rest, _ := list(t, store, filter, keys[0]); !slices.Equal(rest, keys[1:]) {
			t.Errorf("%s: after %s came %q", c.names, keys[0], rest)
		}
	}
}

func TestFolderThatCannotBeListedIsReportedOnceAndTheRestAreListed(t *testing.T) {
	const names = "_tmp/1 _tmp/2 a/1 a/lost+found/1 a/z b"
	for _, c := range []struct {
		store storage.Store
		err   error
		// flat says that a listing from above fails too, as on ADLS.
		flat bool
	}{
		{stores.NewLocal(tree(t, names)), fs.ErrPermission, false},
		{stores.NewLocal(tree(t, names)), syscall.EIO, false},
		{bucket(t, strings.Fields(names)), fs.ErrPermission, true},
	} {
		store := stores.Intercept(c.store, func(_ context.Context, r stores.Request, do func() error) error {
			if r.Key == "_tmp/" {
				t.Error("a hidden folder was entered")
			}
			if r.Key == "a/lost+found/" {
				return c.err
			}
			return do()
		})
		if c.flat {
			store = deniesDeep{store}
		}
		source, err := discovery.NewSource(store, discovery.Filter{})
		must(t, err)
		var log strings.Builder
		source.Log = slog.New(slog.NewTextHandler(&log, nil))
		var keys []string
		passed := map[discovery.Reason]int{}
		for f, err := range Files(t.Context(), source, "", func(why discovery.Reason) { passed[why]++ }) {
			must(t, err)
			keys = append(keys, f.Key)
		}
		sample, err := First(t.Context(), source, 10)
		must(t, err)
		if want := (map[discovery.Reason]int{discovery.Hidden: 1, discovery.Unlistable: 1}); strings.Join(keys, " ") != "a/1 a/z b" || len(sample) != 3 || !maps.Equal(passed, want) {
			t.Errorf("listed %q, sampled %d, passed over %v", keys, len(sample), passed)
		}
		if strings.Count(log.String(), "a/lost+found/") != 1 {
			t.Errorf("the log is %q", log.String())
		}
		var last error
		for _, err := range All(t.Context(), source) {
			last = err
		}
		if !errors.Is(last, c.err) {
			t.Errorf("a listing of all files ended with %v", last)
		}
	}
}

// deniesDeep refuses every listing but those of one level.
type deniesDeep struct{ storage.Store }

func (s deniesDeep) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	if q.Shallow {
		return s.Store.List(ctx, q)
	}
	return func(yield func(storage.Object, error) bool) { yield(storage.Object{}, fs.ErrPermission) }
}

func TestSourceThatCannotBeListedIsAnError(t *testing.T) {
	denied := stores.Intercept(bucket(t, []string{"a/1"}), func(context.Context, stores.Request, func() error) error { return fs.ErrPermission })
	if _, err := list(t, denied, discovery.Filter{}, ""); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("got %v", err)
	}
}
