package iceberg

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"strconv"
	"time"

	"github.com/silt/silt/internal/each"
	"github.com/silt/silt/internal/table"
)

// commitWithin bounds the time from a commit's checks to its answer. Orphan removal makes no commit, so
// nothing else would stop a process that had slept for days from adding files that are gone (rule 10).
const commitWithin = time.Hour

var errTooSlow = errors.New("the commit took so long that another engine's clean-up may have taken its files")

// commit is one call of Prepare.
type commit struct {
	table.Commit
	update
	base *snapshot
	// columns, specs and specID are the table's with the commit in it.
	columns *columns
	specs   map[int]*spec
	specID  int
	counts  counts
	// unwritten are the files that the new version needs, and that have yet to be stored.
	unwritten []storedFile
}

// Prepare only makes the table, if there is none: its id and its folder may be the catalog's to choose.
// Otherwise it is rule 14: every commit adds a version to the main branch, if only one with the same files.
func (s *snapshot) Prepare(ctx context.Context, next table.Commit) (func(context.Context) error, error) {
	if s.UUID == "" {
		return s.log.keeper.create, nil
	}
	if err := s.CheckWrite(); err != nil {
		return nil, err
	}
	began := time.Now().Round(0) // Round(0) counts time spent suspended too.
	c := s.newCommit(next, began)
	for _, step := range []func(context.Context) error{func(context.Context) error { return c.evolve() }, c.listFiles, c.expire, c.store} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, commitWithin-time.Since(began), errTooSlow)
		defer cancel()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := s.log.keeper.commit(ctx, s.document, &c.update)
		c.noteFailure(err)
		return err
	}, nil
}

func (s *snapshot) newCommit(next table.Commit, now time.Time) *commit {
	var random [8]byte
	rand.Read(random[:])
	c := &commit{Commit: next, base: s, columns: s.columns, specs: s.specs, specID: s.SpecID, counts: counts{}}
	// A catalog refuses a version that is older than the one before it, so a clock that is behind has no say.
	// Nor has RemovedAt: the process may have slept since, and the removed files' retention starts with the version.
	c.version = &version{
		ID: int64(binary.BigEndian.Uint64(random[:]) >> 1), ParentID: s.SnapshotID, Sequence: s.LastSequence + 1,
		Time: max(now.UnixMilli(), s.LastUpdated),
	}
	c.formatVersion, c.main, c.set = s.FormatVersion, s.Refs[mainBranch], map[string]string{}
	c.main.SnapshotID, c.main.Type = c.version.ID, "branch"
	c.set[ownPrefix+next.Pipeline.Name+manifestSuffix] = strconv.FormatInt(int64(next.Manifest), 10)
	c.setProperty(ownPrefix+next.Pipeline.Name+stateSuffix, next.Pipeline.StateLocation)
	c.setProperty(formatProperty, strconv.Itoa(ownFormat))
	if next.Keyed {
		c.setProperty(keyedProperty, next.Pipeline.Name)
	}
	if n := s.rollbacks(); n > 0 {
		c.setProperty(rollbacksProperty, strconv.FormatInt(n, 10))
	}
	return c
}

// setProperty takes an empty value to unset it.
func (c *commit) setProperty(name, value string) {
	switch {
	case value == c.base.Properties[name]:
	case value == "":
		c.unset = append(c.unset, name)
	default:
		c.set[name] = value
	}
}

// store writes the files that have been made so far.
func (c *commit) store(ctx context.Context) error {
	files := c.unwritten
	c.unwritten = nil
	return cmp.Or(each.All(parallelRequests, files, func(f storedFile) error { return c.base.put(ctx, f) })...)
}
