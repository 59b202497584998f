package iceberg

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/text/spelling"
	"github.com/silt/silt/storage"
)

// Once a version is given up, the metadata no longer says which files went with it, or when. So each expiry leaves a record
// of them, by which clean-up deletes them when their retention has passed. A record never overrules a version that the
// table has. If another engine's orphan removal takes one, it takes its files too.
//
// After the prefix, a record's name has the lowest sequence number of its versions, and the time of its last removal.
const recordName = "%d-%d-%s"

func (s *snapshot) recordPrefix() string { return ownDir + "removed" + s.fileTag() + "-" }

// removal is a data file, a file of deletes, a manifest or a list of them. Time is in Unix milliseconds.
type removal struct {
	Key  string `json:"key"`
	Time int64  `json:"time"`
}

type storedRecord struct {
	Format  int       `json:"format"`
	Removed []removal `json:"removed"`
}

// record is a listed one.
type record struct {
	storage.Object
	firstSequence, lastRemoval int64
}

func (s *snapshot) recordOf(expired []*version, removed []removal) storedFile {
	first, last := expired[0].Sequence, int64(0)
	for _, v := range expired {
		first = min(first, v.Sequence)
	}
	for _, r := range removed {
		last = max(last, r.Time)
	}
	return storedFile{s.recordPrefix() + fmt.Sprintf(recordName, first, last, rand.Text()+".json"), spelling.JSON(storedRecord{ownFormat, removed})}
}

func (s *snapshot) listRecords(ctx context.Context) (records []record, err error) {
	if s.keepsFiles() {
		return nil, nil
	}
	for o, err := range s.log.Data.List(ctx, storage.Query{Prefix: s.recordPrefix()}) {
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("list %s: %w", s.log.Data.URL(ownDir), err)
		}
		r, rest := record{Object: o}, ""
		if _, err := fmt.Sscanf(strings.TrimPrefix(o.Key, s.recordPrefix()), recordName, &r.firstSequence, &r.lastRemoval, &rest); err == nil {
			records = append(records, r)
		}
	}
	return records, nil
}

// removedWith finds the files that each version has and the next one lacks. For a version that was rolled back, the next is the current one.
func (s *snapshot) removedWith(ctx context.Context, expired []*version) (removed []removal, err error) {
	next, superseded := map[int64]*version{}, s.supersededAt()
	for _, v := range s.ancestry(s.SnapshotID) {
		if v.ParentID != nil {
			next[*v.ParentID] = v
		}
	}
	for some := range slices.Chunk(expired, 4*parallelRequests) {
		lists, err := s.listsOf(ctx, some, next)
		if err != nil {
			return nil, err
		}
		for _, v := range some {
			after, isChild := next[v.ID]
			if !isChild {
				after = s.current()
			}
			paths, err := s.lacking(ctx, lists[v.ID], lists[after.ID], isChild && after.Summary["operation"] == "append")
			if err != nil && !isOthersToDelete(err) {
				return nil, err
			}
			for _, path := range append(paths, v.ManifestList) {
				if key, err := s.keyOf(path); err == nil {
					removed = append(removed, removal{key, superseded[v.ID]})
				}
			}
		}
	}
	return removed, nil
}

// isOthersToDelete is true of a manifest that another engine's expiry has taken, or that is outside the table's folder.
func isOthersToDelete(err error) bool { return table.CleanedUp(err) || errors.Is(err, errOutside) }

// listsOf reads the lists of some versions, of the next ones, and of the current one. A list that has gone counts as empty.
func (s *snapshot) listsOf(ctx context.Context, versions []*version, next map[int64]*version) (map[int64][]ice.ManifestFile, error) {
	wanted := slices.Clone(versions)
	for _, v := range versions {
		after := next[v.ID]
		if after == nil {
			after = s.current()
		}
		if !slices.Contains(wanted, after) {
			wanted = append(wanted, after)
		}
	}
	read, err := each.Parallel(ctx, parallelRequests, wanted, func(ctx context.Context, v *version) ([]ice.ManifestFile, error) {
		manifests, err := s.manifestsOf(ctx, v)
		if isOthersToDelete(err) {
			return nil, nil
		}
		return manifests, err
	})
	lists := map[int64][]ice.ManifestFile{}
	for i := 0; err == nil && i < len(wanted); i++ {
		lists[wanted[i].ID] = read[i]
	}
	return lists, err
}

