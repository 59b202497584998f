package simulation

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// The acts of another engine on an Iceberg table, beside those that it has in common with Delta.
const (
	foreignRewrite  = "foreign rewrite"
	foreignExpiry   = "foreign expiry"
	foreignRollback = "foreign rollback"
	foreignOrphans  = "foreign orphan removal"

	// orphanAge is Spark's default.
	orphanAge = 3 * 24 * time.Hour
)

// engine is one act of another engine, on the table as it found it.
type engine struct {
	*process
	*metadata
	live map[string]fileAction
}

// loadIceberg returns nil if the table has no snapshot yet.
func (p *process) loadIceberg() (e *engine, err error) {
	e = &engine{process: p}
	err = p.call(p.ctx, call{what: "load the metadata"}, func() error {
		e.metadata, e.live = p.iceberg.fresh(), p.iceberg.liveFiles()
		return nil
	})
	if err != nil || e.metadata == nil || e.SnapshotID == nil {
		return nil, err
	}
	return e, nil
}

// foreignIceberg knows nothing of ledgers and floors. undoes says which commits it may roll back.
func (p *process) foreignIceberg(compact func(*engine) error, undoes func(icebergSnapshot) bool) error {
	began := time.Now()
	e, err := p.loadIceberg()
	if e == nil {
		return err
	}
	switch habit := int(p.seed % 4); pick(p.dice(p.name), 0, 1, 2, 3, habit, habit, habit, habit) {
	case 0:
		return compact(e)
	case 1:
		return e.expire()
	case 2:
		return e.rollBack(undoes)
	}
	return e.removeOrphans(began)
}

// commit fails unless the change is in the table. A name that Silt's clean-up has freed can be taken to no effect.
func (e *engine) commit(operation string) error {
	e.Operation, e.LastUpdated = operation, time.Now().UnixMilli()
	text, _ := json.Marshal(e.metadata)
	err := e.data.Create(e.ctx, metadataKey(e.number+1), text)
	if err == nil && !e.iceberg.landed(e.number+1, text) {
		return fs.ErrExist
	}
	return err
}

// compact moves some files' rows to new files, which is all of a compaction that the protocol can see.
func (e *engine) compact() error {
	var removed []string
	var added []ice.DataFile
	for _, key := range slices.Sorted(maps.Keys(e.live)) {
		if e.dice(key).IntN(3) > 0 {
			continue
		}
		content, err := stores.ReadAll(e.ctx, e.data, key)
		if err != nil {
			return err
		}
		old := e.live[key].entry.DataFile()
		copied, err := e.addFile(content, old, old.Count())
		if err != nil {
			return err
		}
		removed, added = append(removed, key), append(added, copied)
	}
	return e.replace(foreignRewrite, removed, added)
}

// addFile stores a data file in the partition of another.
func (e *engine) addFile(content []byte, beside ice.DataFile, rows int64) (ice.DataFile, error) {
	key := "data/part-" + rand.Text() + ".parquet"
	spec, _, err := e.layout()
	if err == nil {
		err = stores.Put(e.ctx, e.data, key, content)
	}
	if err != nil {
		return nil, err
	}
	b, err := ice.NewDataFileBuilder(spec, ice.EntryContentData, e.Location+"/"+key, ice.ParquetFile, beside.Partition(), nil, nil, rows, int64(len(content)))
	return b.Build(), err
}

func (e *engine) layout() (spec ice.PartitionSpec, schema *ice.Schema, err error) {
	text, _ := json.Marshal(e.schema())
	err = errors.Join(json.Unmarshal(e.Specs[e.SpecID], &spec), json.Unmarshal(text, &schema))
	return spec, schema, err
}

// replace commits a snapshot whose manifests are all new: one of data files, and one of the vectors that are left.
func (e *engine) replace(operation string, removed []string, added []ice.DataFile) error {
	s := icebergSnapshot{
		ID: e.dice(operation).Int64(), ParentID: e.SnapshotID, Sequence: e.LastSequence + 1, Time: time.Now().UnixMilli(), SchemaID: e.SchemaID,
		ManifestList: e.Location + "/metadata/snap-" + rand.Text() + ".avro", Summary: map[string]string{"operation": "replace"},
	}
	var files, vectors []ice.ManifestEntry
	for _, f := range added {
		files = append(files, ice.NewManifestEntry(ice.EntryStatusADDED, nil, nil, nil, f))
	}
	for _, key := range slices.Sorted(maps.Keys(e.live)) {
		if f := e.live[key]; !slices.Contains(removed, key) {
			if files = append(files, f.entry); f.DeletionVector != nil {
				vectors = append(vectors, f.DeletionVector.entry)
			}
		}
	}
	var manifests []ice.ManifestFile
	for content, entries := range [][]ice.ManifestEntry{files, vectors} {
		if len(entries) > 0 {
			m, err := e.writeManifest(s.ID, ice.ManifestContent(content), entries)
			if manifests = append(manifests, m); err != nil {
				return err
			}
		}
	}
	if e.FormatVersion > 2 {
		s.FirstRowID, s.AddedRows = new(e.NextRowID), 1<<20 // More than the table has.
	}
	var list bytes.Buffer
	if err := ice.WriteManifestList(e.FormatVersion, &list, s.ID, s.ParentID, &s.Sequence, e.NextRowID, manifests); err != nil {
		return err
	} else if err := stores.Put(e.ctx, e.data, e.key(s.ManifestList), list.Bytes()); err != nil {
		return err
	}
	e.addSnapshot(s)
	e.makeCurrent(s.ID, s.Time)
	return e.commit(operation)
}

