package worker

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/silt/silt/discovery"
	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/decode"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/telemetry"
	"github.com/silt/silt/rescue"
	"github.com/silt/silt/state"
)

// A worker runs for months, so its summary keeps only so many of these.
const mostFailures, mostFindings = 20, 200

// report tells the summary, the metrics and the log of a batch that is committed.
func (w *worker) report(ctx context.Context, r *round, head *table.Head, began time.Time) {
	var sum Summary
	var shaped state.Shaped
	var empty int64
	var firstChanged, firstMissing string
	for _, e := range r.change.Entries {
		shaped.Add(e.Totals().Shaped, 1)
		switch e.State {
		case state.Loaded:
			sum.Files, sum.Bytes, sum.Rows = sum.Files+1, sum.Bytes+e.Size, sum.Rows+e.Rows
			sum.RescuedRows, sum.CorruptRows = sum.RescuedRows+e.RescuedRows, sum.CorruptRows+e.CorruptRows
			w.Telemetry.Landed(ctx, e.Modified)
		case state.Failed:
			if sum.FailedFiles++; sum.FailedFiles <= mostFailures {
				sum.Failures = append(sum.Failures, Failure{e.URL, e.Reason})
			}
		case state.Missing:
			if sum.MissingFiles++; firstMissing == "" {
				firstMissing = e.URL
			}
		case state.Changed:
			if sum.ChangedFiles++; firstChanged == "" {
				firstChanged = e.URL
			}
		case state.Skipped:
			empty++
		}
	}
	w.saw(ctx, head)
	w.tally.update(func(s *Summary) {
		if s.add(sum, r.loaded); w.Options.Keyed.On() {
			s.AddChanged(r.change.Changed())
		}
		if s.AlreadyLoaded += r.known; empty > 0 {
			s.PassedOver["empty"] += empty
		}
		if len(r.strays) > 0 {
			s.PassedOver[string(discovery.OtherFormat)] += int64(len(r.strays))
		}
	})
	w.tally.done(r.finished())
	w.Telemetry.Skipped(ctx, "empty", empty)
	w.warnOfDeferred(ctx, r.again)
	w.Telemetry.Skipped(ctx, string(discovery.OtherFormat), int64(len(r.strays)))
	notifier.WarnOfStrays(w.Log, r.strays)
	w.warnIfOutdated(head)
	if len(r.change.Entries) == 0 {
		return
	}
	w.measure(ctx, sum, began)
	if w.Options.Keyed.On() {
		sum.AddChanged(r.change.Changed())
	}
	w.logBatch(ctx, sum, shaped, head.Version)
	w.reportShaped(ctx, shaped)
	if firstChanged != "" {
		modes := "append or replace"
		if w.Options.Keyed.On() {
			modes = "append"
		}
		w.Log.Warn("Files changed after they were loaded, and their new content is not in the table. To load it: --on-overwrite "+modes+".",
			"files", sum.ChangedFiles, "first", firstChanged)
	}
	if firstMissing != "" {
		w.Log.Warn("Files were gone before they could be read. They will load if they come back.", "files", sum.MissingFiles, "first", firstMissing)
	}
	select {
	case w.committed <- struct{}{}:
	default:
	}
}

// finished counts the batch's files that need no more work, and their bytes.
func (r *round) finished() (files, bytes int64) {
	for _, q := range r.files {
		files, bytes = files+1, bytes+q.file.Size
	}
	for _, failed := range r.again {
		files, bytes = files-1, bytes-failed.file.Size
	}
	return files, bytes
}

func (w *worker) saw(ctx context.Context, head *table.Head) {
	w.tally.saw(head)
	w.retention.Store(int64(head.PipelineRetention))
	w.Telemetry.Set(ctx, telemetry.TableVersion, head.Version)
	w.Telemetry.Set(ctx, telemetry.FilesStuck, head.Manifest.Totals.Stuck)
	if head.Started && head.Manifest.SchemaVersion >= 0 {
		w.Telemetry.Set(ctx, telemetry.SchemaVersion, head.Manifest.SchemaVersion)
	}
}