// lacking returns the manifests of one list that another lacks and, unless it is known to have them all, their files that it lacks.
func (s *snapshot) lacking(ctx context.Context, before, after []ice.ManifestFile, hasAllFiles bool) (paths []string, err error) {
	gone, added := onlyIn(before, after), onlyIn(after, before)
	for _, m := range gone {
		paths = append(paths, m.FilePath())
	}
	if hasAllFiles {
		return paths, nil
	}
	kept := map[string]bool{}
	for e, err := range s.entries(ctx, added) {
		if err != nil {
			return paths, err
		}
		kept[e.path()] = true
	}
	for e, err := range s.entries(ctx, gone) {
		if err != nil {
			return paths, err
		} else if !kept[e.path()] {
			paths = append(paths, e.path())
		}
	}
	return paths, nil
}

func onlyIn(list, other []ice.ManifestFile) []ice.ManifestFile {
	shared := make(map[string]bool, len(other))
	for _, m := range other {
		shared[m.FilePath()] = true
	}
	return slices.DeleteFunc(slices.Clone(list), func(m ice.ManifestFile) bool { return shared[m.FilePath()] })
}

// FileEvents is rule 15. A file counts as live while any version has it, and as removed only when a record names it.
func (s *snapshot) FileEvents(ctx context.Context) iter.Seq2[table.FileEvent, error] {
	return func(yield func(table.FileEvent, error) bool) {
		stopped := false
		tell := func(e table.FileEvent) { stopped = stopped || !yield(e, nil) }
		err := s.eachUsed(ctx, func(path string) {
			key, unreachable := s.keyOf(path)
			tell(table.FileEvent{DataFile: table.DataFile{Key: key, Unreachable: unreachable}})
		})
		if err == nil {
			err = s.eachRemoved(ctx, func(r removal) {
				tell(table.FileEvent{DataFile: table.DataFile{Key: r.Key}, Removed: true, Expired: true, RemovedAt: time.UnixMilli(r.Time)})
			})
		}
		if err != nil && !stopped {
			yield(table.FileEvent{}, err)
		}
	}
}

func (s *snapshot) eachUsed(ctx context.Context, visit func(path string)) error {
	seen := map[string]bool{}
	for some := range slices.Chunk(s.Snapshots, parallelRequests) {
		lists, err := each.Parallel(ctx, parallelRequests, some, s.manifestsOf)
		if err != nil {
			return err
		}
		var unseen []ice.ManifestFile
		for i, list := range lists {
			visit(some[i].ManifestList)
			for _, m := range list {
				if !seen[m.FilePath()] {
					seen[m.FilePath()], unseen = true, append(unseen, m)
					visit(m.FilePath())
				}
			}
		}
		for e, err := range s.entries(ctx, unseen) {
			if err != nil {
				return err
			}
			visit(e.path())
		}
	}
	return nil
}

func (s *snapshot) eachRemoved(ctx context.Context, visit func(removal)) error {
	records, err := s.listRecords(ctx)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(records, parallelRequests) {
		lists, err := each.Parallel(ctx, parallelRequests, some, s.readRecord)
		if err != nil {
			return err
		}
		for _, r := range slices.Concat(lists...) {
			visit(r)
		}
	}
	if s.foreseen == nil {
		return nil
	}
	removed, err := s.foreseen(ctx)
	for _, r := range removed {
		visit(r)
	}
	return err
}

func (s *snapshot) readRecord(ctx context.Context, r record) ([]removal, error) {
	text, err := stores.ReadAll(ctx, s.log.Data, r.Key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Another clean-up has dealt with it.
	} else if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.log.Data.URL(r.Key), err)
	}
	var stored storedRecord
	if err = json.Unmarshal(text, &stored); err == nil && stored.Format > ownFormat {
		err = fmt.Errorf("it has format %d, and this release reads up to %d. Upgrade Silt", stored.Format, ownFormat)
	}
	return stored.Removed, damaged(s.log.Data.URL(r.Key), err)
}

// ExpiredLog lists the records of which nothing is left to delete.
func (s *snapshot) ExpiredLog(ctx context.Context, swept time.Time) (done []storage.Object, err error) {
	records, err := s.listRecords(ctx)
	for _, r := range records {
		if r.lastRemoval <= swept.UnixMilli() {
			done = append(done, r.Object)
		}
	}
	return done, err
}
