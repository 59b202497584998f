package listing

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

func bucket(t *testing.T, keys []string) storage.Store {
	store := stores.NewMemory("b")
	slices.Sort(keys)
	for _, key := range keys {
		if err := stores.Put(t.Context(), store, key, []byte("x")); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func grid(folders, files int) (keys []string) {
	for i := range folders * files {
		keys = append(keys, fmt.Sprintf("d%04d/%05d.json", i/files, i%files))
	}
	return keys
}

func list(t *testing.T, store storage.Store, filter discovery.Filter, after string) (keys []string, err error) {
	source, err := discovery.NewSource(store, filter)
	if err != nil {
		t.Fatal(err)
	}
	for f, err := range Files(t.Context(), source, after, nil) {
		if err != nil {
			return keys, err
		}
		keys = append(keys, f.Key)
	}
	return keys, nil
}

// The names sort on both sides of "/", which is where a walk by folders can leave key order.
func TestListingEqualsFilteringEveryKey(t *testing.T) {
	names := []string{"a", "a-b", "a.json", "a0", "b", "_c", "t"}
	globs := []string{"", "", "*", "*.json", "a*", "a/*", "*/a/*", "{a,b}/**/*.json", "{a/b,b}/*", "?/*/a*", "**/b/*"}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var keys []string
		for i := range random.IntN(6000) {
			var key string
			for range random.IntN(5) {
				key += names[random.IntN(len(names))] + "/"
			}
			keys = append(keys, fmt.Sprint(key, names[random.IntN(len(names))], i, ".json"))
		}
		store := bucket(t, append(keys, "a/", "a/b/"))
		filter := discovery.Filter{Glob: globs[int(seed)%len(globs)]}
		if seed%3 == 0 {
			filter.Reserved = []storage.Store{stores.Sub(store, "a/t")}
		}
		var after string
		if seed%2 == 0 && len(keys) > 0 {
			after = keys[random.IntN(len(keys))]
		}
		source, _ := discovery.NewSource(store, filter)
		var want []string
		for o := range store.List(t.Context(), storage.Query{After: after}) {
			if source.Check(source.File(o)) == "" {
				want = append(want, o.Key)
			}
		}
		if got, err := list(t, store, filter, after); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d, glob %q, after %q: %d keys (%v), want %d", seed, filter.Glob, after, len(got), err, len(want))
		}
	}
}

// watched records each request's prefix, and gives it a second of the test's clock.
func watched(store storage.Store) (storage.Store, *[]string) {
	var mu sync.Mutex
	var prefixes []string
	return stores.Intercept(store, func(_ context.Context, r stores.Request, do func() error) error {
		mu.Lock()
		prefixes = append(prefixes, r.Key)
		mu.Unlock()
		time.Sleep(time.Second)
		return do()
	}), &prefixes
}

func TestLargeFoldersAreListedSideBySide(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, requests := watched(bucket(t, grid(12, 2500)))
		began := time.Now()
		keys, _ := list(t, store, discovery.Filter{}, "")
		if rounds := time.Since(began) / time.Second; len(keys) != 30000 || rounds > 8 {
			t.Fatalf("%d keys took %d requests in %d rounds", len(keys), len(*requests), rounds)
		}
	})
}

func TestSmallFoldersCostNoRequestEach(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, requests := watched(bucket(t, grid(1500, 2)))
		if keys, _ := list(t, store, discovery.Filter{}, ""); len(keys) != 3000 || len(*requests) > 4 {
			t.Fatalf("%d keys took %d requests", len(keys), len(*requests))
		}
	})
}

func TestPrunedFoldersAreNotListed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, requests := watched(bucket(t, grid(4, 1200)))
		filter := discovery.Filter{Glob: "?00{01,02}/*.json", Reserved: []storage.Store{stores.Sub(store, "d0002")}}
		keys, _ := list(t, store, filter, "")
		if got := slices.Compact(*requests); len(keys) != 1200 || !slices.Equal(got, []string{"", "d0001/"}) {
			t.Fatalf("%d keys from listing %q", len(keys), got)
		}
	})
}

func TestAFailedFolderFailsTheListingAndLeavesNoGap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, down := grid(40, 600), errors.New("503")
		store := stores.Intercept(bucket(t, all), func(_ context.Context, r stores.Request, do func() error) error {
			if strings.HasPrefix(r.Key, "d0007") {
				return down
			}
			return do()
		})
		if keys, err := list(t, store, discovery.Filter{}, ""); !errors.Is(err, down) || !slices.Equal(keys, all[:len(keys)]) {
			t.Fatalf("%d keys, then %v", len(keys), err)
		}
	})
}