func (s *Summary) add(sum Summary, loaded *batch.Result) {
	s.Files, s.Bytes, s.Rows = s.Files+sum.Files, s.Bytes+sum.Bytes, s.Rows+sum.Rows
	s.RescuedRows, s.CorruptRows = s.RescuedRows+sum.RescuedRows, s.CorruptRows+sum.CorruptRows
	s.FailedFiles, s.MissingFiles, s.ChangedFiles = s.FailedFiles+sum.FailedFiles, s.MissingFiles+sum.MissingFiles, s.ChangedFiles+sum.ChangedFiles
	s.Failures = append(s.Failures, sum.Failures[:min(len(sum.Failures), mostFailures-len(s.Failures))]...)
	for _, name := range loaded.NewColumns {
		if !slices.Contains(s.NewColumns, name) {
			s.NewColumns = append(s.NewColumns, name)
		}
	}
	for _, o := range loaded.Files {
		for _, f := range o.Findings {
			if o.Status == decode.Loaded {
				s.addFinding(f)
			}
		}
		if o.PassedMembers > 0 {
			s.PassedOver[PassedMember] += o.PassedMembers
		}
	}
}

func (s *Summary) addFinding(f rescue.Finding) {
	if f.Reason == rescue.ShortRow {
		s.ShortRows += f.Rows
	}
	at := slices.IndexFunc(s.Findings, func(g rescue.Finding) bool { return g.Column == f.Column && g.Reason == f.Reason })
	if at >= 0 {
		s.Findings[at].Add(f)
	} else if len(s.Findings) < mostFindings {
		s.Findings = append(s.Findings, f)
	}
}

func (w *worker) measure(ctx context.Context, sum Summary, began time.Time) {
	t := w.Telemetry
	t.Batched(ctx, began)
	t.Add(ctx, telemetry.Commits, 1)
	t.Add(ctx, telemetry.FilesLoaded, sum.Files)
	t.Add(ctx, telemetry.BytesLoaded, sum.Bytes)
	t.Add(ctx, telemetry.Rows, sum.Rows)
	t.Add(ctx, telemetry.RescuedRows, sum.RescuedRows)
	t.Add(ctx, telemetry.CorruptRows, sum.CorruptRows)
	t.Add(ctx, telemetry.FilesFailed, sum.FailedFiles)
	t.Add(ctx, telemetry.FilesMissing, sum.MissingFiles)
	t.Add(ctx, telemetry.FilesChanged, sum.ChangedFiles)
}

// logBatch says little in a one-off load, whose summary says the rest.
func (w *worker) logBatch(ctx context.Context, sum Summary, shaped state.Shaped, version int64) {
	news, trouble := slog.LevelInfo, slog.LevelWarn
	if w.lifetime == oneOff {
		news, trouble = slog.LevelDebug, slog.LevelDebug
	}
	log := w.Log
	if shaped.FilteredRows+shaped.DroppedRows > 0 {
		log = log.With("filtered_rows", shaped.FilteredRows, "dropped_rows", shaped.DroppedRows)
	}
	if c := sum.Changed; c != nil {
		log = log.With("inserted_rows", c.Inserted, "updated_rows", c.Updated, "deleted_rows", c.Deleted)
	}
	log.Log(ctx, news, "Committed a batch.", "files", sum.Files, "rows", sum.Rows, "rescued_rows", sum.RescuedRows,
		"corrupt_rows", sum.CorruptRows, "failed_files", sum.FailedFiles, "table_version", version)
	for _, f := range sum.Failures {
		next := "New content under its name will be tried."
		if strings.HasPrefix(f.Reason, state.DeniedReason) {
			next = "Listings will try it again, less and less often."
		}
		w.Log.Log(ctx, trouble, "A file can't be read, and adds no row. "+next, "file", f.URL, "reason", f.Reason)
	}
}

func (w *worker) warnOfDeferred(ctx context.Context, again []retry) {
	refused := slices.DeleteFunc(slices.Clone(again), func(failed retry) bool { return errors.Is(failed.err, errKeepsChanging) })
	if len(refused) == 0 {
		return
	}
	w.Telemetry.Add(ctx, telemetry.FilesDeferred, int64(len(refused)))
	if w.lifetime != oneOff {
		w.Log.Warn("The store would not serve some files, which will be tried again.",
			"files", len(refused), "first", refused[0].file.URL, "error", refused[0].err)
	}
}

// reportLeft tells of the messages that are still in the queue at the end of a drain.
func (w *worker) reportLeft(ctx context.Context) {
	left := w.dispatcher.ReportLeft(ctx)
	w.tally.update(func(s *Summary) { s.LeftMessages = left })
}
