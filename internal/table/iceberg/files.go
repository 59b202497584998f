package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
)

// manifestsOf reads a version's list. A nil version has none.
func (s *snapshot) manifestsOf(ctx context.Context, v *version) ([]ice.ManifestFile, error) {
	if v == nil {
		return nil, nil
	}
	content, err := s.read(ctx, v.ManifestList)
	if err != nil {
		return nil, err
	}
	manifests, err := ice.ReadManifestList(bytes.NewReader(content))
	return manifests, damaged(v.ManifestList, err)
}

func damaged(path string, err error) error {
	if err == nil {
		return nil
	}
	return refusal.Errorf("the table's metadata is damaged: %s: %v", path, err)
}

func hasLiveFiles(m ice.ManifestFile) bool { return m.HasAddedFiles() || m.HasExistingFiles() }

// entry is a live file, and the manifest that lists it.
type entry struct {
	ice.ManifestEntry
	manifest ice.ManifestFile
}

func (e entry) path() string { return e.DataFile().FilePath() }

// entries yields the live files of some manifests, in order. It holds a few manifests at a time, and those as they are stored.
func (s *snapshot) entries(ctx context.Context, manifests []ice.ManifestFile) iter.Seq2[entry, error] {
	const atOnce = 8
	return func(yield func(entry, error) bool) {
		live := slices.DeleteFunc(slices.Clone(manifests), func(m ice.ManifestFile) bool { return !hasLiveFiles(m) })
		for some := range slices.Chunk(live, atOnce) {
			contents, err := each.Parallel(ctx, atOnce, some, func(ctx context.Context, m ice.ManifestFile) ([]byte, error) { return s.read(ctx, m.FilePath()) })
			for i := 0; err == nil && i < len(some); i++ {
				var stopped bool
				if stopped, err = decodeEntries(some[i], contents[i], yield); stopped {
					return
				}
			}
			if err != nil {
				yield(entry{}, err)
				return
			}
		}
	}
}

func decodeEntries(m ice.ManifestFile, content []byte, yield func(entry, error) bool) (stopped bool, err error) {
	r, err := ice.NewManifestReader(m, bytes.NewReader(content))
	if err != nil {
		return false, damaged(m.FilePath(), err)
	}
	defer r.Close()
	for read := int32(0); ; read++ {
		e, err := r.ReadEntry()
		if listed := m.AddedDataFiles() + m.ExistingDataFiles() + m.DeletedDataFiles(); errors.Is(err, io.EOF) && read < listed {
			err = fmt.Errorf("it has %d of its %d entries", read, listed)
		} else if errors.Is(err, io.EOF) {
			return false, nil
		}
		if err != nil {
			return false, damaged(m.FilePath(), err)
		} else if e.Status() != ice.EntryStatusDELETED && !yield(entry{e, m}, nil) {
			return true, nil
		}
	}
}

func withContent(manifests []ice.ManifestFile, content ice.ManifestContent) []ice.ManifestFile {
	return slices.DeleteFunc(slices.Clone(manifests), func(m ice.ManifestFile) bool { return m.ManifestContent() != content })
}

// Files yields the oldest first, as far as the manifests keep order.
func (s *snapshot) Files(ctx context.Context) iter.Seq2[table.DataFile, error] {
	return func(yield func(table.DataFile, error) bool) {
		manifests, err := s.manifestsOf(ctx, s.current())
		var deletes *deleteIndex
		if err == nil {
			deletes, err = s.indexDeletes(ctx, withContent(manifests, ice.ManifestContentDeletes))
		}
		if err != nil {
			yield(table.DataFile{}, err)
			return
		}
		manifests = withContent(manifests, ice.ManifestContentData)
		slices.SortStableFunc(manifests, func(a, b ice.ManifestFile) int { return cmp.Compare(a.MinSequenceNum(), b.MinSequenceNum()) })
		for f, err := range each.Pick(s.entries(ctx, manifests), func(e entry) (table.DataFile, bool) { return s.dataFile(e, deletes), true }) {
			if !yield(f, err) {
				return
			}
		}
	}
}

func (s *snapshot) dataFile(e entry, deletes *deleteIndex) table.DataFile {
	stored := e.DataFile()
	f := table.DataFile{Size: stored.FileSizeBytes(), Stats: s.statsOf(stored), Added: e.SequenceNum(), MappedNames: s.mappedNames}
	f.Clustered = stored.SortOrderID() != nil && *stored.SortOrderID() != 0
	f.Key, f.Unreachable = s.keyOf(e.path())
	l := &logged{path: e.path(), manifest: e.manifest.FilePath(), spec: int(stored.SpecID()), deletes: deletes.of(e), store: s.log.Data}
	if p := s.specs[l.spec]; p == nil {
		f.Unreachable = damaged(l.manifest, errors.New("the table lacks its partition spec"))
	} else if f.Partition = p.texts(stored); p.opaque {
		f.Unreachable = refusal.Errorf("%s. Rewrite its files with the engine that made them", p.obstacle)
	}
	if stored.FileFormat() != ice.ParquetFile {
		f.Unreachable = refusal.Errorf("it is %s, and Silt reads only a table's Parquet files", stored.FileFormat())
	}
	for _, d := range l.deletes {
		// A file of deletes for several data files does not say how many are this one's, so they may all be.
		f.Marked, f.Unreachable = min(f.Marked+d.rows, stored.Count()), cmp.Or(f.Unreachable, d.unreadable)
		if d.isVector() {
			f.MarksKey = d.key
		}
	}
	f.Logged = l
	return f
}
