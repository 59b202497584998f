package delta

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/storage"
)

func (m Metadata) keepsWholeLog() bool {
	return strings.EqualFold(m.Configuration["delta.enableExpiredLogCleanup"], "false")
}

// ExpiredLog lists the files of the log that have outlived the table's log retention, oldest
// first: all that come before the newest checkpoint which is itself older than that.
func (s *Snapshot) ExpiredLog(ctx context.Context) ([]storage.Object, error) {
	if s.Metadata.keepsWholeLog() {
		return nil, nil
	}
	found, err := s.log.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	cutoff := time.Now().Add(-s.Metadata.interval("delta.logRetentionDuration", 30*day))
	var keep int64
	for _, c := range found.checkpoints {
		if c.version <= s.Version && !c.parts[0].Modified.After(cutoff) {
			keep = c.version
		}
	}
	return found.before(keep), nil
}

func (found listing) before(version int64) (objects []storage.Object) {
	for _, file := range found.files {
		if file.version < version {
			objects = append(objects, file.Object)
		}
	}
	return objects
}

// LogBefore cuts at the first checkpoint from a version on. As the protocol asks, that checkpoint's own commit stays.
func (s *Snapshot) LogBefore(ctx context.Context, version int64, retention time.Duration) (cut table.LogCut, err error) {
	if s.Metadata.keepsWholeLog() {
		return cut, nil
	}
	found, err := s.log.list(ctx, 0)
	if err != nil {
		return cut, err
	}
	kept := slices.DeleteFunc(found.checkpoints, func(c checkpoint) bool { return c.version < version })
	keep := s.Version
	if cut.NeedsCheckpoint = len(kept) == 0; !cut.NeedsCheckpoint {
		keep = kept[0].version
	}
	first := slices.IndexFunc(found.files, func(f logFile) bool { return f.version >= keep })
	if first < 0 {
		return cut, nil
	}
	// The versions before it were current until its commit was made. With no retention, the store's clock has no say.
	superseded := found.files[first].Modified
	if at := slices.IndexFunc(found.commits, func(f logFile) bool { return f.version == keep }); at >= 0 {
		superseded = found.commits[at].Modified
	}
	if cut.Due = retention == 0 || time.Since(superseded) >= retention; !cut.Due {
		return cut, nil
	}
	sidecars, err := s.log.unusedSidecars(ctx, kept, superseded)
	cut.Objects = append(found.before(keep), sidecars...)
	return cut, err
}

// unusedSidecars lists those that none of the checkpoints names. One that is newer than a time may be of a checkpoint under way.
func (l *Log) unusedSidecars(ctx context.Context, checkpoints []checkpoint, before time.Time) (unused []storage.Object, err error) {
	for o, err := range l.store.List(ctx, storage.Query{Prefix: sidecarDir}) {
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", l.store.URL(sidecarDir), err)
		} else if o.Modified.Before(before) {
			unused = append(unused, o)
		}
	}
	for i := 0; i < len(checkpoints) && len(unused) > 0; i++ {
		s, err := l.readCheckpoint(ctx, checkpoints[i])
		if err != nil {
			return nil, err
		}
		unused = slices.DeleteFunc(unused, func(o storage.Object) bool {
			return slices.ContainsFunc(s.sidecars, func(used storage.Object) bool { return used.Key == o.Key })
		})
	}
	return unused, nil
}
