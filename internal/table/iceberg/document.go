package iceberg

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

const mainBranch = "main"

// document is a table's metadata, as far as Silt reads or changes it. It never changes once it is in use.
// iceberg-go has such a type, but in a package that would add half to the size of the binary.
type document struct {
	FormatVersion   int               `json:"format-version"`
	UUID            string            `json:"table-uuid"`
	Location        string            `json:"location"`
	LastSequence    int64             `json:"last-sequence-number"`
	LastUpdated     int64             `json:"last-updated-ms"`
	LastColumnID    int               `json:"last-column-id"`
	SchemaID        int               `json:"current-schema-id"`
	Schemas         []numbered        `json:"schemas"`
	SpecID          int               `json:"default-spec-id"`
	Specs           []numbered        `json:"partition-specs"`
	LastPartitionID int               `json:"last-partition-id"`
	SortOrderID     int               `json:"default-sort-order-id"`
	SortOrders      []numbered        `json:"sort-orders"`
	Properties      map[string]string `json:"properties"`
	SnapshotID      *int64            `json:"current-snapshot-id,omitempty"`
	NextRowID       *int64            `json:"next-row-id,omitempty"`
	Refs            map[string]ref    `json:"refs"`
	Snapshots       []*version        `json:"snapshots"`
	SnapshotLog     []logEntry        `json:"snapshot-log"`
	MetadataLog     []logEntry        `json:"metadata-log"`
	Statistics      []numbered        `json:"statistics,omitempty"`
	PartitionStats  []numbered        `json:"partition-statistics,omitempty"`
	EncryptionKeys  []json.RawMessage `json:"encryption-keys,omitempty"`

	// text is what it was read from, or written as.
	text []byte
	// In a table with no catalog, number is N of its vN.metadata.json, and stored is that object's version.
	number int64
	stored string
}

