package iceberg

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/bits"
	"slices"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/table"
)

// A commit lists its new files in a new manifest, and keeps the others' manifests as they are. So that a version's list stays
// short, small manifests are merged with others of about their size, and an entry is written again only three or four times.
const (
	// A tier's manifests have up to fanIn times the entries of the one below, and it takes that many to merge them.
	fanInBits, fanIn = 3, 1 << fanInBits
	// mostMerged bounds a commit's work on a table that others have left with thousands of manifests.
	mostMerged = fanIn * fanIn
	// A manifest is closed at either limit. At half of one it is full, and is merged no further.
	mostEntries, mostBytes = 4096, 8 << 20
)

// shelf says which manifests a file may be listed in.
type shelf struct {
	content ice.ManifestContent
	spec    int
	// status keeps removed files apart, in a manifest that the next commit drops. Their partition values must not linger.
	status ice.ManifestEntryStatus
}

// lister makes a version's manifests.
type lister struct {
	*commit
	open map[shelf]*manifestWriter
	made []ice.ManifestFile
}

type manifestWriter struct {
	*ice.ManifestWriter
	content bytes.Buffer
	entries int
}

// listFiles makes the new version's manifests, and the list of them.
func (c *commit) listFiles(ctx context.Context) error {
	marked := map[string]bool{}
	for _, f := range c.Add {
		if l, ok := f.Logged.(*logged); ok {
			marked[l.path], c.formatVersion = true, newestFormat
		}
	}
	manifests, err := c.base.manifestsOf(ctx, c.base.current())
	if err != nil {
		return err
	}
	manifests = slices.DeleteFunc(manifests, func(m ice.ManifestFile) bool { return !hasLiveFiles(m) })
	l := &lister{commit: c, open: map[shelf]*manifestWriter{}}
	if err := l.add(ctx); err != nil {
		return err
	}
	if manifests, err = l.remove(ctx, manifests, marked); err != nil {
		return err
	}
	for _, s := range slices.SortedFunc(maps.Keys(l.open), compareShelves) {
		if err := l.close(s); err != nil {
			return err
		}
	}
	return c.writeList(slices.Concat(l.made, manifests))
}

func compareShelves(a, b shelf) int {
	return cmp.Or(cmp.Compare(a.content, b.content), cmp.Compare(b.status, a.status), cmp.Compare(a.spec, b.spec))
}

