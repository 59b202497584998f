package delta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/silt/silt/internal/refusal"
)

// EmptySchema is the schema of a table that has no columns yet.
const EmptySchema = `{"type":"struct","fields":[]}`

// dataType is as much of a schema as the protocol's features depend on.
type dataType struct {
	Name              string    `json:"type"`
	Fields            []field   `json:"fields"`
	Element           *dataType `json:"elementType"`
	Key               *dataType `json:"keyType"`
	Value             *dataType `json:"valueType"`
	ContainsNull      *bool     `json:"containsNull"`
	ValueContainsNull *bool     `json:"valueContainsNull"`
}

type field struct {
	Name     string                     `json:"name"`
	Type     dataType                   `json:"type"`
	Nullable bool                       `json:"nullable"`
	Metadata map[string]json.RawMessage `json:"metadata"`
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Name)
	}
	type object dataType
	return json.Unmarshal(data, (*object)(t))
}

// column is a field, array element, map key or map value, at any depth.
type column struct {
	field
	path string
	// physical is its path in the data files' statistics.
	physical []string
}

func parseColumns(schema string) ([]column, error) {
	var root column
	if err := json.Unmarshal([]byte(cmp.Or(schema, EmptySchema)), &root.Type); err != nil {
		return nil, refusal.Errorf("the table's schema can't be read: %v", err)
	}
	return root.appendDescendants(nil), nil
}

func (c column) appendDescendants(columns []column) []column {
	t := c.Type
	children := t.Fields
	if t.Element != nil {
		children = []field{{Name: "element", Type: *t.Element, Nullable: t.ContainsNull == nil || *t.ContainsNull}}
	} else if t.Key != nil && t.Value != nil {
		children = []field{
			{Name: "key", Type: *t.Key, Nullable: true},
			{Name: "value", Type: *t.Value, Nullable: t.ValueContainsNull == nil || *t.ValueContainsNull},
		}
	}
	for _, f := range children {
		physical := f.Name
		_ = json.Unmarshal(f.Metadata["delta.columnMapping.physicalName"], &physical) // absent without column mapping
		child := column{f, f.Name, append(slices.Clip(c.physical), physical)}
		if c.path != "" {
			child.path = c.path + "." + f.Name
		}
		columns = child.appendDescendants(append(columns, child))
	}
	return columns
}

// mappingID is zero without column mapping.
func (c column) mappingID() (id int64) {
	_ = json.Unmarshal(c.Metadata["delta.columnMapping.id"], &id)
	return id
}

func (c column) typeChanges() int {
	var changes []json.RawMessage
	_ = json.Unmarshal(c.Metadata["delta.typeChanges"], &changes)
	return len(changes)
}

// DroppedSince names a column, at any depth, that an earlier snapshot has and this one has dropped, renamed or replaced. It is empty if there is none.
func (s *Snapshot) DroppedSince(earlier *Snapshot) string {
	if s.Metadata.SchemaString == earlier.Metadata.SchemaString {
		return ""
	}
	// CheckWrite reports a schema that can't be read.
	before, _ := parseColumns(earlier.Metadata.SchemaString)
	after, _ := s.log.columns(s.Metadata.SchemaString)
	identity := func(c column) string { return fmt.Sprintf("%q %q", c.path, c.physical) }
	kept := make(map[string]bool, len(after))
	for _, c := range after {
		kept[identity(c)] = true
	}
	for _, c := range before {
		if !kept[identity(c)] {
			return c.path
		}
	}
	return ""
}

// ClusterBy returns the dotted paths of the clustering columns, for which every file must have statistics.
func (s *Snapshot) ClusterBy() (paths []string) {
	var clustering struct {
		Columns [][]string `json:"clusteringColumns"`
	}
	if json.Unmarshal([]byte(s.domains["delta.clustering"].Configuration), &clustering) != nil {
		return nil
	}
	columns, _ := s.log.columns(s.Metadata.SchemaString) // CheckWrite reports a schema that can't be read
	for _, c := range columns {
		if slices.ContainsFunc(clustering.Columns, func(physical []string) bool { return slices.Equal(physical, c.physical) }) {
			paths = append(paths, c.path)
		}
	}
	return paths
}
