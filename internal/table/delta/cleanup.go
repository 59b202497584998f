package delta

import (
	"context"
	"strings"
	"time"

	"github.com/silt/silt/storage"
)

// ExpiredLog lists the files of the log that have outlived the table's log retention, oldest
// first: all that come before the newest checkpoint which is itself older than that.
func (s *Snapshot) ExpiredLog(ctx context.Context) ([]storage.Object, error) {
	if strings.EqualFold(s.Metadata.Configuration["delta.enableExpiredLogCleanup"], "false") {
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
	var expired []storage.Object
	for _, file := range found.files {
		if file.version < keep {
			expired = append(expired, file.Object)
		}
	}
	return expired, nil
}
