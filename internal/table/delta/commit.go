package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

// Transaction is what one commit does.
type Transaction struct {
	// Operation and Engine are shown in the table's history.
	Operation, Engine string
	// TableID is read if the commit creates the table.
	TableID string
	// Schema is empty to keep the table's. PartitionBy is read if this is the table's first.
	Schema      string
	PartitionBy []string
	// Properties are set, or unset by an empty value.
	Properties map[string]string
	Txn        Txn
	Add        []Add
	Remove     []Add
	// RemovedAt, if set, is the time of the tombstones.
	RemovedAt time.Time
	// Rearrange says that the table's rows stay the same.
	Rearrange bool
}

// Commit is a transaction made ready to follow one snapshot.
type Commit struct {
	Version int64
	store   storage.Store
	data    []byte
}

// Write creates the commit. It fails with fs.ErrExist if its version is taken.
// Neither result is final: only a later snapshot shows whether the table has it.
func (c Commit) Write(ctx context.Context) error {
	if err := c.store.Create(ctx, commitKey(c.Version), c.data); err != nil {
		return fmt.Errorf("write %s: %w", c.store.URL(commitKey(c.Version)), err)
	}
	return nil
}

// history is the commitInfo that we write.
type history struct {
	commitInfo
	Timestamp           int64             `json:"timestamp"`
	Operation           string            `json:"operation"`
	OperationParameters map[string]string `json:"operationParameters"`
	IsBlindAppend       bool              `json:"isBlindAppend"`
	EngineInfo          string            `json:"engineInfo"`
	TxnID               string            `json:"txnId"`
}

