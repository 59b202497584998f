package discovery

import (
	"testing"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

func TestWhatIsInput(t *testing.T) {
	bucket := stores.NewMemory("b")
	noon := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	own := Filter{Reserved: []storage.Store{stores.Sub(bucket, "in/table"), stores.Sub(bucket, "elsewhere")}}
	for _, c := range []struct {
		filter Filter
		key    string
		want   Reason
	}{
		{key: "a.json"},
		{key: "a..b/c..json"},
		{key: "_day=1/a.json"},
		{key: "_day=1.json", want: Hidden},
		{key: "_SUCCESS", want: Hidden},
		{key: "d/.a.json.crc", want: Hidden},
		{key: "_temporary/0/a.json", want: Hidden},
		{key: ".day=1/a.json", want: Hidden},
		{key: "d/", want: FolderMarker},
		{key: "d_$folder$", want: FolderMarker},
		{key: "a.json._COPYING_", want: Copying},
		{key: "../secret.json", want: Outside},
		{key: "d/../../secret.json", want: Outside},
		{key: `d\..\..\secret.json`, want: Outside},
		{filter: own, key: "table/part.parquet", want: Outside},
		{filter: own, key: "table2/a.json"},
		{filter: Filter{Glob: "*.json"}, key: "a.json"},
		{filter: Filter{Glob: "*.json"}, key: "d/a.json", want: Outside},
		{filter: Filter{Glob: "**/*.json"}, key: "d/e/a.json"},
		{filter: Filter{Glob: "2026-*"}, key: "2026-03/04/a.json"},
		{filter: Filter{Glob: "{a,b/c}/*"}, key: "b/c/a.json"},
		{filter: Filter{NameGlob: "*.json"}, key: "d/a.json"},
		{filter: Filter{NameGlob: "*.json"}, key: "d.json/a.csv", want: GlobFilter},
		{filter: Filter{NameGlob: "d/*.json"}, key: "e/a.json", want: GlobFilter},
		{filter: Filter{ModifiedAfter: noon}, key: "a", want: OutOfTime},
		{filter: Filter{ModifiedBefore: noon}, key: "a", want: OutOfTime},
		{filter: Filter{ModifiedAfter: noon.Add(-1), ModifiedBefore: noon.Add(1)}, key: "a"},
	} {
		s, err := NewSource(stores.Sub(bucket, "in"), c.filter)
		if err != nil {
			t.Fatal(err)
		}
		if got := s.Check(s.File(storage.Object{Key: c.key, Size: 1, Modified: noon})); got != c.want {
			t.Errorf("%q under %+v: %q, want %q", c.key, c.filter, got, c.want)
		}
		for _, url := range []string{"mem://b/in2/a.json", "mem://other/in/a.json", "mem://b/in/"} {
			if got := s.CheckName(url); got != Outside {
				t.Errorf("%s: %q, want it outside", url, got)
			}
		}
	}
}

func TestSourceThatIsAlsoWrittenToIsRefused(t *testing.T) {
	store := stores.NewMemory("b")
	if _, err := NewSource(store, Filter{Reserved: []storage.Store{store}}); err == nil {
		t.Fatal("the table was accepted as its own source")
	}
}
