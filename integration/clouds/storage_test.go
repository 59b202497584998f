package clouds_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/cloud/remote"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/testkit/standin"
	"github.com/silt/silt/storage"
)

// storageSuite is what every store must do. Each case gets an empty store.
var storageSuite = map[string]func(*testing.T, storage.Store){
	"absent":       absentObjects,
	"versions":     versionsPinReadsAndDeletes,
	"ranges":       rangedReads,
	"create race":  oneCreateWins,
	"odd keys":     oddKeys,
	"listing":      listingOrderAndBounds,
	"pages":        listingPastOnePage,
	"large object": largeObjectAppearsWhole,
	"abort":        abortLeavesNothing,
}

func runStorageSuite(t *testing.T, newStore func(*testing.T) storage.Store) {
	for name, test := range storageSuite {
		t.Run(name, func(t *testing.T) { test(t, newStore(t)) })
	}
}

func TestLocalStore(t *testing.T) {
	t.Parallel()
	runStorageSuite(t, func(t *testing.T) storage.Store { return stores.NewLocal(t.TempDir()) })
}

func TestMemoryStore(t *testing.T) {
	t.Parallel()
	runStorageSuite(t, func(*testing.T) storage.Store { return stores.NewMemory("suite") })
}

func TestCloudStores(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		runStorageSuite(t, func(t *testing.T) storage.Store {
			bucket := standin.NewBucket(t, server)
			put(t, bucket.Store(t, ""), "root-neighbour/x", "outside")
			return bucket.Store(t, "root")
		})
	})
}

func put(t *testing.T, s storage.Store, key, content string) storage.Object {
	t.Helper()
	check(t, stores.Put(t.Context(), s, key, []byte(content)))
	o, err := s.Stat(t.Context(), key)
	check(t, err)
	return o
}

func read(t *testing.T, s storage.Store, key string, r storage.Range) (string, error) {
	body, err := s.Open(t.Context(), key, r)
	if err != nil {
		return "", err
	}
	defer body.Close()
	content, err := io.ReadAll(body)
	return string(content), err
}

func wantContent(t *testing.T, s storage.Store, key string, r storage.Range, want string) {
	t.Helper()
	if got, err := read(t, s, key, r); err != nil || got != want {
		t.Errorf("%q at %+v: %d bytes %.40q, %v; want %d bytes %.40q", key, r, len(got), got, err, len(want), want)
	}
}

func wantError(t *testing.T, what string, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}

func keys(t *testing.T, s storage.Store, q storage.Query) []string {
	t.Helper()
	var found []string
	for o, err := range s.List(t.Context(), q) {
		check(t, err)
		found = append(found, o.Key)
	}
	return found
}

func wantKeys(t *testing.T, s storage.Store, q storage.Query, want ...string) {
	t.Helper()
	if got := keys(t, s, q); !slices.Equal(got, want) {
		t.Errorf("listing %+v: %q, want %q", q, got, want)
	}
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return string(data)
}

func absentObjects(t *testing.T, s storage.Store) {
	put(t, s, "folder/file", "x")
	for _, key := range []string{"none", "no/such/folder", "folder", "folder/file/below"} {
		_, err := s.Stat(t.Context(), key)
		wantError(t, "stat "+key, err, fs.ErrNotExist)
		_, err = read(t, s, key, storage.Range{})
		wantError(t, "read "+key, err, fs.ErrNotExist)
		check(t, s.Delete(t.Context(), key, ""))
		check(t, s.Delete(t.Context(), key, "1"))
	}
	wantKeys(t, s, storage.Query{Prefix: "no/such/"})
	wantKeys(t, s, storage.Query{}, "folder/file")
}

