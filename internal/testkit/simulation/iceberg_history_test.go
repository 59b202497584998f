package simulation

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	ice "github.com/apache/iceberg-go"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// metadata is an Iceberg table's, as the truth, the other engine and the catalog read and write it. None of that is Silt's code.
type metadata struct {
	FormatVersion   int                   `json:"format-version"`
	UUID            string                `json:"table-uuid"`
	Location        string                `json:"location"`
	LastSequence    int64                 `json:"last-sequence-number"`
	LastUpdated     int64                 `json:"last-updated-ms"`
	LastColumnID    int                   `json:"last-column-id"`
	SchemaID        int                   `json:"current-schema-id"`
	Schemas         []*icebergSchema      `json:"schemas"`
	SpecID          int                   `json:"default-spec-id"`
	Specs           []json.RawMessage     `json:"partition-specs"`
	LastPartitionID int                   `json:"last-partition-id"`
	SortOrders      json.RawMessage       `json:"sort-orders"`
	Properties      map[string]string     `json:"properties"`
	SnapshotID      *int64                `json:"current-snapshot-id,omitempty"`
	NextRowID       int64                 `json:"next-row-id,omitempty"`
	Refs            map[string]icebergRef `json:"refs"`
	Snapshots       []icebergSnapshot     `json:"snapshots"`
	SnapshotLog     []map[string]int64    `json:"snapshot-log"`
	// Operation is the other engine's note to the truth, which takes Silt's from the snapshot.
	Operation string `json:"simulated-operation,omitempty"`

	// number is N of its vN.metadata.json.
	number int
}

type icebergRef struct {
	SnapshotID int64  `json:"snapshot-id"`
	Type       string `json:"type"`
}

type icebergSnapshot struct {
	ID           int64             `json:"snapshot-id"`
	ParentID     *int64            `json:"parent-snapshot-id,omitempty"`
	Sequence     int64             `json:"sequence-number"`
	Time         int64             `json:"timestamp-ms"`
	ManifestList string            `json:"manifest-list"`
	Summary      map[string]string `json:"summary"`
	SchemaID     int               `json:"schema-id"`
	FirstRowID   *int64            `json:"first-row-id,omitempty"`
	AddedRows    int64             `json:"added-rows,omitempty"`
}

// icebergSchema is a schema or a struct. The simulation's tables have no lists or maps.
type icebergSchema struct {
	Type   string         `json:"type"`
	ID     int            `json:"schema-id"`
	Fields []icebergField `json:"fields"`
}

type icebergField struct {
	ID       int             `json:"id"`
	Name     string          `json:"name"`
	Required bool            `json:"required"`
	Type     json.RawMessage `json:"type"`
}

func (f icebergField) inner() (s *icebergSchema) {
	if f.Type[0] == '{' {
		_ = json.Unmarshal(f.Type, &s) // It was parsed as part of the whole.
	}
	return s
}

func metadataKey(number int) string { return fmt.Sprintf("metadata/v%d.metadata.json", number) }

func (m *metadata) key(path string) string { return strings.TrimPrefix(path, m.Location+"/") }

func (m *metadata) schema() *icebergSchema {
	return m.Schemas[slices.IndexFunc(m.Schemas, func(s *icebergSchema) bool { return s.ID == m.SchemaID })]
}

// snapshot is nil for an id that is nil, or that the table lacks.
func (m *metadata) snapshot(id *int64) *icebergSnapshot {
	if at := slices.IndexFunc(m.Snapshots, func(s icebergSnapshot) bool { return id != nil && s.ID == *id }); at >= 0 {
		return &m.Snapshots[at]
	}
	return nil
}

// icebergHistory follows an Iceberg table, and turns each change of its metadata into a commit such as Delta's log has.
type icebergHistory struct {
	store storage.Store

	mu sync.Mutex
	// texts has each metadata file that has been the newest, by its number less one.
	texts  [][]byte
	newest *metadata
	// lists and manifests have every one that a snapshot has had. live has the current data files, by key.
	lists     map[string][]ice.ManifestFile
	manifests map[string][]ice.ManifestEntry
	live      map[string]fileAction
	// physical names each field's id by its first path, and by the id too if that path is another's.
	physical map[int]string
}

