package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
)

const checkpointGroupRows = 10_000

type checkpointHint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"`
}

// CheckpointsOwed is the number of whole checkpoint intervals between the last checkpoint and a version.
func (s *Snapshot) CheckpointsOwed(version int64) int64 {
	return max(version-max(s.checkpoint.version, 0), 0) / s.checkpointInterval()
}

// checkpointInterval grows with the checkpoint, which keeps its cost per commit about level.
func (s *Snapshot) checkpointInterval() int64 {
	if n, err := strconv.ParseInt(s.Metadata.Configuration["delta.checkpointInterval"], 10, 64); err == nil && n > 0 {
		return n
	}
	var size int64
	for _, part := range slices.Concat(s.checkpoint.parts, s.sidecars) {
		size += part.Size
	}
	return min(max(size/(16<<10), 10), 200)
}

// WriteCheckpoint writes a classic single-file checkpoint of this version, which every table permits.
func (s *Snapshot) WriteCheckpoint(ctx context.Context) error {
	return s.writeCheckpoint(ctx, time.Time{})
}

// writeCheckpoint leaves out the tombstones up to a time, beside those that have expired.
func (s *Snapshot) writeCheckpoint(ctx context.Context, forgotten time.Time) error {
	if err := s.CheckWrite(); err != nil {
		return err
	}
	hint := checkpointHint{Version: s.Version}
	err := s.log.replace(ctx, versionPrefix(s.Version)+".checkpoint.parquet", func(w io.Writer) (err error) {
		hint.Size, err = s.encodeCheckpoint(ctx, w, forgotten)
		return err
	})
	if err != nil {
		return err
	}
	return s.log.replace(ctx, lastCheckpoint, func(w io.Writer) error { return json.NewEncoder(w).Encode(hint) })
}

func (l *Log) replace(ctx context.Context, key string, write func(io.Writer) error) error {
	w, err := l.store.NewWriter(ctx, key)
	if err == nil {
		if err = write(w); err != nil {
			w.Abort()
		} else {
			err = w.Close()
		}
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", l.store.URL(key), err)
	}
	return nil
}

func (s *Snapshot) encodeCheckpoint(ctx context.Context, out io.Writer, forgotten time.Time) (rows int64, err error) {
	w := parquet.NewGenericWriter[action](out,
		parquet.DataPageVersion(1), parquet.DefaultEncoding(&parquet.Plain), parquet.Compression(&parquet.Snappy),
		parquet.PageBufferSize(64<<10), parquet.MaxRowsPerRowGroup(checkpointGroupRows), parquet.SkipPageBounds("add", "stats"),
		parquet.SkipPageBounds("metaData", "schemaString"))
	pending := s.tableActions()
	drain := func() error {
		_, err := w.Write(pending)
		rows, pending = rows+int64(len(pending)), pending[:0]
		return err
	}
	// These get a row group of their own, which is all that an appending writer reads.
	if err := drain(); err != nil {
		return 0, err
	}
	if err := w.Flush(); err != nil {
		return 0, err
	}
	expired := max(time.Now().Add(-s.Metadata.FileRetention()).UnixMilli(), forgotten.UnixMilli())
	for f, err := range s.FileActions(ctx) {
		switch {
		case err != nil:
			return 0, err
		case f.Add != nil:
			add := *f.Add
			add.DataChange = false
			pending = append(pending, action{Add: &add})
		case f.Remove.DeletionTimestamp > expired:
			remove := *f.Remove
			remove.DataChange = false
			pending = append(pending, action{Remove: &remove})
		}
		if len(pending) == 256 {
			if err := drain(); err != nil {
				return 0, err
			}
		}
	}
	if err := drain(); err != nil {
		return 0, err
	}
	return rows, w.Close()
}

func (s *Snapshot) tableActions() []action {
	actions := []action{{Protocol: &s.Protocol}, {Metadata: &s.Metadata}}
	for _, id := range slices.Sorted(maps.Keys(s.Txns)) {
		actions = append(actions, action{Txn: new(s.Txns[id])})
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		actions = append(actions, action{Domain: new(s.domains[name])})
	}
	return actions
}