func versionsPinReadsAndDeletes(t *testing.T, s storage.Store) {
	first := put(t, s, "a", "first")
	wantContent(t, s, "a", storage.Range{Version: first.Version}, "first")
	second := put(t, s, "a", "other")
	for listed, err := range s.List(t.Context(), storage.Query{}) {
		check(t, err)
		if listed.Version != second.Version || listed.Size != 5 || listed.Modified.Unix() != second.Modified.Unix() {
			t.Errorf("listed as %+v, but Stat says %+v", listed, second)
		}
	}
	for _, r := range []storage.Range{{}, {Offset: 1, Length: 2}, {Offset: 99}} {
		r.Version = first.Version
		_, err := read(t, s, "a", r)
		wantError(t, fmt.Sprintf("read of an old version at %d", r.Offset), err, storage.ErrChanged)
	}
	wantError(t, "delete of an old version", s.Delete(t.Context(), "a", first.Version), storage.ErrChanged)
	wantContent(t, s, "a", storage.Range{Version: second.Version}, "other")
	check(t, s.Delete(t.Context(), "a", second.Version))
	_, err := read(t, s, "a", storage.Range{Version: second.Version})
	wantError(t, "pinned read of a deleted object", err, fs.ErrNotExist)
}

func rangedReads(t *testing.T, s storage.Store) {
	o := put(t, s, "digits", "0123456789")
	for r, want := range map[storage.Range]string{
		{Length: 1}: "0", {Offset: 3, Length: 4}: "3456", {Offset: 7}: "789", {Offset: 8, Length: 50}: "89", {Offset: 11}: "",
	} {
		r.Version = o.Version
		wantContent(t, s, "digits", r, want)
	}
	tail := make([]byte, 4)
	if n, err := stores.ReaderAt(t.Context(), s, "digits", o.Version).ReadAt(tail, 8); string(tail[:n]) != "89" || !errors.Is(err, io.EOF) {
		t.Errorf("ReadAt across the end: %q, %v", tail[:n], err)
	}
	empty := put(t, s, "empty", "")
	wantContent(t, s, "empty", storage.Range{Version: empty.Version}, "")
}

func oneCreateWins(t *testing.T, s storage.Store) {
	check(t, stores.CheckCreate(t.Context(), s))
	for round := range 10 {
		key := fmt.Sprintf("log/%d", round)
		results := make([]error, 8)
		var racers sync.WaitGroup
		for i := range results {
			racers.Go(func() { results[i] = s.Create(t.Context(), key, fmt.Append(nil, i)) })
		}
		racers.Wait()
		winner := slices.Index(results, nil)
		wantContent(t, s, key, storage.Range{}, fmt.Sprint(winner))
		for _, err := range slices.Delete(results, winner, winner+1) {
			wantError(t, "a create that lost", err, fs.ErrExist)
		}
	}
}

var unusualKeys = []string{
	"d=1/a b+c%20.json", "t=10%3A00/x", "q?.json", "#hash", `"quoted"`, "a&b<c>", "__0x41__", "é/日本語/🙂", "dots../x", "..hidden",
	"new\nline", "semi;colon,comma", "*[{glob}]", " space ", strings.Repeat("long", 50),
}

func oddKeys(t *testing.T, s storage.Store) {
	odd := slices.Clone(unusualKeys)
	if !strings.HasPrefix(s.URL(""), "abfss:") { // Azurite's listing is then not XML.
		odd = append(odd, "control\x01")
	}
	for _, key := range odd {
		check(t, s.Create(t.Context(), key, []byte(key)))
	}
	slices.Sort(odd)
	wantKeys(t, s, storage.Query{}, odd...)
	for i, key := range odd {
		wantContent(t, s, key, storage.Range{}, key)
		wantKeys(t, s, storage.Query{After: key}, odd[i+1:]...)
		wantKeys(t, s, storage.Query{Prefix: key}, key)
		if s.URL(key) != s.URL("")+key {
			t.Errorf("the URL of %q is %q", key, s.URL(key))
		}
	}
	for _, key := range odd {
		check(t, s.Delete(t.Context(), key, ""))
	}
	wantKeys(t, s, storage.Query{})
}