// Prepare checks a transaction against the table's features and adds what they ask for.
func (s *Snapshot) Prepare(ctx context.Context, tx Transaction) (Commit, error) {
	if err := s.CheckWrite(); err != nil {
		return Commit{}, err
	}
	now := time.Now().UnixMilli()
	actions, err := s.actionsOf(tx, now)
	if err != nil {
		return Commit{}, err
	}
	info := history{
		Timestamp: now, Operation: tx.Operation, OperationParameters: map[string]string{},
		IsBlindAppend: len(tx.Remove) == 0 && tx.Properties[keyedProperty] == "", EngineInfo: tx.Engine, TxnID: uuid.NewString(),
	}
	if s.Protocol.has("inCommitTimestamp") && s.Metadata.enabled("delta.enableInCommitTimestamps") {
		previous, err := s.inCommitTimestamp(ctx)
		if err != nil {
			return Commit{}, err
		}
		info.InCommitTimestamp = max(now, previous+1)
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(map[string]history{"commitInfo": info})
	for _, a := range actions {
		err = errors.Join(err, encoder.Encode(a))
	}
	return Commit{s.Version + 1, s.log.store, data.Bytes()}, err
}

func (s *Snapshot) actionsOf(tx Transaction, now int64) ([]action, error) {
	protocol, metadata, err := s.evolved(tx)
	if err != nil {
		return nil, err
	}
	var actions []action
	if protocol.Writer != s.Protocol.Writer || !slices.Equal(protocol.WriterFeatures, s.Protocol.WriterFeatures) {
		actions = append(actions, action{Protocol: &protocol})
	}
	// Metadata aborts other engines' transactions, so it is written only when it changes.
	if !metadata.sameAs(s.Metadata) {
		actions = append(actions, action{Metadata: &metadata})
	}
	tx.Txn.LastUpdated = now
	actions = append(actions, action{Txn: &tx.Txn})
	if len(tx.Remove) > 0 {
		if err := s.CheckRemove(!tx.Rearrange); err != nil {
			return nil, err
		}
	}
	removedAt := now
	if !tx.RemovedAt.IsZero() {
		removedAt = tx.RemovedAt.UnixMilli()
	}
	for _, a := range tx.Remove {
		actions = append(actions, action{Remove: &Remove{
			Path: a.Path, DeletionTimestamp: removedAt, DataChange: !tx.Rearrange, ExtendedFileMetadata: true,
			PartitionValues: nonNil(a.PartitionValues), Size: &a.Size, DeletionVector: a.DeletionVector,
			BaseRowID: a.BaseRowID, DefaultRowCommitVersion: a.DefaultRowCommitVersion,
		}})
	}
	adds := slices.Clone(tx.Add)
	for i := range adds {
		a := &adds[i]
		a.PartitionValues, a.ModificationTime, a.DataChange = nonNil(a.PartitionValues), now, !tx.Rearrange
		actions = append(actions, action{Add: a})
	}
	if !tx.Rearrange {
		if err := s.log.checkNotNull(metadata, adds); err != nil {
			return nil, err
		}
	}
	if len(adds) > 0 && s.Protocol.has("rowTracking") && !s.Metadata.enabled("delta.rowTrackingSuspended") {
		mark, err := s.assignRowIDs(adds)
		return append(actions, action{Domain: mark}), err
	}
	return actions, nil
}

// assignRowIDs gives each file fresh row ids, and returns the new high-water mark.
func (s *Snapshot) assignRowIDs(adds []Add) (*domain, error) {
	const name = "delta.rowTracking"
	mark := struct {
		Highest int64 `json:"rowIdHighWaterMark"`
	}{-1}
	if d, ok := s.domains[name]; ok {
		if err := json.Unmarshal([]byte(d.Configuration), &mark); err != nil {
			return nil, refusal.Errorf("the table's %s domain is damaged: %v", name, err)
		}
	}
	for i := range adds {
		rows, ok := table.Stats(adds[i].Stats).Rows()
		if !ok {
			return nil, refusal.Errorf("%s has no row count, which the Delta feature rowTracking needs", adds[i].Path)
		}
		adds[i].BaseRowID, adds[i].DefaultRowCommitVersion = new(mark.Highest+1), new(s.Version+1)
		mark.Highest += rows
	}
	configuration, err := json.Marshal(mark)
	return &domain{Domain: name, Configuration: string(configuration)}, err
}

// inCommitTimestamp is that of this version, or zero if only its checkpoint is left.
func (s *Snapshot) inCommitTimestamp(ctx context.Context) (int64, error) {
	var actions []action
	if len(s.tail) > 0 {
		actions = s.tail[len(s.tail)-1].actions
	} else {
		var err error
		actions, err = s.log.readActions(ctx, storage.Object{Key: commitKey(s.Version)})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
	}
	if len(actions) == 0 || actions[0].CommitInfo == nil {
		return 0, nil
	}
	return actions[0].CommitInfo.InCommitTimestamp, nil
}

// checkNotNull lets files into a table with NOT NULL columns only if their statistics prove that they keep to them.
// Statistics say nothing of a struct itself, whose fields may all be null, so whoever writes the rows answers for that.
func (l *Log) checkNotNull(m Metadata, adds []Add) error {
	columns, err := l.columns(m.SchemaString)
	if err != nil {
		return err
	}
	for _, c := range columns {
		if c.Nullable || len(c.Type.Fields) > 0 {
			continue
		}
		for _, a := range adds {
			if a.DeletionVector != nil {
				continue // Its rows are in the table already.
			} else if slices.Contains(m.PartitionColumns, c.path) {
				if a.PartitionValues[c.physical[0]] != nil {
					continue
				}
			} else if provedFull(json.RawMessage(a.Stats), append([]string{"nullCount"}, c.physical...)) {
				continue
			}
			return refusal.Errorf("column %s is NOT NULL (the Delta feature invariants), and these rows have a null in it or no statistics to rule one out. "+
				"Nothing was committed. Drop the constraint, or mend the files", c.path)
		}
	}
	return nil
}

// provedFull reports whether the null count at a path is zero.
func provedFull(counts json.RawMessage, path []string) bool {
	var children map[string]json.RawMessage
	if json.Unmarshal(counts, &children) != nil {
		return len(path) == 0 && string(counts) == "0"
	}
	return len(path) > 0 && provedFull(children[path[0]], path[1:])
}
