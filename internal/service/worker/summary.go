package worker

import (
	"context"
	"errors"
	"sync"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/notifier"
	"github.com/silt/silt/internal/shape/account"
	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/rescue"
)

// Summary is what one run did. Its JSON is the output of `silt load --json`.
type Summary struct {
	Files       int64 `json:"files"`
	Bytes       int64 `json:"bytes"`
	Rows        int64 `json:"rows"`
	RescuedRows int64 `json:"rescued_rows"`
	CorruptRows int64 `json:"corrupt_rows"`
	// ShortRows had fewer cells than their header, and were padded with nulls.
	ShortRows int64 `json:"short_rows"`

	FailedFiles  int64 `json:"failed_files"`
	MissingFiles int64 `json:"missing_files"`
	// StuckFiles were held back, because the options say to stop at them.
	StuckFiles int64 `json:"stuck_files,omitempty"`
	// FailedInAll and SkippedInAll count the ledger's files in those states, those of earlier runs included.
	FailedInAll  int64 `json:"-"`
	SkippedInAll int64 `json:"-"`
	// ChangedFiles were overwritten after loading, and their new content was not loaded.
	ChangedFiles int64 `json:"changed_files"`
	// SkippedFiles were in the source before the pipeline began, with --include-existing-files=false.
	SkippedFiles  int64 `json:"skipped_files"`
	AlreadyLoaded int64 `json:"already_loaded"`
	Queued        int64 `json:"queued"`
	// LeftMessages were still in the queue at the end of a drain.
	LeftMessages int64 `json:"left_messages,omitempty"`
	// CleanedFiles were deleted or moved by --clean-source, and CleanFailures could not be.
	CleanedFiles  int64 `json:"cleaned_files"`
	CleanFailures int64 `json:"clean_failures"`
	// PassedOver counts, by reason, the objects that are not input.
	PassedOver map[string]int64 `json:"passed_over"`

	NewColumns []string `json:"new_columns"`
	// The versions are -1 while there is no table or no schema.
	TableVersion  int64 `json:"table_version"`
	SchemaVersion int64 `json:"schema_version"`

	// Failures are the first of the failed files.
	Failures []Failure `json:"failures"`
	// Findings are the files' findings, added up by column and reason.
	Findings []rescue.Finding `json:"findings"`
	// Interrupted reports that the run was asked to stop.
	Interrupted bool `json:"interrupted"`
	account.Shaping
	// Changed is nil unless the table is keyed. Rows then counts the changes that were read.
	*table.Changed
	// Started reports that the run found its source, and a table that it may load.
	Started bool `json:"-"`
}

// AddChanged makes a new Changed, since copies of the summary share the old one.
func (s *Summary) AddChanged(more table.Changed) {
	if s.Changed != nil {
		more.Add(*s.Changed)
	}
	s.Changed = &more
}

// PassedMember is the key in PassedOver of the members of archives that are not input.
const PassedMember = "archive_member"

// Failure is a file that could not be read.
type Failure struct {
	URL    string `json:"url"`
	Reason string `json:"reason"`
}

// NewSummary is the summary of a run that has done nothing.
func NewSummary() Summary {
	return Summary{
		PassedOver: map[string]int64{}, NewColumns: []string{}, Failures: []Failure{}, Findings: []rescue.Finding{},
		Shaping: account.New(nil), TableVersion: -1, SchemaVersion: -1,
	}
}

// Ending is what the note of the last run needs to know of one that ended with err.
func (s Summary) Ending(err error) lastrun.Ending {
	return lastrun.Ending{
		Err: err, Interrupted: s.Interrupted, Meant: s.Started, Loaded: s.Files > 0, Held: s.StuckFiles > 0, Committed: s.SchemaVersion >= 0,
	}
}

// tally keeps a run's summary and progress, for any goroutine.
type tally struct {
	mu       sync.Mutex
	summary  Summary
	progress batch.Progress
	// reading is the bytes read of the batch in hand, which progress does not have yet.
	reading int64
	listen  func(batch.Progress)
}

func newTally(c Config) *tally {
	t := &tally{summary: NewSummary(), listen: c.Progress}
	t.summary.Expect(c.Options.Shaping.Expectations())
	return t
}

func (t *tally) update(change func(*Summary)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.summary)
}

func (t *tally) advance(change func()) {
	if t.listen == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	change()
	p := t.progress
	p.Rows, p.Bytes = t.summary.Rows, p.Bytes+t.reading
	p.TotalFiles, p.TotalBytes = max(p.TotalFiles, p.Files), max(p.TotalBytes, p.Bytes)
	t.listen(p)
}

func (t *tally) started() { t.update(func(s *Summary) { s.Started = true }) }

func (t *tally) queued(files, bytes int64) {
	t.advance(func() { t.progress.TotalFiles += files; t.progress.TotalBytes += bytes })
}

func (t *tally) startReading() { t.advance(func() { t.reading = 0 }) }

func (t *tally) read(bytes int64) { t.advance(func() { t.reading += bytes }) }

func (t *tally) done(files, bytes int64) {
	t.advance(func() { t.progress.Files += files; t.progress.Bytes += bytes; t.reading = 0 })
}

func (t *tally) saw(head *table.Head) {
	t.update(func(s *Summary) {
		s.TableVersion = max(s.TableVersion, head.Version)
		if head.Started {
			s.SchemaVersion = max(s.SchemaVersion, head.Manifest.SchemaVersion)
			s.FailedInAll, s.SkippedInAll = head.Manifest.Totals.Failed, head.Manifest.Totals.Skipped
		}
	})
}

func (t *tally) notified(c notifier.Counts) {
	t.update(func(s *Summary) {
		s.Queued, s.AlreadyLoaded = c.Queued, s.AlreadyLoaded+c.AlreadyLoaded
		for why, count := range c.PassedOver {
			s.PassedOver[string(why)] += count
		}
	})
}

// finish returns the summary, and the run's error unless that only says that it was asked to stop.
func (t *tally) finish(ctx context.Context, err error) (Summary, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil && ctx.Err() != nil && (errors.Is(err, ctx.Err()) || !permanent(err)) {
		t.summary.Interrupted, err = true, nil
	}
	return t.summary, err
}