func newIcebergHistory(store storage.Store) *icebergHistory {
	return &icebergHistory{
		store: store, newest: &metadata{}, lists: map[string][]ice.ManifestFile{}, manifests: map[string][]ice.ManifestEntry{}, physical: map[int]string{},
	}
}

func (h *icebergHistory) nextKey() string { return metadataKey(h.head().number + 1) }

// head must not be changed.
func (h *icebergHistory) head() *metadata {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.newest
}

// text is the newest metadata, or nil if there is no table.
func (h *icebergHistory) text() []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.texts) == 0 {
		return nil
	}
	return h.texts[len(h.texts)-1]
}

// fresh returns a copy of the newest metadata, or nil.
func (h *icebergHistory) fresh() (m *metadata) {
	if json.Unmarshal(h.text(), &m) == nil {
		m.number, m.Operation = h.head().number, ""
	}
	return m
}

func (h *icebergHistory) liveFiles() map[string]fileAction {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.live
}

func (h *icebergHistory) landed(number int, text []byte) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return number <= len(h.texts) && bytes.Equal(h.texts[number-1], text)
}

func (h *icebergHistory) next() (c commit, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	before, m := h.newest, &metadata{number: h.newest.number + 1}
	text, err := stores.ReadAll(context.Background(), h.store, metadataKey(m.number))
	if err == nil {
		err = json.Unmarshal(text, m)
	}
	if err != nil {
		return c, err
	}
	h.texts, h.newest = append(h.texts, text), m
	c = commit{operation: m.Operation, version: m.LastSequence, shownIn: m.LastSequence}
	current := m.snapshot(m.SnapshotID)
	switch {
	case m.LastSequence == before.LastSequence:
		c.shownIn++
	case c.operation == "":
		c.operation = current.Summary["silt.operation"]
	}
	if notes := m.Properties["silt.columns"]; m.SchemaID != before.SchemaID || notes != before.Properties["silt.columns"] {
		c.columns = h.columnsOf(m.schema(), "", notes)
	}
	c.expires = slices.ContainsFunc(before.Snapshots, func(s icebergSnapshot) bool { return m.snapshot(&s.ID) == nil })
	if err := checkAncestry(before, m); err != nil {
		return c, err
	}
	live, err := h.filesOf(m, current)
	for _, key := range slices.Sorted(maps.Keys(h.live)) {
		if was := h.live[key]; live[key].id() != was.id() {
			was.DeletionTimestamp = m.removalTime()
			c.remove = append(c.remove, was)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(live)) {
		if live[key].id() != h.live[key].id() {
			c.add = append(c.add, live[key])
		}
	}
	h.live = live
	return c, err
}

// checkAncestry refuses an expiry that leaves a gap among the current snapshot's ancestors.
func checkAncestry(before, after *metadata) error {
	gap := false
	for s := before.snapshot(before.SnapshotID); s != nil; s = before.snapshot(s.ParentID) {
		if kept := after.snapshot(&s.ID) != nil; kept && gap {
			return fmt.Errorf("snapshot %d is kept, and a later one is not", s.Sequence)
		} else if !kept {
			gap = true
		}
	}
	return nil
}

func (h *icebergHistory) columnsOf(s *icebergSchema, above, notes string) (columns []column) {
	var noted map[string]struct {
		Aliases []string `json:"silt.aliases"`
	}
	_ = json.Unmarshal([]byte(notes), &noted) // There are none.
	for _, f := range s.Fields {
		path := above + f.Name
		if inner := f.inner(); inner != nil {
			columns = append(columns, h.columnsOf(inner, path+".", notes)...)
			continue
		}
		if h.physical[f.ID] == "" {
			if h.physical[f.ID] = fmt.Sprint(path, "#", f.ID); !slices.Contains(slices.Collect(maps.Values(h.physical)), path) {
				h.physical[f.ID] = path
			}
		}
		columns = append(columns, column{path: path, physical: h.physical[f.ID], id: f.ID, textual: string(f.Type) == `"string"`, aliases: noted[path].Aliases})
	}
	return columns
}

// physicalName is empty for an id that no schema has had.
func (h *icebergHistory) physicalName(id int) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.physical[id]
}

