package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/storage"
)

const (
	logDir         = "_delta_log/"
	lastCheckpoint = logDir + "_last_checkpoint"
	sidecarDir     = logDir + "_sidecars/"
)

var (
	versionedName  = regexp.MustCompile(`^` + logDir + `(\d{20})\.([^/]+)$`)
	checkpointName = regexp.MustCompile(`^checkpoint\.(?:parquet|\d{10}\.(\d{10})\.parquet|[0-9a-fA-F-]{36}\.(?:json|parquet))$`)
)

func versionPrefix(version int64) string { return fmt.Sprintf("%s%020d", logDir, version) }

func commitKey(version int64) string { return versionPrefix(version) + ".json" }

// checkpoint is a complete checkpoint of any kind. Its version is -1 if there is none.
type checkpoint struct {
	version int64
	parts   []storage.Object
}

// logFile is an object of the log that belongs to one version.
type logFile struct {
	storage.Object
	version int64
}

// listing is the log from some version on, in ascending order.
type listing struct {
	files       []logFile
	commits     []logFile
	checkpoints []checkpoint
}

func (l *Log) list(ctx context.Context, from int64) (listing, error) {
	type partSet struct{ version, total int64 }
	var found listing
	parts := map[partSet][]storage.Object{}
	for object, err := range l.store.List(ctx, storage.Query{Prefix: logDir + "0", After: versionPrefix(from)}) {
		if err != nil {
			if errors.Is(err, fs.ErrNotExist) && len(found.files) == 0 {
				break // a local table's folder appears with its first commit
			}
			return listing{}, fmt.Errorf("list %s: %w", l.store.URL(logDir), err)
		}
		name := versionedName.FindStringSubmatch(object.Key)
		if name == nil {
			continue
		}
		version, err := strconv.ParseInt(name[1], 10, 64)
		if err != nil {
			continue
		}
		found.files = append(found.files, logFile{object, version})
		if name[2] == "json" {
			found.commits = append(found.commits, logFile{object, version})
		} else if kind := checkpointName.FindStringSubmatch(name[2]); kind != nil && object.Size > 0 {
			total, _ := strconv.ParseInt(cmp.Or(kind[1], "1"), 10, 64)
			set := partSet{version, total}
			if parts[set] = append(parts[set], object); int64(len(parts[set])) == total {
				found.checkpoints = append(found.checkpoints, checkpoint{version, parts[set]})
			}
		}
	}
	return found, nil
}

// listFromHint lists enough of the log to build its head from nothing.
func (l *Log) listFromHint(ctx context.Context) (listing, error) {
	// The hint may be missing, torn or stale: the listing alone is believed.
	var hint checkpointHint
	if data, err := stores.ReadAll(ctx, l.store, lastCheckpoint); err == nil && json.Unmarshal(data, &hint) == nil && hint.Version > 0 {
		if found, err := l.list(ctx, hint.Version); err != nil || len(found.checkpoints) > 0 {
			return found, err
		}
	}
	return l.list(ctx, 0)
}

func (found listing) newestCheckpoint() checkpoint {
	if len(found.checkpoints) == 0 {
		return checkpoint{version: -1}
	}
	return found.checkpoints[len(found.checkpoints)-1]
}

func (found listing) has(o storage.Object) bool {
	return slices.ContainsFunc(found.files, func(f logFile) bool { return f.Key == o.Key && f.Version == o.Version })
}

// gapError names a version that a listing skipped.
type gapError int64

func (g gapError) Error() string { return fmt.Sprintf("commit %d is missing from the log", int64(g)) }

func (found listing) commitsAfter(version int64) ([]logFile, error) {
	var commits []logFile
	for _, file := range found.commits {
		if file.version <= version {
			continue
		}
		if next := version + 1 + int64(len(commits)); file.version != next {
			return nil, gapError(next)
		}
		commits = append(commits, file)
	}
	return commits, nil
}
