package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// The drivers are tested against stand-ins in integration/clouds. Here are the cases that need a test's clock, or very many requests.

// slow answers every request after a delay, with an object at the given version.
type slow struct {
	Bucket
	delay   time.Duration
	version func() string
	deleted bool
}

func (s *slow) wait(ctx context.Context) error {
	select {
	case <-time.After(s.delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *slow) Stat(ctx context.Context, _ string) (storage.Object, string, error) {
	return storage.Object{Version: s.version()}, "", s.wait(ctx)
}

func (s *slow) Get(ctx context.Context, _ string, _ storage.Range) (io.ReadCloser, string, error) {
	return nil, "", s.wait(ctx)
}

func (s *slow) Put(ctx context.Context, _ string, _ []byte, _ string, _ bool) error {
	return s.wait(ctx)
}

func (s *slow) Delete(context.Context, string, string) error {
	s.deleted = true
	return nil
}

func TestHungRequestIsGivenUpButASlowOneIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &slow{delay: time.Hour, version: func() string { return "1" }}
		s := New(b, stores.Location{})
		for name, request := range map[string]func() error{
			"stat":   func() error { _, err := s.Stat(t.Context(), "a"); return err },
			"read":   func() error { _, err := s.Open(t.Context(), "a", storage.Range{}); return err },
			"create": func() error { return s.Create(t.Context(), "a", nil) },
		} {
			began := time.Now()
			if err := request(); !errors.Is(err, storage.ErrNoAnswer) || time.Since(began) > 125*time.Second {
				t.Errorf("%s: %v after %v", name, err, time.Since(began))
			}
		}
		b.delay = time.Minute
		if _, err := s.Stat(t.Context(), "a"); err != nil {
			t.Error(err)
		}
	})
}

func TestDeleteDistrustsAnOldAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		b := &slow{delay: time.Second, version: func() string { asked++; return strconv.Itoa(asked) }}
		if err := New(b, stores.Location{}).Delete(t.Context(), "a", "1"); !errors.Is(err, storage.ErrChanged) || b.deleted {
			t.Errorf("%v; deleted: %v", err, b.deleted)
		}
	})
}

// namespace lists as ADLS does: real folders, and "/" before every other character.
type namespace struct {
	Bucket
	// names are in the server's order. A folder's ends in "/".
	names              []string
	pageSize, requests int
}

func newNamespace(keys []string, pageSize int) *namespace {
	n := &namespace{names: slices.Clone(keys), pageSize: pageSize}
	for _, key := range keys {
		for i, c := range key {
			if c == '/' {
				n.names = append(n.names, key[:i+1])
			}
		}
	}
	for i, name := range n.names {
		n.names[i] = strings.ReplaceAll(name, "/", "\x00")
	}
	slices.Sort(n.names)
	n.names = slices.Compact(n.names)
	for i, name := range n.names {
		n.names[i] = strings.ReplaceAll(name, "\x00", "/")
	}
	return n
}

func (n *namespace) List(_ context.Context, q storage.Query, token string) (page Page, _ error) {
	n.requests++
	at, _ := strconv.Atoi(token)
	for taken := 0; at < len(n.names); at++ {
		path, folder := strings.CutSuffix(n.names[at], "/")
		if rest, ok := strings.CutPrefix(path, q.Prefix); !ok || q.Shallow && strings.Contains(rest, "/") {
			continue
		}
		if taken++; taken > n.pageSize {
			page.Next = strconv.Itoa(at)
			break
		}
		if page.LastByName = path; !folder || q.Shallow {
			page.Objects = append(page.Objects, storage.Object{Key: n.names[at], Folder: folder})
		}
	}
	return page, nil
}

func wantListed(t *testing.T, n *namespace, after string, keys []string) {
	t.Helper()
	var got []string
	for o, err := range New(n, stores.Location{}).List(t.Context(), storage.Query{After: after}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, o.Key)
	}
	want := slices.DeleteFunc(slices.Sorted(slices.Values(keys)), func(key string) bool { return key <= after })
	if !slices.Equal(got, slices.Compact(want)) {
		t.Fatalf("in pages of %d after %q: listed %.200q, want %.200q", n.pageSize, after, got[:min(len(got), 50)], want[:min(len(want), 50)])
	}
}

