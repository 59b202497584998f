package simulation

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	ice "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

// history reads a table's commits as they land, with a reader that is not Silt's.
type history interface {
	// nextKey is that of the object whose creation is the next commit, and next reads it.
	nextKey() string
	next() (commit, error)
}

// commit is as much of one as the truth needs.
type commit struct {
	operation string
	// version is the table's with the commit in it. Every head of shownIn or later has it.
	version, shownIn int64
	// columns is nil unless the schema changes.
	columns     []column
	add, remove []fileAction
	// expires reports that it gives up snapshots.
	expires bool
}

type fileAction struct {
	Path              string            `json:"path"`
	PartitionValues   map[string]string `json:"partitionValues"`
	DeletionVector    *vector           `json:"deletionVector,omitempty"`
	DeletionTimestamp int64             `json:"deletionTimestamp,omitempty"`

	// entry is set for Iceberg.
	entry ice.ManifestEntry
}

func (a fileAction) id() string { return a.Path + " " + a.DeletionVector.key() }

type vector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDv string `json:"pathOrInlineDv"`
	Offset         int    `json:"offset"`
	SizeInBytes    int    `json:"sizeInBytes"`
	Cardinality    uint64 `json:"cardinality"`

	// file and entry are set for Iceberg.
	file  string
	entry ice.ManifestEntry
}

func (v *vector) key() string {
	if v == nil {
		return ""
	} else if v.file != "" {
		return v.file
	}
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	var id []byte
	for group := range slices.Chunk([]byte(v.PathOrInlineDv), 5) {
		var n uint32
		for _, c := range group {
			n = n*85 + uint32(strings.IndexByte(digits, c))
		}
		id = binary.BigEndian.AppendUint32(id, n)
	}
	return "deletion_vector_" + uuid.UUID(id).String() + ".bin"
}

func commitKey(version int64) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

type deltaHistory struct {
	store   storage.Store
	commits int64
}

func (h *deltaHistory) nextKey() string { return commitKey(h.commits) }

func (h *deltaHistory) next() (commit, error) {
	body, _ := stores.ReadAll(context.Background(), h.store, h.nextKey())
	c := commit{version: h.commits, shownIn: h.commits}
	h.commits++
	for line := range bytes.Lines(body) {
		var action struct {
			Add, Remove *fileAction
			MetaData    *struct{ SchemaString string }
			CommitInfo  *struct{ Operation string }
		}
		switch err := json.Unmarshal(line, &action); {
		case err != nil:
			return c, err
		case action.CommitInfo != nil:
			c.operation = action.CommitInfo.Operation
		case action.MetaData != nil:
			c.columns = append([]column{}, parseColumns([]byte(action.MetaData.SchemaString), column{})...)
		case action.Add != nil:
			c.add = append(c.add, *action.Add)
		case action.Remove != nil:
			c.remove = append(c.remove, *action.Remove)
		}
	}
	return c, nil
}