// filesOf reads a snapshot's data files, and finds all of its list and manifests in the store.
func (h *icebergHistory) filesOf(m *metadata, s *icebergSnapshot) (live map[string]fileAction, err error) {
	live, vectors := map[string]fileAction{}, map[string]*vector{}
	if s == nil {
		return live, nil
	}
	if h.lists[s.ManifestList], err = decoded(h.store, m.key(s.ManifestList), h.lists[s.ManifestList], ice.ReadManifestList); err != nil {
		return nil, err
	}
	for _, manifest := range h.lists[s.ManifestList] {
		path := manifest.FilePath()
		if h.manifests[path], err = decoded(h.store, m.key(path), h.manifests[path], func(r io.Reader) ([]ice.ManifestEntry, error) {
			return ice.ReadManifest(manifest, r, true)
		}); err != nil {
			return nil, err
		}
		for _, e := range h.manifests[path] {
			f := e.DataFile()
			key := m.key(f.FilePath())
			if target := f.ReferencedDataFile(); target != nil && vectors[m.key(*target)] == nil {
				vectors[m.key(*target)] = &vector{file: key, Offset: int(*f.ContentOffset()), Cardinality: uint64(f.Count()), entry: e}
			} else if _, twice := live[key]; twice || target != nil {
				return nil, fmt.Errorf("%s is listed twice, or is a file's second vector", key)
			} else {
				live[key] = fileAction{Path: key, PartitionValues: partitionOf(m, f), entry: e}
			}
		}
	}
	for key, v := range vectors {
		f, isLive := live[key]
		if !isLive {
			return nil, fmt.Errorf("%s has a vector, and is not live", key)
		}
		f.DeletionVector = v
		live[key] = f
	}
	return live, nil
}

// partitionOf has a file's values of the identity fields, by their names.
func partitionOf(m *metadata, f ice.DataFile) map[string]string {
	var spec struct {
		Fields []struct {
			Name, Transform string
			ID              int `json:"field-id"`
		}
	}
	_ = json.Unmarshal(m.Specs[f.SpecID()], &spec) // It was parsed as part of the whole.
	values := map[string]string{}
	for _, field := range spec.Fields {
		if value := f.Partition()[field.ID]; value != nil && field.Transform == "identity" {
			values[field.Name] = fmt.Sprint(value)
		}
	}
	return values
}

// decoded reads a file of the metadata, unless it is known, and then only looks that it is there.
func decoded[T any](store storage.Store, key string, known []T, decode func(io.Reader) ([]T, error)) ([]T, error) {
	content, err := stores.ReadAll(context.Background(), store, key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	} else if known != nil {
		return known, nil
	}
	all, err := decode(bytes.NewReader(content))
	return append([]T{}, all...), err
}

// reachable has the key of every file that one of the snapshots has.
func (h *icebergHistory) reachable(m *metadata) map[string]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	keys := map[string]bool{}
	for _, s := range m.Snapshots {
		keys[m.key(s.ManifestList)] = true
		for _, manifest := range h.lists[s.ManifestList] {
			if key := m.key(manifest.FilePath()); !keys[key] {
				keys[key] = true
				for _, e := range h.manifests[manifest.FilePath()] {
					keys[m.key(e.DataFile().FilePath())] = true
				}
			}
		}
	}
	return keys
}

// needs reports whether a reader of any version of the table needs a file.
func (h *icebergHistory) needs(key string) bool {
	m := h.head()
	return key == metadataKey(m.number) || !strings.HasSuffix(key, ".json") && h.reachable(m)[key]
}

// removalTime is when a commit's removed files start their retention. Silt is held to the time of the commit itself. Of the other
// engine's, only its word in the snapshot log outlasts the next commit, as a Delta writer's word is all that a remove has.
func (m *metadata) removalTime() int64 {
	if m.Operation == "" {
		return m.LastUpdated
	}
	return m.SnapshotLog[len(m.SnapshotLog)-1]["timestamp-ms"]
}