// add lists the new data files, and the new vectors of marked ones. They inherit the version's sequence number.
func (l *lister) add(ctx context.Context) error {
	for _, f := range l.Add {
		var described ice.DataFile
		content, err := ice.ManifestContentData, error(nil)
		if own, isMarked := f.Logged.(*logged); isMarked {
			content = ice.ManifestContentDeletes
			described, err = describeVector(f, l.specs[own.spec])
		} else if p, specErr := l.specFor(f); specErr != nil {
			return specErr
		} else {
			described, err = l.describe(f, p)
		}
		if err == nil {
			err = l.write(ctx, content, ice.EntryStatusADDED, ice.NewManifestEntry(ice.EntryStatusADDED, nil, nil, nil, described))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remove takes out the removed files, and the deletes that apply to one of them alone. A marked file stays, and loses only those.
// It merges what is due as well, and returns the manifests that stay as they are.
func (l *lister) remove(ctx context.Context, manifests []ice.ManifestFile, marked map[string]bool) ([]ice.ManifestFile, error) {
	// homes has the manifest in which each file was last seen.
	homes := map[string]string{}
	for _, f := range l.Remove {
		own := f.Logged.(*logged)
		if !marked[own.path] {
			homes[own.path] = own.manifest
		}
		for _, d := range own.deletes {
			if d.target != "" {
				homes[d.id()] = d.manifest
			}
		}
	}
	rewritten, err := l.findHomes(ctx, manifests, homes)
	if err != nil {
		return nil, err
	}
	for _, m := range manifests {
		// Another engine's record of a file that it removed has that file's bounds, which may be values that are to be erased.
		rewritten[m.FilePath()] = rewritten[m.FilePath()] || !l.RemovedAt.IsZero() && m.DeletedDataFiles() > 0
	}
	l.chooseMerges(manifests, rewritten)
	stays := func(m ice.ManifestFile) bool { return !rewritten[m.FilePath()] }
	going := slices.DeleteFunc(slices.Clone(manifests), stays)
	slices.Reverse(going) // A list has the newest first.
	for e, err := range l.base.entries(ctx, going) {
		if err != nil {
			return nil, err
		}
		stored, status := e.ManifestEntry, ice.EntryStatusEXISTING
		if _, removed := homes[entryID(e)]; removed {
			delete(homes, entryID(e))
			status = ice.EntryStatusDELETED
			stored, err = l.withoutMetrics(e)
		}
		if err == nil {
			err = l.write(ctx, e.manifest.ManifestContent(), status, stored)
		}
		if err != nil {
			return nil, err
		}
	}
	for id := range homes {
		return nil, &table.Conflict{Kind: table.Removed, Detail: id + " is no longer in the table"}
	}
	return slices.DeleteFunc(manifests, func(m ice.ManifestFile) bool { return !stays(m) }), nil
}

// findHomes returns the manifests that have some files. It searches only if one has been merged since the file was seen.
func (l *lister) findHomes(ctx context.Context, manifests []ice.ManifestFile, homes map[string]string) (map[string]bool, error) {
	found, listed := map[string]bool{}, map[string]bool{}
	for _, m := range manifests {
		listed[m.FilePath()] = true
	}
	moved := false
	for _, home := range homes {
		found[home], moved = true, moved || !listed[home]
	}
	if !moved {
		return found, nil
	}
	for e, err := range l.base.entries(ctx, manifests) {
		if err != nil {
			return nil, err
		} else if _, has := homes[entryID(e)]; has {
			found[e.manifest.FilePath()] = true
		}
	}
	return found, nil
}

func (l *lister) chooseMerges(manifests []ice.ManifestFile, rewritten map[string]bool) {
	type tier struct {
		shelf
		height int
	}
	tiers := map[tier][]string{}
	for _, m := range manifests {
		entries, p := int(m.AddedDataFiles()+m.ExistingDataFiles()), l.specs[int(m.PartitionSpecID())]
		if !rewritten[m.FilePath()] && entries > 0 && entries < mostEntries/2 && m.Length() < mostBytes/2 && p != nil && !p.opaque {
			t := tier{shelf{content: m.ManifestContent(), spec: p.id}, (bits.Len(uint(entries)) - 1) / fanInBits}
			tiers[t] = append(tiers[t], m.FilePath())
		}
	}
	for _, paths := range tiers {
		for i := 0; len(paths) >= fanIn && i < min(len(paths), mostMerged) && !l.base.disabled("commit.manifest-merge.enabled"); i++ {
			rewritten[paths[i]] = true
		}
	}
}

// withoutMetrics is the record of a removal. Other engines need it, to find conflicts and to clean up, but not its bounds.
func (l *lister) withoutMetrics(e entry) (ice.ManifestEntry, error) {
	f := e.DataFile()
	if f.ContentType() != ice.EntryContentData {
		return e.ManifestEntry, nil
	}
	p := l.specs[int(f.SpecID())]
	b, err := ice.NewDataFileBuilder(p.iceberg, f.ContentType(), f.FilePath(), f.FileFormat(), f.Partition(), nil, nil, f.Count(), f.FileSizeBytes())
	if err != nil {
		return nil, err
	}
	if first := f.FirstRowID(); first != nil {
		b.FirstRowID(*first)
	}
	return ice.NewManifestEntry(e.Status(), new(e.SnapshotID()), new(e.SequenceNum()), e.FileSequenceNum(), b.Build()), nil
}

func (l *lister) write(ctx context.Context, content ice.ManifestContent, status ice.ManifestEntryStatus, e ice.ManifestEntry) (err error) {
	s := shelf{content, int(e.DataFile().SpecID()), status}
	w := l.open[s]
	if w == nil {
		p := l.specs[s.spec]
		w = &manifestWriter{}
		if w.ManifestWriter, err = ice.NewManifestWriter(l.formatVersion, &w.content, p.iceberg, p.schema, l.version.ID, ice.WithManifestWriterContent(content)); err != nil {
			return err
		}
		l.open[s] = w
	}
	switch status {
	case ice.EntryStatusADDED:
		err = w.Add(e)
	case ice.EntryStatusDELETED:
		err = w.Delete(e)
	case ice.EntryStatusEXISTING:
		err = w.Existing(e)
	}
	if err != nil {
		return fmt.Errorf("list %s: %w", e.DataFile().FilePath(), err)
	}
	l.counts.count(status, e.DataFile())
	if w.entries++; w.entries < mostEntries && w.content.Len() < mostBytes {
		return nil
	}
	if err := l.close(s); err != nil {
		return err
	}
	return l.store(ctx)
}

func (l *lister) close(s shelf) error {
	w, key := l.open[s], ownDir+l.NewName()+".avro"
	delete(l.open, s)
	if err := w.Close(); err != nil {
		return err
	}
	m, err := w.ToManifestFile(l.base.pathOf(key), int64(w.content.Len()))
	l.made, l.unwritten = append(l.made, m), append(l.unwritten, storedFile{key, w.content.Bytes()})
	return err
}

func (c *commit) writeList(manifests []ice.ManifestFile) (err error) {
	var content bytes.Buffer
	var w *ice.ManifestListWriter
	v := c.version
	if c.formatVersion < newestFormat {
		w, err = ice.NewManifestListWriterV2(&content, v.ID, v.Sequence, v.ParentID)
	} else {
		v.FirstRowID = cmp.Or(c.base.NextRowID, new(int64))
		w, err = ice.NewManifestListWriterV3(&content, v.ID, v.Sequence, *v.FirstRowID, v.ParentID)
	}
	if err != nil {
		return err
	}
	if err := cmp.Or(w.AddManifests(manifests), w.Close()); err != nil {
		return err
	}
	if v.FirstRowID != nil {
		v.AddedRows = new(*w.NextRowID() - *v.FirstRowID)
	}
	list := storedFile{ownDir + c.NewName() + ".avro", content.Bytes()}
	v.ManifestList, v.SchemaID, v.Summary = c.base.pathOf(list.key), new(c.columns.iceberg.ID), c.summary()
	c.unwritten = append(c.unwritten, list)
	c.base.log.ownList.Store(&list)
	return nil
}
