package table

import (
	"context"
	"slices"
	"time"

	"github.com/silt/silt/internal/stores"
)

// An unload, or a retype that drops a column, is an erasure: its values are to be gone from every stored byte. The log quotes them
// too, in each data file's statistics. So the manifest lists the erasures, and the clean-up that takes one's data files also
// deletes the log before it. That is the usual log clean-up, only sooner, so rules 3 and 4 cover it.
//
// A partition's value is in its files' names, and so even in the commit that removes them and in later checkpoints.
// Clean-up then first has checkpoints leave those removals out, and lists that commit as one more erasure.

// Erasure is a commit before which the log must go, once the retention of removed files has passed.
type Erasure struct {
	Version int64     `json:"version"`
	Time    time.Time `json:"time"`
	// Floor is the lowest under which clean-up takes every data file that an abandoned transaction wrote before it.
	Floor int64 `json:"floor,omitempty"`
	// Partitioned reports that it may have removed the last rows of a partition.
	Partitioned bool `json:"partitioned,omitempty"`
}

// mostErasures keeps the manifest small. Past it the newest stands for those just before it, whose log then stays a little longer.
const mostErasures = 32

func (m *Manifest) addErasure(e Erasure) {
	kept := m.Erasures
	if last := len(kept) - 1; len(kept) == mostErasures {
		e.Floor, e.Partitioned = max(e.Floor, kept[last].Floor), e.Partitioned || kept[last].Partitioned
		kept = kept[:last]
	}
	m.Erasures = append(slices.Clip(kept), e)
}

// noteErasure lists the commit that is to follow a head. It calls for a scrub too, which raises the floor past it.
func (c *commit) noteErasure(head *Head, m *Manifest) {
	m.addErasure(Erasure{Version: head.Version + 1, Time: m.Time, Floor: m.Seq, Partitioned: c.erases == erasesRows && len(head.PartitionBy) > 0})
	if m.Quotes.Superseded = m.Seq; c.erases == erasesColumns {
		m.Quotes.Dropped = m.Seq
	}
}

// checkpointErasure gives clean-up a place to cut the log at. Without it the cut is at a later checkpoint, and so waits longer.
func (c *commit) checkpointErasure(ctx context.Context, landed *Head) {
	if err := landed.writeCheckpoint(ctx); err != nil {
		c.table.Logger.Warn("The commit is in, but its checkpoint could not be written. The table's log may keep the removed values for longer.", "error", err)
	}
}

// dueErasures are those whose data files a sweep takes, if it goes by that floor and spares what was removed after that time.
func (m Manifest) dueErasures(floor int64, expired time.Time) []Erasure {
	n := slices.IndexFunc(m.Erasures, func(e Erasure) bool { return e.Floor > floor || e.Time.UnixMilli() > expired.UnixMilli() })
	if n < 0 {
		return m.Erasures
	}
	return m.Erasures[:n]
}

// finishErasures deletes what is left of the due erasures, whose data files must be gone.
func (t *Table) finishErasures(ctx context.Context, head *Head, s *sweeper) (err error) {
	due := s.erasures
	if !s.DryRun && slices.ContainsFunc(due, func(e Erasure) bool { return e.Partitioned }) {
		if head, err = t.forgetPartitions(ctx, head, s); err != nil {
			return err
		}
		if s.retention == 0 { // The erasure that it has added is due at once.
			s.expired = time.Now()
			if head, err = s.sweepAgain(ctx, head); err != nil {
				return err
			}
			due = head.Manifest.dueErasures(s.floor, s.expired)
		}
	}
	for _, e := range slices.Backward(due) {
		if done, err := t.cutLog(ctx, head, e.Version, s); done || err != nil {
			return err
		}
	}
	return nil
}

// sweepAgain gives up the versions that the clean-up's own commits have superseded, if the format needs that.
func (s *sweeper) sweepAgain(ctx context.Context, head *Head) (*Head, error) {
	head, expired, err := s.expire(ctx, head)
	if err == nil && expired {
		if err = s.sweepData(ctx, head, s.floor); err == nil {
			err = s.sweepLog(ctx, head)
		}
	}
	return head, err
}

// forgetPartitions takes the names of emptied partitions out of the table's folder, and out of checkpoints from now on.
func (t *Table) forgetPartitions(ctx context.Context, head *Head, s *sweeper) (*Head, error) {
	if err := stores.RemoveEmptyFolders(t.Data, isPartitionFolder); err != nil {
		return nil, err
	}
	newest := s.erasures[len(s.erasures)-1]
	r, err := head.begin().Commit(ctx, edit{Append: Append{Operation: "FORGET FILES"}, versioned: func(m *Manifest, version int64) {
		m.Erasures = slices.Clone(m.Erasures)
		for i, e := range m.Erasures {
			m.Erasures[i].Partitioned = e.Partitioned && e.Version > newest.Version
		}
		if m.addErasure(Erasure{Version: version, Time: m.Time}); newest.Time.After(m.Forgotten) {
			m.Forgotten = newest.Time
		}
	}})
	if err != nil {
		return nil, err
	}
	s.PendingErasures = len(r.Head.Manifest.Erasures)
	return r.Head, r.Head.writeCheckpoint(ctx)
}

// cutLog deletes the log before a version, unless that would take a version which is within the retention.
func (t *Table) cutLog(ctx context.Context, head *Head, version int64, s *sweeper) (done bool, err error) {
	cut, err := head.snapshot.LogBefore(ctx, version, s.retention)
	if err == nil && cut.NeedsCheckpoint && !s.DryRun {
		if err = head.writeCheckpoint(ctx); err == nil {
			cut, err = head.snapshot.LogBefore(ctx, version, s.retention)
		}
	}
	if err != nil || !cut.Due {
		return false, err
	}
	s.deleteLog(ctx, t.Data, cut.Objects)
	if err := s.deletes.Wait(); err != nil {
		return false, err
	}
	isDone := func(e Erasure) bool { return e.Version <= version }
	left := slices.DeleteFunc(slices.Clone(head.Manifest.Erasures), isDone)
	if s.PendingErasures = len(left); s.DryRun {
		return true, nil
	}
	_, err = head.begin().Commit(ctx, editManifest("SCRUB LOG", func(m *Manifest) error {
		m.Erasures = slices.DeleteFunc(slices.Clone(m.Erasures), isDone)
		return nil
	}))
	return true, err
}

// mayBeErased reports whether another writer's file was removed up to a due erasure. It may have that one's values, as after
// another engine's compaction. A file that was once committed is in no writer's hands, so it is safe to delete.
func (s *sweeper) mayBeErased(f FileEvent) bool {
	return len(s.erasures) > 0 && f.Removed && f.RemovedAt.UnixMilli() <= s.Erased.UnixMilli()
}

// sweepOthers deletes those of the files that are still there.
func (s *sweeper) sweepOthers(ctx context.Context, head *Head, keys []string) error {
	for _, key := range keys {
		switch o, err := head.table.Data.Stat(ctx, key); {
		case err == nil:
			s.deleteFile(ctx, head, o)
		case !CleanedUp(err):
			return err
		}
	}
	return nil
}
