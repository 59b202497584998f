package iceberg

import (
	"archive/zip"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/silt/silt/storage"
)

// The archive has a table and its state in format 1, and must never change. Silt made it in memory, on a test's clock, in 16 loads.
// The first one's file was replaced by the second's, and their versions have expired, so only a record knows of that file.
func TestASavedTableCarriesOn(t *testing.T) {
	inBubble(t, func(f *fixture) {
		saved, err := zip.OpenReader("testdata/format1.zip")
		f.must(err)
		defer saved.Close()
		for _, file := range saved.File {
			content, err := fs.ReadFile(saved, file.Name)
			f.must(err)
			folder, key, _ := strings.Cut(file.Name, "/")
			f.must(map[string]storage.Store{"table": f.data, "state": f.state}[folder].Create(f.Context(), key, content))
		}
		time.Sleep(time.Hour)
		added := f.load()
		if f.vacuumAfter(2 * 24 * time.Hour); len(f.files()) != 16 || len(f.keys(dataDir)) != 17 || len(f.snapshot().columns.all) != 17 {
			f.Errorf("within the retention, %d files are live, of %q", len(f.files()), f.keys(dataDir))
		}
		if f.vacuumAfter(4 * 24 * time.Hour); len(f.keys(dataDir)) != 16 || !slices.Contains(f.keys(dataDir), added) {
			f.Errorf("after it there are %q", f.keys(dataDir))
		}
	})
}
