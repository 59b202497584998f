package iceberg

import (
	"encoding/json"
	"errors"
)

// update is what one commit does to a table's metadata. It always adds a version, and makes it current.
type update struct {
	formatVersion int
	version       *version
	main          ref
	// schema and spec are nil to keep the table's.
	schema, spec                  *numbered
	lastColumnID, lastPartitionID int
	set                           map[string]string
	unset                         []string
	// expired are versions, and unusedSchemas the schemas that no version has without those.
	expired, unusedSchemas []int64
}

// requirement and action are the REST protocol's. Each kind has only some of the fields.
type requirement struct {
	Type         string `json:"type"`
	UUID         string `json:"uuid,omitempty"`
	Ref          string `json:"ref,omitempty"`
	SchemaID     *int   `json:"current-schema-id,omitempty"`
	SpecID       *int   `json:"default-spec-id,omitempty"`
	LastColumnID *int   `json:"last-assigned-field-id,omitempty"`
	// SnapshotID is null, and not left out, for a branch that must not exist.
	SnapshotID json.RawMessage `json:"snapshot-id,omitempty"`
}

type action struct {
	Action        string            `json:"action"`
	FormatVersion int               `json:"format-version,omitempty"`
	Schema        *numbered         `json:"schema,omitempty"`
	LastColumnID  int               `json:"last-column-id,omitempty"`
	SchemaID      *int              `json:"schema-id,omitempty"`
	Spec          *numbered         `json:"spec,omitempty"`
	SpecID        *int              `json:"spec-id,omitempty"`
	Snapshot      *version          `json:"snapshot,omitempty"`
	RefName       string            `json:"ref-name,omitempty"`
	Updates       map[string]string `json:"updates,omitempty"`
	Removals      []string          `json:"removals,omitempty"`
	SnapshotIDs   []int64           `json:"snapshot-ids,omitempty"`
	SchemaIDs     []int64           `json:"schema-ids,omitempty"`
	*ref
}

// request spells the update for a catalog, which is to refuse it if anything has changed that it was made from.
func (u *update) request(base *document) (requirements, actions json.RawMessage, err error) {
	parent, parentErr := json.Marshal(base.SnapshotID)
	required := []requirement{
		{Type: "assert-table-uuid", UUID: base.UUID},
		{Type: "assert-ref-snapshot-id", Ref: mainBranch, SnapshotID: parent},
		{Type: "assert-current-schema-id", SchemaID: &base.SchemaID},
		{Type: "assert-default-spec-id", SpecID: &base.SpecID},
	}
	var all []action
	add := func(wanted bool, actions ...action) {
		if wanted {
			all = append(all, actions...)
		}
	}
	add(u.formatVersion > base.FormatVersion, action{Action: "upgrade-format-version", FormatVersion: u.formatVersion})
	if u.schema != nil {
		required = append(required, requirement{Type: "assert-last-assigned-field-id", LastColumnID: &base.LastColumnID})
		id := int(u.schema.id)
		if find(base.Schemas, id) == nil {
			all, id = append(all, action{Action: "add-schema", Schema: u.schema, LastColumnID: u.lastColumnID}), lastAdded
		}
		all = append(all, action{Action: "set-current-schema", SchemaID: &id})
	}
	add(u.spec != nil, action{Action: "add-spec", Spec: u.spec}, action{Action: "set-default-spec", SpecID: new(lastAdded)})
	add(true, action{Action: "add-snapshot", Snapshot: u.version}, action{Action: "set-snapshot-ref", RefName: mainBranch, ref: &u.main})
	add(true, action{Action: "set-properties", Updates: u.set})
	add(len(u.unset) > 0, action{Action: "remove-properties", Removals: u.unset})
	for _, id := range u.expired { // Catalogs built on Java's library before 1.9 fail on two ids in one action.
		all = append(all, action{Action: "remove-snapshots", SnapshotIDs: []int64{id}})
	}
	add(len(u.unusedSchemas) > 0, action{Action: "remove-schemas", SchemaIDs: u.unusedSchemas})
	requirements, requiredErr := json.Marshal(required)
	actions, err = json.Marshal(all)
	return requirements, actions, errors.Join(parentErr, requiredErr, err)
}

// lastAdded stands for the id of the schema or spec that the same request adds.
const lastAdded = -1
