package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/silt/silt/internal/batch"
	"github.com/silt/silt/internal/refusal"
	"github.com/silt/silt/internal/table"
)

// A batch that takes too long can't commit, because a clean-up may have deleted its first files.
// Trying the same batch again could take as long, so it is halved, down to one file, which then fails.

// triesAlone is how often a file is tried in a batch of its own before it fails.
const triesAlone = 3

// halved limits the files in a batch after one was too slow or had too many partitions. The zero value sets no limit.
type halved struct {
	files int
	// tooLong is how long the last batch that was too old took.
	tooLong time.Duration
	// partitions is the limit on partitions that the last batch went over, if that was the cause. tooLong is then zero.
	partitions int
}

// observe doubles the limit after a batch of exactly that size took under a quarter of tooLong, or wrote under partitions/2 data files.
func (h *halved) observe(files, dataFiles int, took time.Duration) {
	if files == h.files && (took < h.tooLong/4 || dataFiles < h.partitions/2) {
		h.files *= 2
	}
}

// tooOldError hides a table.TooOld conflict from Transact, which would otherwise redo the same slow batch.
type tooOldError struct{ Detail string }

func (e tooOldError) Error() string { return e.Detail }

func hideTooOld(err error) error {
	if c := table.ConflictOf(err); c != nil && c.Kind == table.TooOld {
		return tooOldError{c.Detail}
	}
	return err
}

// putBack hands a batch that did not commit back to the inbox, if that may help. Otherwise it returns the batch's error.
func (w *worker) putBack(files []*queuedFile, last *round, err error, took time.Duration) error {
	if why, ok := errors.AsType[tooOldError](err); ok {
		return w.halve(files, why, took)
	}
	if crowded, ok := errors.AsType[*batch.TooManyPartitionsError](err); ok && len(last.reading) > 1 {
		w.halveForPartitions(files, crowded.Limit)
		return nil
	}
	// Transact has run out of tries. Going on is safe: each Taken means that another process recorded one of the files, so this ends.
	if c := table.ConflictOf(err); c != nil && c.Kind == table.Taken {
		w.inbox.putBack(files)
		return nil
	}
	return err
}

func (w *worker) halve(files []*queuedFile, why tooOldError, took time.Duration) error {
	if len(files) == 1 {
		// Have the file's version checked before the next try: new content resets tooOld.
		files[0].doubtful = true
		// After triesAlone tries, the batch only records the failure and reads nothing. If that too is slow, the fault is not the file's.
		if files[0].tooOld++; files[0].tooOld >= 2*triesAlone {
			return refusal.Errorf("not even a batch with no rows commits in time: %s. Check this machine's clock, and the store's speed", why.Detail)
		}
	}
	w.inbox.halved = halved{files: (len(files) + 1) / 2, tooLong: took}
	w.inbox.putBack(files)
	w.Log.Warn("A batch took too long to commit, and starts again with half as many files. A file that is too slow alone will fail.",
		"files", len(files), "took", took.Round(time.Second), "why", why.Detail)
	return nil
}

// halveForPartitions hands back the files of a batch whose files together have too many partitions.
func (w *worker) halveForPartitions(files []*queuedFile, limit int) {
	w.inbox.halved = halved{files: (len(files) + 1) / 2, partitions: limit}
	w.inbox.putBack(files)
	w.Log.Warn("A batch has too many partitions, and starts again with half as many files. Each partition takes a file of its own, so a coarser column would serve better.",
		"files", len(files), "limit", limit)
}

// tooSlowReason is the ledger's reason for a file that was too slow in a batch of its own, triesAlone times.
var tooSlowReason = fmt.Sprintf("it took too long to load, %d times in a row, so a clean-up could have deleted its data files before their commit: "+
	"split the file, or raise a Delta table's delta.deletedFileRetentionDuration, and replay it", triesAlone)