func listingOrderAndBounds(t *testing.T, s storage.Store) {
	all := []string{"B", "a-b/1", "a.json", "a/1", "a/2/x", "a/3", "a0", "b/1"}
	for _, key := range all {
		put(t, s, key, "x")
	}
	wantKeys(t, s, storage.Query{}, all...)
	wantKeys(t, s, storage.Query{Prefix: "a"}, all[1:7]...)
	wantKeys(t, s, storage.Query{Prefix: "a/"}, "a/1", "a/2/x", "a/3")
	wantKeys(t, s, storage.Query{After: "a/2"}, all[4:]...)
	wantKeys(t, s, storage.Query{Prefix: "a/", After: "B"}, "a/1", "a/2/x", "a/3")
	wantKeys(t, s, storage.Query{Prefix: "a/", After: "b"})
	wantKeys(t, s, storage.Query{Shallow: true}, "B", "a-b/", "a.json", "a/", "a0", "b/")
	wantKeys(t, s, storage.Query{Shallow: true, Prefix: "a/"}, "a/1", "a/2/", "a/3")
	wantKeys(t, s, storage.Query{Shallow: true, After: "a/1"}, "a/", "a0", "b/")
	wantKeys(t, stores.Sub(s, "a"), storage.Query{After: "1"}, "2/x", "3")
}

func listingPastOnePage(t *testing.T, s storage.Store) {
	var all []string
	var uploads errgroup.Group
	uploads.SetLimit(16)
	for i := range stores.PageSize + 3 {
		key := fmt.Sprintf("%04d", i)
		all = append(all, key)
		uploads.Go(func() error { return s.Create(t.Context(), key, nil) })
	}
	check(t, uploads.Wait())
	wantKeys(t, s, storage.Query{}, all...)
	wantKeys(t, s, storage.Query{After: all[0], Shallow: true}, all[1:]...)
}

func largeObjectAppearsWhole(t *testing.T, s storage.Store) {
	content := noise(3*remote.PartSize + 1)
	w, err := s.NewWriter(t.Context(), "large")
	check(t, err)
	for piece := range slices.Chunk([]byte(content), 1<<20+7) {
		_, err := w.Write(piece)
		check(t, err)
	}
	wantKeys(t, s, storage.Query{})
	check(t, w.Close())
	w.Abort()
	wantContent(t, s, "large", storage.Range{}, content)
}

func abortLeavesNothing(t *testing.T, s storage.Store) {
	for _, size := range []int{10, remote.PartSize + 1} {
		ctx, cancel := context.WithCancel(t.Context())
		start := func() storage.Writer {
			w, err := s.NewWriter(ctx, "unfinished")
			check(t, err)
			_, err = w.Write(make([]byte, size))
			check(t, err)
			return w
		}
		aborted, cancelled := start(), start()
		aborted.Abort()
		cancel()
		if aborted.Close() == nil || cancelled.Close() == nil {
			t.Errorf("Close of an unfinished object of %d bytes reported success", size)
		}
	}
	wantKeys(t, s, storage.Query{})
}

func gzipped(t *testing.T, content string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, content)
	check(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func TestContentEncodingIsReadAsStored(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket, stored := standin.NewBucket(t, server), gzipped(t, strings.Repeat(`{"n":1}`, 100))
		check(t, server.PutGzipped(t.Context(), bucket, "q.json", stored))
		s := bucket.Store(t, "")
		wantContent(t, s, "q.json", storage.Range{}, string(stored))
		wantContent(t, s, "q.json", storage.Range{Offset: 2, Length: 9}, string(stored[2:11]))
	})
}

func TestMissingBucket(t *testing.T) {
	eachBucketServer(t, func(t *testing.T, server standin.Buckets) {
		bucket := standin.NewBucket(t, server)
		bucket.URL = strings.Replace(bucket.URL, bucket.Name, "missing", 1)
		wantError(t, "listing", listError(t, bucket.Store(t, "in")), fs.ErrNotExist)
	})
}

func listError(t *testing.T, s storage.Store) error {
	for _, err := range s.List(t.Context(), storage.Query{}) {
		if err != nil {
			return err
		}
	}
	return nil
}
