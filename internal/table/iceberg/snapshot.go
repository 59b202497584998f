package iceberg

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
)

const (
	// A table has the oldest format version that it can. VARIANT and deletion vectors need the newest.
	oldestFormat, newestFormat = 2, 3
	parallelRequests           = 16
)

// A table is made before its columns are known, since its catalog may choose where its files go, and may renumber the fields
// of a first schema. Not every catalog takes a table with no column, so it has this one until its first commit with a schema.
const (
	blankColumn = "_silt_placeholder"
	blankSchema = `{"type":"struct","schema-id":0,"fields":[{"id":1,"name":"` + blankColumn + `","required":false,"type":"string"}]}`
)

func blankDocument() *document {
	return &document{
		FormatVersion: oldestFormat, LastColumnID: 1, LastPartitionID: ice.PartitionDataIDStart - 1, Properties: newProperties(),
		Schemas:    []numbered{{text: json.RawMessage(blankSchema)}},
		Specs:      []numbered{{text: json.RawMessage(`{"spec-id":0,"fields":[]}`)}},
		SortOrders: []numbered{{text: json.RawMessage(`{"order-id":0,"fields":[]}`)}},
		Refs:       map[string]ref{}, Snapshots: []*version{}, SnapshotLog: []logEntry{}, MetadataLog: []logEntry{},
	}
}

// snapshot is a table.Snapshot. Its document is a blank one, with no UUID, if there is no table.
type snapshot struct {
	*document
	log     *log
	columns *columns
	// specs are by id.
	specs map[int]*spec
	// foreseen, if set, finds what an expiry that has not been committed would record.
	foreseen func(context.Context) ([]removal, error)
}

func (l *log) newSnapshot(d *document, last *snapshot) (s *snapshot, err error) {
	if d == nil {
		d = blankDocument()
	}
	switch own := d.count(formatProperty, ownFormat); {
	case d.FormatVersion < oldestFormat:
		return nil, errors.New("it has format version 1. Upgrade it, with ALTER TABLE … SET TBLPROPERTIES ('format-version' = '2')")
	case d.FormatVersion > newestFormat:
		return nil, fmt.Errorf("it has format version %d, and Silt knows up to %d", d.FormatVersion, newestFormat)
	case own > ownFormat:
		return nil, fmt.Errorf("its %s is %d, and this release reads up to %d. Upgrade Silt", formatProperty, own, ownFormat)
	}
	s = &snapshot{document: d, log: l, columns: last.columns, specs: last.specs}
	text, notes := find(d.Schemas, d.SchemaID), d.Properties[notesProperty]
	if c := s.columns; c == nil || !bytes.Equal(c.text, text) || c.notes != notes {
		if s.columns, err = parseColumns(text, notes); err != nil {
			return nil, fmt.Errorf("its schema: %w", err)
		}
	}
	sameText := func(a, b numbered) bool { return bytes.Equal(a.text, b.text) }
	if s.columns != last.columns || !slices.EqualFunc(d.Specs, last.Specs, sameText) {
		s.specs, err = s.parseSpecs(s.columns)
	}
	if err == nil && s.specs[d.SpecID] == nil {
		err = errors.New("it lacks its partition spec")
	}
	return s, err
}

func (s *snapshot) Metadata() table.Metadata {
	m := table.Metadata{
		Version: s.LastSequence, ID: s.UUID, Rollbacks: s.rollbacks(), Schema: s.columns.json, PartitionBy: s.specs[s.SpecID].terms(), ClusterBy: s.sortedBy(),
		Mapping: table.Mapping{On: true, ByID: true, Strict: true, LastID: s.LastColumnID}, Encoding: s.encoding(), ReservedNames: s.reservedNames(),
		FileRetention: s.retention(), OrphanAge: orphanAge, PipelineRetention: forever, FileTag: s.fileTag(), KeepsFiles: s.keepsFiles(),
		KeyedBy: s.Properties[keyedProperty],
		Wording: table.Wording{RetentionProperty: maxAgeProperty, LogKeptIf: "a tag, a branch, " + minVersionsProperty + " or gc.enabled keeps an older snapshot, or the catalog does the clean-up"},
	}
	if s.UUID == "" {
		m.Version = -1
	}
	m.Revision = fmt.Sprint(s.number, s.SchemaID, s.SpecID, s.LastColumnID)
	if s.SnapshotID != nil {
		m.Revision += fmt.Sprint(" ", *s.SnapshotID)
	}
	m.Pipelines, m.Manifests = s.pipelines()
	return m
}

// fileTag is for a catalog that gives a new table the folder of one that has been renamed. The first data files
// may be named before the table has an id. Clean-up takes those only when a record names them.
func (s *snapshot) fileTag() string {
	if s.log.Catalog == nil {
		return ""
	}
	return fmt.Sprintf("-%08x", crc32.ChecksumIEEE([]byte(s.UUID)))
}

// keepsFiles is true where another table may share the files, and where the catalog does the clean-up.
func (s *snapshot) keepsFiles() bool { return s.disabled("gc.enabled") || s.isMaintained() }

func (s *snapshot) isMaintained() bool {
	return s.log.Catalog != nil && s.log.Catalog.MaintainsTables()
}

// sortSources are the ids of the columns in the table's sort order.
func (s *snapshot) sortSources() (ids []int) {
	var order struct {
		Fields []struct {
			Source int `json:"source-id"`
		}
	}
	_ = json.Unmarshal(find(s.SortOrders, s.SortOrderID), &order) // The table is then unsorted.
	for _, f := range order.Fields {
		ids = append(ids, f.Source)
	}
	return ids
}

func (s *snapshot) sortedBy() (paths []string) {
	for _, id := range s.sortSources() {
		if c := s.columns.byID[id]; c != nil {
			paths = append(paths, c.name())
		}
	}
	return paths
}

func (s *snapshot) DroppedSince(earlier table.Snapshot) string {
	before := earlier.(*snapshot).columns
	if before == s.columns || before.json == "" {
		return ""
	}
	for _, c := range before.all {
		if now := s.columns.byID[c.ID]; now == nil || !slices.Equal(now.path, c.path) {
			return c.name()
		}
	}
	return ""
}

func (s *snapshot) CheckWrite() error {
	if s.UUID == "" {
		return nil
	}
	obstacle := s.columns.obstacle
	switch {
	case obstacle != "":
	case len(s.EncryptionKeys) > 0 || s.Properties["encryption.key-id"] != "":
		obstacle = "it is encrypted by Iceberg"
	default:
		obstacle = s.specs[s.SpecID].obstacle
	}
	if obstacle != "" {
		return refusal.Errorf("Silt can't write to this Iceberg table: %s. Change that, or use another table", obstacle)
	}
	return s.checkLocation()
}

func (s *snapshot) CheckRemove(changesRows bool) error {
	if !changesRows && s.isMaintained() {
		return refusal.Errorf("this table's catalog compacts it, so Silt does not")
	}
	return nil
}

// FileEventsSince would have to read the manifests, and a rollback is in none.
func (*snapshot) FileEventsSince(int64) ([]table.FileEvent, bool) { return nil, false }

// CheckpointsOwed has each commit owe one, since any may have left the hint behind.
func (*snapshot) CheckpointsOwed(version int64) int64 { return version + 1 }

// WriteCheckpoint has only the hint to write: each version's manifest list is a checkpoint of its own.
func (s *snapshot) WriteCheckpoint(ctx context.Context, _ time.Time) error {
	return s.log.keeper.publish(ctx)
}
