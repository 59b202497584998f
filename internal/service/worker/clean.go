package worker

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"net/url"
	"slices"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/state"
	"github.com/silt/silt/storage"
)

const (
	// cleanAtOnce is how many files one commit records as cleaned.
	cleanAtOnce = 10_000
	// cleanBetweenLooks is how many are removed before the ledger is asked again whether any has been unloaded.
	cleanBetweenLooks = 256
)

func (w *worker) cleansSource() bool { return w.Options.Files.CleanSource != "off" }

// checkDeletes warns if cleaning could delete content that was never loaded.
func (w *worker) checkDeletes(ctx context.Context) {
	const risk = "a file that is written again at the moment that --clean-source removes it is lost, with content that was never loaded. " +
		"Have writers use each name only once, or turn on the bucket's versioning."
	switch refuses, err := stores.CheckDelete(ctx, w.Source.Store); {
	case ctx.Err() != nil:
	case err != nil:
		w.Log.Warn("Silt could not check that the source's store honours the condition on a delete, which takes the right to create and delete "+
			stores.DeleteCheckPrefix+"* there. If it does not, "+risk, "source", w.Source.Root(), "error", err)
	case !refuses:
		w.Log.Warn("The source's store ignores the condition (If-Match) on a delete, so "+risk, "source", w.Source.Root())
	}
}

// cleanSource deletes or moves the files that the ledger has as loaded and whose retention has
// passed. Each step can be repeated, so a crash or another worker at the same job does no harm.
func (w *worker) cleanSource(ctx context.Context) error {
	var refused int64
	var firstRefusal error
	for after, more := "", true; more; {
		// A conflict can be ignored: the next cleaning finds these files already gone, and records them then.
		err := w.Table.Transact(ctx, table.Drop, func(tx *table.Transaction) error {
			due, err := w.dueForCleaning(ctx, tx.Head, after)
			if err != nil {
				return err
			}
			if more = len(due) == cleanAtOnce; more {
				after = due[len(due)-1].URL
			}
			var cleaned []string
			for some := range slices.Chunk(w.unlessOwed(ctx, due), cleanBetweenLooks) {
				if some, err = w.unlessUnloaded(ctx, some); err != nil {
					return err
				}
				for i, err := range w.cleanAll(ctx, some) {
					if err == nil {
						cleaned = append(cleaned, some[i].URL)
					} else if !errors.Is(err, storage.ErrChanged) {
						if refused++; firstRefusal == nil {
							firstRefusal = err
						}
					}
				}
			}
			return w.recordCleaned(ctx, tx, cleaned)
		})
		if err != nil {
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

// unlessOwed leaves out the files that another table of this process still needs.
func (w *worker) unlessOwed(ctx context.Context, due []state.Entry) []state.Entry {
	if w.lane == nil || len(due) == 0 {
		return due
	}
	files := make([]discovery.File, len(due))
	for i, e := range due {
		files[i] = discovery.File{URL: e.URL, Version: e.LoadedVersion, Size: e.Size, Modified: e.Modified, Digest: e.Digest}
	}
	owed := w.lane.Owed(ctx, files)
	if len(owed) > 0 {
		w.Log.Info("--clean-source leaves some files until every pipeline that takes them has loaded them.", "files", len(owed))
	}
	return slices.DeleteFunc(due, func(e state.Entry) bool { return owed[e.URL] })
}

// unlessUnloaded leaves out the files that have been unloaded since the cleaning began. The source has their only copy.
func (w *worker) unlessUnloaded(ctx context.Context, due []state.Entry) ([]state.Entry, error) {
	head, err := w.Table.Head(ctx)
	if err != nil || head.Manifest.Totals.Unloaded == 0 {
		return due, err
	}
	urls := make([]string, len(due))
	for i, e := range due {
		urls[i] = e.URL
	}
	now, err := head.Lookup(ctx, urls)
	return slices.DeleteFunc(due, func(e state.Entry) bool { return now[e.URL].KeepsOut(e.LoadedVersion) }), err
}

func (w *worker) recordCleaned(ctx context.Context, tx *table.Transaction, cleaned []string) error {
	if len(cleaned) == 0 {
		return nil
	}
	result, err := tx.Commit(ctx, table.Amend{Cleaned: cleaned})
	if err == nil {
		w.saw(ctx, result.Head)
		w.tally.update(func(s *Summary) { s.CleanedFiles += int64(len(cleaned)) })
		w.Telemetry.Add(ctx, telemetry.FilesCleaned, int64(len(cleaned)))
	}
	return err
}

func (w *worker) cleanAll(ctx context.Context, due []state.Entry) []error {
	limit := stores.Requests
	if w.MoveTo != nil {
		limit = 4 // each upload holds buffers
	}
	return each.All(limit, due, func(e state.Entry) error { return w.clean(ctx, e) })
}

// clean touches a file only at the version that was loaded.
func (w *worker) clean(ctx context.Context, e state.Entry) error {
	key, _ := w.Source.Key(e.URL)
	if stores.LeavesRoot(w.Source.Store, key) {
		return fmt.Errorf("%s is in a folder outside SOURCE, to which a link leads, and Silt removes nothing there", e.URL)
	}
	err := w.remove(ctx, key, e.LoadedVersion)
	if errors.Is(err, storage.ErrChanged) && e.Digest != "" {
		if version := w.versionWithDigest(ctx, key, e.Digest); version != "" {
			return w.remove(ctx, key, version)
		}
	}
	return err
}

func (w *worker) remove(ctx context.Context, key, version string) error {
	if w.MoveTo != nil {
		if err := w.keepCopy(ctx, key, version); err != nil {
			if _, gone := w.Source.Stat(ctx, key); errors.Is(gone, fs.ErrNotExist) {
				return nil
			}
			return err
		}
	}
	return w.Source.Store.Delete(ctx, key, version)
}

// versionWithDigest returns a file's current version if its content still has the digest, and otherwise "".
// It reads the file to be sure, since a writer can put any digest in the metadata.
func (w *worker) versionWithDigest(ctx context.Context, key, digest string) string {
	if f, err := w.Source.Stat(ctx, key); err == nil && f.Digest == digest {
		if sum, err := checksum(ctx, md5.New(), w.Source.Store, key, f.Version); err == nil && stores.Digest(sum, f.Size) == digest {
			return f.Version
		}
	}
	return ""
}

// keepCopy copies a file to the move destination. If other content is already there under its key, the copy goes to KEY.VERSION.
func (w *worker) keepCopy(ctx context.Context, key, version string) error {
	to := key
	there, err := checksum(ctx, sha256.New(), w.MoveTo, key, "")
	if err == nil {
		here, err := checksum(ctx, sha256.New(), w.Source.Store, key, version)
		if err != nil || bytes.Equal(here, there) {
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

func checksum(ctx context.Context, sum hash.Hash, store storage.Store, key, version string) ([]byte, error) {
	r, err := store.Open(ctx, key, storage.Range{Version: version})
	if err != nil {
		return nil, err
	}
	defer r.Close()
	_, err = io.Copy(sum, r)
	return sum.Sum(nil), err
}
