package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/catalog"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// restCatalog checks requirements and applies updates as Iceberg's reference catalog does. It keeps
// the metadata where a table with no catalog has it, so that the truth follows both in one way.
type restCatalog struct {
	catalog.Table
	history *icebergHistory
	// call carries a request there and back, and store is the table's as the catalog itself reaches it.
	call  func(context.Context, call, func() error) error
	store storage.Store
	count func(kind string)
}

func (restCatalog) MaintainsTables() bool { return false }

func (c restCatalog) Load(ctx context.Context) (text json.RawMessage, err error) {
	err = c.call(ctx, call{what: "catalog load"}, func() error {
		if text = c.history.text(); text == nil {
			return fs.ErrNotExist
		}
		return nil
	})
	return text, err
}

func (c restCatalog) Create(ctx context.Context, schema json.RawMessage, properties map[string]string) error {
	m := &metadata{
		FormatVersion: 2, UUID: uuid.NewString(), Location: strings.TrimSuffix(c.store.URL(""), "/"), LastColumnID: 1, LastPartitionID: 999,
		Schemas: []*icebergSchema{nil}, Specs: []json.RawMessage{[]byte(`{"spec-id":0,"fields":[]}`)}, Properties: properties, Refs: map[string]icebergRef{},
	}
	if err := json.Unmarshal(schema, &m.Schemas[0]); err != nil {
		return err
	}
	return c.call(ctx, call{what: "catalog create", repeatable: true, decisive: true}, func() error { return c.write(m) })
}

func (c restCatalog) write(m *metadata) error {
	m.LastUpdated = time.Now().UnixMilli()
	text, _ := json.Marshal(m)
	return c.store.Create(context.Background(), metadataKey(m.number+1), text)
}

type restChange struct {
	Type, Action, UUID string
	FormatVersion      int    `json:"format-version"`
	SnapshotID         *int64 `json:"snapshot-id"`
	CurrentSchemaID    int    `json:"current-schema-id"`
	DefaultSpecID      int    `json:"default-spec-id"`
	LastFieldID        int    `json:"last-assigned-field-id"`
	LastColumnID       int    `json:"last-column-id"`
	SchemaID           int    `json:"schema-id"`
	Schema             *icebergSchema
	Spec               json.RawMessage
	Snapshot           icebergSnapshot
	Updates            map[string]string
	Removals           []string
	SnapshotIDs        []int64 `json:"snapshot-ids"`
	SchemaIDs          []int   `json:"schema-ids"`
}

func (c restCatalog) Commit(ctx context.Context, requirements, updates json.RawMessage) error {
	var required, changes []restChange
	if err := json.Unmarshal(requirements, &required); err != nil {
		return err
	} else if err := json.Unmarshal(updates, &changes); err != nil {
		return err
	}
	return c.call(ctx, call{what: "catalog commit", repeatable: true, decisive: true}, func() error {
		m := c.history.fresh()
		for _, r := range required {
			if !m.meets(r) {
				return fs.ErrExist
			}
		}
		for _, u := range changes {
			// After a rollback, a stalled writer's requirements can all be true again.
			if u.Action == "add-snapshot" && u.Snapshot.Sequence <= m.LastSequence {
				c.count("stale sequence number")
				return fs.ErrExist
			} else if err := m.apply(u); err != nil {
				return err
			}
		}
		return c.write(m)
	})
}

func (m *metadata) meets(r restChange) bool {
	return map[string]bool{
		"assert-table-uuid":             r.UUID == m.UUID,
		"assert-ref-snapshot-id":        r.SnapshotID == nil && m.SnapshotID == nil || r.SnapshotID != nil && m.SnapshotID != nil && *r.SnapshotID == *m.SnapshotID,
		"assert-current-schema-id":      r.CurrentSchemaID == m.SchemaID,
		"assert-default-spec-id":        r.DefaultSpecID == m.SpecID,
		"assert-last-assigned-field-id": r.LastFieldID == m.LastColumnID,
	}[r.Type]
}

func (m *metadata) apply(u restChange) error {
	switch u.Action {
	case "upgrade-format-version":
		m.FormatVersion = u.FormatVersion
	case "add-schema":
		m.addSchema(u.Schema)
		m.LastColumnID = max(m.LastColumnID, u.LastColumnID)
	case "set-current-schema":
		if m.SchemaID = u.SchemaID; u.SchemaID < 0 {
			m.SchemaID = m.Schemas[len(m.Schemas)-1].ID
		}
	case "add-spec":
		m.Specs = append(m.Specs, u.Spec)
	case "set-default-spec":
		m.SpecID = len(m.Specs) - 1
	case "add-snapshot":
		m.addSnapshot(u.Snapshot)
	case "set-snapshot-ref":
		m.makeCurrent(*u.SnapshotID, m.snapshot(u.SnapshotID).Time)
	case "set-properties":
		maps.Copy(m.Properties, u.Updates)
	case "remove-properties":
		maps.DeleteFunc(m.Properties, func(name, _ string) bool { return slices.Contains(u.Removals, name) })
	case "remove-snapshots":
		m.removeSnapshots(func(s icebergSnapshot) bool { return slices.Contains(u.SnapshotIDs, s.ID) })
	case "remove-schemas":
		m.Schemas = slices.DeleteFunc(m.Schemas, func(s *icebergSchema) bool { return slices.Contains(u.SchemaIDs, s.ID) && s.ID != m.SchemaID })
	default:
		return fmt.Errorf("the catalog does not know the action %q", u.Action)
	}
	return nil
}

func (m *metadata) addSchema(s *icebergSchema) {
	added := &icebergSchema{Type: "struct", Fields: s.Fields}
	for _, earlier := range m.Schemas {
		added.ID = max(added.ID, earlier.ID+1)
	}
	m.Schemas = append(m.Schemas, added)
}

func (m *metadata) addSnapshot(s icebergSnapshot) {
	if m.Snapshots, m.LastSequence = append(m.Snapshots, s), s.Sequence; s.FirstRowID != nil {
		m.NextRowID = *s.FirstRowID + s.AddedRows
	}
}

func (m *metadata) makeCurrent(id, at int64) {
	m.SnapshotID, m.Refs["main"] = &id, icebergRef{id, "branch"}
	m.SnapshotLog = append(m.SnapshotLog, map[string]int64{"snapshot-id": id, "timestamp-ms": at})
}

func (m *metadata) removeSnapshots(removed func(icebergSnapshot) bool) {
	m.Snapshots = slices.DeleteFunc(m.Snapshots, removed)
	for i, e := range slices.Backward(m.SnapshotLog) {
		if m.snapshot(new(e["snapshot-id"])) == nil {
			m.SnapshotLog = m.SnapshotLog[i+1:]
			return
		}
	}
}

// catalogFor returns the world's catalog as a process reaches it, or with a nil process as the truth does. It is nil if there is none.
func (w *world) catalogFor(p *process) catalog.Iceberg {
	if !w.hasCatalog {
		return nil
	}
	c := restCatalog{history: w.iceberg, count: w.count, call: func(_ context.Context, _ call, do func() error) error { return do() }}
	if p != nil {
		c.call, c.store = p.call, stores.Intercept(w.iceberg.store, func(_ context.Context, r stores.Request, do func() error) error {
			return w.watchTable(p.name, r, do)
		})
	}
	return c
}
