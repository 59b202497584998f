package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/internal/notify"
	"github.com/silt/silt/internal/state"
	"github.com/silt/silt/internal/storage"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
)

// cleanAtOnce is how many files one commit records as cleaned.
const cleanAtOnce = 10_000

func (w *worker) cleansSource() bool { return w.Options.Files.CleanSource != "off" }

// cleanSource deletes or moves the files that the ledger has as loaded and whose retention has
// passed. Each step can be repeated, so a crash or another worker at the same job does no harm.
func (w *worker) cleanSource(ctx context.Context) error {
	var refused int64
	var firstRefusal error
	for after, more := "", true; more; {
		batch, err := w.Table.Begin(ctx)
		if err != nil {
			return err
		}
		due, err := w.dueForCleaning(ctx, batch.Head, after)
		if err != nil {
			return err
		}
		if more = len(due) == cleanAtOnce; more {
			after = due[len(due)-1].URL
		}
		var cleaned []string
		for i, err := range w.cleanAll(ctx, due) {
			if err == nil {
				cleaned = append(cleaned, due[i].URL)
			} else if !errors.Is(err, storage.ErrChanged) {
				if refused++; firstRefusal == nil {
					firstRefusal = err
				}
			}
		}
		if err := w.recordCleaned(ctx, batch, cleaned); err != nil {
			return err
		}
	}
	w.tally.update(func(s *Summary) { s.CleanFailures = refused })
	if refused > 0 {
		return fmt.Errorf("--clean-source could not %s %d of the loaded files, which stay in the source and will not be loaded again: %w",
			w.Options.Files.CleanSource, refused, firstRefusal)
	}
	return nil
}

func (w *worker) dueForCleaning(ctx context.Context, head *table.Head, after string) (due []state.Entry, err error) {
	loadedBefore := time.Now().Add(-w.Options.Files.CleanSourceRetention)
	for e, err := range head.Scan(ctx, w.Source.Root(), after) {
		if err != nil {
			return nil, err
		}
		// An adopted file has no version, so nothing shows that the table has its present content.
		current := e.State == state.Loaded && e.LoadedVersion != state.AnyVersion
		if current && e.CleanedAt.Before(e.LoadedAt) && !e.LoadedAt.After(loadedBefore) && w.Source.CheckName(e.URL) == "" {
			if due = append(due, e); len(due) == cleanAtOnce {
				break
			}
		}
	}
	return due, nil
}

// recordCleaned lets a conflict pass: the files are found gone next time, and recorded then.
func (w *worker) recordCleaned(ctx context.Context, batch *table.Batch, cleaned []string) error {
	if len(cleaned) == 0 {
		return nil
	}
	result, err := batch.Commit(ctx, table.Change{Cleaned: cleaned})
	if err == nil && result.Conflict == nil {
		w.saw(ctx, result.Head)
		w.tally.update(func(s *Summary) { s.CleanedFiles += int64(len(cleaned)) })
		w.Telemetry.Add(ctx, telemetry.FilesCleaned, int64(len(cleaned)))
	}
	return err
}

func (w *worker) cleanAll(ctx context.Context, due []state.Entry) []error {
	errs := make([]error, len(due))
	var group errgroup.Group
	group.SetLimit(notify.Requests)
	if w.MoveTo != nil {
		group.SetLimit(4) // each upload holds buffers
	}
	for i, e := range due {
		group.Go(func() error {
			errs[i] = w.clean(ctx, e)
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

// clean touches a file only at the version that was loaded.
func (w *worker) clean(ctx context.Context, e state.Entry) error {
	key, _ := w.Source.Key(e.URL)
	if w.MoveTo != nil {
		if err := w.keepCopy(ctx, key, e.LoadedVersion); err != nil {
			if _, gone := w.Source.Stat(ctx, key); errors.Is(gone, fs.ErrNotExist) {
				return nil
			}
			return err
		}
	}
	return w.Source.Store.Delete(ctx, key, e.LoadedVersion)
}

// keepCopy copies a file to the move destination. Other content that has its name there stays, and this gets its version as a suffix.
func (w *worker) keepCopy(ctx context.Context, key, version string) error {
	to := key
	there, err := digest(ctx, w.MoveTo, key, "")
	if err == nil {
		here, err := digest(ctx, w.Source.Store, key, version)
		if err != nil || here == there {
			return err
		}
		to += "." + url.QueryEscape(version)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	from, err := w.Source.Store.Open(ctx, key, storage.Range{Version: version})
	if err != nil {
		return err
	}
	defer from.Close()
	out, err := w.MoveTo.NewWriter(ctx, to)
	if err != nil {
		return err
	}
	if _, err := io.Copy(out, from); err != nil {
		out.Abort()
		return err
	}
	return out.Close()
}

func digest(ctx context.Context, store storage.Store, key, version string) (string, error) {
	r, err := store.Open(ctx, key, storage.Range{Version: version})
	if err != nil {
		return "", err
	}
	defer r.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, r)
	return string(hash.Sum(nil)), err
}
