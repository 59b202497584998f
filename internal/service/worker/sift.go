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
	// errWaits closes a job with no trace: the marker's event, or a listing, names the file again.
	errWaits = errors.New("its folder has no marker yet")
)

// sift sorts the files by what the transaction's ledger says of them.
func (w *worker) sift(ctx context.Context, tx *table.Transaction, jobs []*job) (a *attempt, err error) {
	urls := make([]string, len(jobs))
	for i, j := range jobs {
		urls[i] = j.file.URL
	}
	a = &attempt{Transaction: tx, jobs: jobs, change: batch.NewBuilder(tx)}
	if a.ledger, err = tx.Lookup(ctx, urls); err != nil {
		return nil, err
	}
	errs := w.refresh(ctx, a, jobs)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i, j := range jobs {
		switch err := errs[i]; {
		case errors.Is(err, fs.ErrNotExist):
			a.recordMissing(j.file)
		case errors.Is(err, errWaits):
			a.waiting++
		case err != nil:
			a.again = append(a.again, retry{j, err})
		case w.Source.Heeds(w.Source.Check(j.file)):
			w.sort(a, j)
		default:
			a.unstick(j.file)
		}
	}
	return a, nil
}

func (w *worker) judge(a *attempt, f discovery.File) notifier.Verdict {
	return notifier.Judge(f, a.ledger[f.URL], w.Options.Files.OnOverwrite)
}

func (w *worker) sort(a *attempt, j *job) {
	switch verdict := w.judge(a, j.file); {
	case verdict == notifier.Known:
		a.known++
		a.unstick(j.file)
	case verdict == notifier.Overwritten && w.Options.Files.OnOverwrite == options.OverwriteIgnore:
		a.change.Entries = append(a.change.Entries, batch.Attempt(j.file, state.Changed, "it changed after it was loaded"))
	case j.tooOld >= triesAlone:
		a.change.Entries = append(a.change.Entries, batch.Attempt(j.file, state.Failed, tooSlowReason))
	default:
		a.reading = append(a.reading, j)
	}
}

// refresh asks the store for the current version wherever an event can't be taken at its word. An event that
// disagrees with the ledger may only be late. One that is believed is still read pinned to its version.
// It also asks for the files' markers, since a bucket's own events come whether or not there are any.
func (w *worker) refresh(ctx context.Context, a *attempt, jobs []*job) []error {
	errs, needsMore := make([]error, len(jobs)), w.needsExactTimes() || stores.HasDigests(w.Source.Store)
	var group errgroup.Group
	group.SetLimit(stores.Requests)
	markers := w.Source.Markers()
	for i, j := range jobs {
		verdict := w.judge(a, j.file)
		unsure := j.doubtful || j.file.Version == "" || verdict == notifier.Overwritten || verdict == notifier.Unloaded && j.file.Announced && needsMore
		if !unsure && (verdict == notifier.Known || w.Options.Files.WaitFor == "") {
			continue
		}
		group.Go(func() error {
			if unsure {
				errs[i] = w.stat(ctx, j)
			}
			if errs[i] == nil && w.judge(a, j.file) != notifier.Known {
				var waits bool
				if waits, errs[i] = markers.Waits(ctx, j.file.Key); waits {
					errs[i] = errWaits
				}
			}
			return nil
		})
	}
	_ = group.Wait()
	return errs
}

func (w *worker) stat(ctx context.Context, j *job) error {
	current, err := w.Source.Stat(ctx, j.file.Key)
	if err != nil {
		return err
	}
	writing := time.Since(current.Modified).Abs() < notifier.QuietPeriod(w.Source, current, w.lifetime == continuous)
	if writing && current.Version != j.file.Version {
		return errKeepsChanging
	}
	if current.Version != j.file.Version {
		j.tooOld = 0 // New content gets tries of its own.
	}
	j.file = current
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