func (e *engine) writeManifest(snapshot int64, content ice.ManifestContent, entries []ice.ManifestEntry) (ice.ManifestFile, error) {
	spec, schema, err := e.layout()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w, err := ice.NewManifestWriter(e.FormatVersion, &out, spec, schema, snapshot, ice.WithManifestWriterContent(content))
	for i := 0; err == nil && i < len(entries); i++ {
		if entries[i].SequenceNum() < 0 {
			err = w.Add(entries[i])
		} else {
			err = w.Existing(entries[i])
		}
	}
	if err != nil {
		return nil, err
	}
	key := "metadata/" + rand.Text() + "-m0.avro"
	if err := errors.Join(w.Close(), stores.Put(e.ctx, e.data, key, out.Bytes())); err != nil {
		return nil, err
	}
	return w.ToManifestFile(e.Location+"/"+key, int64(out.Len()))
}

// expire keeps only the current snapshot, and deletes at once all that the others had.
func (e *engine) expire() error {
	before := e.iceberg.reachable(e.metadata)
	e.removeSnapshots(func(s icebergSnapshot) bool { return s.ID != *e.SnapshotID })
	if err := e.commit(foreignExpiry); err != nil {
		return err
	}
	kept := e.iceberg.reachable(e.metadata)
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if !kept[key] {
			if err := e.data.Delete(e.ctx, key, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// rollBack goes back by one to three snapshots. Like Spark's, it leaves the properties and the schema as they are.
func (e *engine) rollBack(undoes func(icebergSnapshot) bool) error {
	target := e.snapshot(e.SnapshotID)
	for range 1 + e.dice(foreignRollback).IntN(3) {
		if parent := e.snapshot(target.ParentID); parent != nil && undoes(*target) {
			target = parent
		}
	}
	if target.ID == *e.SnapshotID {
		return nil
	}
	e.makeCurrent(target.ID, time.Now().UnixMilli())
	return e.commit(foreignRollback)
}

// keepsRows reports whether a snapshot has the rows of its parent, in the same form.
func keepsRows(s icebergSnapshot) bool {
	return s.Summary["operation"] == "replace" || onlyAdds(s) && s.Summary["added-data-files"] == ""
}

// onlyAdds leaves out a retype, to go back past which would lose a column's values. Iceberg can't take a schema back.
func onlyAdds(s icebergSnapshot) bool {
	return s.Summary["operation"] == "append" && s.Summary["silt.operation"] != "RETYPE"
}

// removeOrphans deletes every old file that no snapshot has, whoever wrote it. Unlike a Delta VACUUM, it makes no commit.
func (e *engine) removeOrphans(began time.Time) error {
	// No writer can be safe from a request of its own that takes days to arrive.
	if e.lateRequests.Load() > 0 {
		return nil
	}
	needed := e.iceberg.reachable(e.metadata)
	for o, err := range e.data.List(e.ctx, storage.Query{}) {
		if err == nil && !needed[o.Key] && !strings.HasPrefix(o.Key, "metadata/v") && o.Modified.Before(began.Add(-orphanAge)) {
			e.count(foreignOrphans)
			err = e.data.Delete(e.ctx, o.Key, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// alterIceberg is alter for Iceberg, where a change of columns makes no snapshot.
func (p *process) alterIceberg() error {
	e, err := p.loadIceberg()
	if e == nil || !slices.ContainsFunc(e.schema().Fields, func(f icebergField) bool { return f.Name == "id" }) {
		return err
	}
	dice, top := p.dice(p.name), &icebergSchema{Fields: slices.Clone(e.schema().Fields)}
	named := func(s *icebergSchema, name string) int {
		return slices.IndexFunc(s.Fields, func(f icebergField) bool { return f.Name == name })
	}
	parent, nested := top, named(top, nest)
	if nested >= 0 && top.Fields[nested].inner() != nil && dice.IntN(3) == 0 {
		parent = top.Fields[nested].inner()
	}
	name, operation := pick(dice, extraName(dice), fmt.Sprint("note", e.number)), foreignDrop
	alterable := slices.DeleteFunc(slices.Clone(parent.Fields), func(f icebergField) bool { return !isAlterable(f.Name) })
	free := named(parent, name) < 0
	if len(alterable) == 0 || free && dice.IntN(4) == 0 {
		e.LastColumnID++
		parent.Fields, operation = append(parent.Fields, icebergField{ID: e.LastColumnID, Name: name, Type: []byte(pick(dice, `"long"`, `"string"`))}), foreignAdd
	} else if old := pick(dice, alterable...); free && dice.IntN(2) == 0 && (old.inner() == nil || strings.HasPrefix(name, "note")) {
		parent.Fields[named(parent, old.Name)].Name, operation = name, foreignRename
	} else {
		parent.Fields = slices.DeleteFunc(parent.Fields, func(f icebergField) bool { return f.ID == old.ID })
	}
	if parent != top {
		top.Fields[nested].Type, _ = json.Marshal(parent)
	}
	e.addSchema(top)
	e.SchemaID = e.Schemas[len(e.Schemas)-1].ID
	return e.commit(operation)
}
