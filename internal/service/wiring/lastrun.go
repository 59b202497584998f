package wiring

import (
	"context"
	"errors"
	"time"

	"github.com/silt/silt/internal/options"
	"github.com/silt/silt/internal/service/lastrun"
	"github.com/silt/silt/internal/service/outage"
	"github.com/silt/silt/internal/service/worker"
	"github.com/silt/silt/internal/stores"
	"github.com/silt/silt/internal/text/spelling"
)

// A run that stops commits nothing, so the table alone would look healthy. This file keeps the
// note from which other processes learn of it. To fail at that never changes how a run ends.

const (
	// A service notes a fault that has lasted for noteAfter, and renews the note every renewEvery.
	noteAfter, renewEvery = 2 * time.Second, time.Minute
	// noteWithin bounds the work on the note, since the fault may be that its store hangs.
	noteWithin = 5 * time.Second
)

// Live is a running process, as its own page sees it. It is safe for concurrent use.
type Live interface {
	// Opened waits until the table's location has been opened.
	Opened(context.Context) (*Pipeline, error)
	// Now is what the process would note at this moment.
	Now() lastrun.Note
}

func (r *process) Opened(ctx context.Context) (*Pipeline, error) {
	select {
	case <-r.hasOpened:
		return r.opened.Load(), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *process) Now() lastrun.Note {
	note := r.note()
	if fault, failing := r.recorder.Fault(); failing {
		note.Error, note.FailingSince = fault.Description, fault.Since.UTC()
	}
	return note
}

func (r *process) note() lastrun.Note {
	note := lastrun.Note{Time: time.Now().UTC()}
	if source, err := stores.ParseLocation(r.Source); err == nil {
		note.Source = spelling.Path(source.String())
	}
	return note
}

// keepNote keeps the note true of a service, until the context ends.
func (r *process) keepNote(ctx context.Context) {
	var noted, checked time.Time
	for outage.Sleep(ctx, time.Second) == nil {
		switch now := r.Now(); {
		case now.Error != "":
			if time.Since(now.FailingSince) >= noteAfter && time.Since(noted) >= renewEvery {
				r.noteStop(ctx, now, true)
				noted, checked = time.Now(), time.Time{}
			}
		case !r.recorder.Proven():
		case checked.IsZero():
			r.notePassed(ctx, 0)
			noted, checked = time.Time{}, time.Now()
		case time.Since(checked) >= renewEvery:
			// Another process may have stopped since. One that is still failing keeps its note fresh.
			r.notePassed(ctx, 2*renewEvery)
			checked = time.Now()
		}
	}
}

// noteEnd notes how a run ended.
func (r *process) noteEnd(ctx context.Context, s worker.Summary, err error) {
	ctx = context.WithoutCancel(ctx)
	r.hasCommitted = s.SchemaVersion >= 0
	switch {
	case options.IsUsage(err): // It tells of what was typed, and not of the pipeline.
	case s.Interrupted:
		if s.Files > 0 && r.recorder != nil && r.recorder.Proven() {
			r.notePassed(ctx, 0)
		}
	case err == nil, s.StuckFiles > 0: // The ledger tells of held files, for just as long as they are held.
		r.notePassed(ctx, 0)
	default:
		note := r.note()
		note.Error = err.Error()
		r.noteStop(ctx, note, s.Started)
	}
}

// noteStop writes a note of an error. Unless the run's locations are known to be meant,
// it does so only for a pipeline that is there already, so that a mistyped one makes no folder.
func (r *process) noteStop(ctx context.Context, note lastrun.Note, meant bool) {
	r.withState(ctx, func(ctx context.Context, p *Pipeline) error {
		// A table that has been deleted fails here, and so its folder is not made again.
		head, err := p.Table.Head(ctx)
		if err != nil {
			return err
		}
		if !meant && !head.Started {
			if old, err := lastrun.Read(ctx, p.State); err != nil || old == (lastrun.Note{}) {
				return err
			}
		}
		return lastrun.Write(ctx, p.State, note)
	})
}

// notePassed removes any note but one that is younger than spare. Before the pipeline's first commit, it leaves one that names the source.
func (r *process) notePassed(ctx context.Context, spare time.Duration) {
	r.withState(ctx, func(ctx context.Context, p *Pipeline) error {
		old, err := lastrun.Read(ctx, p.State)
		none := old == lastrun.Note{}
		if err != nil || none && r.hasCommitted || spare > 0 && time.Since(old.Time) < spare {
			return err
		}
		head, err := p.Table.Head(ctx)
		if err != nil {
			return err
		}
		switch r.hasCommitted = head.Started; {
		case !head.Started:
			err = lastrun.Write(ctx, p.State, r.note())
		case !none:
			err = lastrun.Remove(ctx, p.State)
		}
		if err != nil && old.Error != "" && !errors.Is(err, context.Canceled) {
			r.Log.Warn("The note that an earlier run stopped could not be removed, so silt status still says stuck. Loading is not affected.", "error", err)
		}
		return err
	})
}

func (r *process) withState(ctx context.Context, work func(context.Context, *Pipeline) error) {
	ctx, cancel := context.WithTimeout(ctx, noteWithin)
	defer cancel()
	if p := r.opened.Load(); p != nil {
		if err := work(ctx, p); err != nil {
			r.Log.Debug("The note of the last run was left as it is.", "error", err)
		}
	}
}