func TestRealFoldersAreListedInKeyOrder(t *testing.T) {
	folders, files := []string{"a", "a-b", "a-b c", "a0", "b"}, []string{"a.json", "a-", "a1", "0"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		keys := make([]string, 1+random.IntN(40))
		for i := range keys {
			for range random.IntN(4) {
				keys[i] += folders[random.IntN(len(folders))] + "/"
			}
			keys[i] += files[random.IntN(len(files))]
		}
		n := newNamespace(keys, 1+random.IntN(8))
		wantListed(t, n, "", keys)
		wantListed(t, n, keys[0], keys)
	}
}

func TestRealFoldersCostNoRequestEach(t *testing.T) {
	var keys []string
	for i := range 20_000 {
		keys = append(keys, fmt.Sprintf("2026/%03d/%02d/%d.json", i/48, i/2%24, i%2))
	}
	n := newNamespace(keys, 5000)
	if wantListed(t, n, "", keys); n.requests > 25 {
		t.Errorf("10,000 folders took %d requests", n.requests)
	}
	t.Logf("%d requests", n.requests)
}

func TestLargeFolderBehindASiblingIsListedApart(t *testing.T) {
	keys := []string{"0", "a.json", "b/1"}
	for i := range mostHeld + 10_000 {
		keys = append(keys, fmt.Sprintf("a/%d", i))
	}
	wantListed(t, newNamespace(keys, 5000), "", keys)
}

// cut serves an object whose connection is cut after each byte, with an error that wraps io.EOF.
type cut struct {
	Bucket
	content string
}

func (c cut) Get(_ context.Context, _ string, r storage.Range) (io.ReadCloser, string, error) {
	rest := c.content[r.Offset:]
	if len(rest) <= 1 {
		return io.NopCloser(strings.NewReader(rest)), "1", nil
	}
	return io.NopCloser(io.MultiReader(strings.NewReader(rest[:1]), iotest.ErrReader(fmt.Errorf("read: %w", io.EOF)))), "1", nil
}

func TestCutConnectionIsNoEndOfFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if got, err := stores.ReadAll(t.Context(), New(cut{content: "abc"}, stores.Location{}), "a"); string(got) != "abc" || err != nil {
			t.Errorf("read %q, %v", got, err)
		}
	})
}

// streaming hangs as GCS's upload does: a part that runs out of time cancels the whole upload.
type streaming struct{ Upload }

type streamingBucket struct{ Bucket }

func (streamingBucket) Begin(context.Context, string, string) (Upload, error) {
	return streaming{}, nil
}

func (streaming) Parallel() int { return 1 }

func (streaming) Abort(context.Context) {}

func (streaming) Part(ctx context.Context, _ int, _ []byte) error {
	<-ctx.Done()
	return Final(context.Canceled)
}

func TestHungUploadIsNoCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, err := New(streamingBucket{}, stores.Location{}).NewWriter(t.Context(), "a")
		if err != nil {
			t.Fatal(err)
		}
		_, _ = w.Write(make([]byte, PartSize+1))
		if err := w.Close(); !errors.Is(err, storage.ErrNoAnswer) || errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

// onePage ignores a listing's token, as a cache that leaves out a URL's parameters would.
type onePage struct{ Bucket }

func (onePage) List(context.Context, storage.Query, string) (Page, error) {
	return Page{Objects: []storage.Object{{Key: "a"}}, Next: "more"}, nil
}

func TestAListingThatStandsStillEnds(t *testing.T) {
	listed := 0
	for _, err := range New(onePage{}, stores.Location{}).List(t.Context(), storage.Query{}) {
		if errors.Is(err, errSamePage) {
			return
		} else if listed++; listed > 1 {
			break
		}
	}
	t.Errorf("one object was listed %d times, and the cause was not named", listed)
}
