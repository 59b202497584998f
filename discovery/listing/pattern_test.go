package listing

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/shape/pathpattern"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

func patterned(t *testing.T, pattern string) discovery.Filter {
	p, err := pathpattern.Parse(pattern)
	must(t, err)
	return discovery.Filter{Pattern: p}
}

// days has so many files in each of a year's day folders below a prefix, and in a folder inside that if one is named.
func days(prefix, inside string, files int) (keys []string) {
	for i := range 12 * 28 * files {
		keys = append(keys, fmt.Sprintf("%s2026/%02d/%02d/%s%d.json", prefix, 1+i/files/28, 1+i/files%28, inside, i%files))
	}
	return keys
}

func TestAPatternCostsFewRequests(t *testing.T) {
	const trail = "AWSLogs/{account}/CloudTrail/{region}/{day:yyyy/MM/dd}/*"
	junk := func(folder string) (keys []string) {
		for i := range 20 * page {
			keys = append(keys, fmt.Sprintf("%s%05d", folder, i))
		}
		return keys
	}
	for _, c := range []struct {
		name, pattern, after string
		keys                 []string
		files, mostRequests  int
	}{
		{
			"a named folder", trail, "",
			slices.Concat(days("AWSLogs/1/CloudTrail/eu/", "", 2), days("AWSLogs/1/CloudTrail-Digest/eu/", "", 30), junk("other/")), 672, 4,
		},
		{
			"after a key", trail, "AWSLogs/1/CloudTrail/eu/2026/12/27/1.json",
			slices.Concat(days("AWSLogs/1/CloudTrail/eu/", "", 2), junk("AWSLogs/1/Config/")), 2, 4,
		},
		{"day folders", "{day:yyyy/MM/dd}/*", "", days("", "", 2), 672, 1},
		{"a name inside each day", "{day:yyyy/MM/dd}/orders/*", "", days("", "orders/", 2), 672, 1},
		{"a large folder after many small", "d{n}/*", "", slices.Concat(grid(600, 2), junk("tmp/")), 1200, 4},
	} {
		var requests atomic.Int64
		keys, err := list(t, paged{bucket(t, c.keys), &requests}, patterned(t, c.pattern), c.after)
		if err != nil || len(keys) != c.files || int(requests.Load()) > c.mostRequests {
			t.Errorf("%s: %d files in %d requests, %v", c.name, len(keys), requests.Load(), err)
		}
	}
}

// paged counts the requests that a bucket would take for the listings, which is one for each page.
type paged struct {
	storage.Store
	requests *atomic.Int64
}

func (s paged) List(ctx context.Context, q storage.Query) iter.Seq2[storage.Object, error] {
	return func(yield func(storage.Object, error) bool) {
		s.requests.Add(1)
		listed := 0
		for o, err := range s.Store.List(ctx, q) {
			if listed++; listed > page && listed%page == 1 {
				s.requests.Add(1)
			}
			if !yield(o, err) {
				return
			}
		}
	}
}

func TestListingByAPatternEqualsMatchingEveryKey(t *testing.T) {
	names := []string{"a", "a-b", "a0", "b", "2026"}
	patterns := []string{"{x}.json", "a/*", "{x}/a/**", "{a/b,b}/{x}/*", "{y:yyyy}/b/*", "**/b/{x}", "a*/{x}"}
	for seed := range uint64(28) {
		random := rand.New(rand.NewPCG(seed, 0))
		var keys []string
		for len(keys) < 5000 {
			var folder string
			for range random.IntN(4) {
				folder += names[random.IntN(len(names))] + "/"
			}
			for range []int{1, 1, 1, 20, 20, 20, 20, 2500}[random.IntN(8)] {
				keys = append(keys, fmt.Sprint(folder, "a", len(keys), ".json"))
			}
		}
		store, filter, after := bucket(t, keys), patterned(t, patterns[int(seed)%len(patterns)]), ""
		if seed%2 == 0 {
			after = keys[random.IntN(len(keys))]
		}
		want := slices.DeleteFunc(keys, func(key string) bool { return key <= after || !filter.Pattern.Matches(key) })
		if got, err := list(t, store, filter, after); err != nil || !slices.Equal(got, want) {
			t.Errorf("seed %d: listed %d files of %d, %v", seed, len(got), len(want), err)
		}
	}
}

func TestWhatAPatternPassesOverIsCountedAlikeInAFolderAndABucket(t *testing.T) {
	const names = "2026-02-30/a 2026-03-04/_SUCCESS 2026-03-04/a 2026-03-04/deep/a 2026-03-04/deep/b _tmp/a readme tmp/a tmp/b/c"
	for pattern, want := range map[string]struct {
		files   int
		passed  int
		warning string
	}{
		"{day:yyyy-MM-dd}/*":   {1, 4, ""},
		"{day:yyyyMMdd}/*":     {0, 4, "example="},
		"{day:yyyy-MM-dd}.csv": {0, 7, "example=2026-02-30/a "},
	} {
		for _, store := range []storage.Store{stores.NewLocal(tree(t, names)), bucket(t, strings.Fields(names))} {
			source, err := discovery.NewSource(store, patterned(t, pattern))
			must(t, err)
			var log strings.Builder
			source.Log = slog.New(slog.NewTextHandler(&log, nil))
			for range 2 {
				files, passed := 0, map[discovery.Reason]int{}
				for _, err := range Files(t.Context(), source, "", func(why discovery.Reason) { passed[why]++ }) {
					must(t, err)
					files++
				}
				maps.DeleteFunc(passed, func(why discovery.Reason, _ int) bool { return why == discovery.Hidden })
				if files != want.files || !maps.Equal(passed, map[discovery.Reason]int{discovery.PathPattern: want.passed}) {
					t.Errorf("%s in %s: %d files, and passed over %v", pattern, store.URL(""), files, passed)
				}
			}
			if strings.Count(log.String(), "\n") != min(1, len(want.warning)) || !strings.Contains(log.String(), want.warning) {
				t.Errorf("%s in %s: the log is %q", pattern, store.URL(""), log.String())
			}
		}
	}
}

func TestAMarkerNeedNotMatchThePattern(t *testing.T) {
	filter := patterned(t, "{run}/part-{n}.json")
	filter.Marker = "done"
	source, err := discovery.NewSource(bucket(t, strings.Fields("1/done 1/notes 1/part-0.json 2/part-0.json")), filter)
	must(t, err)
	released, err := source.Released(t.Context(), source.Root()+"1/done")
	must(t, err)
	first, err := First(t.Context(), source, 10)
	if must(t, err); len(released) != 1 || released[0].Key != "1/part-0.json" || !slices.Equal(first, released) {
		t.Errorf("released %v, and sampled %v", released, first)
	}
}
