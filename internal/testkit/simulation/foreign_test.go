package simulation

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
	"github.com/silt/silt/storage"
)

// foreign is another engine, which knows nothing of ledgers and floors.
func (p *process) foreign() error {
	if p.iceberg != nil {
		return p.foreignIceberg((*engine).compact, func(s icebergSnapshot) bool { return keepsRows(s) || onlyAdds(s) })
	}
	began := time.Now()
	s, err := delta.NewLog(p.data).Snapshot(p.ctx)
	if err != nil || s.Version < 0 {
		return err
	}
	// Each world gives it a habit, so that what needs one act at the right moment has a chance.
	switch habit := int(p.seed % 3); pick(p.dice(p.name), 0, 1, 2, habit, habit, habit, habit) {
	case 0:
		return p.foreignRewrite(s)
	case 1:
		return p.foreignVacuum(s, began)
	}
	return p.foreignCheckpoint(s)
}

func (p *process) foreignCommit(s *delta.Snapshot, operation, actions string) error {
	info := fmt.Sprintf(`{"commitInfo":{"operation":%q}}`+"\n", operation)
	return p.data.Create(p.ctx, commitKey(s.Version+1), []byte(info+actions))
}

// foreignRewrite moves some files' rows to new files, which is all of a compaction that the protocol can see.
func (p *process) foreignRewrite(s *delta.Snapshot) error {
	actions, err := p.rewrite(s, func(a delta.Add) bool { return p.dice(a.Path).IntN(3) == 0 }, func(data []byte) ([]byte, error) { return data, nil })
	if err != nil {
		return err
	}
	return p.foreignCommit(s, foreignRewrite, actions)
}

// rewrite writes an edited copy of each chosen file, and returns the actions that put the copies in their place.
func (p *process) rewrite(s *delta.Snapshot, chosen func(delta.Add) bool, edit func([]byte) ([]byte, error)) (string, error) {
	var actions strings.Builder
	for a, err := range s.Files(p.ctx) {
		if err != nil {
			return "", err
		}
		if !chosen(a) {
			continue
		}
		key := "part-" + rand.Text() + ".parquet"
		data, err := stores.ReadAll(p.ctx, p.data, a.Path)
		if err == nil {
			data, err = edit(data)
		}
		if err == nil {
			err = stores.Put(p.ctx, p.data, key, data)
		}
		if err != nil {
			return "", err
		}
		rows, _ := table.Stats(a.Stats).Rows()
		added, _ := json.Marshal(delta.Add{Path: key, PartitionValues: a.PartitionValues, Size: int64(len(data)), Stats: fmt.Sprintf(`{"numRecords":%d}`, rows)})
		fmt.Fprintf(&actions, `{"remove":{"path":%q,"deletionTimestamp":%d,"dataChange":false}}`+"\n", a.Path, time.Now().UnixMilli())
		fmt.Fprintf(&actions, `{"add":%s}`+"\n", added)
	}
	return actions.String(), nil
}

// foreignCheckpoint then deletes all of the log before it, as with a log retention of zero.
func (p *process) foreignCheckpoint(s *delta.Snapshot) error {
	if err := s.WriteCheckpoint(p.ctx); err != nil {
		return err
	}
	for o, err := range p.data.List(p.ctx, storage.Query{Prefix: "_delta_log/0"}) {
		if err != nil || o.Key >= strings.TrimSuffix(commitKey(s.Version), ".json") {
			return err
		}
		if err := p.data.Delete(p.ctx, o.Key, ""); err != nil {
			return err
		}
	}
	return nil
}

// foreignVacuum deletes every old file that the log does not need, whoever wrote it. Like Spark's and delta-rs's, it commits first.
func (p *process) foreignVacuum(s *delta.Snapshot, began time.Time) error {
	if err := p.foreignCommit(s, "foreign vacuum", ""); err != nil {
		return err
	}
	s, err := delta.NewLog(p.data).Snapshot(p.ctx)
	if err != nil {
		return err
	}
	expired, needed := began.Add(-fileRetention), map[string]bool{}
	for f, err := range s.FileActions(p.ctx) {
		switch {
		case err != nil:
			return err
		case f.Add != nil:
			needed[f.Add.Path], needed[vectorKey(f.Add.DeletionVector)] = true, true
		case f.Remove.DeletionTimestamp > expired.UnixMilli():
			needed[f.Remove.Path], needed[vectorKey(f.Remove.DeletionVector)] = true, true
		}
	}
	for o, err := range p.data.List(p.ctx, storage.Query{}) {
		if err == nil && !strings.HasPrefix(o.Key, "_") && !needed[o.Key] && o.Modified.Before(expired) {
			err = p.data.Delete(p.ctx, o.Key, "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
