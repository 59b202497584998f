package worker

import (
	"fmt"
	"time"

	"github.com/silt/silt/internal/table"
	"github.com/silt/silt/internal/table/delta"
)

// A batch that takes too long can't commit, because a clean-up may have deleted its first files.
// Trying the same batch again could take as long, so it is halved, down to one file, which then fails.

// triesAlone is how often a file is tried in a batch of its own before it fails.
const triesAlone = 3

// halved is the size of batch to which a worker keeps for now. The zero value sets no limit.
type halved struct {
	files int
	// tooLong is how long the last batch that was too old took.
	tooLong time.Duration
	// partitions is set instead if the last batch had more partitions than this.
	partitions int
}

// observe doubles the limit after a batch that was quick enough, or had few enough partitions, for twice as many files.
func (h *halved) observe(files, dataFiles int, took time.Duration) {
	if files == h.files && (took < h.tooLong/4 || dataFiles < h.partitions/2) {
		h.files *= 2
	}
}

// halve hands the jobs of a batch that was too old back to the inbox.
func (w *worker) halve(jobs []*job, why *table.Conflict, took time.Duration) error {
	if len(jobs) == 1 {
		// No file may fail for a version that it no longer has.
		jobs[0].doubtful = true
		// By now the batch was only to record the failure, so the fault is not the file's.
		if jobs[0].tooOld++; jobs[0].tooOld >= 2*triesAlone {
			return delta.Refusal(fmt.Sprintf("not even a batch with no rows commits in time: %s. Check this machine's clock, and the store's speed", why.Detail))
		}
	}
	w.inbox.halved = halved{files: (len(jobs) + 1) / 2, tooLong: took}
	w.inbox.putBack(jobs)
	w.Log.Warn("A batch took too long to commit, and starts again with half as many files. A file that is too slow alone will fail.",
		"files", len(jobs), "took", took.Round(time.Second), "why", why.Detail)
	return nil
}

// halveForPartitions hands back the jobs of a batch whose files together have too many partitions.
func (w *worker) halveForPartitions(jobs []*job, limit int) {
	w.inbox.halved = halved{files: (len(jobs) + 1) / 2, partitions: limit}
	w.inbox.putBack(jobs)
	w.Log.Warn("A batch has too many partitions, and starts again with half as many files. Each partition takes a file of its own, so a coarser column would serve better.",
		"files", len(jobs), "limit", limit)
}

// tooSlowReason is the ledger's reason for such a file.
var tooSlowReason = fmt.Sprintf("it took too long to load, %d times in a row, so a clean-up could have deleted its data files before their commit: "+
	"split the file, or raise the table's delta.deletedFileRetentionDuration, and replay it", triesAlone)
