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

	"github.com/silt/silt/internal/refusal"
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
		e := storedEntry{Status: ice.EntryStatusADDED, Version: &l.version.ID}
		var p *spec
		var err error
		if own, isMarked := f.Logged.(*logged); isMarked {
			p, e.File = l.specs[own.spec], describeVector(own.vector)
		} else if p, err = l.specFor(f); err == nil {
			e.File, err = l.describe(f)
		}
		if err == nil {
			err = l.write(ctx, p, f.Partition, e)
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
		p := l.specs[int(e.DataFile().SpecID())]
		if p == nil || p.opaque {
			return nil, refusal.Errorf("Silt can't write %s again, since it does not know that manifest's partitioning", e.manifest.FilePath())
		}
		var stored storedEntry
		if _, removed := homes[entryID(e)]; removed {
			delete(homes, entryID(e))
			stored = e.stored(ice.EntryStatusDELETED)
			stored.Version = &l.version.ID
		} else {
			stored = e.stored(ice.EntryStatusEXISTING)
		}
		if err := l.write(ctx, p, p.texts(e.DataFile()), stored); err != nil {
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
		if _, outside := l.base.keyOf(m.FilePath()); outside == nil && !rewritten[m.FilePath()] && entries > 0 && entries < mostEntries/2 && m.Length() < mostBytes/2 && p != nil && !p.opaque {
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

func (l *lister) write(ctx context.Context, p *spec, partition map[string]*string, e storedEntry) (err error) {
	s := shelf{ice.ManifestContentDeletes, p.id, e.Status}
	if e.File.Content == ice.EntryContentData {
		s.content = ice.ManifestContentData
	}
	if l.open[s] == nil {
		if l.open[s], err = newManifestWriter(p, s.content, l.formatVersion); err != nil {
			return err
		}
	}
	w := l.open[s]
	if err := w.write(p, partition, e); err != nil {
		return fmt.Errorf("list %s: %w", e.File.Path, err)
	}
	if l.counts.count(e.Status, e.File); w.entries < mostEntries && w.content.Len() < mostBytes {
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
	err, ranges := w.avro.Close(), make([]ice.FieldSummary, len(w.ranges))
	for i := 0; err == nil && i < len(ranges); i++ {
		ranges[i], err = w.ranges[i].stored()
	}
	m := ice.NewManifestFile(l.formatVersion, l.base.pathOf(key), int64(w.content.Len()), int32(s.spec), l.version.ID)
	m.Content(s.content).SequenceNum(-1, w.leastSequence).Partitions(ranges)
	switch s.status {
	case ice.EntryStatusADDED:
		m.AddedFiles(w.entries).AddedRows(w.rows)
	case ice.EntryStatusEXISTING:
		m.ExistingFiles(w.entries).ExistingRows(w.rows)
	case ice.EntryStatusDELETED:
		m.DeletedFiles(w.entries).DeletedRows(w.rows)
	}
	l.made, l.unwritten = append(l.made, m.Build()), append(l.unwritten, storedFile{key, w.content.Bytes()})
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
