package sorter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// filled returns a sorter with random records, and each as "key=value".
func filled(t *testing.T, store storage.Store, memory int64) (s *Sorter, records []string) {
	t.Helper()
	random, names := rand.New(rand.NewPCG(1, uint64(memory))), 0
	s = New(store, func() string { names++; return fmt.Sprint(names) }, memory)
	for i := range 3000 {
		// Some keys agree in their first eight bytes, and some values are larger than a block.
		key := fmt.Sprint(strings.Repeat("k", random.IntN(12)), random.IntN(1000), "-", i, ".")
		value := strings.Repeat("v", random.IntN(20)+max(0, 100_000-i%1000*100_000))
		if err := s.Add(t.Context(), Record{[]byte(key), []byte(value)}); err != nil {
			t.Fatal(err)
		}
		records = append(records, key+"="+value)
	}
	return s, records
}

func TestRecordsComeOutSortedInAnyMemory(t *testing.T) {
	for _, memory := range []int64{1 << 30, 200_000, 10_000} {
		store := stores.NewMemory("table")
		s, want := filled(t, store, memory)
		if spilled := len(s.spills) > 0; spilled != (memory < 1<<30) {
			t.Errorf("%d spills in %d bytes", len(s.spills), memory)
		}
		var got []string
		for r, err := range s.Sorted(t.Context()) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, string(r.Key)+"="+string(r.Value))
		}
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Errorf("in %d bytes, %d records came out, of %d, or out of order", memory, len(got), len(want))
		}
		s.Close(t.Context())
		for o := range store.List(t.Context(), storage.Query{}) {
			t.Errorf("%s was left", o.Key)
		}
	}
}

func TestADamagedSpillIsAnError(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"cut short": func(content []byte) []byte { return content[:10] },
		"changed":   func(content []byte) []byte { content[len(content)/2]++; return content },
	} {
		store := stores.NewMemory("table")
		s, _ := filled(t, store, 200_000)
		content, err := stores.ReadAll(t.Context(), store, "1")
		if err != nil || stores.Put(t.Context(), store, "1", damage(content)) != nil {
			t.Fatal("the spill could not be damaged")
		}
		for _, err = range s.Sorted(t.Context()) { //nolint:revive // Only the last error counts.
		}
		if err == nil {
			t.Errorf("a spill that is %s gives no error", name)
		}
	}
}
