package worker

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/state"
)

var (
	errKeepsChanging = errors.New("it changed while it was being read")
	// errWaits has a file acknowledged with no ledger entry. The marker's event, or a later listing, will name the file again.
	errWaits = errors.New("its folder has no marker yet")
)

// sift sorts the files by what the transaction's ledger says of them.
func (w *worker) sift(ctx context.Context, tx *table.Transaction, files []*queuedFile) (r *round, err error) {
	urls := make([]string, len(files))
	for i, q := range files {
		urls[i] = q.file.URL
	}
	r = &round{Transaction: tx, files: files, change: batch.NewBuilder(tx)}
	if r.ledger, err = tx.Lookup(ctx, urls); err != nil {
		return nil, err
	}
	errs := w.refresh(ctx, r, files)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i, q := range files {
		switch err := errs[i]; {
		case errors.Is(err, fs.ErrNotExist):
			r.recordMissing(q.file)
		case errors.Is(err, errWaits):
			r.waiting++
		case err != nil:
			r.again = append(r.again, retry{q, err})
		case w.Source.Heeds(w.Source.Check(q.file)):
			w.sort(r, q)
		default:
			r.unstick(q.file)
		}
	}
	return r, nil
}

func (w *worker) judge(r *round, f discovery.File) notifier.Verdict {
	return notifier.Judge(f, r.ledger[f.URL], w.Options.Files.OnOverwrite)
}

func (w *worker) sort(r *round, q *queuedFile) {
	switch verdict := w.judge(r, q.file); {
	case verdict == notifier.Known:
		r.known++
		r.unstick(q.file)
	case verdict == notifier.Overwritten && w.Options.Files.OnOverwrite == options.OverwriteIgnore:
		r.change.Entries = append(r.change.Entries, batch.Attempt(q.file, state.Changed, "it changed after it was loaded"))
	case q.tooOld >= triesAlone:
		r.change.Entries = append(r.change.Entries, batch.Attempt(q.file, state.Failed, tooSlowReason))
	default:
		r.reading = append(r.reading, q)
	}
}

// refresh stats each file whose message can't be trusted: it has no version, the file is doubtful, it disagrees with the
// ledger (it may only be late), or it came from a bucket's event and the exact time or digest is needed. The other files
// are read at their message's version, so a change is still noticed. refresh also checks the --wait-for markers,
// since a bucket sends events without waiting for them. It returns one error, or nil, for each file.
func (w *worker) refresh(ctx context.Context, r *round, files []*queuedFile) []error {
	errs, needsMore := make([]error, len(files)), w.needsExactTimes() || stores.HasDigests(w.Source.Store)
	var group errgroup.Group
	group.SetLimit(stores.Requests)
	markers := w.Source.Markers()
	for i, q := range files {
		verdict := w.judge(r, q.file)
		unsure := q.doubtful || q.file.Version == "" || verdict == notifier.Overwritten || verdict == notifier.Wanted && q.file.Announced && needsMore
		if !unsure && (verdict == notifier.Known || w.Options.Files.WaitFor == "") {
			continue
		}
		group.Go(func() error {
			if unsure {
				errs[i] = w.stat(ctx, q)
			}
			if errs[i] == nil && w.judge(r, q.file) != notifier.Known {
				var waits bool
				if waits, errs[i] = markers.Waits(ctx, q.file.Key); waits {
					errs[i] = errWaits
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

func (w *worker) stat(ctx context.Context, q *queuedFile) error {
	current, err := w.Source.Stat(ctx, q.file.Key)
	if err != nil {
		return err
	}
	writing := time.Since(current.Modified).Abs() < notifier.QuietPeriod(w.Source, current, w.lifetime == continuous)
	if writing && current.Version != q.file.Version {
		return errKeepsChanging
	}
	if current.Version != q.file.Version {
		q.tooOld = 0 // New content gets tries of its own.
	}
	q.file = current
	return nil
}

// needsExactTimes reports whether a file's modification time decides anything, or reaches the table.
func (w *worker) needsExactTimes() bool {
	return w.Options.Files.Dated() || w.Options.Format.Name == "binaryFile" ||
		slices.ContainsFunc(w.Options.Schema.MetadataColumns, func(c options.MetadataColumn) bool {
			return c.Fact == options.FileModificationTime
		})
}

func (w *worker) countWaiting(ctx context.Context, files int64) {
	if files > 0 {
		w.tally.update(func(s *Summary) { s.PassedOver[string(discovery.Waiting)] += files })
		w.Telemetry.Skipped(ctx, string(discovery.Waiting), files)
	}
}