// version is what Iceberg calls a snapshot: the table's files at one time. In this package a snapshot is a table.Snapshot.
type version struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Time         int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     *int              `json:"schema-id,omitempty"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	AddedRows    *int64            `json:"added-rows,omitempty"`
}

// ref is a branch or a tag.
type ref struct {
	SnapshotID   int64  `json:"snapshot-id"`
	Type         string `json:"type"`
	MinSnapshots *int   `json:"min-snapshots-to-keep,omitempty"`
	MaxAge       *int64 `json:"max-snapshot-age-ms,omitempty"`
	MaxRefAge    *int64 `json:"max-ref-age-ms,omitempty"`
}

// logEntry says when a version became current, or when an earlier metadata file was written.
type logEntry struct {
	Time       int64  `json:"timestamp-ms"`
	SnapshotID *int64 `json:"snapshot-id,omitempty"`
	File       string `json:"metadata-file,omitempty"`
}

// numbered is a schema, a spec, a sort order or a statistics file. It is kept as it came, with its id picked out.
type numbered struct {
	id   int64
	text json.RawMessage
}

func (n numbered) MarshalJSON() ([]byte, error) { return n.text, nil }

func (n *numbered) UnmarshalJSON(text []byte) error {
	var ids struct {
		Schema   int64 `json:"schema-id"`
		Spec     int64 `json:"spec-id"`
		Order    int64 `json:"order-id"`
		Snapshot int64 `json:"snapshot-id"`
	}
	err := json.Unmarshal(text, &ids)
	n.id, n.text = ids.Schema+ids.Spec+ids.Order+ids.Snapshot, slices.Clone(text) // It has only one of them.
	return err
}

func find(all []numbered, id int) json.RawMessage {
	if at := slices.IndexFunc(all, func(n numbered) bool { return n.id == int64(id) }); at >= 0 {
		return all[at].text
	}
	return nil
}

func nextID(all []numbered) (id int) {
	for _, n := range all {
		id = max(id, int(n.id)+1)
	}
	return id
}

func parseDocument(text []byte) (*document, error) {
	d := &document{text: text}
	if err := json.Unmarshal(text, d); err != nil {
		return nil, err
	}
	if d.SnapshotID != nil && *d.SnapshotID == -1 {
		d.SnapshotID = nil
	}
	switch {
	case d.FormatVersion == 0 || d.Location == "" || slices.Contains(d.Snapshots, nil):
		return nil, errors.New("it is not the metadata of an Iceberg table")
	case d.SnapshotID != nil && d.current() == nil:
		return nil, errors.New("it lacks its current snapshot")
	}
	return d, nil
}

// current is nil until the table has a version.
func (d *document) current() *version {
	for _, v := range slices.Backward(d.Snapshots) {
		if d.SnapshotID != nil && v.ID == *d.SnapshotID {
			return v
		}
	}
	return nil
}

// ancestry returns a version and those before it that the table still has, newest first.
func (d *document) ancestry(id *int64) (line []*version) {
	byID := make(map[int64]*version, len(d.Snapshots))
	for _, v := range d.Snapshots {
		byID[v.ID] = v
	}
	for id != nil && byID[*id] != nil {
		v := byID[*id]
		delete(byID, *id) // Damaged metadata could have a loop.
		line, id = append(line, v), v.ParentID
	}
	return line
}

// after returns the document as an update leaves it. Only a table with no catalog needs that.
func (d *document) after(u *update) *document {
	next := d.without(u.expired)
	next.FormatVersion, next.LastSequence, next.LastUpdated = u.formatVersion, u.version.Sequence, u.version.Time
	if u.schema != nil {
		if next.SchemaID, next.LastColumnID = int(u.schema.id), u.lastColumnID; find(d.Schemas, next.SchemaID) == nil {
			next.Schemas = append(slices.Clip(d.Schemas), *u.schema)
		}
	}
	next.Schemas = slices.DeleteFunc(slices.Clone(next.Schemas), func(n numbered) bool { return slices.Contains(u.unusedSchemas, n.id) })
	if u.spec != nil {
		next.Specs, next.SpecID, next.LastPartitionID = append(slices.Clip(d.Specs), *u.spec), int(u.spec.id), u.lastPartitionID
	}
	if v := u.version; v.FirstRowID != nil {
		next.NextRowID = new(*v.FirstRowID + *v.AddedRows)
	}
	next.Snapshots, next.SnapshotID = append(next.Snapshots, u.version), &u.version.ID
	next.SnapshotLog = append(next.SnapshotLog, logEntry{Time: u.version.Time, SnapshotID: &u.version.ID})
	next.Refs, next.Properties = map[string]ref{}, map[string]string{}
	maps.Copy(next.Refs, d.Refs)
	next.Refs[mainBranch] = u.main
	maps.Copy(next.Properties, d.Properties)
	maps.Copy(next.Properties, u.set)
	maps.DeleteFunc(next.Properties, func(name, _ string) bool { return slices.Contains(u.unset, name) })
	return next
}

// without returns a copy that lacks some versions. Its list of them, and its log, are its own.
func (d *document) without(expired []int64) *document {
	gone := make(map[int64]bool, len(expired))
	for _, id := range expired {
		gone[id] = true
	}
	next := *d
	next.Snapshots = slices.DeleteFunc(slices.Clone(d.Snapshots), func(v *version) bool { return gone[v.ID] })
	next.Statistics = slices.DeleteFunc(slices.Clone(d.Statistics), func(n numbered) bool { return gone[n.id] })
	next.PartitionStats = slices.DeleteFunc(slices.Clone(d.PartitionStats), func(n numbered) bool { return gone[n.id] })
	// The log must have no gap, or a query as of a time in the gap would get an earlier version.
	next.SnapshotLog = make([]logEntry, 0, len(d.SnapshotLog)+1)
	for _, e := range d.SnapshotLog {
		if next.SnapshotLog = append(next.SnapshotLog, e); e.SnapshotID == nil || gone[*e.SnapshotID] {
			next.SnapshotLog = next.SnapshotLog[:0]
		}
	}
	return &next
}
